"""REST: writing and listing check runs."""

from typing import Literal

from msgspec import Struct, structs

from crossgate.sandbox.model import pull_payloads
from crossgate.sandbox.model.errors import GitHubRefusalError, not_found
from crossgate.sandbox.model.payloads import Json
from crossgate.sandbox.routing import Call, Routes

# Documented as characters, enforced as bytes.
MAX_TEXT_BYTES = 65_535
Conclusion = Literal["action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out"]
routes = Routes()


class Output(Struct):
    title: str
    summary: str
    text: str = ""

    def __post_init__(self) -> None:
        if max(len(self.summary.encode()), len(self.text.encode())) > MAX_TEXT_BYTES:
            raise ValueError(f"Only {MAX_TEXT_BYTES} characters are allowed")


class RunUpdate(Struct, kw_only=True):
    status: Literal["queued", "in_progress", "completed"] | None = None
    conclusion: Conclusion | None = None
    output: Output | None = None
    external_id: str = ""
    details_url: str = ""

    def __post_init__(self) -> None:
        if self.status == "completed" and self.conclusion is None:
            raise ValueError('"conclusion" was not supplied')

    @property
    def texts(self) -> dict[str, str]:
        texts = {"external_id": self.external_id, "details_url": self.details_url}
        texts |= structs.asdict(self.output) if self.output else {}
        return {name: text for name, text in texts.items() if text}


class NewRun(RunUpdate, kw_only=True):
    name: str
    head_sha: str


@routes.add("POST", "/repos/{owner}/{repo}/check-runs", status=201)
def create_check_run(call: Call) -> Json:
    repository, asked = call.repository("checks", "write"), call.json(NewRun)
    status, app = asked.status or "queued", call.sandbox.app
    run = repository.checks.add(
        asked.head_sha, asked.name, asked.conclusion, status=status, app=app, **asked.texts
    )
    return pull_payloads.check_run(repository, run)


@routes.add("PATCH", "/repos/{owner}/{repo}/check-runs/{check_run_id}")
def update_check_run(call: Call) -> Json:
    repository, asked = call.repository("checks", "write"), call.json(RunUpdate)
    wanted = call.number("check_run_id")
    if (run := repository.checks.by_id(wanted)) is None:
        raise not_found()
    if run.suite.app is not call.sandbox.app:
        raise GitHubRefusalError(
            "Invalid app_id: a check run can be changed only by the app that made it", 403
        )
    run = repository.checks.update(run, asked.conclusion, status=asked.status or run.status, **asked.texts)
    return pull_payloads.check_run(repository, run)


@routes.add("GET", "/repos/{owner}/{repo}/commits/{ref}/check-runs")
def list_check_runs(call: Call) -> Json:
    repository, query = call.repository("checks"), call.http.query
    if (commit := repository.resolve(call.http.match_info["ref"])) is None:
        raise GitHubRefusalError("No commit found for SHA", 422)
    runs = [
        run
        for run in reversed(repository.checks.all_on(commit.sha))
        if query.get("check_name") in (None, run.name)
        and query.get("app_id") in (None, str(run.suite.app.id))
        and (query.get("filter") == "all" or run in run.suite.latest_runs)
    ]
    listed = [pull_payloads.check_run(repository, run) for run in call.page(runs)]
    return {"total_count": len(runs), "check_runs": listed}

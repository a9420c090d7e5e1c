"""Taking a pause's reason out of the check runs of a repository that has turned public."""

import re

from msgspec import Struct

from crossgate.github.errors import GitHubError
from crossgate.github.repository import CHECK_NAME, Repository
from crossgate.jobs.context import Context, Job, OwnershipLostError
from crossgate.store.autonomy import pauses
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.decision import PersonRule
from crossgate_checks.report.phrases import PERSON_RULES

_REPO = "/repos/{owner}/{repo}"
_PAUSED = "- " + PERSON_RULES[PersonRule.PAUSED].full.partition(" {}")[0]
_WITH_DETAILS = re.compile(f"^{re.escape(_PAUSED)} .*$", re.MULTILINE)


class _Output(Struct):
    title: str | None
    summary: str | None


class _Run(Struct):
    id: int
    output: _Output


async def remove_reasons(context: Context, job: Job, row: RepositoryRow) -> None:
    """Edit every run that quotes a reason. A new run is not enough, since GitHub keeps the old ones."""
    repository = context.repository(row)
    for sha in await context.database.read(pauses.heads_judged_while_paused, row.id):
        for run in await _own_runs(repository, sha, context.github.id):
            summary, changed = _WITH_DETAILS.subn(_PAUSED, run.output.summary or "")
            if changed:
                await repository.client.budget.pace_write()
                if not job.still_owned():
                    raise OwnershipLostError
                edit = {"output": {"title": run.output.title, "summary": summary}}
                names = repository.url_names | {"id": str(run.id)}
                await repository.client.send(object, "PATCH", _REPO + "/check-runs/{id}", edit, **names)


async def _own_runs(repository: Repository, sha: str, app_id: int) -> list[_Run]:
    url = _REPO + "/commits/{sha}/check-runs?filter=all&per_page=100{&check_name,app_id}"
    names = repository.url_names | {"sha": sha, "check_name": CHECK_NAME, "app_id": str(app_id)}
    try:
        return [run async for run in repository.client.each(_Run, url, "check_runs", **names)]
    except GitHubError as error:
        if error.status == 422:  # GitHub no longer has the commit.
            return []
        raise

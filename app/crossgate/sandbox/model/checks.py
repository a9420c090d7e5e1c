"""Check suites and runs. They belong to a SHA, not to a pull request."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from crossgate.base.clock import DAY
from crossgate.sandbox.git import Commit
from crossgate.sandbox.model import pull_payloads
from crossgate.sandbox.model.apps import App
from crossgate.sandbox.model.errors import GitHubRefusalError

if TYPE_CHECKING:
    from crossgate.sandbox.model.repository import Repository

CHECK_NAME = "crossgate"
KEPT_RUNS = 1000
STALE_AFTER = 14 * DAY
GITHUB_ACTIONS = App(id=15368, slug="github-actions")
DEFAULT_WORKFLOW = "CI"


@dataclass(eq=False)
class CheckSuite:
    id: int
    repository: Repository = field(repr=False)
    app: App = field(repr=False)
    commit: Commit
    # None where the commit was pushed to a fork.
    branch: str | None
    created_at: int
    runs: list[CheckRun] = field(default_factory=list)
    # The id of the workflow that it is a run of. Only Actions has these.
    workflow: int | None = None

    @property
    def latest_runs(self) -> list[CheckRun]:
        return list({run.name: run for run in self.runs}.values())


@dataclass(eq=False)
class CheckRun:
    id: int
    suite: CheckSuite = field(repr=False)
    name: str
    started_at: int
    status: str = "queued"
    conclusion: str | None = None
    completed_at: int | None = None
    title: str | None = None
    summary: str | None = field(default=None, repr=False)
    text: str | None = field(default=None, repr=False)
    external_id: str = ""
    details_url: str | None = None

    @property
    def sha(self) -> str:
        return self.suite.commit.sha


class Checks:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.sandbox = repository.sandbox
        # By SHA, then by app id; a workflow run's own suite is under its id, negated.
        self.suites: dict[str, dict[int, CheckSuite]] = {}
        # Every run that was made here, oldest first. One that the app updates while open is added again.
        self.runs: list[CheckRun] = []
        self._workflows: dict[str, int] = {}

    def suites_on(self, sha: str) -> dict[int, CheckSuite]:
        """As time has left them: GitHub gives up on a run that stays incomplete."""
        suites = self.suites.get(sha, {})
        for run in (run for suite in suites.values() for run in suite.runs):
            if run.conclusion is None and run.started_at + STALE_AFTER <= self.sandbox.clock():
                self._apply(run, "completed", "stale", {})
        return suites

    def all_on(self, sha: str) -> list[CheckRun]:
        """Every app's runs on a commit, oldest first, with those that later ones replaced."""
        runs = (run for suite in self.suites_on(sha).values() for run in suite.runs)
        return sorted(runs, key=lambda run: run.id)

    def on(self, sha: str, name: str = CHECK_NAME) -> list[CheckRun]:
        """The app's runs of this name on a commit, oldest first."""
        suite = self.suites_on(sha).get(self.sandbox.app.id)
        return [run for run in suite.runs if run.name == name] if suite else []

    def latest(self, sha: str, name: str = CHECK_NAME) -> CheckRun | None:
        return next(reversed(self.on(sha, name)), None)

    def request(self, commit: Commit, branch: str, by: str) -> None:
        """The first push of a commit to a repository that has the app makes it a suite."""
        if self.repository.installation and self.sandbox.app.id not in self.suites.get(commit.sha, {}):
            self._announce_suite("requested", self._suite(commit, self.sandbox.app, branch), by)

    def _suite(self, commit: Commit, app: App, branch: str | None = None) -> CheckSuite:
        suites = self.suites.setdefault(commit.sha, {})
        if app.id not in suites:
            suites[app.id] = self._new_suite(commit, app, branch, DEFAULT_WORKFLOW)
        return suites[app.id]

    def _new_suite(self, commit: Commit, app: App, branch: str | None, workflow: str) -> CheckSuite:
        now = self.sandbox.clock.second
        suite = CheckSuite(next(self.sandbox.ids), self.repository, app, commit, branch, now)
        if app is GITHUB_ACTIONS:
            suite.workflow = self._workflows.setdefault(workflow, len(self._workflows) + 1)
        return suite

    def add(
        self,
        sha: str,
        name: str,
        conclusion: str | None = None,
        *,
        status: str = "queued",
        app: App = GITHUB_ACTIONS,
        workflow: str | None = None,
        **fields: str,
    ) -> CheckRun:
        """Post a run, by default as another app. Naming a workflow starts a new run of it, in a new suite."""
        if sha not in self.repository.commits:
            raise GitHubRefusalError(f"No commit found for SHA: {sha}")
        commit = self.repository.commits[sha]
        if workflow:
            suite = self._new_suite(commit, app, None, workflow)
            self.suites.setdefault(sha, {})[-suite.id] = suite
        else:
            suite = self._suite(commit, app)
        run = CheckRun(next(self.sandbox.ids), suite, name, self.sandbox.clock.second)
        suite.runs = [*suite.runs[1 - KEPT_RUNS :], run]
        self.runs.append(run)
        self._apply(run, status, conclusion, fields)
        self._announce_run("created", run)
        if conclusion:
            self._announce_run("completed", run)
        return run

    def by_id(self, id: int) -> CheckRun | None:
        return next((run for run in reversed(self.runs) if run.id == id), None)

    def update(self, run: CheckRun, conclusion: str | None, *, status: str, **fields: str) -> CheckRun:
        """A completed run takes the new text, says that all went well, and keeps its result."""
        run = self.by_id(run.id) or run
        if run.conclusion:
            vars(run).update(fields)
            return run
        if run.suite.app is self.sandbox.app:  # Lagging reads and `runs` keep it as it was.
            run = replace(run)
            run.suite.runs = [run if each.id == run.id else each for each in run.suite.runs]
            self.runs.append(run)
        self._apply(run, status, conclusion, fields)
        if conclusion:
            self._announce_run("completed", run)
        return run

    def _apply(self, run: CheckRun, status: str, conclusion: str | None, fields: dict[str, str]) -> None:
        vars(run).update(fields, status=status)
        if conclusion:
            run.status, run.conclusion, run.completed_at = "completed", conclusion, self.sandbox.clock.second

    def rerun(self, sha: str, *, by: str = "author", whole_suite: bool = False) -> None:
        """Press Re-run. It only tells the app; the run itself stays as it is."""
        if (run := self.latest(sha)) is None:
            raise GitHubRefusalError(f"there is no check run on {sha} to re-run")
        self.sandbox.clock.tick()
        if whole_suite:
            self._announce_suite("rerequested", run.suite, by)
        else:
            self._announce_run("rerequested", run, by)

    def _announce_suite(self, action: str, suite: CheckSuite, by: str) -> None:
        repository = self.repository
        repository.emit(
            "check_suite", action, by, lambda: {"check_suite": pull_payloads.check_suite(repository, suite)}
        )

    def _announce_run(self, action: str, run: CheckRun, by: str | None = None) -> None:
        repository, by = self.repository, by or f"{run.suite.app.slug}[bot]"
        repository.emit(
            "check_run", action, by, lambda: {"check_run": pull_payloads.check_run(repository, run)}
        )

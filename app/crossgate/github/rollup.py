"""A commit's check runs and commit statuses, as GraphQL's rollup lists them."""

from typing import NamedTuple

from crossgate.github.repository import CHECK_NAME
from crossgate.github.shapes import Id, Nodes, Shape
from crossgate_checks.policy.values import GITHUB_ACTIONS

_GREEN = ("SUCCESS", "NEUTRAL", "SKIPPED")
_UNFINISHED = (None, "PENDING", "EXPECTED")


class App(Id):
    slug: str


class WorkflowRun(Shape):
    workflow: Id


class Suite(Shape):
    database_id: int
    # None for a private app that this one may not see.
    app: App | None = None
    # None for any app but Actions, and without the permission to read Actions.
    workflow_run: WorkflowRun | None = None


class CheckKind(NamedTuple):
    """What makes a check on one commit the same as a check on another."""

    app: int | None
    workflow: int | None
    name: str


class Check(Shape):
    """A check run, or a commit status."""

    name: str
    database_id: int = 0
    conclusion: str | None = None
    check_suite: Suite | None = None
    state: str | None = None

    @property
    def is_green(self) -> bool:
        return (self.conclusion or self.state) in _GREEN

    @property
    def is_running(self) -> bool:
        return (self.conclusion or self.state) in _UNFINISHED

    @property
    def kind(self) -> CheckKind:
        suite = self.check_suite
        app = suite.app.database_id if suite and suite.app else None
        workflow = suite.workflow_run.workflow.database_id if suite and suite.workflow_run else None
        return CheckKind(app, workflow, self.name)

    @property
    def series(self) -> tuple[CheckKind, int | None]:
        """A run replaces the earlier ones of its series.

        Two workflows may each have a job called `test`. So where the app or the workflow is hidden, a run
        replaces only those in its own suite.
        """
        suite = self.check_suite
        if suite and not suite.workflow_run and (suite.app is None or suite.app.slug == GITHUB_ACTIONS):
            return self.kind, suite.database_id
        return self.kind, None

    def is_gate_of(self, app_id: int) -> bool:
        return self.kind == (app_id, None, CHECK_NAME)


class Rollup(Shape):
    contexts: Nodes[Check]


class WithChecks(Shape):
    """A commit, or a pull request for its head."""

    status_check_rollup: Rollup | None

    @property
    def checks(self) -> list[Check]:
        return self.status_check_rollup.contexts.nodes if self.status_check_rollup else []

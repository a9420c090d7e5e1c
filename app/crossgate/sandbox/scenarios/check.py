"""The step that stands for a repository's CI."""

from typing import Literal

from crossgate.sandbox.model.checks import DEFAULT_WORKFLOW
from crossgate.sandbox.scenarios.stage import AnyCase, Name, Stage, Step


class Check(Step):
    name: Name
    conclusion: AnyCase[Literal["success", "failure", "cancelled", "pending"]]

    async def play(self, stage: Stage) -> None:
        conclusion = None if self.conclusion == "pending" else self.conclusion
        head, checks = stage.pull(self.pr).head, stage.repository.checks
        checks.add(head.sha, self.name, conclusion, status="in_progress", workflow=DEFAULT_WORKFLOW)

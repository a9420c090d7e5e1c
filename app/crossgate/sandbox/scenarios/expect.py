"""The step that compares."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import model_validator

from crossgate.sandbox.model.checks import CheckRun
from crossgate.sandbox.model.errors import GitHubRefusalError
from crossgate.sandbox.scenarios.stage import AnyCase, Login, Several, Stage, Step
from crossgate_checks.decision import Decision, Reason, Standing, Verdict

VERDICTS = {
    "success": Verdict.PASS,
    None: Verdict.WAIT,
    "failure": Verdict.BLOCK,
    "action_required": Verdict.ERROR,
}
Conclusion = Literal["success", "failure", "neutral", "action_required", "in_progress"]
# What is compared, what the scenario wants, and what there is.
Comparison = tuple[str, object, object]


class UnmetError(Exception):
    """Its arguments are the differences, each as a phrase."""


class Expect(Step):
    verdict: AnyCase[Verdict] | None = None
    conclusion: AnyCase[Conclusion] | None = None
    reason: AnyCase[Reason] | None = None
    builders: Several[AnyCase[str]] | None = None
    reviews: dict[Login, AnyCase[Standing]] | None = None
    merged: bool | None = None
    group: bool = False

    @classmethod
    def spelled_out(cls, written: object) -> object:
        return written if isinstance(written, dict) else {"verdict": written}

    @model_validator(mode="after")
    def _compares_something(self) -> Self:
        if not (self._reads_check or self._reads_decision or self.merged is not None):
            raise ValueError("needs a verdict, conclusion, reason, builders, reviews or merged to compare")
        return self

    @property
    def _reads_check(self) -> bool:
        return self.verdict is not None or "conclusion" in self.model_fields_set

    @property
    def _reads_decision(self) -> bool:
        return self.reason is not None or self.builders is not None or bool(self.reviews)

    async def play(self, stage: Stage) -> None:
        group = stage.repository.queue.newest
        if self.group and group is None:
            raise GitHubRefusalError("there is no merge group: nothing was enqueued")
        pull = group.pull if self.group and group and not self._reads_decision else stage.pull(self.pr)
        run = group.check if self.group and group else pull.check
        decision = await stage.harness.decision(pull)
        comparisons = [*self._with_check(run, decision), *self._with_decision(decision)]
        if self.merged is not None:
            comparisons.append(("merged", str(self.merged).lower(), str(pull.state == "MERGED").lower()))
        shown = f' (the check says "{run.title}")' if run else ""
        if differences := [
            f"expected {what} {wanted}, got {found}{shown}"
            for what, wanted, found in comparisons
            if wanted != found
        ]:
            raise UnmetError(*differences)

    def _with_check(self, run: CheckRun | None, decision: Decision | None) -> Iterator[Comparison]:
        if self.verdict:
            # In observe mode every check is neutral, and its title tells the recorded verdict.
            observed = decision.verdict if decision else "no decision"
            yield "verdict", self.verdict, VERDICTS.get(run.conclusion, observed) if run else "no check run"
        if "conclusion" in self.model_fields_set:
            found = (run.conclusion or "in_progress") if run else "no check run"
            yield "conclusion", self.conclusion or "in_progress", found

    def _with_decision(self, decision: Decision | None) -> Iterator[Comparison]:
        if decision is None:
            if self._reads_decision:
                yield "a", "recorded decision", "none"
            return
        if self.reason:
            yield "reason", self.reason, decision.reason
        if self.builders is not None:
            yield "builders", f"[{', '.join(sorted(self.builders))}]", f"[{', '.join(decision.builders)}]"
        standings = {str(review.reviewer).lower(): review.standing for review in decision.reviews}
        for login, standing in (self.reviews or {}).items():
            yield f"the review by {login} to be", standing, standings.get(login.lower(), "no review")

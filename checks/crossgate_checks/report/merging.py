"""What the check says about merging."""

from collections.abc import Iterator

from crossgate_checks.decision import Decision, Verdict
from crossgate_checks.markdown import literal
from crossgate_checks.report.phrases import RuleWords
from crossgate_checks.snapshot import MergeSetback, Obstacle

_AGAIN = "Crossgate tries again when the commits, approvals or other checks change, or this check is re-run."
_OBSTACLES = {
    Obstacle.CONFLICT: RuleWords("resolve the conflict", "It conflicts with {}. Resolve the conflict."),
    Obstacle.BEHIND: RuleWords("update the branch", "The rules of {} need it up to date. Update the branch."),
    Obstacle.STACKED: RuleWords(
        "it waits for the pull request below it",
        "Its base is the branch of {}. It is merged once that has merged and this one has moved to its base.",
    ),
    Obstacle.HEAD_MOVED: RuleWords(
        "a push came first", "A push replaced {} just as it was to be merged, so nothing was merged."
    ),
    Obstacle.DEQUEUED: RuleWords("it left the merge queue", f"It left the merge queue of {{}}. {_AGAIN}"),
    Obstacle.DUPLICATE: RuleWords(
        "its commit was merged already", "{} brought the same commit into this branch. Close this one."
    ),
    Obstacle.LABELLER: RuleWords(
        "the label needs someone with write access",
        "The label was added by {}, who may not merge here. Someone with write access can put it on again.",
    ),
    Obstacle.UNREADABLE: RuleWords(
        "GitHub cannot be read", "Crossgate cannot tell whether it may be merged, and keeps trying: {}."
    ),
    Obstacle.REFUSED: RuleWords("GitHub refused", f"GitHub refused to merge it: {{}}. {_AGAIN}"),
}


def _setback(decision: Decision) -> MergeSetback | None:
    return decision.merge.setback if decision.merge else None


def merge_headline(decision: Decision) -> str:
    """Give what goes before the title of a pass that was not merged."""
    setback = _setback(decision) if decision.verdict is Verdict.PASS else None
    return f"Not merged: {_OBSTACLES[setback.obstacle].short}. " if setback else ""


def merge_lines(decision: Decision) -> Iterator[str]:
    if setback := _setback(decision):
        yield _OBSTACLES[setback.obstacle].full.format(literal(setback.subject, 500))
    elif plan := decision.merge:
        start = f"Add the label {literal(plan.missing_label)}, and " if plan.missing_label else ""
        yield (
            f"{start}Crossgate merges it ({plan.method}) once it passes, every other check is green "
            "and the branch's rules are met."
        )

"""What the check says about merging."""

from collections.abc import Iterator
from datetime import UTC, datetime

from crossgate_checks.decision import Decision, Verdict
from crossgate_checks.model.snapshot import MergeSetback, Obstacle
from crossgate_checks.report.phrases import RuleWords
from crossgate_checks.rules.merging import ABOUT_CHECKS, CHECK_WAIT_MINUTES
from crossgate_checks.text.markdown import literal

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
    Obstacle.LABELLING_APP: RuleWords(
        "the label is from an app that may not ask for a merge",
        "The label was added by {}. Someone with write access can put it on again, "
        "or the policy can list the app under `merge.label_apps`.",
    ),
    Obstacle.CHECK_FAILED: RuleWords(
        "the check {} did not succeed", "The newest run of {} did not succeed. Re-run it, or push a fix."
    ),
    Obstacle.UNREADABLE: RuleWords(
        "GitHub cannot be read", "Crossgate cannot tell whether it may be merged, and keeps trying: {}."
    ),
    Obstacle.RESTORED: RuleWords(
        "an admin must allow merging after a restore",
        "Crossgate's database was restored from a backup, which may have lost a pause. "
        "It merges nothing here until an admin presses **Allow merging** on the dashboard.",
    ),
    Obstacle.DRAFT: RuleWords("it is a draft", "Crossgate merges no draft. Mark it ready for review."),
    Obstacle.REFUSED: RuleWords("GitHub refused", f"GitHub refused to merge it: {{}}. {_AGAIN}"),
}
# Nothing has gone wrong in these, so they are whole sentences without "Not merged".
_WAITS = {
    Obstacle.CHECK_RUNNING: RuleWords(
        "Merges after the check {}. ", "{} is still running. Crossgate merges once every check is green."
    ),
    Obstacle.CHECK_AWAITED: RuleWords(
        f"Waiting up to {CHECK_WAIT_MINUTES} minutes, until {{until}}, for {{}} to start before merging. ",
        "Going by earlier commits or recent pull requests, {} should run here. "
        "If nothing has started by {until}, Crossgate merges as soon as the branch's rules allow.",
    ),
    Obstacle.CHECK_NEVER_STARTED: RuleWords(
        "", f"{{}} did not start within {CHECK_WAIT_MINUTES} minutes, so Crossgate no longer waits for it."
    ),
}
# Long names must leave room in the title for the verdict.
_MAX_TITLE_SUBJECT = 100


def _setback(decision: Decision) -> MergeSetback | None:
    setback = decision.merge.setback if decision.merge else None
    # Other checks are followed only while it passes.
    is_outdated = setback and setback.obstacle in ABOUT_CHECKS and decision.verdict is not Verdict.PASS
    return None if is_outdated else setback


def _fill(words: str, subject: str, setback: MergeSetback) -> str:
    return words.format(subject, until=f"{datetime.fromtimestamp(setback.until or 0, UTC):%H:%M} UTC")


def merge_headline(decision: Decision) -> str:
    """Give what goes before the title of a pass that was not merged."""
    if decision.verdict is not Verdict.PASS or not (setback := _setback(decision)):
        return ""
    wait = _WAITS.get(setback.obstacle)
    words = wait.short if wait else f"Not merged: {_OBSTACLES[setback.obstacle].short}. "
    return _fill(words, setback.subject[:_MAX_TITLE_SUBJECT], setback)


def merge_lines(decision: Decision) -> Iterator[str]:
    if setback := _setback(decision):
        yield _fill((_OBSTACLES | _WAITS)[setback.obstacle].full, literal(setback.subject, 500), setback)
    elif plan := decision.merge:
        start = f"Add the label {literal(plan.missing_label)}, and " if plan.missing_label else ""
        yield (
            f"{start}Crossgate merges it ({plan.method}) once it passes, every other check is green "
            "and the branch's rules are met."
        )

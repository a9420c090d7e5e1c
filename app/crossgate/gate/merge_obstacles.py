"""What stands between a pass and its merge."""

from collections.abc import Iterable

from sqlalchemy import Connection, func, select, tuple_

from crossgate.github.merging import Candidate, Readiness
from crossgate.github.repository import CHECK_NAME, Repository
from crossgate.github.shapes import actor
from crossgate.store import tables
from crossgate.store.marks import Kind, Lane
from crossgate.store.merging import Attempt
from crossgate.store.rows import digest
from crossgate_checks.decision import Decision
from crossgate_checks.policy.model import Merge
from crossgate_checks.policy.values import bare
from crossgate_checks.snapshot import GHOST, Actor, MergeSetback, Obstacle

_OBSTACLES = {"DIRTY": Obstacle.CONFLICT, "BEHIND": Obstacle.BEHIND}


def unread_news(connection: Connection, repository_id: int, numbers: Iterable[int], now: float) -> int | None:
    """If an event is still unread that could take the pass away, give how often reading it has failed."""
    marked = tables.marks.c
    subjects = [(kind.value, "") for kind in (Kind.AUTONOMY, Kind.PAUSE, Kind.REPOSITORY)]
    subjects += [(Kind.PULL.value, str(number)) for number in numbers]
    unread = marked.scope == repository_id, marked.lane == Lane.EVENT.value, marked.marked_at <= now
    found = select(func.max(marked.attempts)).where(*unread, tuple_(marked.kind, marked.key).in_(subjects))
    failures: int | None = connection.scalar(found)
    return failures


def labellers(pull: Candidate, asked: Merge | None) -> list[Actor] | None:
    """Give who added the merge label each time, oldest first, or None if no label is needed."""
    if asked is None or asked.when != "label":
        return None
    added = pull.labelled.nodes
    return [actor(item.actor) for item in added if item.label and bare(item.label.name) == asked.label]


def circumstances_of(pull: Candidate, decision: Decision | None, labelled_by: list[Actor] | None) -> str:
    reruns = sorted((check.name, check.database_id) for check in pull.checks if check.name != CHECK_NAME)
    asked = decision and (decision.reviews, decision.merge and decision.merge.method, labelled_by)
    return digest((pull.head_ref_oid, pull.base_ref_name, pull.is_merge_queue_enabled, reruns, asked))


async def obstacle(
    repository: Repository, ready: Readiness, labelled_by: list[Actor] | None
) -> MergeSetback | None:
    """Name what stands in the way before GitHub is even asked."""
    pull = ready.pull_request
    if twin := next((each for each in ready.received.nodes if each.head_ref_oid == pull.head_ref_oid), None):
        return MergeSetback(Obstacle.DUPLICATE, pull.head_ref_oid, f"#{twin.number}")
    if ready.lower:
        return MergeSetback(Obstacle.STACKED, pull.head_ref_oid, f"#{ready.lower}")
    found = _OBSTACLES.get(pull.merge_state_status)
    if found and not (found is Obstacle.BEHIND and pull.is_merge_queue_enabled):
        return MergeSetback(found, pull.head_ref_oid, pull.base_ref_name)
    if labelled_by is not None and not await _may_ask(repository, by := [GHOST, *labelled_by][-1]):
        return MergeSetback(Obstacle.LABELLER, pull.head_ref_oid, str(by))
    return None


async def _may_ask(repository: Repository, who: Actor) -> bool:
    """The triage role can add labels, but cannot merge."""
    return who.bot or (who != GHOST and await repository.permission(who.login) in ("admin", "write"))


def last_word(attempt: Attempt, base: str) -> MergeSetback | None:
    """Say why an attempt in the same circumstances is not to be repeated."""
    return MergeSetback(Obstacle.DEQUEUED, attempt.head, base) if attempt.enqueued else attempt.refusal


def is_green(pull: Candidate, app_id: int) -> bool:
    # Where the app is allowed to bypass the rules, the plain merge route would do so unasked.
    within_rules = pull.merge_state_status != "BLOCKED" or pull.is_merge_queue_enabled
    shows_pass = any(check.is_gate_of(app_id) for check in pull.checks)
    return within_rules and shows_pass and all(check.is_green for check in pull.checks)

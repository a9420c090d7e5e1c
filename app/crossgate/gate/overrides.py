"""What a repository's admin can do to a verdict, on the record: override it, or retract evidence."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from crossgate.gate.judge import Ended, Judgement, judge
from crossgate.jobs.context import Context
from crossgate.store import history, marks, repositories
from crossgate.store.marks import Depth, Kind, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.decide import may_override
from crossgate_checks.history.facts import Fact, Overridden, Retracted
from crossgate_checks.model.snapshot import Actor, Retraction

MAX_REASON_LENGTH = 500


class RefusedError(Exception):
    """The message tells the person why."""


def checked_reason(reason: str) -> str:
    reason = " ".join(reason.split())
    if not any(map(str.isalnum, reason)):
        raise RefusedError("Give a reason: it goes on the record.")
    if len(reason) > MAX_REASON_LENGTH:
        raise RefusedError(f"The reason has {len(reason)} characters, and the limit is {MAX_REASON_LENGTH}.")
    return reason


async def mark_for_recheck(context: Context, repository_id: int, number: int) -> None:
    mark = _mark(await installed_repository(context, repository_id), number)
    await context.database.write(marks.add, [mark], context.clock())


async def override(
    context: Context, repository_id: int, number: int, by: Actor, head: str, base: str, reason: str
) -> None:
    """Pass the change that the admin was shown, which is named by its head and base branch."""
    reason = checked_reason(reason)
    row, judgement = await _authorise(context, repository_id, number, by)
    if judgement.head != head:
        raise RefusedError("The pull request has a newer commit than the one shown. Look at it again.")
    if judgement.reading.snapshot.base != base:
        raise RefusedError("The pull request has another base branch than the one shown. Look at it again.")
    fact = Overridden(by, reason, _now(context), judgement.reading.present.change)
    await context.database.write(_record, _mark(row, number), fact, context.clock())


async def retract(
    context: Context, repository_id: int, number: int, by: Actor, key: str, reason: str
) -> None:
    reason = checked_reason(reason)
    row, judgement = await _authorise(context, repository_id, number, by)
    if all(piece.key != key for piece in judgement.reading.snapshot.evidence):
        raise RefusedError("The pull request has no such piece of evidence.")
    fact = Retracted(Retraction(key, by, reason, _now(context)))
    await context.database.write(_record, _mark(row, number), fact, context.clock())


async def _authorise(
    context: Context, repository_id: int, number: int, by: Actor
) -> tuple[RepositoryRow, Judgement]:
    row = await installed_repository(context, repository_id)
    if by.bot or await context.repository(row).permission(by.login) != "admin":
        raise RefusedError("Only an admin of the repository can do this.")
    judgement = await judge(context, _mark(row, number), number)
    if isinstance(judgement, Ended):
        raise RefusedError("The pull request is not open.")
    policy = judgement.policy
    if not may_override(by, judgement.reading.snapshot, policy):
        raise RefusedError(f"The policy (override: {policy.override}) does not allow you to do this.")
    return row, judgement


async def installed_repository(context: Context, repository_id: int) -> RepositoryRow:
    row = await context.database.read(repositories.get, repository_id)
    if row is None or not row.active:
        raise RefusedError("Crossgate is not installed on this repository.")
    return row


def _mark(row: RepositoryRow, number: int) -> Mark:
    return Mark(row.id, Kind.PULL, str(number), row.installation_id, depth=Depth.THOROUGH)


def _now(context: Context) -> datetime:
    return datetime.fromtimestamp(int(context.clock()), UTC)


def _record(connection: Connection, mark: Mark, fact: Fact, now: float) -> None:
    marks.add(connection, [mark], now)
    history.save(connection, mark.scope, int(mark.key), [fact])

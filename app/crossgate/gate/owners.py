"""Decide when stored teams and code owners can be reused, and when a delivery makes them doubtful."""

from collections.abc import Iterator, Sequence
from math import inf

from crossgate.github import shapes
from crossgate.jobs.context import Context
from crossgate.reading.doubt import (
    LAG_SECONDS,
    RETRY_SECONDS,
    SECOND_LOOK_SECONDS,
    Doubt,
    DoubtReason,
    lag_since,
)
from crossgate.reading.owners import OwnersReader
from crossgate.reading.teams import Asker
from crossgate.store import access
from crossgate.store.access import AccessChange, BasePushed, Moved
from crossgate.store.marks import Depth, Kind, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.model.snapshot import ReviewState, Snapshot
from crossgate_checks.policy import Policy

# After this many failures the check names what cannot be read, and rules that do not need it go on.
_ATTEMPTS = 4


async def with_owners(
    context: Context,
    row: RepositoryRow,
    read: shapes.PullRead,
    snapshot: Snapshot,
    policy: Policy,
    cause: Mark,
    marked: Sequence[Mark],
) -> tuple[Snapshot, list[Doubt]]:
    if not (policy.named_teams or policy.uses_code_owners):
        return snapshot, []
    now, changes = context.clock(), [mark for mark in marked if mark.kind is Kind.ACCESS]
    # A change whose job has not yet run counts too.
    unhandled = frozenset(mark.news for mark in changes if mark.news)
    epoch = await context.database.look_up(access.epoch, row.installation_id), unhandled
    asker = Asker(
        context.repository(row),
        context.owners.answers,
        now,
        after=_oldest_that_serves(snapshot, cause, now),
        epoch=epoch,
        is_patient=cause.attempts < _ATTEMPTS,
    )
    reader = OwnersReader(asker, context.owners)
    snapshot = await reader.complete(snapshot, policy, read)
    lags = [*_unshown_moves(snapshot, changes), *_unshown_pushes(read, reader.tips, changes)]
    doubts = [doubt for doubt in map(lag_since, lags) if now < doubt.watch_until]
    if asker.met_outage:
        doubts.append(Doubt(DoubtReason.NOT_GIVEN, now - RETRY_SECONDS, 0, now + RETRY_SECONDS))
    return snapshot, doubts


def _oldest_that_serves(snapshot: Snapshot, cause: Mark, now: float) -> float:
    """Give the oldest usable answer's time. An approval or a merge needs one from its own time."""
    moments = [each.at.timestamp() for each in snapshot.reviews if each.state is ReviewState.APPROVED]
    if cause.kind in (Kind.MERGE, Kind.GROUP):
        moments.append(now)
    recent = min(max(moments, default=-inf), now) - SECOND_LOOK_SECONDS
    return max(recent, cause.marked_at) if cause.depth >= Depth.THOROUGH else recent


def _announced(mark: Mark) -> float:
    return mark.marked_at if mark.news or not mark.watch_until else mark.watch_until - LAG_SECONDS


def _unshown_moves(snapshot: Snapshot, changes: Sequence[Mark]) -> Iterator[float]:
    """Give when GitHub said that an approver left, or an author joined, if the team does not show it."""
    last: dict[tuple[str, str], tuple[float, bool]] = {}
    # Of two at one moment the order is unknown, and either agrees with the team as it is shown.
    for mark in sorted(changes, key=_announced):
        if isinstance(moved := AccessChange.of(mark).detail, Moved):
            for slug in moved.slugs:
                at, left = last.pop((slug, moved.login), (None, moved.left))
                if at != _announced(mark) or left == moved.left:
                    last[slug, moved.login] = _announced(mark), moved.left
    approvers = {r.reviewer.login.lower() for r in snapshot.reviews if r.state is ReviewState.APPROVED}
    authors = {each.actor.login.lower() for each in snapshot.authors}
    members = {team.name.partition("/")[2]: team.members for team in snapshot.teams or () if not team.fault}
    for (slug, login), (at, left) in last.items():
        if slug in members and login in (approvers if left else authors) and left == (login in members[slug]):
            yield at


def _unshown_pushes(read: shapes.PullRead, tips: dict[str, str], changes: Sequence[Mark]) -> Iterator[float]:
    for mark in changes:
        change = AccessChange.of(mark)
        if isinstance(pushed := change.detail, BasePushed) and change.repository_id == read.database_id:
            tip = tips.get(pushed.branch)
            if tip and not pushed.push.is_in(read.pushed_at, tip, past_lag=True):
                yield _announced(mark)

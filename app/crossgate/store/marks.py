"""Marks: durable notes that something must be looked at again. Repeats collapse into one."""

import random
from collections.abc import Collection, Iterable
from enum import IntEnum, StrEnum
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Subquery,
    and_,
    bindparam,
    case,
    delete,
    func,
    literal,
    select,
    union_all,
    update,
)

from crossgate.store.rows import Upsert, insert_all, insert_for
from crossgate.store.tables import marks

CHANNEL = "crossgate_marks"
# The key of an installation's mark when only its list of repositories has changed.
LISTING_ONLY = "listing"
_stamps = random.Random()


class Kind(StrEnum):
    PULL = "pull"
    REVIEW = "review"
    GROUP = "group"
    # Its key is a head that is waiting to merge.
    MERGE = "merge"
    AUTONOMY = "autonomy"
    PAUSE = "pause"
    REPOSITORY = "repository"
    ACCESS = "access"
    INSTALLATION = "installation"
    APP = "app"


class Lane(IntEnum):
    EVENT = 0
    BACKGROUND = 1
    # A model takes minutes, so reviews have slots of their own.
    REVIEW = 2


class Depth(IntEnum):
    USUAL = 0
    # Trust nothing cached, and skip nothing as unchanged.
    THOROUGH = 1
    # And write the check even if it is the same: a re-run has reset its suite.
    REWRITE = 2


class Mark(Struct, frozen=True):
    # What is owned while the mark is worked on: a repository's id, an installation's id negated, or 0.
    scope: int
    kind: Kind
    key: str
    installation_id: int
    lane: Lane = Lane.EVENT
    depth: Depth = Depth.USUAL
    delivery: str | None = None
    marked_at: float = 0
    due_at: float = 0
    attempts: int = 0
    # Changes each time that it is marked, so that finishing cannot clear a newer mark.
    stamp: int = 0

    @property
    def identity(self) -> tuple[int, str, str]:
        return self.scope, self.kind, self.key

    def about(self, kind: Kind, key: object = "", **changes: Any) -> "Mark":
        """Make a mark that follows from this one."""
        return replace(self, kind=kind, key=str(key), **changes)

    def for_installation(self, **changes: Any) -> "Mark":
        return self.about(Kind.INSTALLATION, scope=-self.installation_id, **changes)


def _lower(one: ColumnElement[Any], other: ColumnElement[Any]) -> ColumnElement[Any]:
    return case((one < other, one), else_=other)


@cache
def _collapsing(dialect: str) -> Upsert:
    insert = insert_for(dialect, marks)
    old, new = marks.c, insert.excluded
    # A mark that only waits for its next routine look has no age and no failures to keep.
    idle = and_(old.attempts == 0, old.due_at > new.due_at)
    return insert.on_conflict_do_update(
        index_elements=list(marks.primary_key),
        set_={
            "installation_id": new.installation_id,
            "lane": _lower(old.lane, new.lane),
            "depth": case((old.depth > new.depth, old.depth), else_=new.depth),
            "marked_at": case((idle | (new.lane < old.lane), new.marked_at), else_=old.marked_at),
            "due_at": _lower(old.due_at, new.due_at),
            "stamp": new.stamp,
            "delivery": func.coalesce(new.delivery, old.delivery),
        },
    )


def add(connection: Connection, wanted: Iterable[Mark], due_at: float) -> None:
    merged: dict[tuple[int, str, str], Mark] = {}
    for mark in wanted:
        if (other := merged.setdefault(mark.identity, mark)) is not mark:
            merged[mark.identity] = replace(
                mark, lane=min(mark.lane, other.lane), depth=max(mark.depth, other.depth)
            )
    fresh = {"marked_at": due_at, "due_at": due_at, "attempts": 0, "stamp": _stamps.getrandbits(62)}
    if merged:
        # One order for every transaction, so that replicas do not deadlock.
        rows = [_row(merged[identity]) | fresh for identity in sorted(merged)]
        insert_all(connection, _collapsing(connection.dialect.name), rows)
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql(f"NOTIFY {CHANNEL}")


def _row(mark: Mark) -> dict[str, Any]:
    return asdict(mark) | {"kind": str(mark.kind), "lane": int(mark.lane), "depth": int(mark.depth)}


def _mark(row: Any) -> Mark:
    return Mark(**{**row, "kind": Kind(row["kind"]), "lane": Lane(row["lane"]), "depth": Depth(row["depth"])})


def _every_queue() -> Subquery:
    """Hop along the index from one installation to the next: grouping would read the whole backlog."""
    lowest = select(func.min(marks.c.installation_id).label("id"))
    found = lowest.cte("found", recursive=True)
    following = lowest.where(marks.c.installation_id > found.c.id).scalar_subquery()
    found = found.union_all(select(following).where(found.c.id.is_not(None)))
    return union_all(*(select(found.c.id, literal(lane.value).label("lane")) for lane in Lane)).subquery()


_QUEUE = _every_queue()
_EARLIEST = select(func.min(marks.c.due_at)).where(
    marks.c.installation_id == _QUEUE.c.id, marks.c.lane == _QUEUE.c.lane
)
_IS_DUE = marks.c.due_at <= bindparam("now")
_QUEUES = (
    select(_QUEUE)
    .where(_EARLIEST.scalar_subquery() <= bindparam("now"))
    .order_by(_QUEUE.c.lane, _EARLIEST.scalar_subquery())
)
_FIRST_IN_QUEUE = (
    select(marks)
    .where(_IS_DUE, marks.c.installation_id == bindparam("installation"), marks.c.lane == bindparam("lane"))
    .where(marks.c.scope.not_in(bindparam("foreign", expanding=True)))
    .order_by(marks.c.due_at)
    .limit(bindparam("limit"))
)
_NEXT_DUE = select(func.min(_EARLIEST.where(~_IS_DUE).scalar_subquery())).select_from(_QUEUE)
_THIS = and_(*(marks.c[name] == bindparam(f"this_{name}") for name in ("scope", "kind", "key")))
_UNCHANGED = and_(_THIS, marks.c.stamp == bindparam("this_stamp"))
_STAMP = select(marks.c.stamp).where(_THIS)
_CLEAR = delete(marks).where(_UNCHANGED)
_POSTPONE = update(marks).where(_UNCHANGED)
_AMEND = update(marks).where(_THIS)


def _this(mark: Mark) -> dict[str, Any]:
    return {
        "this_scope": mark.scope,
        "this_kind": mark.kind.value,
        "this_key": mark.key,
        "this_stamp": mark.stamp,
    }


def queues(connection: Connection, now: float) -> list[tuple[int, Lane]]:
    """Give each installation and lane that has work due: events first, then the longest wait."""
    return [(installation, Lane(lane)) for installation, lane in connection.execute(_QUEUES, {"now": now})]


def first_due(
    connection: Connection, installation_id: int, lane: Lane, now: float, limit: int, foreign: Collection[int]
) -> list[Mark]:
    wanted = {"installation": installation_id, "lane": lane.value, "foreign": list(foreign)}
    return [
        _mark(row)
        for row in connection.execute(_FIRST_IN_QUEUE, wanted | {"now": now, "limit": limit}).mappings()
    ]


def next_due(connection: Connection, now: float) -> float | None:
    due: float | None = connection.scalar(_NEXT_DUE, {"now": now})
    return due


def was_marked_again(connection: Connection, mark: Mark) -> bool:
    return bool(connection.scalar(_STAMP, _this(mark)) != mark.stamp)


def finish(
    connection: Connection, mark: Mark, again_at: float | None = None, lane: Lane = Lane.BACKGROUND
) -> bool:
    """Clear a mark, or keep it for a later look. Say False, and leave it due, if it was marked meanwhile."""
    if again_at is None:
        done = connection.execute(_CLEAR, _this(mark))
    else:
        later = {"due_at": again_at, "marked_at": again_at, "attempts": 0, "lane": lane.value, "depth": 0}
        done = connection.execute(_POSTPONE, _this(mark) | later)
    if not done.rowcount and mark.attempts:
        connection.execute(_AMEND, _this(mark) | {"attempts": 0})
    return bool(done.rowcount)


def retry(connection: Connection, mark: Mark, due_at: float) -> None:
    """Count a failure. A delivery that came meanwhile keeps the mark due."""
    connection.execute(_AMEND, _this(mark) | {"attempts": mark.attempts + 1})
    connection.execute(_POSTPONE, _this(mark) | {"due_at": due_at})


class Backlog(Struct, frozen=True):
    count: int = 0
    oldest_seconds: float = 0


def backlog(connection: Connection, now: float) -> dict[Lane, Backlog]:
    waiting = select(marks.c.lane, func.count(), func.min(marks.c.marked_at)).where(marks.c.marked_at <= now)
    found = connection.execute(waiting.group_by(marks.c.lane))
    return dict.fromkeys(Lane, Backlog()) | {
        Lane(lane): Backlog(count, now - at) for lane, count, at in found
    }

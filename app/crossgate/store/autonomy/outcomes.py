"""What each merge in the ledger means for autonomy. Retention leaves these rows alone."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, func, or_, select

from crossgate.store.db.rows import add_missing, to_json
from crossgate.store.db.tables import outcomes


class Effect(StrEnum):
    CLEAN = "clean"
    NONE = "none"
    # The rest reset their areas.
    CHANGES_REQUESTED = "changes-requested"
    NO_PASS = "no-pass"
    REVERTED = "reverted"
    UNREADABLE = "unreadable"


class MergeOutcome(Struct, frozen=True):
    # 0 where it is about no pull request.
    number: int
    at: float
    effect: Effect
    # None if some of the changed paths are unknown.
    paths: tuple[str, ...] | None
    id: int = 0
    folded: bool = False


_decode_paths = msgspec.json.Decoder(tuple[str, ...] | None).decode
_COLUMNS = select(*(outcomes.c[name] for name in MergeOutcome.__struct_fields__))


def add(
    connection: Connection, repository_id: int, outcome: MergeOutcome, commits: Iterable[str] = ()
) -> None:
    """Store an outcome. A pull request gets one merge and one revert, however often either is noticed."""
    is_merge = outcome.effect not in (Effect.REVERTED, Effect.UNREADABLE)
    row = {
        "repository_id": repository_id,
        "event": f"{'merged' if is_merge else outcome.effect} {outcome.number or outcome.at}",
        "number": outcome.number,
        "at": outcome.at,
        "effect": outcome.effect.value,
        "paths": to_json(outcome.paths),
        "commits": "".join(f" {sha}" for sha in commits),
        "folded": False,
    }
    add_missing(connection, outcomes, [row])


def where(connection: Connection, repository_id: int, *conditions: Any) -> list[MergeOutcome]:
    rows = connection.execute(_COLUMNS.where(outcomes.c.repository_id == repository_id, *conditions))
    return [
        MergeOutcome(number, at, Effect(effect), _decode_paths(paths), id, folded)
        for number, at, effect, paths, id, folded in rows
    ]


def recorded(connection: Connection, repository_id: int, numbers: Collection[int]) -> set[int]:
    events = outcomes.c.event.in_([f"merged {number}" for number in numbers])
    return {outcome.number for outcome in where(connection, repository_id, events)}


def counted(
    connection: Connection, repository_id: int, numbers: Collection[int], commits: Collection[str]
) -> list[MergeOutcome]:
    """Give the clean merges that have one of these numbers, or a commit that starts like one of these."""
    named = or_(outcomes.c.number.in_(numbers), *(outcomes.c.commits.contains(f" {sha}") for sha in commits))
    return where(connection, repository_id, outcomes.c.effect == Effect.CLEAN.value, named)


def first_clean(connection: Connection, repository_id: int) -> tuple[str, float] | None:
    """Give the commit and the time of the oldest clean merge."""
    clean = outcomes.c.repository_id == repository_id, outcomes.c.effect == Effect.CLEAN.value
    oldest = select(func.min(outcomes.c.at)).where(*clean).scalar_subquery()
    row = connection.execute(select(outcomes).where(*clean, outcomes.c.at == oldest)).first()
    return (row.commits.split()[0], row.at) if row else None

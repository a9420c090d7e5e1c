"""Where merging is held because the database was restored."""

from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import Connection, select

from crossgate.store import notes
from crossgate.store.db.tables import repositories

_NOTE = "restore"
_HOLD = "restore-hold:"


class Restore(Struct, frozen=True):
    at: float
    # Repositories that the backup did not know are held too, until every active one has been released.
    holds_new: bool = True


def last(connection: Connection) -> Restore | None:
    return notes.get(connection, _NOTE, Restore)


def hold_all(connection: Connection, now: float) -> None:
    notes.save(connection, _NOTE, Restore(now))
    for id in connection.scalars(select(repositories.c.id)).all():
        notes.save(connection, f"{_HOLD}{id}", True)


def is_held(connection: Connection, repository_id: int) -> bool:
    if (restore := last(connection)) is None:
        return False
    own = notes.get(connection, f"{_HOLD}{repository_id}", bool)
    return restore.holds_new if own is None else own


def held(connection: Connection, ids: Collection[int]) -> set[int]:
    if (restore := last(connection)) is None:
        return set()
    own = notes.starting(connection, _HOLD, bool)
    return {id for id in ids if own.get(str(id), restore.holds_new)}


def release(connection: Connection, ids: Collection[int]) -> set[int]:
    """Allow merging in these repositories, and give those that were held."""
    released = held(connection, ids)
    for id in sorted(released):
        notes.save(connection, f"{_HOLD}{id}", False)
    active = connection.scalars(select(repositories.c.id).where(repositories.c.active)).all()
    if (restore := last(connection)) and not held(connection, active):
        notes.save(connection, _NOTE, Restore(restore.at, holds_new=False))
        for key, is_still_held in notes.starting(connection, _HOLD, bool).items():
            if not is_still_held:
                notes.forget(connection, _HOLD + key)
    return released

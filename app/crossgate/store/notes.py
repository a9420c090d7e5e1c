"""Single values that must outlast a restart and be the same on every replica."""

from typing import TypeVar

import msgspec
from sqlalchemy import Connection, bindparam, delete, select

from crossgate.store.db.rows import fetch, put, to_json
from crossgate.store.db.tables import notes

T = TypeVar("T")
_ONE = select(notes.c.data).where(notes.c.name == bindparam("name"))


def get(connection: Connection, name: str, shape: type[T]) -> T | None:
    found = fetch(connection, _ONE, name=name)
    return msgspec.json.decode(found[0][0], type=shape) if found else None


def save(connection: Connection, name: str, value: object) -> None:
    put(connection, notes, name=name, data=to_json(value))


def forget(connection: Connection, name: str) -> None:
    connection.execute(delete(notes).where(notes.c.name == name))


def starting(connection: Connection, prefix: str, shape: type[T]) -> dict[str, T]:
    """Give the notes whose names have this prefix, by the rest of the name."""
    found = connection.execute(select(notes.c.name, notes.c.data).where(notes.c.name.startswith(prefix)))
    return {name.removeprefix(prefix): msgspec.json.decode(data, type=shape) for name, data in found}

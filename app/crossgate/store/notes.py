"""Single values that must outlast a restart and be the same on every replica."""

from typing import TypeVar

import msgspec
from sqlalchemy import Connection, bindparam, select

from crossgate.store.db.rows import fetch, put, to_json
from crossgate.store.db.tables import notes

T = TypeVar("T")
_ONE = select(notes.c.data).where(notes.c.name == bindparam("name"))


def get(connection: Connection, name: str, shape: type[T]) -> T | None:
    found = fetch(connection, _ONE, name=name)
    return msgspec.json.decode(found[0][0], type=shape) if found else None


def save(connection: Connection, name: str, value: object) -> None:
    put(connection, notes, name=name, data=to_json(value))

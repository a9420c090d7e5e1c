"""Single values that must outlast a restart and be the same on every replica."""

from typing import TypeVar

import msgspec
from sqlalchemy import Connection, select

from crossgate.store.db.rows import put, to_json
from crossgate.store.db.tables import notes

T = TypeVar("T")


def get(connection: Connection, name: str, shape: type[T]) -> T | None:
    data = connection.scalar(select(notes.c.data).where(notes.c.name == name))
    return None if data is None else msgspec.json.decode(data, type=shape)


def save(connection: Connection, name: str, value: object) -> None:
    put(connection, notes, name=name, data=to_json(value))

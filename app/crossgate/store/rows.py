"""What all queries share: JSON columns, digests, and the upsert of each dialect."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite

Upsert = sqlite.Insert | postgresql.Insert


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]


def insert_for(dialect: str, table: Table) -> Upsert:
    return postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)


@cache
def _upsert(dialect: str, table: Table, replaced: tuple[str, ...]) -> Upsert:
    insert = insert_for(dialect, table)
    if not replaced:
        return insert.on_conflict_do_nothing()
    changes = {name: insert.excluded[name] for name in replaced}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


def add_missing(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, ()), rows)


def put(connection: Connection, table: Table, **row: Any) -> None:
    """Insert a row, or set these columns of the one that has its key."""
    replaced = tuple(name for name in row if name not in table.primary_key.columns)
    connection.execute(_upsert(connection.dialect.name, table, replaced), row)

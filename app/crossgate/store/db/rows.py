"""What all queries share: JSON columns, digests, and the upsert of each dialect."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, cast

import msgspec
from sqlalchemy import Boolean, ClauseElement, ColumnDefault, Connection, Executable, ReturnsRows, Table
from sqlalchemy.dialects import postgresql, sqlite

Upsert = sqlite.Insert | postgresql.Insert
Rows = Sequence[Mapping[str, Any]]
# Each count of rows is a statement of its own, and all must fit in the driver's cache of prepared ones.
_ROWS_PER_STATEMENT = 32


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]


def driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


@cache
def _compiled(statement: ReturnsRows, given: tuple[str, ...]) -> tuple[str, dict[str, Any], list[int]]:
    """Give SQLite's text, the parameters' fixed values, and the columns that hold booleans."""
    compiled = cast(ClauseElement, statement).compile(
        dialect=sqlite.dialect(paramstyle="named"), column_keys=given
    )
    booleans = [n for n, column in enumerate(statement.exported_columns) if isinstance(column.type, Boolean)]
    return str(compiled), dict(compiled.params or {}), booleans


def fetch(connection: Connection, statement: ReturnsRows, /, **values: Any) -> Sequence[Any]:
    """Run a statement that is built once, at import, and give its rows as tuples.

    On SQLite it goes straight to the driver: SQLAlchemy would take several times as long as the query.
    """
    if connection.dialect.name != "sqlite":
        return connection.execute(cast(Executable, statement), values).all()
    text, fixed, booleans = _compiled(statement, tuple(values))
    found = driver(connection).execute(text, fixed | values).fetchall()
    if not booleans:
        return found
    return [
        tuple(bool(v) if n in booleans and v is not None else v for n, v in enumerate(row)) for row in found
    ]


def insert_for(dialect: str, table: Table) -> Upsert:
    return postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)


@cache
def _upsert(dialect: str, table: Table, replaced: tuple[str, ...]) -> Upsert:
    insert = insert_for(dialect, table)
    if not replaced:
        return insert.on_conflict_do_nothing()
    changes = {name: insert.excluded[name] for name in replaced}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


@cache
def _for_many_rows(upsert: Upsert, given: tuple[str, ...]) -> Callable[[Rows], tuple[str, tuple[Any, ...]]]:
    """Compile for SQLite once, and give a function from any number of rows to the SQL and its parameters."""
    compiled = upsert.compile(dialect=sqlite.dialect(), column_keys=given)
    start, one_row, end = re.split(r"(?<=VALUES )(\([?, ]+\))", str(compiled))
    names, width = compiled.positiontup or [], one_row.count("?")
    columns, constants = names[:width], [compiled.params[name] for name in names[width:]]
    defaults = {
        name: cast(ColumnDefault, upsert.table.c[name].default).arg for name in columns if name not in given
    }

    def render(rows: Rows) -> tuple[str, tuple[Any, ...]]:
        values = [row[name] if name in row else defaults[name] for row in rows for name in columns]
        return start + ", ".join([one_row] * len(rows)) + end, (*values, *constants)

    return render


def insert_all(connection: Connection, upsert: Upsert, rows: Rows) -> None:
    """Run an upsert for rows that have the same columns."""
    if connection.dialect.name == "sqlite":
        # Row by row, the driver would wait for the interpreter's lock after each, while deliveries hold it.
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            render = _for_many_rows(upsert, tuple(rows[0]))
            driver(connection).execute(*render(rows[start : start + _ROWS_PER_STATEMENT]))
    elif rows:
        connection.execute(upsert, rows)


def add_missing(connection: Connection, table: Table, rows: Rows) -> None:
    insert_all(connection, _upsert(connection.dialect.name, table, ()), rows)


def put(connection: Connection, table: Table, **row: Any) -> None:
    """Insert a row, or set these columns of the one that has its key."""
    replaced = tuple(name for name in row if name not in table.primary_key.columns)
    insert_all(connection, _upsert(connection.dialect.name, table, replaced), [row])


@cache
def _adding(dialect: str, table: Table) -> tuple[Upsert, dict[str, int]]:
    insert = insert_for(dialect, table)
    zeros = {column.name: 0 for column in table.columns if not column.primary_key}
    sums = {name: table.c[name] + insert.excluded[name] for name in zeros}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=sums), zeros


def add_to(connection: Connection, table: Table, rows: Rows) -> None:
    """Add each row's amounts to the sums under its key."""
    upsert, zeros = _adding(connection.dialect.name, table)
    insert_all(connection, upsert, [{**zeros, **row} for row in rows])

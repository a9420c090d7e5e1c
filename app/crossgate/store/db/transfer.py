"""Move a whole database, at whichever schema it has: to a backup file, or from SQLite to PostgreSQL."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from alembic.runtime.migration import MigrationContext
from sqlalchemy import URL, Connection, MetaData, Row, Table, exc, func, insert, inspect, select, text

from crossgate.store.db import origin
from crossgate.store.db.database import StoreError, open_engine, sole_user, store_errors
from crossgate.store.db.schema import begin_migration, upgrade

_BATCH = 500


def back_up(source: URL, file: Path, *, flagged: bool = True) -> None:
    """Write one moment of a database, which may be in use, as a SQLite file. It appears only when whole.

    Whatever is started on a flagged file, or on a copy of it, knows that it was restored.
    """
    if os.path.lexists(file):
        raise StoreError(f"{file} already exists")
    try:
        with store_errors(), TemporaryDirectory(prefix=".crossgate-", dir=file.parent) as folder:
            draft = Path(folder, "backup")
            draft.touch(mode=0o600)
            with _snapshot(source) as old:
                if old.dialect.name == "sqlite":
                    old.rollback()  # VACUUM takes a snapshot of its own.
                    old.exec_driver_sql("VACUUM INTO ?", (str(draft),))
                else:
                    _transfer(old, URL.create("sqlite", database=str(draft)))
            if flagged:
                with closing(sqlite3.connect(draft)) as written_to:
                    written_to.execute(origin.FLAG_AS_BACKUP)
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.rename(file)
    except OSError as error:
        raise StoreError(f"cannot write {file}: {error.strerror}") from None


def copy(source: URL, target: URL) -> dict[str, int]:
    """Fill an empty database from one that is not in use, all or nothing. Give each table's row count."""
    _require_file(source)
    with store_errors(), sole_user(source), _snapshot(source) as old:
        return _transfer(old, target)


def _require_file(url: URL) -> None:
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise StoreError(f"there is no file {url.database}")  # SQLite would make an empty one.


@contextmanager
def _connected(url: URL) -> Iterator[Connection]:
    with ExitStack() as stack:
        stack.callback((engine := open_engine(url)).dispose)
        yield stack.enter_context(engine.connect())


@contextmanager
def _snapshot(url: URL) -> Iterator[Connection]:
    _require_file(url)
    with _connected(url) as connection:
        if connection.dialect.name == "postgresql":
            connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        if _revision(connection) is None:
            raise StoreError(f"{url.database} is not a Crossgate database")
        yield connection


def _revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _transfer(old: Connection, target: URL) -> dict[str, int]:
    with _connected(target) as new, new.begin():
        begin_migration(new)  # A replica that starts meanwhile waits for the whole copy.
        if found := inspect(new).get_table_names():
            raise StoreError(f"{target.database} is not empty: it has the table {min(found)}")
        upgrade(new, _revision(old) or "")
        made, given = MetaData(), MetaData()
        made.reflect(new, only=lambda name, _: name != "alembic_version")
        given.reflect(old, only=lambda name, _: name in made.tables)
        if lost := made.tables.keys() - given.tables.keys():
            raise StoreError(f"the source has no table {min(lost)}")
        counts = {
            each.name: _copy_table(old, given.tables[each.name], new, each) for each in made.sorted_tables
        }
        if new.dialect.name == "postgresql" and origin.is_restored(old):
            origin.flag_copy_of_backup(new)
        return counts


def _copy_table(old: Connection, given: Table, new: Connection, made: Table) -> int:
    columns = given.columns.keys()
    if set(columns) != set(made.columns.keys()):
        raise StoreError(f"the source's table {made.name} has other columns than its schema version")
    count = checksum = 0
    try:
        for rows in _batches(old, given, columns):
            new.execute(insert(made), [row._asdict() for row in rows])
            count, checksum = count + len(rows), checksum + _checksum(rows)
    except exc.DataError as error:
        cause = str(error.orig).partition("\n")[0]
        raise StoreError(f"a row of {made.name} cannot be copied: {cause}") from None
    if checksum != sum(map(_checksum, _batches(new, made, columns))):
        raise StoreError(f"the copy of {made.name} differs from its source")
    _carry_counter(old, new, made)
    return count


def _batches(connection: Connection, table: Table, columns: list[str]) -> Iterator[Sequence[Row[Any]]]:
    query = select(*(table.c[name] for name in columns)).execution_options(yield_per=_BATCH)
    with connection.execute(query) as result:
        yield from result.partitions()


def _checksum(rows: Sequence[Row[Any]]) -> int:
    """Sum the rows' hashes, so that order does not matter: the two databases sort text differently."""
    return sum(int.from_bytes(hashlib.sha256(msgspec.msgpack.encode(tuple(row))).digest()) for row in rows)


def _carry_counter(old: Connection, new: Connection, table: Table) -> None:
    """Number new rows from where the source would, so that a deleted row's id is not used again."""
    if (column := table.autoincrement_column) is None:
        return
    names = {"table": table.name, "column": column.name}
    sequence = "CAST(pg_get_serial_sequence(:table, :column) AS regclass)"
    if old.dialect.name == "postgresql":
        last = old.scalar(text(f"SELECT pg_sequence_last_value({sequence})"), names)
        if last:
            new.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), names)
            new.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), names | {"last": last})
        return
    issued = old.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :table"), names)
    if last := max(issued or 0, new.scalar(select(func.max(column))) or 0):
        new.execute(text(f"SELECT setval({sequence}, :last)"), names | {"last": last})

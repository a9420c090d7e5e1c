"""Opening SQLite or PostgreSQL, and running plain functions in transactions off the event loop."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from crossgate.base.logs import redact
from crossgate.store.db.rows import driver
from crossgate.store.db.schema import SchemaError, migrate

P = ParamSpec("P")
T = TypeVar("T")
_READERS = 6
_POSTGRES_WRITERS = 6
_DEADLOCK = "40P01"
_DEADLOCK_TRIES = 3
# PostgreSQL's class of errors for a value past one of its limits, such as the size of an index's row.
_PAST_A_LIMIT = "54"
# A frozen replica must not keep its row locks, nor a lost server a thread.
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    "application_name": "crossgate",
}


class StoreError(Exception):
    """The database cannot be opened or used. The message is one line, with no password."""

    @property
    def is_about_values(self) -> bool:
        """Whether the database works, and refused only the values that it was given."""
        cause = self.__cause__
        state = getattr(getattr(cause, "orig", None), "sqlstate", None) or ""
        return isinstance(cause, exc.DataError | exc.IntegrityError) or state.startswith(_PAST_A_LIMIT)


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("none")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(Path(url.database or "").expanduser().resolve()))
    raise StoreError("must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE")


def open_engine(url: URL) -> Engine:
    """Connect without taking the database over or migrating it."""
    pool = {"pool_size": _READERS + _POSTGRES_WRITERS, "hide_parameters": True}
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": 10, "cached_statements": 512}, **pool)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    options = {name: value for name, value in _POSTGRES_OPTIONS.items() if name not in url.query}
    try:
        engine = create_engine(url, connect_args=options, **pool)
    except ImportError:
        raise StoreError("PostgreSQL needs Crossgate's `postgres` extra: pip install '.[postgres]'") from None
    event.listen(engine, "connect", _prepare_postgres)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # An acknowledged delivery must survive a power cut.
    connection.execute("PRAGMA temp_store = MEMORY")  # Or a statement of many rows journals to a file.


def _prepare_postgres(connection: Any, _record: Any) -> None:
    connection.execute("SET idle_in_transaction_session_timeout = '15s'")
    connection.commit()


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError, sqlite3.Error, SchemaError) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise StoreError(redact(cause)) from error


@contextmanager
def sole_user(url: URL) -> Iterator[None]:
    """Keep a second process off a SQLite file: each would think that it owned every repository."""
    with ExitStack() as stack:
        if url.get_backend_name() == "sqlite":
            try:
                stack.enter_context(FileLock(f"{url.database}.lock", timeout=0, thread_local=False))
            except Timeout:
                raise StoreError(
                    f"another Crossgate process is using {url.database}; several need PostgreSQL"
                ) from None
            except OSError as error:
                raise StoreError(f"cannot write beside {url.database}: {error.strerror}") from None
        yield


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_shared = engine.dialect.name == "postgresql"
        # SQLite empties a connection's cache whenever another has written, so its writer gets its own.
        self._write_engine = engine if self.is_shared else open_engine(engine.url)
        self._readers = ThreadPoolExecutor(_READERS, "read")
        self._writers = ThreadPoolExecutor(_POSTGRES_WRITERS if self.is_shared else 1, "write")
        self._nearby: Connection | None = None

    async def read(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(
            self._readers, self.engine, lambda connection: work(connection, *args, **kwargs)
        )

    async def look_up(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Read a few rows by key. SQLite never makes a reader wait, so it is spared the hop to a thread."""
        if self.is_shared:
            return await self.read(work, *args, **kwargs)
        with store_errors():
            self._nearby = self._nearby or self.engine.connect()
            with self._nearby.begin():
                return work(self._nearby, *args, **kwargs)

    async def write(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` in one transaction. It may be run again, so it must only touch the database."""
        return await self._run(
            self._writers, self._write_engine, lambda connection: work(connection, *args, **kwargs)
        )

    async def write_repeatable(self, work: Callable[[Connection], None]) -> None:
        """As `write`, for the end of a job. It needs no sync: if a power cut loses it, the job runs again."""
        if self.is_shared:
            await self.write(work)
        else:
            await asyncio.get_running_loop().run_in_executor(self._writers, self._transact_unsynced, work)

    def _transact_unsynced(self, work: Callable[[Connection], None]) -> None:
        with store_errors(), self._write_engine.connect() as connection:
            sqlite = driver(connection)
            sqlite.execute("PRAGMA synchronous = NORMAL")
            try:
                with connection.begin():
                    work(connection)
            finally:
                sqlite.execute("PRAGMA synchronous = FULL")

    async def _run(self, threads: ThreadPoolExecutor, engine: Engine, work: Callable[[Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(threads, self._transact, engine, work)

    def _transact(self, engine: Engine, work: Callable[[Connection], T]) -> T:
        tries = 0
        with store_errors():
            while True:
                tries += 1
                try:
                    with engine.begin() as connection:
                        return work(connection)
                except exc.DBAPIError as error:
                    # After a restart of the server, the pool still holds dead connections.
                    passing = error.connection_invalidated or getattr(error.orig, "sqlstate", "") == _DEADLOCK
                    if not passing or tries == _DEADLOCK_TRIES:
                        raise

    def close(self) -> None:
        self._writers.shutdown(cancel_futures=True)
        self._readers.shutdown(cancel_futures=True)
        if self._nearby:
            self._nearby.close()
        self._write_engine.dispose()
        self.engine.dispose()


@contextmanager
def open_database(text: str) -> Iterator[Database]:
    """Open the database and migrate it to the newest schema."""
    url = parse_url(text)
    with sole_user(url):
        database = Database(open_engine(url))
        try:
            with store_errors():
                migrate(database.engine)
            yield database
        finally:
            database.close()

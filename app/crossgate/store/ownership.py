"""One owner for each repository: on SQLite the one process, on PostgreSQL an advisory lock's holder."""

import asyncio
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sqlalchemy import Connection, Engine, exc, text

from crossgate.base.logs import log
from crossgate.store.marks import CHANNEL

# PostgreSQL ends a session that is silent this long, which frees a frozen replica's locks.
_SESSION_SECONDS = 15
# A replica stops writing after this much silence, well before its locks can be freed.
_TRUSTED_SECONDS = 8
# The idle timeout misses a session whose replica froze halfway through sending a batch, so such sessions are
# ended here.
_END_STALLED = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE (datname, usename, application_name) = (current_database(), current_user, 'crossgate')"
    " AND state = 'active' AND wait_event_type = 'Client' AND state_change < now() - :seconds * interval '1s'"
)


class SoleOwner:
    async def hold(self, scopes: Collection[int]) -> set[int]:
        """Keep these scopes and no others, and give those that are now held."""
        return set(scopes)

    def lease(self, scope: int) -> Callable[[], bool]:
        """Give a function that says whether this scope has been held without a break since now."""
        return lambda: True

    async def close(self) -> None:
        """Let go of every scope."""


class AdvisoryLocks(SoleOwner):
    """`hold` must be called every few seconds: it is also the session's sign of life."""

    def __init__(self, engine: Engine, on_marked: Callable[[], None]) -> None:
        self._engine, self._on_marked = engine, on_marked
        self._thread = ThreadPoolExecutor(1, "locks")
        self._session: Connection | None = None
        self._held: set[int] = set()
        self._heard_at = self._tidied_at = 0.0
        self._listener: asyncio.Task[None] | None = None

    async def hold(self, scopes: Collection[int]) -> set[int]:
        self._listener = self._listener or asyncio.create_task(self._listen())
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._hold, set(scopes))

    def _hold(self, scopes: set[int]) -> set[int]:
        asked_at = time.monotonic()
        if scopes == self._held and asked_at - self._heard_at < 1:
            return scopes
        try:
            session = self._session = self._session or self._connect()
            release = text("SELECT pg_advisory_unlock(s) FROM unnest(CAST(:scopes AS bigint[])) AS s")
            take = text("SELECT s FROM unnest(CAST(:scopes AS bigint[])) AS s WHERE pg_try_advisory_lock(s)")
            if unwanted := self._held - scopes:
                session.execute(release, {"scopes": list(unwanted)})
            taken = session.scalars(take, {"scopes": list(scopes - self._held)})
            self._held, self._heard_at = (self._held & scopes).union(taken), asked_at
            if asked_at - self._tidied_at > _SESSION_SECONDS / 3:
                self._tidied_at = asked_at
                _end_stalled_sessions(session)
        except (exc.DBAPIError, exc.TimeoutError):
            log.warning("the database session that holds this replica's repositories ended")
            self._disconnect()
        return set(self._held)

    def _connect(self) -> Connection:
        session = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        session.detach()  # Its locks and its timeout must not go back to the pool.
        session.exec_driver_sql(f"SET idle_session_timeout = '{_SESSION_SECONDS}s'")
        return session

    def _disconnect(self) -> None:
        session, self._session, self._held, self._heard_at = self._session, None, set(), 0.0
        if session is not None:
            session.invalidate()
            session.close()

    def lease(self, scope: int) -> Callable[[], bool]:
        session = self._session
        return lambda: (
            self._session is session
            and scope in self._held
            and time.monotonic() - self._heard_at < _TRUSTED_SECONDS
        )

    async def _listen(self) -> None:
        """Wake the owner when another replica takes a delivery. The scheduler's poll covers any gap."""
        import psycopg  # Only the `postgres` extra installs it.

        options: Any = self._engine.dialect.create_connect_args(self._engine.url)[1]
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(autocommit=True, **options) as session:
                    await session.execute(f"LISTEN {CHANNEL}")
                    async for _ in session.notifies():
                        self._on_marked()
            except psycopg.Error:
                await asyncio.sleep(1)

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.gather(self._listener, return_exceptions=True)
        await asyncio.get_running_loop().run_in_executor(self._thread, self._disconnect)
        self._thread.shutdown()


def _end_stalled_sessions(session: Connection) -> None:
    try:
        if ended := sum(session.scalars(_END_STALLED, {"seconds": _SESSION_SECONDS})):
            log.warning("ended the database sessions of a replica that stopped answering", count=ended)
    except exc.ProgrammingError as error:  # The database role may lack this right. Keep the locks anyway.
        log.debug("stalled database sessions cannot be ended", cause=str(error.orig))

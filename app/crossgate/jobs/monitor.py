"""Keeping track of what fails, for the Health page and the readiness probe."""

import asyncio
import secrets
import time
from contextlib import suppress

from crossgate.github.errors import GitHubError
from crossgate.github.watching import Fault, Trouble, plain_cause
from crossgate.jobs.context import Context, Handler, Job, NotInstalledError, OwnershipLostError
from crossgate.store import notes
from crossgate.store.db.database import Database, StoreError
from crossgate.store.records import troubles

_SHARE_SECONDS = 5
_DATABASE_SECONDS = 3
# Anyone can ask for readiness, so a good answer is reused for a moment.
_TRUST_SECONDS = 1
# More than a job stores, since a full disk can still have room for a small write.
_PROBE_BYTES = 64 * 1024


async def probe_writing(database: Database) -> None:
    """Store a large note and delete it. This raises StoreError unless the database takes writes."""
    await database.write(notes.save, "probe", secrets.token_hex(_PROBE_BYTES // 2))
    await database.write(notes.forget, "probe")


class Monitor:
    def __init__(self, context: Context) -> None:
        self._context, self._watch = context, context.github.watch
        self._sharing = asyncio.Lock()
        self._shared_at = self._wrote_at = -float("inf")
        self._probe: asyncio.Task[bool] | None = None
        # Kept in memory, since a database that takes no writes cannot store it.
        self.unwritable_since: float | None = None

    def watching(self, handler: Handler) -> Handler:
        async def watched(job: Job) -> None:
            try:
                await handler(job)
            except (NotInstalledError, OwnershipLostError):
                raise
            except Exception as error:
                self._note_failure(job, error)
                await self._share_news()
                raise
            # After a retry succeeds, store that at once: another replica may have recorded the failure.
            await (self.share() if job.mark.attempts else self._share_news())

        return watched

    def _note_failure(self, job: Job, error: Exception) -> None:
        now, cause = self._context.clock(), "a fault in Crossgate, which its log describes"
        if isinstance(error, StoreError):
            self._note_unwritable()
            cause = "the database failed"
        elif isinstance(error, GitHubError):
            cause = plain_cause(error)
        self._watch.failed(Trouble(job.mark.installation_id, "jobs", Fault.JOBS, cause, now, now))

    async def _share_news(self) -> None:
        if self._watch.has_news or time.monotonic() > self._shared_at + _SHARE_SECONDS:
            await self.share()

    async def share(self) -> None:
        """Store the failures and successes seen here. If that fails, a lasting trouble will be seen again."""
        database = self._context.database
        async with self._sharing:
            seen, self._shared_at = self._watch.take(), time.monotonic()
            now = self._context.clock()
            with suppress(StoreError):
                changes = await database.read(troubles.changes, seen, now) if seen else {}
                if changes:
                    await database.write(troubles.save, seen, now)

    async def can_write(self) -> bool:
        if time.monotonic() < self._wrote_at + _TRUST_SECONDS:
            return True
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._try_writing())
        with suppress(TimeoutError):
            if await asyncio.wait_for(asyncio.shield(self._probe), _DATABASE_SECONDS):
                return True
        self._note_unwritable()
        return False

    async def _try_writing(self) -> bool:
        try:
            await probe_writing(self._context.database)
        except StoreError:
            return False
        self.unwritable_since, self._wrote_at = None, time.monotonic()
        return True

    def _note_unwritable(self) -> None:
        self.unwritable_since = self.unwritable_since or self._context.clock()
        self._wrote_at = -float("inf")

"""Put a verdict on a commit: one write at a time, and only if the check differs."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.base.logs import log
from crossgate.gate.next_step import NextStep, next_step, open_run
from crossgate.gate.policies import PolicyHiddenError
from crossgate.github import shapes
from crossgate.github.errors import GitHubError, RateLimitedError, StaleReadError
from crossgate.github.repository import Repository
from crossgate.jobs.context import Context, Job, OwnershipLostError
from crossgate.reading.doubt import LATE_WRITE_SECONDS, Doubt
from crossgate.store import checks
from crossgate.store.checks import CheckRow
from crossgate.store.db.rows import digest
from crossgate.store.marks import Depth, Lane, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.report import CheckText

# With backoff, about 1.5 and 15 seconds.
_ATTEMPTS_BEFORE_WITHDRAWAL = 3
_ATTEMPTS_BEFORE_ERROR = 6


@dataclass(frozen=True)
class Posting:
    """A verdict for a commit, and what its job does in the transactions around the write."""

    sha: str
    text: CheckText
    # The pull request that the text is about; None for a merge group.
    number: int | None
    read_at: float
    # GitHub's runs on this commit, as read with the verdict; None if they were not read.
    shown: shapes.Checked | None = None
    # The last look at the store, as late as it can be made.
    doubts: Callable[[Connection], Sequence[Doubt]] = lambda _connection: ()
    # Runs before the write. It says whether it left work that should start without waiting for the write.
    record: Callable[[Connection, NextStep], bool | None] = lambda _connection, _step: None
    # Runs after the write, or right after `record` if nothing is written.
    finish: Callable[[Connection, NextStep], None] = lambda _connection, _step: None

    def last_look(self, connection: Connection, last: CheckRow, *, rewrite: bool = True) -> NextStep:
        """Say what to write, given the doubts that the store shows at this moment."""
        return next_step(self.text, self.shown, last, self.doubts(connection), self.read_at, rewrite=rewrite)


class Publisher:
    def __init__(self, context: Context, wake: Callable[[], None]) -> None:
        self._context, self._wake = context, wake
        self._locks: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()

    def turn(self, repository_id: int, sha: str) -> asyncio.Lock:
        """Give the lock that anyone who publishes on this commit must hold."""
        return self._locks.setdefault((repository_id, sha), asyncio.Lock())

    async def publish(self, job: Job, row: RepositoryRow, posting: Posting) -> None:
        database, repository = self._context.database, self._context.repository(row)
        step, last, left_work = await database.write(self._prepare, job.mark, row, posting)
        if left_work:
            self._wake()
        if not (step.write and step.text):
            return
        text = step.text
        waited = await repository.client.budget.pace_write(urgent=last.passing and not text.lets_merge)
        # A dismissal may have come during the throttle's wait.
        if waited and text.lets_merge and await database.write(_drop_if_held, posting, last):
            return
        if not job.still_owned():
            raise OwnershipLostError
        run_id = await self._write(job, repository, row, posting, text, last)
        now = self._context.clock()

        def confirm(connection: Connection) -> None:
            written = {"run_id": run_id, "digest": digest(text), "passing": text.lets_merge}
            checks.save(connection, replace(last, **written, pending=False, written_at=now))
            posting.finish(connection, step)

        await database.write_repeatable(confirm)
        if job.mark.lane is Lane.EVENT:
            self._context.metrics.event_to_check.observe(now - job.mark.marked_at)
        log.info("check written", repository=row.name, sha=posting.sha, result=text.conclusion or text.status)

    async def _write(
        self,
        job: Job,
        repository: Repository,
        row: RepositoryRow,
        posting: Posting,
        text: CheckText,
        last: CheckRow,
    ) -> int:
        links = str(posting.number or "merge-group"), self._details_url(row, posting)
        rewrite = job.mark.depth is Depth.REWRITE
        if run := open_run(text, posting.shown, last, posting.read_at, rewrite=rewrite):
            if not run.takes_verdict:
                await repository.cancel_check(run.id)
            elif await repository.update_check(run.id, text, *links):
                return run.id
            if text.lets_merge and (await self._context.database.read(posting.last_look, last)).held_by:
                raise StaleReadError  # A dismissal may have come during that request.
            if not job.still_owned():
                raise OwnershipLostError
        return await repository.post_check(posting.sha, text, *links)

    def _prepare(
        self, connection: Connection, mark: Mark, row: RepositoryRow, posting: Posting
    ) -> tuple[NextStep, CheckRow, bool | None]:
        last = checks.get(connection, row.id, posting.sha)
        if last.pending:  # A write from a job that failed may still land.
            last = replace(last, doubt_until=self._context.clock() + LATE_WRITE_SECONDS)
        step = posting.last_look(connection, last, rewrite=mark.depth is Depth.REWRITE)
        left_work = posting.record(connection, step) if step.text else None
        if step.text and step.write:
            checks.save(connection, replace(last, pending=True, passing=step.text.lets_merge or last.passing))
            return step, last, left_work
        if step.text and (last.passing, last.digest) != (step.text.lets_merge, digest(step.text)):
            checks.save(connection, replace(last, passing=step.text.lets_merge, digest=digest(step.text)))
        posting.finish(connection, step)
        return step, last, left_work

    def _details_url(self, row: RepositoryRow, posting: Posting) -> str | None:
        public_url = self._context.settings.public_url
        return f"{public_url}/pulls/{row.id}/{posting.number}" if public_url and posting.number else None


def _drop_if_held(connection: Connection, posting: Posting, last: CheckRow) -> bool:
    """If a pass is now held back, end its job without the write. Say whether it was."""
    step = posting.last_look(connection, last)
    if step.held_by:
        checks.save(connection, last)
        posting.finish(connection, step)
    return step.held_by is not None


def must_say_unreadable(mark: Mark, error: Exception, last: CheckRow) -> bool:
    """Say whether a failed read must now show on a commit. A pass is withdrawn soonest."""
    if isinstance(error, PolicyHiddenError):
        return True
    if mark.lane is Lane.BACKGROUND:  # No delivery says that anything has changed.
        return False
    attempts = _ATTEMPTS_BEFORE_WITHDRAWAL if last.passing else _ATTEMPTS_BEFORE_ERROR
    return isinstance(error, RateLimitedError) or mark.attempts + 1 >= attempts


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, GitHubError) else "Crossgate failed on it; its log has the details"

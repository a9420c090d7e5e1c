"""Put a verdict on a SHA: in order, only if it differs, and never trusting a write whose reply was lost."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from cachetools import LRUCache
from msgspec.structs import astuple, replace
from sqlalchemy import Connection

from crossgate.clock import DAY
from crossgate.gate.context import Context, Job, OwnershipLostError
from crossgate.gate.judge import PolicyHiddenError
from crossgate.github import shapes
from crossgate.github.errors import GitHubError, RateLimitedError
from crossgate.logs import log
from crossgate.store import checks, marks
from crossgate.store.checks import CheckRow
from crossgate.store.marks import Depth, Lane, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate.store.rows import digest
from crossgate_checks.report import CheckText

# How long GitHub's reads may trail a write of ours.
_OWN_WRITE_SECONDS = 600
# How long a write with no reply may take to land, and how often to look meanwhile.
_DOUBT_SECONDS = 120
LOOK_AGAIN_SECONDS = 15
# GitHub turns a run that is 14 days incomplete into a stale one.
RENEW_SECONDS = 12 * DAY
# Deliveries are a stream once they have held a pass back this long and this often. It is then written.
_HOLD_BACK_SECONDS = 10
_HOLD_BACK_TIMES = 3
# With backoff, about 1.5 and 15 seconds.
_ATTEMPTS_BEFORE_WITHDRAWAL = 3
_ATTEMPTS_BEFORE_ERROR = 6
_PASSING = ("success", "neutral")


@dataclass(frozen=True)
class Posting:
    sha: str
    text: CheckText
    # GitHub's runs on this SHA, as read with the verdict; None if they could not be read.
    shown: shapes.Checked | None
    # The pull request that the text is about; None for a merge group.
    number: int | None
    # It rests on a read that may not be the latest of its second.
    provisional: bool = False


class Publisher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._locks: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()
        self._held_back: LRUCache[tuple[int, str], tuple[float, int]] = LRUCache(1000)

    def turn(self, repository_id: int, sha: str) -> asyncio.Lock:
        """Whoever publishes on a SHA must hold this."""
        return self._locks.setdefault((repository_id, sha), asyncio.Lock())

    async def publish(
        self,
        job: Job,
        row: RepositoryRow,
        posting: Posting,
        record: Callable[[Connection], None],
        before_writing: Callable[[], None] = lambda: None,
    ) -> float | None:
        """Commit `record`, then write the check if it differs. Give a time to look again, if any."""
        context = self._context
        # What comes during the read, or the throttle's wait, may be a dismissal: a new pass then waits.
        passing, place = posting.text.conclusion in _PASSING, (row.id, posting.sha)
        since, times = self._held_back.get(place, (context.clock(), 0))
        yields = passing and (times < _HOLD_BACK_TIMES or context.clock() < since + _HOLD_BACK_SECONDS)
        before, intent = await context.database.write(self._prepare, job, row, posting, record, yields)
        if intent is not None:
            before_writing()
            await context.repository(row).client.budget.pace_write(urgent=before.passing and not passing)
            overtaken = yields and await context.database.read(marks.was_marked_again, job.mark)
            if not job.still_owned():
                raise OwnershipLostError
            if overtaken:
                await context.database.write(checks.save, before)
            else:
                before = await self._write(job, row, posting, intent)
        unwritten = passing and before.digest != digest(posting.text)
        if unwritten and await context.database.read(marks.was_marked_again, job.mark):
            self._held_back[place] = since, times + 1
        else:
            self._held_back.pop(place, None)
        now = context.clock()
        if posting.provisional:
            return now + LOOK_AGAIN_SECONDS
        return min(now + LOOK_AGAIN_SECONDS, before.doubt_until) if before.doubt_until > now else None

    def _prepare(
        self,
        connection: Connection,
        job: Job,
        row: RepositoryRow,
        posting: Posting,
        record: Callable[[Connection], None],
        yields: bool,
    ) -> tuple[CheckRow, CheckRow | None]:
        now = self._context.clock()
        last = checks.get(connection, row.id, posting.sha)
        passing = posting.text.conclusion in _PASSING
        differs = job.mark.depth is Depth.REWRITE or _differs(posting, last, now)
        if yields and differs and marks.was_marked_again(connection, job.mark):
            return last, None
        if posting.text.conclusion == "success" and differs and posting.provisional:
            return last, None
        record(connection)
        if not differs:
            if passing != last.passing or digest(posting.text) != last.digest:
                checks.save(connection, replace(last, passing=passing, digest=digest(posting.text)))
            return last, None
        # An unconfirmed write of a dead owner could still land.
        doubt_until = now + _DOUBT_SECONDS if last.pending else last.doubt_until
        intent = replace(last, pending=True, passing=passing or last.passing, doubt_until=doubt_until)
        checks.save(connection, intent)
        return last, intent

    async def _write(self, job: Job, row: RepositoryRow, posting: Posting, intent: CheckRow) -> CheckRow:
        context, text = self._context, posting.text
        repository = context.repository(row)
        external_id = str(posting.number or "merge-group")
        run_id = await repository.post_check(posting.sha, text, external_id, self._details_url(row, posting))
        now = context.clock()
        written = replace(
            intent,
            run_id=run_id,
            digest=digest(text),
            passing=text.conclusion in _PASSING,
            pending=False,
            written_at=now,
        )
        await context.database.write(checks.save, written)
        if job.mark.lane is Lane.EVENT:
            context.metrics.event_to_check.observe(now - job.mark.marked_at)
        log.info("check written", repository=row.name, sha=posting.sha, result=text.conclusion or text.status)
        return written

    def _details_url(self, row: RepositoryRow, posting: Posting) -> str | None:
        public_url = self._context.settings.public_url
        return f"{public_url}/pulls/{row.id}/{posting.number}" if public_url and posting.number else None


def must_say_unreadable(mark: Mark, error: Exception, last: CheckRow) -> bool:
    """Say whether a failed read must now show on a SHA. A pass is withdrawn soonest."""
    if isinstance(error, PolicyHiddenError):
        return True
    if mark.lane is Lane.BACKGROUND:  # Nothing says that anything has changed.
        return False
    attempts = _ATTEMPTS_BEFORE_WITHDRAWAL if last.passing else _ATTEMPTS_BEFORE_ERROR
    return isinstance(error, RateLimitedError) or mark.attempts + 1 >= attempts


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, GitHubError) else "Crossgate failed on it; its log has the details"


def _differs(posting: Posting, last: CheckRow, now: float) -> bool:
    if last.pending:
        return True
    run = posting.shown.newest_run if posting.shown else None
    trails = (run.database_id if run else 0) < (
        last.run_id or 0
    ) and now < last.written_at + _OWN_WRITE_SECONDS
    if posting.shown is None or trails:
        return digest(posting.text) != last.digest
    if run is None:
        return True
    if run.status != "COMPLETED" and run.started_at and now > run.started_at.timestamp() + RENEW_SECONDS:
        return True
    conclusion = run.conclusion.lower() if run.conclusion else None
    return (run.status.lower(), conclusion, run.title, run.summary) != astuple(posting.text)

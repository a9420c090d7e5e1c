"""The job for a head that is waiting to merge. It does the reading and writing that `steps` asks for."""

from collections.abc import Iterable

from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.base.logs import log
from crossgate.gate.heads import JudgedHead, judge_head
from crossgate.gate.judge import Ended, judge
from crossgate.gate.next_step import next_step
from crossgate.gate.publish import Publisher, cause_of
from crossgate.github import merging as github
from crossgate.github.errors import GitHubError, RateLimitedError, StaleReadError
from crossgate.jobs.context import Context, Job, OwnershipLostError, installed
from crossgate.jobs.scheduler import backoff
from crossgate.merging import steps
from crossgate.merging.obstacles import read_facts
from crossgate.merging.squash import squash_message
from crossgate.merging.steps import SOON_SECONDS, Action, MergeStep
from crossgate.reading.doubt import second_look
from crossgate.store import checks, marks, merging
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate.store.merging import MergeAttempt, Waiting, visible
from crossgate.store.records import ledger
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.combine import worst
from crossgate_checks.model.snapshot import MergeSetback, Obstacle
from crossgate_checks.report import report
from crossgate_checks.rules.merging import is_to_merge

_UNREAD_NEWS = "the latest changes to this repository cannot be read"


class Merger:
    def __init__(self, context: Context, publisher: Publisher) -> None:
        self._context, self._publisher = context, publisher

    async def __call__(self, job: Job) -> None:
        context, mark, read_at = self._context, job.mark, self._context.clock()
        row, queue = await context.database.read(_load, mark)
        taken = [await self._try(job, row, waiting) for waiting in queue]
        times = [context.clock() + step.again_in for step in taken if step.again_in]
        again_at, watch_until = second_look(read_at, mark.watch_until, is_first=bool(mark.depth))
        if again_at and any(step.may_lag for step in taken):
            times.append(again_at)
        await context.database.write(
            marks.finish, mark, min(times, default=None), watch_until, lane=mark.lane
        )

    async def _try(self, job: Job, row: RepositoryRow, waiting: Waiting) -> MergeStep:
        try:
            return await self._advance(job, row, waiting)
        except GitHubError as error:
            # A rate limit would stop the check from being written too.
            if not isinstance(error, RateLimitedError):
                await self._tell_of_failures(job, waiting, job.mark.attempts, cause_of(error))
            raise

    async def _tell_of_failures(self, job: Job, waiting: Waiting, failures: int, cause: str) -> None:
        def store(connection: Connection) -> None:
            self._evaluate_again(connection, job.mark, waiting)
            merging.save(connection, waiting, setback=setback)

        if setback := steps.after_failures(waiting, failures, cause):
            await self._context.database.write(store)

    async def _advance(self, job: Job, row: RepositoryRow, waiting: Waiting) -> MergeStep:
        """Take one pull request as far as it can go now."""
        context, repository = self._context, self._context.repository(row)
        failures = await context.database.read(_unread_news, job.mark, [waiting.number])
        if failures is not None:
            await self._tell_of_failures(job, waiting, failures, _UNREAD_NEWS)
            return MergeStep(
                Action.WAIT, waiting.setback, waiting.attempt, max(SOON_SECONDS, backoff(failures))
            )

        step = steps.first_step(waiting, context.clock())
        if step.action is Action.POLL and step.attempt and step.attempt.uuid:
            answer = await github.result_of(repository, waiting.number, step.attempt.uuid)
            step = steps.after_polling(waiting, step.attempt, answer, context.clock())
        elif step.action is Action.READ:
            asked_at = context.clock()  # A wait that ends during the read has not ended for that read.
            pull, facts = await read_facts(context, repository, waiting)
            step = steps.after_reading(waiting, facts, asked_at)
            if step.action is Action.MERGE and step.attempt:
                if step.setback != waiting.setback:  # A quiet wait is over, however the merge goes.
                    await context.database.write(merging.save, waiting, setback=step.setback)
                    waiting = replace(waiting, setback=step.setback)
                step = await self._merge(job, row, waiting, pull, step.attempt)
        if step.action is Action.RETRY:
            raise StaleReadError
        if step.action is Action.CONFIRM_REFUSAL:
            now = (await github.readiness(repository, waiting.number, waiting.base)).pull_request
            step = steps.after_refusal(waiting, step, now.head_ref_oid if now.state == "OPEN" else None)
        await self._store(job, waiting, step)
        return step

    async def _merge(
        self, job: Job, row: RepositoryRow, waiting: Waiting, pull: github.Candidate, attempt: MergeAttempt
    ) -> MergeStep:
        context, repository = self._context, self._context.repository(row)
        afresh = replace(job.mark, lane=Lane.EVENT, depth=Depth.THOROUGH)
        await repository.client.budget.pace_write()  # First, so that no wait follows the decision.
        async with self._publisher.turn(row.id, waiting.head):
            own = await judge(context, afresh, waiting.number)
            change = None if isinstance(own, Ended) else (own.head, own.reading.snapshot.base)
            if isinstance(own, Ended) or change != (waiting.head, waiting.base):
                return MergeStep(Action.EVALUATE, waiting.setback, waiting.attempt)
            head = await judge_head(context, afresh, own)
            # GitHub would merge all that is below it too.
            if head.own.reading.snapshot.stack_base not in (None, waiting.base):
                stacked = MergeSetback(Obstacle.STACKED, waiting.head, "another pull request")
                return MergeStep(Action.WAIT, stacked, replace(attempt, refusal=stacked))
            attempt = replace(attempt, at=context.clock())
            plan = head.own.decision.merge
            if not await context.database.write(self._commit_to, job.mark, waiting, head, attempt):
                return MergeStep(Action.WAIT, waiting.setback, waiting.attempt, SOON_SECONDS)
            if plan is None or not job.still_owned():
                raise OwnershipLostError
            message = squash_message(head.own) if plan.method == "squash" else None
            try:
                answer = await github.ask_to_merge(repository, waiting.number, pull, plan.method, message)
            except RateLimitedError:  # GitHub did not take it, so it is no attempt.
                await context.database.write(merging.save, waiting, attempt=waiting.attempt)
                raise
        log.info("merge asked for", repository=row.name, number=waiting.number, result=answer.status)
        return steps.after_answer(waiting, attempt, answer)

    def _commit_to(
        self, connection: Connection, mark: Mark, waiting: Waiting, head: JudgedHead, attempt: MergeAttempt
    ) -> bool:
        """Store the attempt if the check needs no change for the fresh decision, and nothing is in doubt."""
        if _unread_news(connection, mark, head.read) is not None:
            return False
        decision = head.decisions[waiting.number]
        verdict = report(head.decisions[worst(head.decisions)], self._context.catalog)
        # The readiness read showed the pass on GitHub, so an earlier write with no reply does not matter.
        written = replace(checks.get(connection, mark.scope, waiting.head), doubt_until=0)
        step = next_step(verdict, None, written, head.doubts(connection), head.read_at)
        last = ledger.latest(connection, mark.scope, waiting.number)
        recorded = last is not None and (last.head, last.decision) == (waiting.head, decision)
        if step.write or step.look_again_at is not None or not (recorded and is_to_merge(decision)):
            self._evaluate_again(connection, mark, waiting)
            return False
        merging.save(connection, waiting, attempt=attempt)
        return True

    async def _store(self, job: Job, waiting: Waiting, step: MergeStep) -> None:
        # What is unchanged is not saved, as an evaluation may have cleared it meanwhile.
        changes = {
            name: getattr(step, name)
            for name in ("setback", "attempt")
            if getattr(step, name) != getattr(waiting, name)
        }
        deliveries_will_tell = steps.deliveries_will_tell(waiting.setback, step.setback)

        def store(connection: Connection) -> None:
            if step.action is Action.EVALUATE:
                self._evaluate_again(connection, job.mark, waiting)
            elif visible(step.setback) != visible(waiting.setback):
                # A new title takes no pass away, so this mark is not news and reads nobody's access again.
                again = job.mark.about(Kind.PULL, waiting.number, lane=Lane.EVENT, depth=Depth.USUAL, news=0)
                marks.add(connection, [again], self._context.clock())
                if not deliveries_will_tell:
                    merging.stop_wanting(connection, waiting.repository_id, waiting.number)
            elif changes.get("setback") and not deliveries_will_tell:
                marks.add(connection, [replace(job.mark, depth=Depth.THOROUGH)], self._context.clock())
            if changes:
                merging.save(connection, waiting, **changes)

        if changes or step.action is Action.EVALUATE:
            await self._context.database.write(store)

    def _evaluate_again(self, connection: Connection, mark: Mark, waiting: Waiting) -> None:
        """Stop waiting to merge, and have a new evaluation say whether it is still to be merged."""
        again = mark.about(Kind.PULL, waiting.number, lane=Lane.EVENT, depth=Depth.THOROUGH)
        marks.add(connection, [again], self._context.clock())
        merging.stop_wanting(connection, waiting.repository_id, waiting.number)


def _unread_news(connection: Connection, cause: Mark, numbers: Iterable[int]) -> int | None:
    """If an event that could take the pass away is still unread, give how often reading it has failed."""
    marked = (mark for number in numbers for mark in marks.bearing_on(connection, cause, number))
    return max((mark.attempts for mark in marked if mark.news and mark.lane is Lane.EVENT), default=None)


def _load(connection: Connection, mark: Mark) -> tuple[RepositoryRow, list[Waiting]]:
    """Load the pull requests that wait on this head. Of several with one base, only the oldest is merged."""
    waiting = merging.waiting_on(connection, mark.scope, mark.key)
    by_base = {each.base: each for each in sorted(waiting, key=lambda each: -each.number)}
    return installed(connection, mark.scope), list(by_base.values())

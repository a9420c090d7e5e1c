"""The job for a head that is waiting to merge: see that all is green, decide again, and ask GitHub once."""

from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.gate.context import Context, Job, OwnershipLostError
from crossgate.gate.evaluate import Evaluator
from crossgate.gate.follow_ups import are_final
from crossgate.gate.judge import Ended, Judgement, judge, require_current_policy
from crossgate.gate.merge_obstacles import (
    circumstances_of,
    is_green,
    labellers,
    last_word,
    obstacle,
    unread_news,
)
from crossgate.gate.publish import Publisher, cause_of
from crossgate.gate.scheduler import backoff
from crossgate.gate.squash import squash_message
from crossgate.github import merging as github
from crossgate.github.errors import GitHubError, LaggingError, RateLimitedError
from crossgate.logs import log
from crossgate.store import ledger, marks, merging, repositories
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate.store.merging import Attempt, Waiting
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.combine import combine
from crossgate_checks.merging import is_to_merge
from crossgate_checks.snapshot import MergeSetback, Obstacle

_SOON_SECONDS = 2
# GitHub's summary of the checks can trail the event that announced one.
_SECOND_LOOK_SECONDS = 30
_LONGEST_POLL_SECONDS = 300
# A request with no reply may still be running, and GitHub has merged twice when asked again too soon.
DOUBT_SECONDS = 120
MAX_TRIES = 5
# With backoff, about half a minute.
_FAILURES_BEFORE_TELLING = 6
_UNREAD_NEWS = "the latest changes to this repository cannot be read"


class Merger:
    def __init__(self, context: Context, publisher: Publisher, evaluator: Evaluator) -> None:
        self._context, self._publisher, self._evaluator = context, publisher, evaluator

    async def __call__(self, job: Job) -> None:
        database, mark = self._context.database, job.mark
        row, queue = await database.read(_load, mark)
        pauses = [await self._try(job, row, waiting) for waiting in queue] if row and row.active else []
        pause = min(filter(None, pauses), default=None)
        await database.write(marks.finish, mark, pause and self._context.clock() + pause, mark.lane)

    async def _try(self, job: Job, row: RepositoryRow, waiting: Waiting) -> float | None:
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
            merging.save(connection, waiting, setback=MergeSetback(Obstacle.UNREADABLE, waiting.head, cause))

        if failures >= _FAILURES_BEFORE_TELLING and waiting.setback is None:
            await self._context.database.write(store)

    async def _advance(self, job: Job, row: RepositoryRow, waiting: Waiting) -> float | None:
        """Take one pull request as far as it can go now. Give the seconds until another look, if any."""
        context, attempt = self._context, waiting.attempt
        repository = context.repository(row)
        failures = await context.database.read(unread_news, row.id, [waiting.number], context.clock())
        if failures is not None:
            await self._tell_of_failures(job, waiting, failures, _UNREAD_NEWS)
            return max(_SOON_SECONDS, backoff(failures))
        # A request for a replaced head matters while it is in doubt, as that head may be pushed back.
        if attempt and attempt.head != waiting.head and not self._doubt_left(attempt):
            if waiting.setback:
                return await self._show(job, waiting, None, None)
            attempt = None
        if attempt and attempt.is_open and attempt.uuid:
            answer = await github.result_of(repository, waiting.number, attempt.uuid)
            if answer and answer.status == "pending":
                return min(max(context.clock() - attempt.at, _SOON_SECONDS), _LONGEST_POLL_SECONDS)
            return await self._hear(job, row, waiting, replace(attempt, uuid=None), answer)

        ready = await github.readiness(repository, waiting.number, waiting.base)
        pull = ready.pull_request
        if (pull.state, pull.head_ref_oid, pull.base_ref_name) != ("OPEN", waiting.head, waiting.base):
            await context.database.write(self._evaluate_again, job.mark, waiting)
            return None
        last = await context.database.read(ledger.latest, row.id, waiting.number)
        asked = last.policies.effective(context.catalog).policy.merge if last and last.policies else None
        labelled_by = labellers(pull, asked)
        circumstances = circumstances_of(pull, last.decision if last else None, labelled_by)
        if pull.is_in_merge_queue:
            # Whoever put it there, it is not put back if it drops out.
            return await self._show(
                job, waiting, None, Attempt(waiting.head, circumstances, 0, enqueued=True)
            )
        if attempt and (doubt := self._doubt_left(attempt)):
            return doubt
        if pull.merge_state_status == "UNKNOWN":
            raise LaggingError

        if attempt and attempt.circumstances != circumstances:
            attempt = None
        setback = await obstacle(repository, ready, labelled_by)
        setback = setback or (last_word(attempt, waiting.base) if attempt else None)
        if attempt and attempt.is_open and attempt.tries >= MAX_TRIES:
            silence = MergeSetback(Obstacle.REFUSED, attempt.head, f"{MAX_TRIES} requests came to nothing")
            return await self._show(job, waiting, silence, replace(attempt, refusal=silence))
        if setback or waiting.setback:
            return await self._show(job, waiting, setback, attempt)
        if not is_green(pull, context.github.id):
            return _SECOND_LOOK_SECONDS if job.mark.depth else None
        tries = attempt.tries + 1 if attempt else 1
        return await self._merge(job, row, waiting, pull, Attempt(waiting.head, circumstances, 0, tries))

    def _doubt_left(self, attempt: Attempt) -> float:
        return max(attempt.at + DOUBT_SECONDS - self._context.clock(), 0) if attempt.is_open else 0

    async def _merge(
        self, job: Job, row: RepositoryRow, waiting: Waiting, pull: github.Candidate, attempt: Attempt
    ) -> float | None:
        context, repository = self._context, self._context.repository(row)
        afresh = replace(job.mark, lane=Lane.EVENT, depth=Depth.THOROUGH)
        await repository.client.budget.pace_write()  # First, so that no wait follows the decision.
        async with self._publisher.turn(row.id, waiting.head):
            own = await judge(context, row, waiting.number, afresh)
            if isinstance(own, Ended) or (own.head, own.reading.snapshot.base) != (
                waiting.head,
                waiting.base,
            ):
                await context.database.write(self._evaluate_again, job.mark, waiting)
                return None
            judged = await self._evaluator.judge_neighbours(afresh, row, own)
            # GitHub would merge all that is below it too.
            if judged[waiting.number].reading.snapshot.stack_base not in (None, waiting.base):
                stacked = MergeSetback(Obstacle.STACKED, waiting.head, "another pull request")
                return await self._show(job, waiting, stacked, replace(attempt, refusal=stacked))
            attempt = replace(attempt, at=context.clock())
            plan = judged[waiting.number].decision.merge
            if not await context.database.write(self._commit_to, job.mark, waiting, judged, attempt):
                return _SOON_SECONDS
            if plan is None or not job.still_owned():
                raise OwnershipLostError
            message = squash_message(judged[waiting.number]) if plan.method == "squash" else None
            try:
                answer = await github.ask_to_merge(repository, waiting.number, pull, plan.method, message)
            except RateLimitedError:  # It was turned away unread, so this was no try.
                await context.database.write(merging.save, waiting, attempt=waiting.attempt)
                raise
        log.info("merge asked for", repository=row.name, number=waiting.number, result=answer.status)
        return await self._hear(job, row, waiting, attempt, answer)

    def _commit_to(
        self,
        connection: Connection,
        mark: Mark,
        waiting: Waiting,
        judged: dict[int, Judgement],
        attempt: Attempt,
    ) -> bool:
        """Store the attempt if the fresh decision is the recorded pass, and no news is waiting to be read."""
        if unread_news(connection, mark.scope, judged, attempt.at) is not None:
            return False
        if row := repositories.get(connection, mark.scope):
            require_current_policy(row, judged[waiting.number].reading.read)
        decision = combine({number: each.decision for number, each in judged.items()})[waiting.number]
        last = ledger.latest(connection, mark.scope, waiting.number)
        recorded = last is not None and (last.head, last.decision) == (waiting.head, decision)
        if not (recorded and is_to_merge(decision) and are_final(judged)):
            self._evaluate_again(connection, mark, waiting)
            return False
        merging.save(connection, waiting, attempt=attempt)
        return True

    async def _hear(
        self, job: Job, row: RepositoryRow, waiting: Waiting, attempt: Attempt, answer: github.Answer | None
    ) -> float | None:
        context = self._context
        if answer and answer.status == "enqueued":
            return await self._show(job, waiting, None, replace(attempt, enqueued=True))
        if answer and answer.status == "failed":  # Nothing is in doubt, so the next try need not wait.
            attempt = replace(attempt, at=0)
        if answer and answer.status == "failed" and not github.is_passing_trouble(answer):
            now = await github.readiness(context.repository(row), waiting.number, waiting.base)
            if (now.pull_request.state, now.pull_request.head_ref_oid) != ("OPEN", attempt.head):
                await context.database.write(merging.save, waiting, attempt=attempt)
                await context.database.write(self._evaluate_again, job.mark, waiting)
                return None
            refusal = MergeSetback(Obstacle.REFUSED, attempt.head, answer.details.message[:500])
            return await self._show(job, waiting, refusal, replace(attempt, refusal=refusal))
        # A request that is still running may be one for an earlier head.
        uuid = answer.details.uuid if answer and answer.details.expected_head_sha == attempt.head else None
        await context.database.write(merging.save, waiting, attempt=replace(attempt, uuid=uuid))
        if answer and answer.status == "merged":
            await context.database.write(self._evaluate_again, job.mark, waiting)
            return None
        return _SOON_SECONDS * attempt.tries**2

    async def _show(
        self, job: Job, waiting: Waiting, setback: MergeSetback | None, attempt: Attempt | None
    ) -> float | None:
        def store(connection: Connection) -> None:
            if setback != waiting.setback:
                self._evaluate_again(connection, job.mark, waiting)
            merging.save(connection, waiting, setback=setback, attempt=attempt)

        if (setback, attempt) != (waiting.setback, waiting.attempt):
            await self._context.database.write(store)
        return None

    def _evaluate_again(self, connection: Connection, mark: Mark, waiting: Waiting) -> None:
        """The evaluation says whether it is still to be merged."""
        again = mark.about(Kind.PULL, waiting.number, lane=Lane.EVENT, depth=Depth.THOROUGH)
        marks.add(connection, [again], self._context.clock())
        merging.stop_wanting(connection, waiting.repository_id, waiting.number)


def _load(connection: Connection, mark: Mark) -> tuple[RepositoryRow | None, list[Waiting]]:
    """Of those that would bring one commit into one branch, only the oldest goes ahead."""
    waiting = merging.waiting_on(connection, mark.scope, mark.key)
    by_base = {each.base: each for each in sorted(waiting, key=lambda each: -each.number)}
    return repositories.get(connection, mark.scope), list(by_base.values())

"""The job for a head that is waiting to merge. It does the reading and writing that merge_steps asks for."""

from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.gate import merge_steps as steps
from crossgate.gate.context import Context, Job, OwnershipLostError
from crossgate.gate.evaluate import Evaluator
from crossgate.gate.follow_ups import are_final
from crossgate.gate.judge import Ended, Judgement, judge, require_current_policy
from crossgate.gate.merge_obstacles import read_facts, unread_news
from crossgate.gate.merge_steps import SOON_SECONDS, Action, Step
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
            merging.save(connection, waiting, setback=setback)

        if setback := steps.after_failures(waiting, failures, cause):
            await self._context.database.write(store)

    async def _advance(self, job: Job, row: RepositoryRow, waiting: Waiting) -> float | None:
        """Take one pull request as far as it can go now. Give the seconds until another look, if any."""
        context, repository = self._context, self._context.repository(row)
        failures = await context.database.read(unread_news, row.id, [waiting.number], context.clock())
        if failures is not None:
            await self._tell_of_failures(job, waiting, failures, _UNREAD_NEWS)
            return max(SOON_SECONDS, backoff(failures))

        step = steps.first_step(waiting, context.clock())
        if step.action is Action.POLL and step.attempt and step.attempt.uuid:
            answer = await github.result_of(repository, waiting.number, step.attempt.uuid)
            step = steps.after_polling(waiting, step.attempt, answer, context.clock())
        elif step.action is Action.READ:
            asked_at = context.clock()  # A wait that ends during the read has not ended for that read.
            pull, facts = await read_facts(context, repository, waiting, prompted=bool(job.mark.depth))
            step = steps.after_reading(waiting, facts, asked_at)
            if step.action is Action.MERGE and step.attempt:
                step = await self._merge(job, row, waiting, pull, step.attempt)
        if step.action is Action.RETRY:
            raise LaggingError
        if step.action is Action.CONFIRM_REFUSAL:
            now = (await github.readiness(repository, waiting.number, waiting.base)).pull_request
            step = steps.after_refusal(waiting, step, now.head_ref_oid if now.state == "OPEN" else None)
        await self._store(job, waiting, step)
        return step.again_in

    async def _merge(
        self, job: Job, row: RepositoryRow, waiting: Waiting, pull: github.Candidate, attempt: Attempt
    ) -> Step:
        context, repository = self._context, self._context.repository(row)
        afresh = replace(job.mark, lane=Lane.EVENT, depth=Depth.THOROUGH)
        await repository.client.budget.pace_write()  # First, so that no wait follows the decision.
        async with self._publisher.turn(row.id, waiting.head):
            own = await judge(context, row, waiting.number, afresh)
            change = None if isinstance(own, Ended) else (own.head, own.reading.snapshot.base)
            if isinstance(own, Ended) or change != (waiting.head, waiting.base):
                return Step(Action.EVALUATE, waiting.setback, waiting.attempt)
            judged = await self._evaluator.judge_neighbours(afresh, row, own)
            # GitHub would merge all that is below it too.
            if judged[waiting.number].reading.snapshot.stack_base not in (None, waiting.base):
                stacked = MergeSetback(Obstacle.STACKED, waiting.head, "another pull request")
                return Step(Action.WAIT, stacked, replace(attempt, refusal=stacked))
            attempt = replace(attempt, at=context.clock())
            plan = judged[waiting.number].decision.merge
            if not await context.database.write(self._commit_to, job.mark, waiting, judged, attempt):
                return Step(Action.WAIT, waiting.setback, waiting.attempt, SOON_SECONDS)
            if plan is None or not job.still_owned():
                raise OwnershipLostError
            message = squash_message(judged[waiting.number]) if plan.method == "squash" else None
            try:
                answer = await github.ask_to_merge(repository, waiting.number, pull, plan.method, message)
            except RateLimitedError:  # It was turned away unread, so this was no try.
                await context.database.write(merging.save, waiting, attempt=waiting.attempt)
                raise
        log.info("merge asked for", repository=row.name, number=waiting.number, result=answer.status)
        return steps.after_answer(waiting, attempt, answer)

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

    async def _store(self, job: Job, waiting: Waiting, step: Step) -> None:
        # What is unchanged is not saved, as an evaluation may have cleared it meanwhile.
        changes = {
            name: getattr(step, name)
            for name in ("setback", "attempt")
            if getattr(step, name) != getattr(waiting, name)
        }

        def store(connection: Connection) -> None:
            if step.action is Action.EVALUATE:
                self._evaluate_again(connection, job.mark, waiting)
            elif "setback" in changes:  # New words alone are no reason to look up anyone's access again.
                self._evaluate_again(connection, job.mark, waiting, Depth.USUAL)
            if changes:
                merging.save(connection, waiting, **changes)

        if changes or step.action is Action.EVALUATE:
            await self._context.database.write(store)

    def _evaluate_again(
        self, connection: Connection, mark: Mark, waiting: Waiting, depth: Depth = Depth.THOROUGH
    ) -> None:
        """The evaluation says whether it is still to be merged."""
        again = mark.about(Kind.PULL, waiting.number, lane=Lane.EVENT, depth=depth)
        marks.add(connection, [again], self._context.clock())
        merging.stop_wanting(connection, waiting.repository_id, waiting.number)


def _load(connection: Connection, mark: Mark) -> tuple[RepositoryRow | None, list[Waiting]]:
    """Of those that would bring one commit into one branch, only the oldest goes ahead."""
    waiting = merging.waiting_on(connection, mark.scope, mark.key)
    by_base = {each.base: each for each in sorted(waiting, key=lambda each: -each.number)}
    return repositories.get(connection, mark.scope), list(by_base.values())

"""The job for a head that is waiting to merge: see that all is green, decide again, and ask GitHub once."""

from collections.abc import Iterable

from msgspec.structs import replace
from sqlalchemy import Connection, select, tuple_

from crossgate.gate.context import Context, Job, OwnershipLostError
from crossgate.gate.evaluate import Evaluator
from crossgate.gate.follow_ups import are_final
from crossgate.gate.judge import Ended, Judgement, judge, require_current_policy
from crossgate.gate.publish import Publisher
from crossgate.gate.squash import squash_message
from crossgate.github import merging as github
from crossgate.github.errors import LaggingError, RateLimitedError
from crossgate.github.repository import CHECK_NAME
from crossgate.logs import log
from crossgate.store import ledger, marks, merging, repositories, tables
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate.store.merging import Attempt, Waiting
from crossgate.store.repositories import RepositoryRow
from crossgate.store.rows import digest
from crossgate_checks.combine import combine
from crossgate_checks.decision import Decision
from crossgate_checks.merging import is_to_merge
from crossgate_checks.snapshot import MergeSetback, Obstacle

_SOON_SECONDS = 2
# GitHub's summary of the checks can trail the event that announced one.
_SECOND_LOOK_SECONDS = 30
_LONGEST_POLL_SECONDS = 300
# A request with no reply may still be running, and GitHub has merged twice when asked again too soon.
DOUBT_SECONDS = 120
MAX_TRIES = 5
_OBSTACLES = {"DIRTY": Obstacle.CONFLICT, "BEHIND": Obstacle.BEHIND}


class Merger:
    def __init__(self, context: Context, publisher: Publisher, evaluator: Evaluator) -> None:
        self._context, self._publisher, self._evaluator = context, publisher, evaluator

    async def __call__(self, job: Job) -> None:
        database, mark = self._context.database, job.mark
        row, queue = await database.read(_load, mark)
        pauses = [await self._advance(job, row, waiting) for waiting in queue] if row and row.active else []
        pause = min(filter(None, pauses), default=None)
        await database.write(marks.finish, mark, pause and self._context.clock() + pause, mark.lane)

    async def _advance(self, job: Job, row: RepositoryRow, waiting: Waiting) -> float | None:
        """Take one pull request as far as it can go now. Give the seconds until another look, if any."""
        context, attempt = self._context, waiting.attempt
        repository = context.repository(row)
        if await context.database.read(_has_news, row.id, [waiting.number], context.clock()):
            return _SOON_SECONDS
        if attempt and attempt.head != waiting.head:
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
        circumstances = _circumstances(pull, last.decision if last else None)
        if pull.is_in_merge_queue:
            # Whoever put it there, it is not put back if it drops out.
            return await self._show(
                job, waiting, None, Attempt(waiting.head, circumstances, 0, enqueued=True)
            )
        if attempt and attempt.is_open and (doubt := attempt.at + DOUBT_SECONDS - context.clock()) > 0:
            return doubt
        if pull.merge_state_status == "UNKNOWN":
            raise LaggingError

        if attempt and attempt.circumstances != circumstances:
            attempt = None
        setback = _obstacle(ready) or (_last_word(attempt, waiting.base) if attempt else None)
        if attempt and attempt.is_open and attempt.tries >= MAX_TRIES:
            silence = MergeSetback(Obstacle.REFUSED, attempt.head, f"{MAX_TRIES} requests came to nothing")
            return await self._show(job, waiting, silence, replace(attempt, refusal=silence))
        if setback or waiting.setback:
            return await self._show(job, waiting, setback, attempt)
        if not _is_green(pull, context.github.id):
            return _SECOND_LOOK_SECONDS if job.mark.depth else None
        tries = attempt.tries + 1 if attempt else 1
        return await self._merge(job, row, waiting, pull, Attempt(waiting.head, circumstances, 0, tries))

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
        if _has_news(connection, mark.scope, judged, attempt.at):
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
        if answer and answer.status == "failed" and not github.is_passing_trouble(answer):
            now = await github.readiness(context.repository(row), waiting.number, waiting.base)
            if (now.pull_request.state, now.pull_request.head_ref_oid) != ("OPEN", attempt.head):
                await context.database.write(self._evaluate_again, job.mark, waiting)
                return None
            refusal = MergeSetback(Obstacle.REFUSED, attempt.head, answer.details.message[:500])
            return await self._show(job, waiting, refusal, replace(attempt, refusal=refusal))
        if answer and answer.status == "failed":  # Nothing is in doubt, so the next try need not wait.
            attempt = replace(attempt, at=0)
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
    return repositories.get(connection, mark.scope), merging.waiting_on(connection, mark.scope, mark.key)


def _has_news(connection: Connection, repository_id: int, numbers: Iterable[int], now: float) -> bool:
    """Say whether an event is still unread that could take the pass away."""
    marked = tables.marks.c
    subjects = [(Kind.AUTONOMY.value, ""), (Kind.REPOSITORY.value, "")]
    subjects += [(Kind.PULL.value, str(number)) for number in numbers]
    unread = marked.scope == repository_id, marked.lane == Lane.EVENT.value, marked.marked_at <= now
    found = select(marked.key).where(*unread, tuple_(marked.kind, marked.key).in_(subjects))
    return connection.scalar(found) is not None


def _circumstances(pull: github.Candidate, decision: Decision | None) -> str:
    reruns = sorted((check.name, check.database_id) for check in pull.checks if check.name != CHECK_NAME)
    approvals = decision and (decision.reviews, decision.merge and decision.merge.method)
    return digest((pull.head_ref_oid, pull.base_ref_name, pull.is_merge_queue_enabled, reruns, approvals))


def _obstacle(ready: github.Readiness) -> MergeSetback | None:
    """Name what stands in the way before GitHub is even asked."""
    pull = ready.pull_request
    if ready.lower:
        return MergeSetback(Obstacle.STACKED, pull.head_ref_oid, f"#{ready.lower}")
    obstacle = _OBSTACLES.get(pull.merge_state_status)
    if obstacle is None or (obstacle is Obstacle.BEHIND and pull.is_merge_queue_enabled):
        return None
    return MergeSetback(obstacle, pull.head_ref_oid, pull.base_ref_name)


def _last_word(attempt: Attempt, base: str) -> MergeSetback | None:
    """Say why an attempt in the same circumstances is not to be repeated."""
    return MergeSetback(Obstacle.DEQUEUED, attempt.head, base) if attempt.enqueued else attempt.refusal


def _is_green(pull: github.Candidate, app_id: int) -> bool:
    # Where the app is allowed to bypass the rules, the plain merge route would do so unasked.
    within_rules = pull.merge_state_status != "BLOCKED" or pull.is_merge_queue_enabled
    shows_pass = any(check.is_gate_of(app_id) for check in pull.checks)
    return within_rules and shows_pass and all(check.is_green for check in pull.checks)

"""Run the built-in reviewer on a pull request: once for each diff, and within the day's caps."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.base.logs import log
from crossgate.gate.judge import Judgement
from crossgate.github.errors import GitHubError
from crossgate.github.reviews import PullReviews
from crossgate.jobs.context import Context, Job, OwnershipLostError
from crossgate.reviewer.meter import Meter
from crossgate.reviewer.review import Earlier, Reviewer
from crossgate.reviewer.submission import Submission
from crossgate.reviews.code import Code, compare
from crossgate.reviews.messenger import is_final
from crossgate.reviews.threads import open_findings
from crossgate.store.db.rows import digest
from crossgate.store.records import reviews
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.history.diffs import fingerprint
from crossgate_checks.history.facts import AttemptMade, Fact
from crossgate_checks.model.attempts import Asked, ReviewAttempt, ReviewOutcome, ReviewPlan

Record = Callable[[Connection, Sequence[Fact]], None]


class Runs:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._reviewer = Reviewer(context.settings, context.catalog, context.clock)
        self.close = self._reviewer.aclose
        self._code = Code()
        self._turns: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()

    async def run(
        self, job: Job, row: RepositoryRow, judgement: Judgement, plan: ReviewPlan, record: Record
    ) -> list[AttemptMade]:
        """Get the plan's first model's verdict, or the reason why there is none, and record it."""
        reading, database, model = judgement.reading, self._context.database, plan.models[0]
        change = reading.present.change
        base = reading.read.pull_request.base_ref_oid

        async def conclude(attempts: Sequence[ReviewAttempt]) -> list[AttemptMade]:
            facts = [AttemptMade(attempt, change) for attempt in attempts]
            await database.write(record, facts)
            return facts

        async def unreadable(error: GitHubError) -> list[AttemptMade]:
            if not is_final(error, job):
                raise error
            why = f"the diff cannot be read: {error}"
            return await conclude([self._setback(model, ReviewOutcome.FAILED, why)])

        repository = self._context.repository(row)
        try:
            compared = await compare(repository, base, change.head)
        except GitHubError as error:
            return await unreadable(error)
        reading.history.learn([compared.fact(base)])
        # A diff that GitHub cut short has no fingerprint, and is known by what is shown and its blob ids.
        diff = (compared.modes is not None and fingerprint(compared.files)) or digest(compared.files)
        run = reviews.Run(
            at=self._context.clock(),
            installation_id=row.installation_id,
            repository_id=row.id,
            number=reading.snapshot.number,
            diff=diff,
            model=model,
        )
        async with self._turns.setdefault((row.id, diff), asyncio.Lock()), AsyncExitStack() as stack:
            if given := await self._given_before(run, plan):
                return await conclude(given)
            try:
                opened = self._code.submission(repository, reading.read, compared)
                submission = await stack.enter_async_context(opened)
            except GitHubError as error:
                return await unreadable(error)
            github = PullReviews(repository, run.number)
            submission = replace(submission, earlier=await open_findings(github, reading))
            booked = await database.write(reviews.begin, run, self._caps(judgement))
            if isinstance(booked, str):
                return await conclude([self._setback(model, ReviewOutcome.BUDGET, booked)])
            return [await self._review(job, booked, run, judgement, plan, submission, record)]

    async def _given_before(self, run: reviews.Run, plan: ReviewPlan) -> list[ReviewAttempt]:
        """Give the verdicts of any family on this diff that the pull request does not have yet."""
        held = {attempt.key for attempt in plan.attempts}
        now = datetime.fromtimestamp(run.at, UTC)
        found = await self._context.database.read(reviews.verdicts_on, run.repository_id, run.diff)
        return [
            replace(attempt, at=now, taken_from=None if number == run.number else number)
            for number, attempt in found
            if attempt.key not in held
        ]

    async def _review(
        self,
        job: Job,
        run_id: int,
        run: reviews.Run,
        judgement: Judgement,
        plan: ReviewPlan,
        submission: Submission,
        record: Record,
    ) -> AttemptMade:
        context, meter = self._context, Meter(self._context.settings)
        policy = judgement.policy

        def end(connection: Connection, fact: AttemptMade | None) -> None:
            reviews.end(
                connection,
                run_id,
                fact.attempt if fact else None,
                seconds=context.clock() - run.at,
                input_tokens=meter.input_tokens,
                output_tokens=meter.output_tokens,
                premium_requests=meter.premium_requests,
                money=meter.money,
            )
            if fact:
                record(connection, [fact])

        try:
            attempt = await self._reviewer.review(
                submission,
                run.model,
                policy,
                plan.spent_families,
                meter,
                Earlier(plan.attempts, judgement.decision.builders),
            )
        except asyncio.CancelledError:
            await context.database.write(end, None)
            raise
        except Exception:  # A retry would be paid for again, and fail in the same way.
            log.exception("review failed")
            attempt = self._setback(
                run.model, ReviewOutcome.FAILED, "Crossgate failed; its log has the details"
            )
        if not job.still_owned():  # The new owner is reviewing it too, and a diff gets one verdict.
            await context.database.write(end, None)
            raise OwnershipLostError
        fact = AttemptMade(replace(attempt, diff=run.diff), judgement.reading.present.change)
        await asyncio.shield(context.database.write(end, fact))
        log.info("review ended", model=run.model, outcome=attempt.outcome.value)
        return fact

    def _caps(self, judgement: Judgement) -> reviews.Caps:
        settings, review = self._context.settings, judgement.policy.review
        return reviews.Caps(settings.review_daily_reviews, settings.review_daily_spend, review.daily_reviews)

    def _setback(self, model: str, outcome: ReviewOutcome, detail: str) -> ReviewAttempt:
        return ReviewAttempt(
            Asked.MODEL, model, outcome, datetime.fromtimestamp(self._context.clock(), UTC), detail
        )

"""The job for a marked pull request: judge it with any others on its head, and publish the verdict."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from crossgate.gate import shared_work
from crossgate.gate.context import Context, Job, OwnershipLostError
from crossgate.gate.follow_ups import note_merge_wishes
from crossgate.gate.judge import Ended, Judgement, judge, record_decision, remember, require_current_policy
from crossgate.gate.outcomes import record_merge
from crossgate.gate.publish import LOOK_AGAIN_SECONDS, Posting, Publisher, cause_of, must_say_unreadable
from crossgate.github import shapes
from crossgate.github.errors import LaggingError
from crossgate.reading.policies import policies_of
from crossgate.reviewer.job import ReviewJobs, mark_for_review
from crossgate.store import checks, groups, history, marks, merging, pulls, repositories, stacks, tables
from crossgate.store.database import StoreError
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate.store.rows import put
from crossgate_checks.combine import combine, worst
from crossgate_checks.decision import Decision, unreadable
from crossgate_checks.history.facts import Seen
from crossgate_checks.report import report


class Evaluator:
    def __init__(self, context: Context, publisher: Publisher, reviews: ReviewJobs) -> None:
        self._context, self._publisher, self._reviews = context, publisher, reviews

    async def __call__(self, job: Job) -> None:
        database, number = self._context.database, int(job.mark.key)
        row = await database.read(repositories.get, job.mark.scope)
        if row is None or not row.active:
            await database.write(marks.finish, job.mark)
            return
        try:
            await self._evaluate(job, row, number)
        except (StoreError, OwnershipLostError):
            raise
        except Exception as error:
            await self._fail_closed(job, row, number, error)
            raise

    async def _evaluate(self, job: Job, row: RepositoryRow, number: int) -> None:
        context = self._context
        own = await judge(context, row, number, job.mark)
        self._reviews.cancel_if_outdated(row.id, number, own)
        if isinstance(own, Ended):
            await context.database.write(self._end, job.mark, row, own, number)
            return
        async with self._publisher.turn(row.id, own.head):
            judged = await self.judge_neighbours(job.mark, row, own)
            decisions = combine({each: judgement.decision for each, judgement in judged.items()})
            holder = worst(decisions)
            shown = await self._shown(row, judged[number].reading.read)
            provisional = any(judgement.provisional for judgement in judged.values())
            posting = Posting(
                own.head, report(decisions[holder], context.catalog), shown, holder, provisional
            )
            record = partial(self._record, job.mark, row, judged, decisions)
            start_review = partial(self._reviews.start_if_planned, own.decision)
            again_at = await self._publisher.publish(job, row, posting, record, start_review)
        if any(judgement.reading.unsettled for judgement in judged.values()):
            again_at = context.clock() + LOOK_AGAIN_SECONDS

        def finish(connection: Connection) -> None:
            self._finish(connection, job.mark, set(judged), own.head, judged[number].rivals, again_at)
            marks.add(connection, note_merge_wishes(connection, job.mark, judged, decisions), context.clock())

        await context.database.write(finish)

    async def judge_neighbours(self, cause: Mark, row: RepositoryRow, own: Judgement) -> dict[int, Judgement]:
        """Give the judgements of all the open pull requests on one's head."""
        context, number = self._context, own.reading.snapshot.number
        others = await context.database.read(pulls.on_head, row.id, own.head)
        others.update(each.number for each in own.reading.read.recent.nodes if each.head_ref_oid == own.head)
        if others <= {number}:
            return {number: own}
        # Its own read was made before its turn, so a neighbour's write may have been made on a newer one.
        judged = {each: await judge(context, row, each, cause) for each in sorted({number, *others})}
        on_head = {each: j for each, j in judged.items() if isinstance(j, Judgement) and j.head == own.head}
        if number not in on_head:
            raise LaggingError
        gone = (judgement for each, judgement in judged.items() if each not in on_head)
        if any(rival.change.head == own.head for judgement in gone for rival in judgement.rivals):
            on_head[number] = replace(on_head[number], provisional=True)  # One of them may be back.
        return on_head

    async def _shown(self, row: RepositoryRow, read: shapes.PullRead) -> shapes.Checked | None:
        head = read.pull_request.head_ref_oid
        tips = [node.commit for node in read.pull_request.tip.nodes if node.commit.oid == head]
        return tips[0] if tips else await self._context.repository(row).checks_on(head)

    def _record(
        self,
        cause: Mark,
        row: RepositoryRow,
        judged: Mapping[int, Judgement],
        decisions: Mapping[int, Decision],
        connection: Connection,
    ) -> None:
        now = repositories.get(connection, row.id) or row
        for number, judgement in judged.items():
            # A policy push may have come during the read.
            require_current_policy(now, judgement.reading.read)
            remember(connection, row, judgement, self._context)
            shared_work.note_open(connection, cause, judgement.reading, judged, self._context.clock())
            mark_for_review(connection, cause, number, judgement.decision, self._context.clock())
            snapshot = judgement.reading.snapshot
            record_decision(
                self._context,
                row,
                number,
                snapshot.head,
                decisions[number],
                connection,
                snapshot,
                judgement.policies,
            )

    def _finish(
        self,
        connection: Connection,
        mark: Mark,
        judged: set[int],
        head: str | None,
        rivals: tuple[Seen, ...],
        again_at: float | None = None,
    ) -> None:
        follow = partial(mark.about, lane=Lane.EVENT, depth=Depth.USUAL)
        affected = [follow(Kind.GROUP, sha) for sha in groups.holding(connection, mark.scope, judged)]
        # A delivery that came meanwhile may have brought a head that this read did not show.
        if marks.finish(connection, mark, again_at, Lane.EVENT) and not rivals:
            left_behind = pulls.leave_old_heads(connection, mark.scope, int(mark.key), head)
            affected += [follow(Kind.PULL, number) for number in left_behind]
        marks.add(connection, affected, self._context.clock())

    def _end(self, connection: Connection, mark: Mark, row: RepositoryRow, ended: Ended, number: int) -> None:
        read, now = ended.read, self._context.clock()
        if read and read.is_archived:
            repositories.retire(connection, [mark.scope])
            return
        if read:
            shared_work.note_ended(connection, mark, read.pull_request, now)
        again_at = now + LOOK_AGAIN_SECONDS if ended.rivals else None
        self._finish(connection, mark, {number}, None, ended.rivals, again_at)
        put(
            connection, tables.pulls, repository_id=mark.scope, number=number, is_open=False, evaluated_at=now
        )
        stacks.note_bases(connection, row, number, None, None, now)
        if read and read.pull_request.state == "MERGED":
            merging.forget(connection, mark.scope, number)
            policy = policies_of(read, self._context.catalog).effective(self._context.catalog).policy
            record_merge(connection, mark.scope, read.pull_request, policy)
            if policy.autonomy:
                follow = mark.about(Kind.AUTONOMY, lane=Lane.EVENT, depth=Depth.THOROUGH)
                marks.add(connection, [follow], now)
        else:
            merging.give_up(connection, mark.scope, number)

    async def _fail_closed(self, job: Job, row: RepositoryRow, number: int, error: Exception) -> None:
        """Say on each head that the pull request may have that it cannot be read."""
        context = self._context
        decision = unreadable(cause_of(error), observe=row.observes)
        for sha in await context.database.write(self._heads_to_hold, job.mark, error):
            posting = Posting(sha, report(decision, context.catalog), None, number)
            record = partial(record_decision, context, row, number, sha, decision)
            async with self._publisher.turn(row.id, sha):
                await self._publisher.publish(job, row, posting, record)

    def _heads_to_hold(self, connection: Connection, mark: Mark, error: Exception) -> list[str]:
        number = int(mark.key)
        if mark.lane is Lane.EVENT:
            held = groups.holding(connection, mark.scope, {number})
            marks.add(connection, [mark.about(Kind.GROUP, sha) for sha in held], self._context.clock())
        states = history.load(connection, mark.scope, number).of(Seen)
        newest = max((state.at for state in states), default=None)
        # A closed pull request has nothing to withdraw, and a replaced head nothing to wait for.
        possible = {state.change.head for state in states if state.at == newest and state.is_open}
        rows = [
            checks.get(connection, mark.scope, sha)
            for sha in sorted(pulls.heads_of(connection, mark.scope, number))
        ]
        return [
            last.sha
            for last in rows
            if (last.sha in possible or not states) and must_say_unreadable(mark, error, last)
        ]

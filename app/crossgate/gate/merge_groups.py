"""The job for a merge group: it succeeds only if every pull request in it passes now."""

from functools import partial

from sqlalchemy import Connection

from crossgate.gate.context import Context, Job, OwnershipLostError
from crossgate.gate.evaluate import Evaluator
from crossgate.gate.judge import Ended, judge
from crossgate.gate.publish import Posting, Publisher, cause_of, must_say_unreadable
from crossgate.gate.scheduler import backoff
from crossgate.github import shapes
from crossgate.store import checks, groups, marks, repositories
from crossgate.store.database import StoreError
from crossgate.store.groups import Group
from crossgate.store.marks import Lane, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.combine import combine
from crossgate_checks.decision import Decision, unreadable
from crossgate_checks.report import group_report, report

# How long the queue may take to show a group that was announced.
_SECONDS_TO_FIND = 60


class GroupEvaluator:
    def __init__(self, context: Context, publisher: Publisher, evaluator: Evaluator) -> None:
        self._context, self._publisher, self._evaluator = context, publisher, evaluator

    async def __call__(self, job: Job) -> None:
        database, mark = self._context.database, job.mark
        row = await database.read(repositories.get, mark.scope)
        group = (await database.read(groups.live, mark.scope)).get(mark.key)
        if row is None or group is None:
            await database.write(marks.finish, mark)
            return
        async with self._publisher.turn(row.id, group.sha):
            try:
                await self._evaluate(job, row, group)
            except (StoreError, OwnershipLostError):
                raise
            except Exception as error:
                if must_say_unreadable(mark, error, await database.read(checks.get, row.id, group.sha)):
                    decision = unreadable(cause_of(error), observe=row.observes)
                    posting = Posting(group.sha, report(decision, self._context.catalog), None, None)
                    await self._publisher.publish(job, row, posting, lambda _connection: None)
                raise

    async def _evaluate(self, job: Job, row: RepositoryRow, group: Group) -> None:
        context, mark, asked_at = self._context, job.mark, self._context.clock()
        queue = await context.repository(row).queue(group.branch, group.sha)
        queued = members_of(queue.merge_queue, group.sha)
        if queued is None and group.members is None and asked_at < mark.marked_at + _SECONDS_TO_FIND:
            await context.database.write(marks.retry, mark, context.clock() + backoff(min(mark.attempts, 5)))
            return
        numbers = queued or group.members or ()
        judged = {number: found for number in numbers if (found := await self._decision(mark, row, number))}
        decisions = {number: decision for number, (decision, _) in judged.items()}
        text = group_report(decisions, context.catalog)
        # Out of the queue, it may be on the branch by now; only a pass that no longer holds is worth a write.
        if not decisions or (queued is None and text.conclusion != "failure"):
            await context.database.write(_forget, mark, group, keep=bool(decisions))
            return
        record = partial(groups.set_members, repository_id=row.id, sha=group.sha, members=numbers)
        provisional = any(provisional for _, provisional in judged.values())
        posting = Posting(group.sha, text, queue.commit, None, provisional)
        again_at = await self._publisher.publish(job, row, posting, record)
        await context.database.write(marks.finish, mark, again_at, Lane.EVENT)

    async def _decision(self, mark: Mark, row: RepositoryRow, number: int) -> tuple[Decision, bool] | None:
        """Give a member's verdict and whether it is provisional, or None if it has merged already."""
        own = await judge(self._context, row, number, mark)
        if isinstance(own, Ended):
            merged = own.read is not None and own.read.pull_request.state == "MERGED"
            closed = unreadable("it was closed", observe=row.observes)
            return None if merged else (closed, bool(own.rivals))
        judged = await self._evaluator.judge_neighbours(mark, row, own)
        decisions = combine({each: judgement.decision for each, judgement in judged.items()})
        return decisions[number], any(judgement.provisional for judgement in judged.values())


def members_of(queue: shapes.MergeQueue | None, sha: str) -> tuple[int, ...] | None:
    """A group holds its own pull request and every one ahead of it, whose checks GitHub may not wait for."""
    members = []
    for entry in sorted(queue.entries.nodes if queue else (), key=lambda entry: entry.position):
        if entry.pull_request is None:
            return None
        members.append(entry.pull_request.number)
        if entry.head_commit and entry.head_commit.oid == sha:
            return tuple(members)
    return None


def _forget(connection: Connection, mark: Mark, group: Group, keep: bool) -> None:
    if marks.finish(connection, mark) and not keep:
        groups.remove(connection, mark.scope, group.sha)

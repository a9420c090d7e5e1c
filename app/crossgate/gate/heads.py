"""A check belongs to a commit, so all the open pull requests on one head are judged together."""

from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection

from crossgate.gate.judge import Ended, Judgement, judge
from crossgate.gate.neighbours import (
    Kept,
    Neighbours,
    complete_before,
    is_unmoved,
    latest_change,
    serves_for_a_pass,
    still_true,
)
from crossgate.gate.policies import require_current_policy
from crossgate.github.errors import StaleReadError
from crossgate.jobs.context import Context
from crossgate.reading.doubt import Doubt, newer_delivery
from crossgate.store import marks, pulls, repositories
from crossgate.store.marks import Mark
from crossgate_checks.combine import combine
from crossgate_checks.decision import Decision, Verdict


@dataclass(frozen=True)
class JudgedHead:
    cause: Mark
    own: Judgement
    # By number, each pull request that was or might have been on this head. Some have since closed or moved.
    read: dict[int, Judgement | Ended]
    # The ones in `read` whose judgement is reused from an earlier job.
    kept: dict[int, Kept] = field(default_factory=dict)
    # The repository's pull request marks that were waiting before this job's reads.
    asked_by: frozenset[Mark] = frozenset()

    @cached_property
    def judged(self) -> dict[int, Judgement]:
        sha = self.own.head
        return {
            n: each
            for n, each in sorted(self.read.items())
            if isinstance(each, Judgement) and each.head == sha
        }

    @cached_property
    def decisions(self) -> dict[int, Decision]:
        return combine({number: judgement.decision for number, judgement in self.judged.items()})

    @property
    def read_at(self) -> float:
        return min(each.read_at for number, each in self.read.items() if number not in self.kept)

    @property
    def read_doubts(self) -> list[Doubt]:
        """Give the reads' doubts.

        A pull request that left this head matters only if it may have returned within the same second.
        """
        return [
            doubt
            for number, each in self.read.items()
            for doubt in each.doubts
            if number in self.judged or (doubt.other_state and doubt.other_state.change.head == self.own.head)
        ]

    def doubts(self, connection: Connection) -> list[Doubt]:
        """Take a last look at the store, for anything that came after these reads were begun."""
        row = repositories.get(connection, self.own.row.id) or self.own.row
        for number, judgement in self.judged.items():
            if number not in self.kept:  # A reused judgement has the same policy as this job's own.
                require_current_policy(row, judgement.reading.read, judgement.read_at)
        has_newcomer = not pulls.on_head(connection, row.id, self.own.head) <= self.read.keys()
        if has_newcomer or any(each.has_news(connection, self.cause) for each in self.read.values()):
            return [*self.read_doubts, newer_delivery(self.read_at)]
        return self.read_doubts

    def to_keep(self, connection: Connection) -> dict[int, Kept]:
        """Give the judgements that later jobs may reuse. Call this once the decisions are stored."""
        return {n: self._kept_now(connection, each) for n, each in self.judged.items() if len(self.read) > 1}

    def _kept_now(self, connection: Connection, judgement: Judgement) -> Kept:
        row, read = pulls.get(connection, self.cause.scope, judgement.number), self.own.reading.read
        if (kept := self.kept.get(judgement.number)) is None:
            return Kept(judgement, row, self.asked_by, complete_before(judgement))
        if kept.complete_before and is_unmoved(kept, read):
            kept = kept._replace(complete_before=max(kept.complete_before, latest_change(read)))
        return kept._replace(row=row)


async def judge_head(
    context: Context, cause: Mark, own: Judgement, neighbours: Neighbours | None = None
) -> JudgedHead:
    """Judge every pull request on `own`'s head.

    With `neighbours`, earlier reads are reused, though for a pass only if the new read confirms them.
    """
    database, repository_id = context.database, own.row.id
    indexed = own.on_heads.get(own.head) or await database.read(pulls.on_head, repository_id, own.head)
    recent = own.reading.read.recent.nodes
    others = (indexed | {each.number for each in recent if each.head_ref_oid == own.head}) - {own.number}
    if not others:
        return JudgedHead(cause, own, {own.number: own})
    asked_by = frozenset(await database.read(marks.on_pulls, repository_id) if neighbours else ())
    # Read it again: while this job waited for the head's lock, a neighbour may have published a newer read.
    again = await judge(context, cause, own.number)
    if isinstance(again, Ended) or again.head != own.head:
        raise StaleReadError
    # Include pull requests that came during the wait, or the last look would make this job run again.
    others |= again.on_heads.get(own.head, set()) - {own.number}
    found = neighbours.of(repository_id, others) if neighbours else {}
    kept = await database.read(still_true, cause, again, found) if found else {}
    read: dict[int, Judgement | Ended] = {own.number: again}
    read |= {number: await judge(context, cause, number) for number in sorted(others - kept.keys())}
    head = JudgedHead(cause, again, read | {n: each.judgement for n, each in kept.items()}, kept, asked_by)
    if head.decisions[own.number].verdict is not Verdict.PASS:
        return head
    # A read that began after this job was marked is as good as its own.
    kept = {n: each for n, each in kept.items() if cause in each.asked_by or serves_for_a_pass(each, again)}
    read |= {number: await judge(context, cause, number) for number in sorted(others - {*read, *kept})}
    return JudgedHead(cause, again, read | {n: each.judgement for n, each in kept.items()}, kept, asked_by)

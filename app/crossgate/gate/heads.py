"""A check belongs to a commit, so all the open pull requests on one head are judged together."""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from crossgate.gate.judge import Ended, Judgement, judge
from crossgate.gate.policies import require_current_policy
from crossgate.github.errors import StaleReadError
from crossgate.jobs.context import Context
from crossgate.reading.doubt import Doubt, newer_delivery
from crossgate.store import pulls, repositories
from crossgate.store.marks import Mark
from crossgate_checks.combine import combine
from crossgate_checks.decision import Decision


@dataclass(frozen=True)
class JudgedHead:
    cause: Mark
    own: Judgement
    # By number: each that was, or might have been, on this head. Some have since closed or moved.
    read: dict[int, Judgement | Ended]

    @cached_property
    def judged(self) -> dict[int, Judgement]:
        sha = self.own.head
        return {n: each for n, each in self.read.items() if isinstance(each, Judgement) and each.head == sha}

    @cached_property
    def decisions(self) -> dict[int, Decision]:
        return combine({number: judgement.decision for number, judgement in self.judged.items()})

    @property
    def read_at(self) -> float:
        return min(each.read_at for each in self.read.values())

    @property
    def read_doubts(self) -> list[Doubt]:
        """One that has left this head matters only if it may have returned within the same second."""
        return [
            doubt
            for number, each in self.read.items()
            for doubt in each.doubts
            if number in self.judged or (doubt.other_state and doubt.other_state.change.head == self.own.head)
        ]

    def doubts(self, connection: Connection) -> list[Doubt]:
        """Take a last look at the store, for anything that came after these reads were begun."""
        row = repositories.get(connection, self.own.row.id) or self.own.row
        for judgement in self.judged.values():
            require_current_policy(row, judgement.reading.read, judgement.read_at)
        has_newcomer = not pulls.on_head(connection, row.id, self.own.head) <= self.read.keys()
        if has_newcomer or any(each.has_news(connection, self.cause) for each in self.read.values()):
            return [*self.read_doubts, newer_delivery(self.read_at)]
        return self.read_doubts


async def judge_head(context: Context, cause: Mark, own: Judgement) -> JudgedHead:
    indexed = own.on_heads.get(own.head) or await context.database.read(pulls.on_head, own.row.id, own.head)
    recent = own.reading.read.recent.nodes
    others = indexed | {each.number for each in recent if each.head_ref_oid == own.head}
    if others <= {own.number}:
        return JudgedHead(cause, own, {own.number: own})
    # Its own read was made before its turn, so a neighbour's write may have been made on a newer one.
    read = {number: await judge(context, cause, number) for number in sorted({own.number, *others})}
    again = read[own.number]
    if isinstance(again, Ended) or again.head != own.head:
        raise StaleReadError
    return JudgedHead(cause, again, read)

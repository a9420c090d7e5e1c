"""Keeping track of which pull requests wait to merge, as the gate decides on them."""

from sqlalchemy import Connection

from crossgate.base.clock import Clock
from crossgate.gate.heads import JudgedHead
from crossgate.gate.judge import Ended
from crossgate.gate.listener import Listener
from crossgate.github.listings import Listing
from crossgate.store import marks, merging
from crossgate.store.marks import Depth, Kind, Lane, Mark
from crossgate_checks.policy import Policy
from crossgate_checks.rules.merging import is_to_merge


class MergeWishes(Listener):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def published(self, connection: Connection, head: JudgedHead) -> None:
        mark, sha, any_wanted = head.cause, head.own.head, False
        before = merging.waiting_on(connection, mark.scope, sha) if head.own.policy.merge else []
        # A check that is running or has failed will send a delivery, and until then a read shows nothing new.
        held = {(each.number, each.base) for each in before if each.waits_on_a_check and not mark.depth}
        for number, judgement in head.judged.items():
            if judgement.policy.merge is None:
                continue
            wanted = is_to_merge(head.decisions[number])
            any_wanted |= wanted and (number, judgement.reading.snapshot.base) not in held
            if mark.depth is Depth.REWRITE or not wanted:
                merging.forget_answer(connection, mark.scope, number)
            if wanted:
                merging.want(connection, mark.scope, number, sha, judgement.reading.snapshot.base)
            else:
                merging.stop_wanting(connection, mark.scope, number)
                merging.forget_checks(connection, mark.scope, number, sha)
        if any_wanted and not head.read_doubts:  # With a doubt, the evaluation looks again by itself.
            marks.add(connection, [mark.about(Kind.MERGE, sha, depth=Depth.THOROUGH)], self._clock())

    def ended(self, connection: Connection, mark: Mark, ended: Ended) -> None:
        (merging.forget if ended.is_merged else merging.give_up)(connection, mark.scope, ended.number)

    def swept(self, connection: Connection, mark: Mark, listing: Listing, policy: Policy) -> None:
        """Other checks and changes to the base leave no trace in the listing of open pull requests."""
        if policy.merge:
            heads = merging.wanted_heads(connection, mark.scope)
            marks.add(
                connection, [mark.about(Kind.MERGE, sha, depth=Depth.USUAL) for sha in heads], self._clock()
            )
        elif mark.lane is Lane.EVENT:  # The policy may just have turned merging off.
            merging.give_up_all(connection, mark.scope)

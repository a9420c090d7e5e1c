"""The last judgements of pull requests that share a head, so that each newcomer need not read them all."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection

from crossgate.gate.judge import Judgement
from crossgate.github.shapes import PullRead
from crossgate.reading.owners import file_in_use
from crossgate.store import pulls
from crossgate.store.marks import Depth, Mark
from crossgate.store.pulls import PullRow
from crossgate_checks.history.stances import clearers
from crossgate_checks.model.snapshot import Actor

_MOST_KEPT = 1000
# The length of a read's lists of the latest open and ended pull requests.
_LISTED = 30


class Kept(NamedTuple):
    judgement: Judgement
    # Its row just after this judgement was stored. If the row differs, another job has judged it since.
    row: PullRow
    # The marks that were waiting before it was read. Their jobs can treat this read as their own.
    asked_by: frozenset[Mark]
    # By GitHub's clock: any change that this read missed has an `updatedAt` no earlier. None if unknown.
    complete_before: datetime | None


class Neighbours:
    """Judgements kept in memory. Losing them costs one more read of each pull request."""

    def __init__(self) -> None:
        self._kept: LRUCache[tuple[int, int], Kept] = LRUCache(_MOST_KEPT)

    def keep(self, repository_id: int, found: Mapping[int, Kept]) -> None:
        self._kept.update({(repository_id, number): kept for number, kept in found.items()})

    def of(self, repository_id: int, numbers: Collection[int]) -> dict[int, Kept]:
        return {number: kept for number in numbers if (kept := self._kept.get((repository_id, number)))}


def still_true(
    connection: Connection, cause: Mark, own: Judgement, found: Mapping[int, Kept]
) -> dict[int, Kept]:
    """Give the kept judgements that neither the store nor `own`'s new read shows to be out of date."""
    shown = {each.number: (each.head_ref_oid, each.updated_at) for each in own.reading.read.listed}

    def holds(number: int, kept: Kept) -> bool:
        old = kept.judgement
        state = old.head, old.reading.read.pull_request.updated_at
        return (
            old.head == own.head
            and not old.doubts
            and (cause.depth < Depth.THOROUGH or cause in kept.asked_by)
            and shown.get(number, state) == state
            and _surroundings(old) == _surroundings(own)
            and pulls.get(connection, cause.scope, number) == kept.row
            and not old.has_news(connection, cause)
        )

    return {number: kept for number, kept in found.items() if holds(number, kept)}


def complete_before(judgement: Judgement) -> datetime | None:
    """A second change within one second leaves `updatedAt` as it was, so the read must show a later one."""
    read = judgement.reading.read
    latest = latest_change(read)
    return latest if latest > read.pull_request.updated_at else None


def latest_change(read: PullRead) -> datetime:
    listed = (each.updated_at for each in (*read.recent.nodes, *read.ended.nodes))
    return max([read.pull_request.updated_at, *listed])


def is_unmoved(kept: Kept, read: PullRead) -> bool:
    """Say whether this later read's lists prove that the kept pull request has not changed."""
    pull, since = kept.judgement.reading.read.pull_request, kept.complete_before
    if since is None or read.recent.flawed or read.ended.flawed:
        return False
    if listed := next((each for each in read.recent.nodes if each.number == pull.number), None):
        return (listed.head_ref_oid, listed.updated_at) == (pull.head_ref_oid, pull.updated_at)
    # A change would have put it in one of the lists, if both reach back far enough.
    return (
        len(read.recent.nodes) == _LISTED
        and all(each.number != pull.number for each in read.ended.nodes)
        and all(
            len(nodes) < _LISTED or min(each.updated_at for each in nodes) < since
            for nodes in (read.recent.nodes, read.ended.nodes)
        )
    )


def serves_for_a_pass(kept: Kept, own: Judgement) -> bool:
    """A delivery may have been lost, so this new read must confirm all that the kept verdict rests on.

    Access, teams, the base, comments and other pull requests can change and leave `updatedAt` as it was.
    """
    old = kept.judgement
    snapshot, present = old.reading.snapshot, old.reading.present
    return (
        is_unmoved(kept, own.reading.read)
        and _base_and_commits(old) == _base_and_commits(own)
        and _reviewers_access(old) <= _reviewers_access(own)
        and not (snapshot.teams or snapshot.code_owners or snapshot.stack_base or old.policy.autonomy)
        and not (present.clean_comments or old.reading.relatives_facts or snapshot.gaps)
        and not any(clearers(present, old.reading.history))
    )


def _base_and_commits(judgement: Judgement) -> tuple[object, ...]:
    present = judgement.reading.present
    return present.change, present.commits, present.paths


def _reviewers_access(judgement: Judgement) -> set[tuple[Actor, bool]]:
    reviews = judgement.reading.present.reviews
    return {(each.reviewer, each.can_write) for each in reviews if not each.reviewer.bot}


def _surroundings(judgement: Judgement) -> tuple[object, ...]:
    snapshot, read = judgement.reading.snapshot, judgement.reading.read
    return judgement.policies, judgement.imports, read.rules, file_in_use(read), snapshot.pauses

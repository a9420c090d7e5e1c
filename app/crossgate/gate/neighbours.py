"""The last judgements of pull requests that share a head, so that each newcomer need not read them all."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection

from crossgate.gate.judge import Judgement
from crossgate.reading.owners import file_in_use
from crossgate.store import pulls
from crossgate.store.marks import Depth, Mark
from crossgate.store.pulls import PullRow

_MOST_KEPT = 1000


class Kept(NamedTuple):
    judgement: Judgement
    # Its row just after this judgement was stored. If the row differs, another job has judged it since.
    row: PullRow
    # The marks that were waiting before it was read. Their jobs can treat this read as their own.
    asked_by: frozenset[Mark]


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


def _surroundings(judgement: Judgement) -> tuple[object, ...]:
    snapshot, read = judgement.reading.snapshot, judgement.reading.read
    return judgement.policies, judgement.imports, read.rules, file_in_use(read), snapshot.pauses

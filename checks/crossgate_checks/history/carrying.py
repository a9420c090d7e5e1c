"""Objections follow the work: those made on other pull requests whose work this one holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from crossgate_checks.history.facts import History
from crossgate_checks.history.present import CurrentPull
from crossgate_checks.history.related import Inherited, Relative, Source, Stance
from crossgate_checks.model.snapshot import Actor, Author, CarriedObjection
from crossgate_checks.policy.values import bare


class Carried(NamedTuple):
    objections: tuple[CarriedObjection, ...]
    authors: tuple[Author, ...]
    non_writers: set[int]


def sources_of(present: CurrentPull, history: History) -> tuple[Source, ...]:
    inherited = (Source(fact.number, fact.ended_at or present.opened_at) for fact in history.of(Inherited))
    return tuple(sorted({*inherited, *history.of(Source)}, key=repr))


def known_relatives(history: History) -> dict[int, Relative]:
    return {fact.number: fact for fact in sorted(history.of(Relative), key=lambda fact: fact.serial)}


def carry(present: CurrentPull, history: History, own: Sequence[Stance]) -> Carried:
    relatives = known_relatives(history)
    reached = list(_reach(present.number, sources_of(present, history), relatives, present.change.base))
    holders = {present.number: (own, sources_of(present, history))}
    holders |= {each.number: (each.stances, each.sources) for each, _ in reached}
    clearings = _Clearings(holders, relatives, present.change.base)
    objections = {
        CarriedObjection(
            relative.number,
            stance.reviewer,
            stance.can_write,
            stance.label,
            clearings.of(stance, relative.number),
        )
        for relative, commit in reached
        for stance in relative.stances
        if stance.objects and (commit is None or commit in stance.heads)
    }
    authors = {author for relative, _ in reached for author in relative.authors}
    return Carried(
        tuple(sorted(objections, key=repr)),
        tuple(sorted(authors, key=repr)),
        {person for relative, _ in reached for person in relative.non_writers},
    )


def _reach(
    number: int, sources: Iterable[Source], relatives: Mapping[int, Relative], base: str
) -> Iterator[tuple[Relative, str | None]]:
    """Give each relative that these sources lead to, with the shared commit if only part is held."""
    waiting, whole = [(number, source) for source in sources], {number}
    while waiting:
        holder, source = waiting.pop()
        relative = relatives.get(source.number)
        if relative is None or relative.number in whole:
            continue
        if source.commit and relative.merged_into == base:
            continue  # That work is in the base already, so merging this brings none of it.
        if relative.number > holder and source.commit not in (None, relative.head):
            yield relative, source.commit  # It branched from the holder, and has new commits since.
            continue
        whole.add(relative.number)
        waiting += [(relative.number, further) for further in relative.sources]
        yield relative, None


def _subject(stance: Stance) -> object:
    return stance.reviewer.id if stance.reviewer else bare(stance.label)


class _Clearings:
    """An objection can be cleared where it was made, or later on any pull request that has its work."""

    def __init__(
        self,
        holders: Mapping[int, tuple[Sequence[Stance], Sequence[Source]]],
        relatives: Mapping[int, Relative],
        base: str,
    ) -> None:
        self._holders, self._relatives, self._base = holders, relatives, base
        self._arrivals: dict[int, dict[int, datetime]] = {}
        self._by_subject: dict[object, list[tuple[int, datetime, Actor]]] = defaultdict(list)
        for number, (stances, _) in holders.items():
            for stance in stances:
                if stance.cleared_by:
                    self._by_subject[_subject(stance)].append((number, stance.at, stance.cleared_by))

    def of(self, objection: Stance, number: int) -> tuple[Actor, ...]:
        actors = {objection.cleared_by} if objection.cleared_by else set()
        for holder, at, by in self._by_subject[_subject(objection)]:
            arrived = self._arrivals_in(holder).get(number) if at > objection.at else None
            if arrived and at >= arrived:
                actors.add(by)
        return tuple(sorted(actors, key=repr))

    def _arrivals_in(self, holder: int) -> dict[int, datetime]:
        """Give, for each other pull request, the time since which `holder` has had its work."""
        if holder not in self._arrivals:
            latest_first = sorted(self._holders[holder][1], key=lambda source: source.since, reverse=True)
            self._arrivals[holder] = {
                relative.number: source.since
                for source in latest_first
                for relative, _ in _reach(holder, [source], self._relatives, self._base)
            }
        return self._arrivals[holder]

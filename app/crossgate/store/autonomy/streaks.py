"""Each area's clean merges in a row. The stored tally is only a cache of the outcomes."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, select, update

from crossgate.store.autonomy import outcomes
from crossgate.store.autonomy.outcomes import Effect, MergeOutcome
from crossgate.store.db import tables
from crossgate.store.db.rows import put, to_json
from crossgate.store.records.ledger import Entry
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.policy.model import Autonomy
from crossgate_checks.rules.autonomy import Areas, areas_of

_ROW = tables.outcomes.c
# Stored among the areas' keys. Change it when globs come to match other paths, to count all areas anew.
_MATCHING = "folders-in-any-case"


class Reset(Struct, frozen=True):
    at: float
    effect: Effect
    number: int


class AreaStreak(Struct, frozen=True):
    clean: int = 0
    reset: Reset | None = None


# By each area's key.
Streaks = dict[str, AreaStreak]


class Tally(Struct, frozen=True):
    by_area: Streaks
    # The ids of the outcomes that the stored tally lacked.
    newly_folded: list[int]
    is_stored: bool
    has_fallen: bool = False


def _in_order(found: Iterable[MergeOutcome]) -> list[MergeOutcome]:
    """Within one second the order is unknown, so a reset is taken to come last."""
    return sorted(found, key=lambda outcome: (outcome.at, outcome.effect is not Effect.CLEAN))


def _fold(streaks: Streaks, areas: Areas, outcome: MergeOutcome, recount: Iterable[str] = ()) -> None:
    touched = areas.touched_by(outcome.paths) if outcome.effect is not Effect.NONE else set()
    for key in touched.intersection(recount) if outcome.folded else touched:
        streak = streaks[key]
        if streak.reset and outcome.at <= streak.reset.at:
            continue
        if outcome.effect is Effect.CLEAN:
            streaks[key] = AreaStreak(streak.clean + 1, streak.reset)
        else:
            streaks[key] = AreaStreak(0, Reset(outcome.at, outcome.effect, outcome.number))


def tally(connection: Connection, repository_id: int, autonomy: Autonomy) -> Tally:
    """Give the streaks as they are now. All outcomes are read only if the policy's areas have changed."""
    areas, table = areas_of(autonomy), tables.standings
    data = connection.scalar(select(table.c.data).where(table.c.repository_id == repository_id))
    streaks = msgspec.json.decode(data or "{}", type=Streaks)
    if streaks.pop(_MATCHING, None) is None or streaks.keys() != areas.names.keys():
        streaks = dict.fromkeys(areas.names, AreaStreak())
        everything = outcomes.where(connection, repository_id)
        for outcome in _in_order(everything):
            _fold(streaks, areas, outcome, areas.names)
        return Tally(streaks, [outcome.id for outcome in everything if not outcome.folded], is_stored=False)

    fresh = outcomes.where(connection, repository_id, _ROW.folded.is_(False))
    before = dict(streaks)
    for outcome in _in_order(fresh):
        _fold(streaks, areas, outcome)
    # If a reset is noticed late, count again the clean merges that came after it.
    if resets := {key: s.reset.at for key, s in streaks.items() if s.reset and s.reset != before[key].reset}:
        later = _ROW.folded, _ROW.effect == Effect.CLEAN.value, _ROW.at > min(resets.values())
        for outcome in outcomes.where(
            connection, repository_id, *later, _ROW.id.not_in([o.id for o in fresh])
        ):
            _fold(streaks, areas, outcome, resets)
    return Tally(streaks, [outcome.id for outcome in fresh], is_stored=not fresh, has_fallen=bool(resets))


def save(connection: Connection, repository_id: int, found: Tally) -> None:
    data = to_json(found.by_area | {_MATCHING: AreaStreak()})
    put(connection, tables.standings, repository_id=repository_id, data=data)
    if found.newly_folded:
        folding = update(tables.outcomes).where(_ROW.id == bindparam("outcome")).values(folded=True)
        connection.execute(folding, [{"outcome": id} for id in found.newly_folded])


def with_counts(snapshot: Snapshot, autonomy: Autonomy, streaks: Streaks) -> Snapshot:
    touched = sorted(areas_of(autonomy).touched_by(snapshot.paths))
    return replace(snapshot, clean_merges=tuple((key, streaks[key].clean) for key in touched))


def recounted(connection: Connection, entries: Sequence[Entry], autonomy: Autonomy | None) -> list[Entry]:
    """Give one repository's entries with the counts that these areas had at each one's time."""
    if autonomy is None or not entries:
        return list(entries)
    areas, counted = areas_of(autonomy), list(entries)
    streaks = dict.fromkeys(areas.names, AreaStreak())
    ahead = _in_order(outcomes.where(connection, entries[0].repository_id))[::-1]
    for place, entry in sorted(enumerate(entries), key=lambda each: each[1].at):
        # A pull request's own merge can share a second with its last decision.
        while ahead and ahead[-1].at <= entry.at and ahead[-1].number != entry.number:
            _fold(streaks, areas, ahead.pop(), areas.names)
        if entry.snapshot:
            counted[place] = replace(entry, snapshot=with_counts(entry.snapshot, autonomy, streaks))
    return counted

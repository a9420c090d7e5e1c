"""Draw a pull request's lot for a spot check. Once picked, work stays picked until a person approves it."""

from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.jobs.context import Context
from crossgate.store import history, pulls
from crossgate.store.autonomy import spot_checks
from crossgate.store.autonomy.spot_checks import Picked
from crossgate_checks.decide import decide
from crossgate_checks.decision import Decision, Verdict
from crossgate_checks.history.related import Inherited, Relative
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.policy import EffectivePolicy
from crossgate_checks.rules.spot_check import awaits_draw, lot_of

_KEPT_PATHS = 100


async def decide_and_draw(
    context: Context, repository_id: int, snapshot: Snapshot, policy: EffectivePolicy
) -> tuple[Snapshot, Decision]:
    decision = decide(snapshot, policy, context.catalog)
    if not awaits_draw(decision, snapshot):
        return snapshot, decision
    while (lot := await context.database.read(_draw, repository_id, snapshot)) is None:
        await context.database.write(spot_checks.make_secret)
    snapshot = replace(snapshot, spot_draw=lot)
    return snapshot, decide(snapshot, policy, context.catalog)


def _draw(connection: Connection, repository_id: int, snapshot: Snapshot) -> float | None:
    if (secret := spot_checks.secret(connection)) is None:
        return None
    picked = spot_checks.picked_in(connection, repository_id)
    lots = [lot_of(secret, repository_id, snapshot.number)]
    if own := picked.pop(snapshot.number, None):
        lots.append(own.lot)
    if owed := {number: each for number, each in picked.items() if not each.answered}:
        past = history.load(connection, repository_id, snapshot.number)
        related = {fact.number for fact in past.of(Inherited)} | {fact.number for fact in past.of(Relative)}
        related.update(each.attempt.taken_from for each in snapshot.tried if each.attempt.taken_from)
        lots += [
            each.lot
            for number, each in owed.items()
            if number in related
            or (
                _resembles(snapshot, number, each)
                and not pulls.get(connection, repository_id, number).is_open
            )
        ]
    return min(lots)


def _resembles(snapshot: Snapshot, number: int, earlier: Picked) -> bool:
    """Say whether this looks like picked work made again on a new branch: new commits, the same files."""
    if number > snapshot.number or earlier.opener_id != snapshot.opener.id:
        return False
    return 2 * len(set(earlier.paths).intersection(snapshot.paths)) >= max(len(earlier.paths), 1)


def note_spot_check(
    connection: Connection, repository_id: int, decision: Decision, snapshot: Snapshot, now: float
) -> None:
    if decision.spot_check and snapshot.spot_draw is not None:
        picked = Picked(snapshot.spot_draw, snapshot.opener.id, snapshot.paths[:_KEPT_PATHS], now)
        spot_checks.note_picked(connection, repository_id, snapshot.number, picked)
    if decision.verdict is Verdict.PASS and decision.person_approved:
        spot_checks.note_answered(connection, repository_id, snapshot.number)

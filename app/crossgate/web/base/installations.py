"""The state of a person's installations. It holds no repository's data, so last known rights can show it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from crossgate.github.users import Viewer
from crossgate.github.watching import API_NAMES, THE_APP, Fault, Trouble
from crossgate.store import repositories
from crossgate.store.autonomy import pauses, restores, rights
from crossgate.store.dashboard import incidents
from crossgate.store.dashboard.incidents import Retried
from crossgate.store.marks import Scope
from crossgate.store.records import troubles
from crossgate.store.repositories import Place
from crossgate_checks.model.snapshot import Actor
from crossgate_checks.text.wording import counted

_SUSPENDED = "The app is suspended, so no check is written and no pass can be withdrawn"


class Problem(NamedTuple):
    fault: Fault
    what: str
    since: float | None
    until: float | None = None


@dataclass(frozen=True)
class Installation:
    id: int
    owner: str
    problems: list[Problem]
    # The repositories that the person is an admin of, and whether they may act for the whole organisation.
    administered: list[int]
    is_owner: bool
    is_paused: bool
    # Of the administered repositories: how many are paused, their standing passes, and those held.
    paused: int
    standing: int
    held: int


class Hold(NamedTuple):
    """Where the viewer's repositories wait after a restore, and the installations that they can release."""

    at: float
    ids: set[int]
    installations: list[Installation]


def hold_for(connection: Connection, viewer: Viewer, now: float) -> Hold | None:
    restore, ids = restores.last(connection), restores.held(connection, viewer.repositories)
    if not (restore and ids):
        return None
    # Nothing is merged in an archived repository, and the buttons for an admin's repositories leave it out.
    ids &= {each.id for each in repositories.places(connection, ids) if each.active}
    found = installations_of(connection, viewer.actor, viewer, now)
    releasable = [each for each in found if each.held and each.id not in viewer.suspended]
    return Hold(restore.at, ids, releasable) if ids else None


def installations_of(
    connection: Connection, who: Actor, viewer: Viewer | None, now: float
) -> list[Installation]:
    """With no viewer, give those in which the person was last known to be an admin."""
    admin_of = set(rights.of(connection, who.id).admin_of)
    readable: set[int] = set()
    suspended: Mapping[int, str] = viewer.suspended if viewer else {}
    if viewer:
        unlisted = repositories.places_in(connection, suspended)
        owned = {id for id in suspended if who.id in rights.owners(connection, id).confirmed}
        kept = {each.id for each in unlisted if each.id in admin_of or each.installation_id in owned}
        admin_of, readable = kept | viewer.admin_of, set(viewer.repositories)
    grouped: defaultdict[int, list[Place]] = defaultdict(list, {id: [] for id in suspended})
    for place in repositories.places(connection, admin_of | readable):
        grouped[place.installation_id].append(place)
    scopes = [*admin_of | readable, *map(Scope.installation, grouped), Scope.APP]
    failing, retried = list(troubles.stored(connection).values()), incidents.retried(connection, scopes)
    paused, held = pauses.paused_scopes(connection), restores.held(connection, admin_of)
    standing = incidents.standing_passes(connection, admin_of)

    def describe(id: int, places: list[Place]) -> Installation:
        problems = list(_problems(id, failing, retried, now))
        is_suspended = id in suspended or any(each.fault is Fault.SUSPENDED for each in problems)
        if is_suspended:
            since = min(
                (each.since or now for each in problems if each.fault is Fault.SUSPENDED), default=None
            )
            problems = [Problem(Fault.SUSPENDED, _SUSPENDED, since)]
        else:
            problems += _problems(THE_APP, failing, retried, now)
        own = sorted(each.id for each in places if each.id in admin_of and (each.active or is_suspended))
        owner, is_paused = suspended.get(id) or places[0].owner, Scope.installation(id) in paused
        is_owner = owner.lower() == who.login.lower() or who.id in rights.owners(connection, id).confirmed
        stopped = own if is_paused else paused.intersection(own)
        figures = len(stopped), sum(standing[each] for each in stopped), len(held.intersection(own))
        return Installation(id, owner, problems, own, is_owner, is_paused, *figures)

    return sorted((describe(*each) for each in grouped.items()), key=lambda each: each.owner.lower())


def _problems(
    id: int, failing: Collection[Trouble], retried: Mapping[int, Retried], now: float
) -> Iterator[Problem]:
    whose, job_cause = "the app's own " if id == THE_APP else "", ""
    for trouble in failing:
        if trouble.installation_id != id or (trouble.until or now) < now:
            continue
        if trouble.fault is Fault.JOBS:
            job_cause = f". The last cause: {trouble.cause}"
            continue
        requests = f"{whose}{API_NAMES[trouble.part]} requests"
        what = {
            Fault.REQUESTS: f"{requests[0].upper()}{requests[1:]} are failing: {trouble.cause}",
            Fault.RATE_LIMIT: f"The hourly rate limit for {requests} is used up",
            Fault.SECONDARY_LIMIT: f"GitHub's secondary rate limit is holding back {requests}",
            Fault.SUSPENDED: _SUSPENDED,
        }
        yield Problem(trouble.fault, what[trouble.fault], trouble.since, trouble.until)
    if jobs := retried.get(id):
        which = f"{counted(jobs.count, 'job')}{' of the app itself' if whose else ''}"
        yield Problem(Fault.JOBS, f"{which} failed and will be tried again{job_cause}", jobs.since)

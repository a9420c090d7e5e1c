"""The jobs above a repository: the whole app, one installation, and a change in who has access."""

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Text, cast, or_, select

from crossgate.clock import DAY
from crossgate.gate.context import SECOND_LOOK_SECONDS, Context, Job
from crossgate.gate.redelivery import redeliver_failed
from crossgate.gate.sweep import mark_again
from crossgate.github import payloads
from crossgate.github.errors import GitHubError, InstallationGoneError
from crossgate.reading.policies import ORGANISATION_REPOSITORY
from crossgate.store import marks, pulls, repositories, retention, tables
from crossgate.store.marks import LISTING_ONLY, Depth, Kind, Lane, Mark
from crossgate.store.rows import put

# A mark of its own, so that its retries do not each start a sweep.
_REDELIVERY = "redelivery"


class _Installation(Struct):
    id: int
    suspended_at: str | None = None


def app_mark(depth: Depth = Depth.USUAL) -> Mark:
    return Mark(0, Kind.APP, "", 0, Lane.BACKGROUND, depth)


async def sweep_app(context: Context, job: Job) -> None:
    """Start the sweep of every installation, ask for failed deliveries again, and forget what is old."""
    if job.mark.key == _REDELIVERY:
        await redeliver_failed(context, job)
        return
    database, settings, now = context.database, context.settings, context.clock()
    listed = context.github.client.each(_Installation, "/app/installations?per_page=100")
    ids = {installation.id async for installation in listed if not installation.suspended_at}
    ids |= await database.read(repositories.active_installations)
    sweeps = [Mark(-id, Kind.INSTALLATION, "", id, Lane.BACKGROUND, job.mark.depth) for id in ids]
    await database.write(marks.add, [*sweeps, app_mark().about(Kind.APP, _REDELIVERY)], now)
    while await database.write(retention.forget_history, now - settings.history_days * DAY, now):
        pass
    while settings.retention_days and await database.write(
        retention.forget_decisions, now - settings.retention_days * DAY
    ):
        pass
    await database.write(
        marks.finish, job.mark, now + settings.sweep_seconds if settings.sweep_seconds else None
    )


async def sweep_installation(context: Context, job: Job) -> None:
    """Bring the list of an installation's repositories up to date, and mark each."""
    mark = job.mark
    if mark.lane is Lane.EVENT or mark.attempts:  # It may have been suspended, or given new permissions.
        context.github.forget_token(mark.installation_id)
    client = context.github.installation(mark.installation_id)
    known = await context.database.read(repositories.active_in, mark.installation_id)
    try:
        listed = client.each(payloads.Repository, "/installation/repositories?per_page=100", "repositories")
        names = {
            repository.id: repository.full_name async for repository in listed if not repository.archived
        }
    except InstallationGoneError:
        names = {}
    except GitHubError:
        if mark.lane is Lane.EVENT and mark.attempts == 0:  # The organisation's policy may have changed.
            await context.database.write(
                marks.add, [mark.about(Kind.REPOSITORY, scope=id) for id in known], context.clock()
            )
        raise
    await context.database.write(_store_listing, mark, known, names, context.clock())


def _store_listing(
    connection: Connection, mark: Mark, known: set[int], names: dict[int, str], now: float
) -> None:
    here = repositories.active_in(connection, mark.installation_id)
    # Marks were dropped while a repository was out of reach, so one that is back is read whole.
    depths = {id: mark.depth if id in here else Depth.THOROUGH for id in names}
    defaults_before = _defaults_repository(connection, mark.installation_id)
    repositories.retire(connection, _still_in(connection, mark.installation_id, known - names.keys()))
    for id, name in sorted(names.items()):
        put(
            connection,
            tables.repositories,
            id=id,
            installation_id=mark.installation_id,
            name=name,
            active=True,
        )
    same_defaults = defaults_before == _defaults_repository(connection, mark.installation_id)
    # One more repository is no news for the others, so they must not queue before fresh approvals.
    unhurried = here if mark.key == LISTING_ONLY and same_defaults else set()
    each = [mark.about(Kind.REPOSITORY, scope=id, depth=depth) for id, depth in depths.items()]
    marks.add(
        connection, [replace(m, lane=Lane.BACKGROUND) if m.scope in unhurried else m for m in each], now
    )
    marks.finish(connection, mark)


def _defaults_repository(connection: Connection, installation_id: int) -> set[int]:
    repository = tables.repositories.c
    here = select(repository.id).where(repository.installation_id == installation_id, repository.active)
    return set(connection.scalars(here.where(repository.name.endswith(f"/{ORGANISATION_REPOSITORY}"))))


def _still_in(connection: Connection, installation_id: int, ids: set[int]) -> list[int]:
    """Locked, because after a transfer the new installation's listing may be storing them at this moment."""
    repository = tables.repositories.c
    held = select(repository.id).where(repository.installation_id == installation_id, repository.id.in_(ids))
    return list(connection.scalars(held.order_by(repository.id).with_for_update()))


async def follow_access_change(context: Context, job: Job) -> None:
    await context.database.write(_mark_affected, job.mark, context.clock())


def _mark_affected(connection: Connection, mark: Mark, now: float) -> None:
    """Mark what someone opened or reviewed. The mark's key is `REPOSITORY:USER`, each part optional."""
    repository_id, _, user_id = mark.key.partition(":")
    pull, repository, marked = tables.pulls.c, tables.repositories.c, tables.marks.c
    here = select(repository.id).where(repository.installation_id == mark.installation_id, repository.active)
    conditions: list[ColumnElement[bool]] = [
        pull.repository_id.in_(here.where(repository.id == int(repository_id)) if repository_id else here)
    ]
    if user_id:
        # One that is being read now may be about to gain this reviewer.
        in_hand = select(marked.key).where(marked.scope == pull.repository_id, marked.kind == Kind.PULL.value)
        conditions.append(or_(pull.people.contains(f" {user_id} "), cast(pull.number, Text).in_(in_hand)))
    marks.add(
        connection,
        [mark_again(mark, each, Depth.THOROUGH) for each in pulls.open_ones(connection, *conditions)],
        now,
    )
    marks.finish(connection, mark, now + SECOND_LOOK_SECONDS if mark.depth else None, Lane.EVENT)

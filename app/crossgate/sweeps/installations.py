"""The jobs above a repository: the whole app, and one installation."""

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.base.clock import DAY
from crossgate.github import payloads
from crossgate.github.errors import GitHubError, InstallationGoneError
from crossgate.jobs.context import Context, Job
from crossgate.reading.policies import ORGANISATION_REPOSITORY
from crossgate.store import marks, repositories
from crossgate.store.marks import LISTING_ONLY, Depth, Kind, Lane, Mark, Scope
from crossgate.store.records import retention
from crossgate.sweeps.redelivery import redeliver_failed


class _Installation(Struct):
    id: int
    suspended_at: str | None = None


def app_mark(depth: Depth = Depth.USUAL) -> Mark:
    return Mark(Scope.APP, Kind.APP, "", 0, Lane.BACKGROUND, depth)


async def sweep_app(context: Context, job: Job) -> None:
    """Start the sweep of every installation, ask for failed deliveries again, and forget what is old."""
    if job.mark.key == marks.REDELIVERY:
        await redeliver_failed(context, job)
        return
    database, settings, now = context.database, context.settings, context.clock()
    listed = context.github.client.each(_Installation, "/app/installations?per_page=100")
    ids = {installation.id async for installation in listed if not installation.suspended_at}
    ids |= await database.read(repositories.active_installations)
    sweeps = [
        Mark(Scope.installation(id), Kind.INSTALLATION, "", id, Lane.BACKGROUND, job.mark.depth) for id in ids
    ]
    await database.write(marks.add, [*sweeps, app_mark().about(Kind.APP, marks.REDELIVERY)], now)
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
    defaults_before = repositories.named(connection, mark.installation_id, ORGANISATION_REPOSITORY)
    repositories.retire(
        connection, repositories.still_in(connection, mark.installation_id, known - names.keys())
    )
    repositories.note_listed(connection, mark.installation_id, names)
    same_defaults = defaults_before == repositories.named(
        connection, mark.installation_id, ORGANISATION_REPOSITORY
    )
    # One more repository is no news for the others, so they must not queue before fresh approvals.
    unhurried = here if mark.key == LISTING_ONLY and same_defaults else set()
    each = [mark.about(Kind.REPOSITORY, scope=id, depth=depth) for id, depth in depths.items()]
    marks.add(
        connection, [replace(m, lane=Lane.BACKGROUND) if m.scope in unhurried else m for m in each], now
    )
    marks.finish(connection, mark)

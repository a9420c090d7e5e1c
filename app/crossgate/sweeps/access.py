"""The job for a change in who has access, is in a team or owns code: mark what it bears on."""

from sqlalchemy import Connection

from crossgate.jobs.context import Context, Job
from crossgate.reading.doubt import second_look
from crossgate.store import access, marks, pulls
from crossgate.store.access import AccessChange, BasePushed
from crossgate.store.marks import Depth, Lane, Mark
from crossgate.sweeps.repository import mark_again


async def follow_access_change(context: Context, job: Job) -> None:
    await context.database.write(_mark_affected, job.mark, context.clock())


def _mark_affected(connection: Connection, mark: Mark, now: float) -> None:
    change, installation_id = AccessChange.of(mark), mark.installation_id
    if isinstance(change.detail, BasePushed) and change.repository_id:
        owned = access.owned_from(connection, change.repository_id, change.detail.branch)
        wanted = [mark_again(mark, each) for each in owned]
    else:
        access.start_epoch(connection, mark, now)
        touched = pulls.touched_by_access(connection, installation_id, change.repository_id, change.user_id)
        with_teams = access.with_teams(connection, installation_id, change.repository_id)
        wanted = [mark_again(mark, each, Depth.THOROUGH) for each in touched]
        wanted += [mark_again(mark, each) for each in with_teams]
    marks.add(connection, wanted, now)
    marks.finish(
        connection, mark, *second_look(now, mark.watch_until, is_first=bool(mark.depth)), lane=Lane.EVENT
    )

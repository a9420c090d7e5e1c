"""The job for a change in who has access: mark what that person opened or reviewed."""

from sqlalchemy import Connection

from crossgate.jobs.context import Context, Job
from crossgate.reading.doubt import second_look
from crossgate.store import marks, pulls
from crossgate.store.marks import Depth, Lane, Mark
from crossgate.sweeps.repository import mark_again


async def follow_access_change(context: Context, job: Job) -> None:
    await context.database.write(_mark_affected, job.mark, context.clock())


def _mark_affected(connection: Connection, mark: Mark, now: float) -> None:
    """The mark's key is `REPOSITORY:USER`, each part optional."""
    repository_id, user_id = (int(part) if part else None for part in mark.key.split(":"))
    affected = pulls.touched_by_access(connection, mark.installation_id, repository_id, user_id)
    marks.add(connection, [mark_again(mark, each, Depth.THOROUGH) for each in affected], now)
    marks.finish(
        connection, mark, *second_look(now, mark.watch_until, is_first=bool(mark.depth)), lane=Lane.EVENT
    )

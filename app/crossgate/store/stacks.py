"""A stack is judged by the branch at its foot, and GitHub tells only the pull request that moved."""

from sqlalchemy import Connection, select, update

from crossgate.store import marks
from crossgate.store.db.tables import pulls
from crossgate.store.marks import Kind, Mark
from crossgate.store.repositories import RepositoryRow


def note_bases(
    connection: Connection,
    row: RepositoryRow,
    number: int,
    base: str | None,
    stack_base: str | None,
    now: float,
) -> None:
    """Store a pull request's bases (None once it has ended). If they changed, mark those built on it."""
    here = pulls.c.repository_id == row.id
    elsewhere = pulls.c.stack_base.is_distinct_from(stack_base)
    moved = update(pulls).where(
        here, pulls.c.number == number, pulls.c.base.is_distinct_from(base) | elsewhere
    )
    branch = connection.scalar(moved.values(base=base, stack_base=stack_base).returning(pulls.c.branch))
    if branch:
        above = select(pulls.c.number).where(here, pulls.c.is_open, pulls.c.base == branch, elsewhere)
        numbers = connection.scalars(above)
        marks.add(
            connection, [Mark(row.id, Kind.PULL, str(each), row.installation_id) for each in numbers], now
        )

"""A stack is judged by its lowest base. When that changes, the pull requests above get no event."""

from sqlalchemy import Connection, bindparam, select, update

from crossgate.store import marks
from crossgate.store.db.rows import fetch
from crossgate.store.db.tables import pulls
from crossgate.store.marks import Kind, Mark
from crossgate.store.repositories import RepositoryRow

_HERE = pulls.c.repository_id == bindparam("of_repository")
_ELSEWHERE = pulls.c.stack_base.is_distinct_from(bindparam("new_stack_base"))
_MOVE = (
    update(pulls)
    .where(_HERE, pulls.c.number == bindparam("of_number"))
    .where(pulls.c.base.is_distinct_from(bindparam("new_base")) | _ELSEWHERE)
    .values(base=bindparam("new_base"), stack_base=bindparam("new_stack_base"))
    .returning(pulls.c.branch)
)
_ABOVE = select(pulls.c.number).where(
    _HERE, pulls.c.is_open, pulls.c.base == bindparam("lower_branch"), _ELSEWHERE
)


def note_bases(
    connection: Connection,
    row: RepositoryRow,
    number: int,
    base: str | None,
    stack_base: str | None,
    now: float,
) -> None:
    """Store a pull request's bases (None once it has ended). If they changed, mark those built on it."""
    this = {"of_repository": row.id, "new_stack_base": stack_base}
    for (branch,) in fetch(connection, _MOVE, **this, of_number=number, new_base=base):
        numbers = [number for (number,) in fetch(connection, _ABOVE, **this, lower_branch=branch)]
        marks.add(
            connection, [Mark(row.id, Kind.PULL, str(each), row.installation_id) for each in numbers], now
        )

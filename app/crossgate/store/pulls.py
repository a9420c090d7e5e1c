"""Where each pull request stands, and the index from a SHA to the pull requests on it."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from sqlalchemy import BigInteger, Connection, Integer, bindparam, delete, select

from crossgate.store.rows import add_missing
from crossgate.store.tables import heads, pulls


class PullRow(Struct, frozen=True):
    repository_id: int
    number: int
    is_open: bool = True
    branch: str = ""
    head: str | None = None
    updated_at: float | None = None
    evaluated_at: float | None = None
    opener_can_write: bool | None = None
    people: str | None = None
    governed_by: str | None = None
    decision_id: int | None = None
    decision_digest: str | None = None
    verdict: str | None = None
    reason: str | None = None
    waiting_since: float | None = None
    counted: str | None = None


_REPOSITORY, _NUMBER = bindparam("repository_id", type_=BigInteger), bindparam("number", type_=Integer)
_COLUMNS = select(*(pulls.c[name] for name in PullRow.__struct_fields__))
_ONE = _COLUMNS.where(pulls.c.repository_id == _REPOSITORY, pulls.c.number == _NUMBER)
_HEADS_OF = select(heads.c.sha).where(heads.c.repository_id == _REPOSITORY, heads.c.number == _NUMBER)
_ON_HEAD = select(heads.c.number).where(heads.c.repository_id == _REPOSITORY, heads.c.sha == bindparam("sha"))


def get(connection: Connection, repository_id: int, number: int) -> PullRow:
    row = connection.execute(_ONE, {"repository_id": repository_id, "number": number}).first()
    return PullRow(*row) if row else PullRow(repository_id, number)


def open_ones(connection: Connection, *conditions: Any) -> list[PullRow]:
    return [PullRow(*row) for row in connection.execute(_COLUMNS.where(pulls.c.is_open, *conditions))]


def heads_of(connection: Connection, repository_id: int, number: int) -> set[str]:
    return set(connection.scalars(_HEADS_OF, {"repository_id": repository_id, "number": number}))


def on_head(connection: Connection, repository_id: int, sha: str) -> set[int]:
    return set(connection.scalars(_ON_HEAD, {"repository_id": repository_id, "sha": sha}))


def index(connection: Connection, repository_id: int, found: Collection[tuple[str, int]]) -> None:
    rows = [{"repository_id": repository_id, "sha": sha, "number": number} for sha, number in sorted(found)]
    add_missing(connection, heads, rows)


def leave_old_heads(connection: Connection, repository_id: int, number: int, head: str | None) -> set[int]:
    """Take a pull request off every head but this one, and give the neighbours that it leaves behind."""
    old = heads_of(connection, repository_id, number) - {head}
    if old:
        this = heads.c.repository_id == repository_id, heads.c.number == number
        connection.execute(delete(heads).where(*this, heads.c.sha.in_(old)))
    return {neighbour for sha in old for neighbour in on_head(connection, repository_id, sha)}

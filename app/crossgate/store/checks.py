"""What Crossgate last wrote on each SHA. It is kept because GitHub's reads lag and replies get lost."""

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, select

from crossgate.store.db.rows import fetch, put
from crossgate.store.db.tables import checks


class CheckRow(Struct, frozen=True):
    repository_id: int
    sha: str
    run_id: int | None = None
    digest: str = ""
    # GitHub may be showing a pass on this SHA.
    passing: bool = False
    # A write was begun and never confirmed.
    pending: bool = False
    written_at: float = 0
    # Until then, a write whose reply was lost could still land.
    doubt_until: float = 0


_ONE = select(*(checks.c[name] for name in CheckRow.__struct_fields__)).where(
    checks.c.repository_id == bindparam("repository_id"), checks.c.sha == bindparam("sha")
)


def get(connection: Connection, repository_id: int, sha: str) -> CheckRow:
    found = fetch(connection, _ONE, repository_id=repository_id, sha=sha)
    return CheckRow(*found[0]) if found else CheckRow(repository_id, sha)


def save(connection: Connection, row: CheckRow) -> None:
    put(connection, checks, **asdict(row))


def unconfirmed(connection: Connection, repository_id: int) -> set[str]:
    """Give the SHAs whose last write is not known to have landed."""
    here = checks.c.repository_id == repository_id
    return set(connection.scalars(select(checks.c.sha).where(here, checks.c.pending)))

"""What each default branch's steering files import. It is a cache: losing it costs only a read."""

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, select

from crossgate.store import notes
from crossgate.store.db.tables import pulls
from crossgate_checks.catalog import Catalog
from crossgate_checks.steering.imports import Imports, imported_among
from crossgate_checks.steering.search import Parsed

# A read may lag a few pushes behind their deliveries.
_RECENT_COMMITS = 10


class KnownImports(Struct, frozen=True):
    imports: Imports
    # The version of the catalog and the parser that found the imports.
    version: str
    # The commit that was listed, and the later ones whose deliveries showed no change that matters.
    listed: str
    later: tuple[str, ...] = ()

    def holds_at(self, commit: str) -> bool:
        return commit == self.listed or commit in self.later


class _Blobs(Struct, frozen=True):
    version: str
    parsed: Parsed


class ListedPush(Struct, frozen=True):
    """A push to the default branch whose delivery lists all its paths."""

    repository_id: int
    before: str
    after: str
    paths: frozenset[str]
    catalog: Catalog


def get(connection: Connection, repository_id: int) -> KnownImports | None:
    return notes.get(connection, f"imports:{repository_id}", KnownImports)


def parsed_blobs(connection: Connection, repository_id: int, version: str) -> Parsed:
    found = notes.get(connection, f"steering-blobs:{repository_id}", _Blobs)
    return found.parsed if found and found.version == version else {}


def save(
    connection: Connection, repository_id: int, known: KnownImports, parsed: Parsed | None = None
) -> None:
    notes.save(connection, f"imports:{repository_id}", known)
    if parsed is not None:
        notes.save(connection, f"steering-blobs:{repository_id}", _Blobs(known.version, parsed))


def carry_over(connection: Connection, push: ListedPush) -> bool:
    """Keep the imports for the new head if the push cannot have changed them, and say if they were kept."""
    known = get(connection, push.repository_id)
    if known is None or not known.holds_at(push.before):
        return False
    if not known.holds_at(push.after):
        names = push.catalog.steering
        if any(map(names.kind_of, push.paths)) or imported_among(push.paths, known.imports, names):
            return False
        later = (*known.later, push.after)[-_RECENT_COMMITS:]
        save(connection, push.repository_id, replace(known, later=later))
    return True


def has_open_pulls(connection: Connection, repository_id: int) -> bool:
    any_open = select(pulls.c.number).where(pulls.c.repository_id == repository_id, pulls.c.is_open)
    return connection.scalar(any_open.limit(1)) is not None

"""The imports of a repository's default branch, read again only when that branch has changed them."""

import asyncio
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from crossgate.github import shapes
from crossgate.github.errors import (
    GitHubError,
    InstallationGoneError,
    RateLimitedError,
    RepositoryNotFoundError,
)
from crossgate.jobs.context import Context
from crossgate.reading.gaps import is_refusal
from crossgate.reading.steering import NOT_GIVEN, default_head, read_imports
from crossgate.store import steering
from crossgate.store.marks import Depth, Kind, Mark
from crossgate.store.repositories import RepositoryRow
from crossgate.store.steering import KnownImports
from crossgate_checks.steering.imports import Imports
from crossgate_checks.steering.references import PARSER_VERSION

# After this many failures a person decides, since GitHub may never manage to list a huge tree.
_ATTEMPTS = 4
# Pull requests are evaluated side by side, and one listing serves them all.
_turns: WeakValueDictionary[tuple[int, int], asyncio.Lock] = WeakValueDictionary()


async def current_imports(context: Context, row: RepositoryRow, read: shapes.Repo, cause: Mark) -> Imports:
    if (commit := default_head(read)) is None:
        return Imports()
    database, version = context.database, _version(context)
    async with _turns.setdefault((id(context), row.id), asyncio.Lock()):
        known = await database.look_up(steering.get, row.id)
        if known and known.version == version and _serves(known, commit, cause):
            return known.imports
        parsed = await database.read(steering.parsed_blobs, row.id, version)
        try:
            imports, parsed = await read_imports(context.repository(row), commit, context.catalog, parsed)
        except (RateLimitedError, InstallationGoneError, RepositoryNotFoundError):
            raise
        except GitHubError as error:
            failed_before = known is not None and known.imports == NOT_GIVEN
            if not (failed_before or cause.attempts >= _ATTEMPTS or is_refusal(error)):
                raise
            imports = NOT_GIVEN
        await database.write(steering.save, row.id, KnownImports(imports, version, commit), parsed)
        return imports


def stored_imports(
    connection: Connection, context: Context, row: RepositoryRow, read: shapes.Repo
) -> Imports | None:
    """Give the imports of this read's default branch, if they are known without asking GitHub."""
    if (commit := default_head(read)) is None:
        return Imports()
    known = steering.get(connection, row.id)
    is_current = known and known.version == _version(context) and known.holds_at(commit)
    return known.imports if known and is_current and known.imports != NOT_GIVEN else None


def _version(context: Context) -> str:
    return f"{PARSER_VERSION}:{context.catalog.version}"


def _serves(known: KnownImports, commit: str, cause: Mark) -> bool:
    thorough = cause.depth >= Depth.THOROUGH
    if known.imports == NOT_GIVEN and (thorough or cause.kind is Kind.REPOSITORY):
        return False
    # A delivery lists a merge commit's paths against one parent only, so a thorough read relies on no
    # delivery.
    return commit == known.listed if thorough else known.holds_at(commit)

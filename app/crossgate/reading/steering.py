"""Read what the default branch's steering files import or link to."""

import asyncio
from collections.abc import Generator

from crossgate.github import shapes, trees
from crossgate.github.errors import GitHubError
from crossgate.github.repository import Repository
from crossgate.reading.gaps import is_refusal
from crossgate_checks.catalog import Catalog
from crossgate_checks.steering.imports import Imports
from crossgate_checks.steering.search import Blob, ImportSearch, Parsed, Texts

TOO_MANY_FILES = Imports(
    gaps=("the default branch has more files than GitHub lists, so its agents' imports are unknown",)
)
NOT_GIVEN = Imports(
    gaps=("GitHub did not give the default branch's files, so its agents' imports are unknown",)
)


def default_head(read: shapes.Repo) -> str | None:
    return read.default_branch_ref.target.oid if read.default_branch_ref else None


async def read_imports(
    repository: Repository, commit: str, catalog: Catalog, known: Parsed
) -> tuple[Imports, Parsed]:
    """Give a commit's imports, and the parsed blobs, which are not read again if passed as `known`."""
    listing = await trees.list_tree(repository, commit)
    if listing.truncated:
        return TOO_MANY_FILES, {}
    blobs = (Blob(each.path, each.mode, each.sha) for each in listing.tree if each.type == "blob")
    # A large tree takes long enough to hold up deliveries.
    search = await asyncio.to_thread(ImportSearch, blobs, catalog.steering, known)
    steps = search.run()
    step = await asyncio.to_thread(_next_step, steps, None)
    while not isinstance(step, Imports):
        files = await trees.read_files(repository, commit, [blob.path for blob in step])
        texts = {
            blob.oid: None if file.is_truncated else file.text or ""
            for blob, file in zip(step, files, strict=True)
        }
        step = await asyncio.to_thread(_next_step, steps, texts)
    return step, search.parsed


def _next_step(steps: Generator[list[Blob], Texts, Imports], texts: Texts | None) -> list[Blob] | Imports:
    try:
        return next(steps) if texts is None else steps.send(texts)
    except StopIteration as done:
        found: Imports = done.value
        return found


async def read_imports_once(repository: Repository, read: shapes.Repo, catalog: Catalog) -> Imports:
    """For a caller that keeps nothing between reads."""
    if (commit := default_head(read)) is None:
        return Imports()
    try:
        return (await read_imports(repository, commit, catalog, {}))[0]
    except GitHubError as error:
        if is_refusal(error):
            return NOT_GIVEN
        raise

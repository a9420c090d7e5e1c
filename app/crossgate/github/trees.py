"""List a commit's files, and read many of them at once."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from crossgate.github import shapes
from crossgate.github.errors import StaleReadError
from crossgate.github.repository import Repository

# These bound the rate limit and the memory that one commit's listing takes.
MAX_LISTINGS = 300
MAX_ENTRIES = 500_000
# As many as blobs.graphql has fields.
_FILES_PER_QUERY = 40
# Git allows no file of this name, so it fills the fields that are left over.
_NO_FILE = ".git"


class TreeEntry(Struct, gc=False):
    path: str
    mode: str
    type: str
    sha: str
    size: int = 0


class Tree(Struct):
    tree: list[TreeEntry]
    # GitHub lists at most 100,000 entries, in at most 7 MB.
    truncated: bool


async def list_tree(repository: Repository, commit: str) -> Tree:
    """A folder that is too large for one listing is listed alone, and then each folder in it."""
    entries: list[TreeEntry] = []
    folders, requests = [("", commit)], 0
    while folders:
        prefix, sha = folders.pop()
        listing = await _list(repository, sha, "?recursive=1")
        requests += 1
        if listing.truncated:
            listing = await _list(repository, sha, "")
            requests += 1
            folders += [(f"{prefix}{each.path}/", each.sha) for each in listing.tree if each.type == "tree"]
        for each in listing.tree if prefix else ():
            each.path = prefix + each.path
        entries += listing.tree
        if listing.truncated or requests + len(folders) > MAX_LISTINGS or len(entries) > MAX_ENTRIES:
            return Tree([], truncated=True)
    return Tree(entries, truncated=False)


async def _list(repository: Repository, sha: str, query: str) -> Tree:
    url = "/repos/{owner}/{repo}/git/trees/{sha}" + query
    read = partial(repository.client.fetch, Tree, url, **repository.url_names, sha=sha)
    return await repository.confirming_absence(read)


async def read_files(repository: Repository, commit: str, paths: Sequence[str]) -> list[shapes.File]:
    """Read files that the commit is known to have."""
    files = [file for file in await look_for_files(repository, commit, paths) if file]
    if len(files) < len(paths):
        raise StaleReadError
    return files


async def look_for_files(
    repository: Repository, commit: str, paths: Sequence[str]
) -> list[shapes.File | None]:
    owner, _, name = repository.name.partition("/")
    files = []
    for start in range(0, len(paths), _FILES_PER_QUERY):
        batch = paths[start : start + _FILES_PER_QUERY]
        padded = [*batch, *[_NO_FILE] * (_FILES_PER_QUERY - len(batch))]
        fields: dict[str, Any] = {f"f{place}": f"{commit}:{path}" for place, path in enumerate(padded)}
        reply = await repository.client.query(
            shapes.InRepository[dict[str, shapes.File | None]],
            "Blobs",
            "blobs",
            owner=owner,
            name=name,
            **fields,
        )
        files += [reply.repository.get(f"f{place}") for place in range(len(batch))]
    return files

"""List a commit's files, and read many of them at once."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from crossgate.github import shapes
from crossgate.github.errors import StaleReadError
from crossgate.github.repository import Repository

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
    url = "/repos/{owner}/{repo}/git/trees/{commit}?recursive=1"
    read = partial(repository.client.fetch, Tree, url, **repository.url_names, commit=commit)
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

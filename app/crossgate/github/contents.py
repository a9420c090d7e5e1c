"""Read what is too large, or too raw, for a JSON reply that is parsed on the event loop."""

import asyncio
from contextlib import aclosing
from typing import BinaryIO

import msgspec

from crossgate.github.errors import GitHubError
from crossgate.github.repository import Repository
from crossgate.github.trees import Tree
from crossgate_checks.history.modes import Modes, modes_in

MAX_DIFF_BYTES = 20_000_000
# GitHub cuts a listing at 7 MB of its own data, which is more as JSON.
_MAX_TREE_BYTES = 50_000_000
_JSON = "application/vnd.github+json"
# How GitHub refuses a reply that is too large to make.
_TOO_LARGE = (406, 422)


async def _read(repository: Repository, path: str, accept: str, most: int) -> bytes | None:
    """Give None as soon as the reply is longer than `most`."""

    async def read() -> bytes | None:
        body = bytearray()
        async with aclosing(repository.client.stream(f"/repos/{repository.name}/{path}", accept)) as chunks:
            async for chunk in chunks:
                body += chunk
                if len(body) > most:
                    return None
        return bytes(body)

    return await repository.confirming_absence(read)


async def read_modes(repository: Repository, base: str, head: str) -> dict[str, Modes] | None:
    """Give the modes of the files that `head` changes, or None if the diff is too large."""
    try:
        diff = await _read(
            repository, f"compare/{base}...{head}", "application/vnd.github.diff", MAX_DIFF_BYTES
        )
    except GitHubError as error:
        if error.status in _TOO_LARGE:
            return None
        raise
    if diff and not diff.startswith(b"diff --git "):
        raise GitHubError("GitHub's reply could not be understood (it is not a diff)")
    return None if diff is None else await asyncio.to_thread(modes_in, diff)


async def read_tree(repository: Repository, commit: str) -> Tree:
    try:
        body = await _read(repository, f"git/trees/{commit}?recursive=1", _JSON, _MAX_TREE_BYTES)
        return (
            await asyncio.to_thread(msgspec.json.decode, body, type=Tree)
            if body
            else Tree([], truncated=True)
        )
    except msgspec.DecodeError as error:
        raise GitHubError(f"GitHub's reply could not be understood ({error})") from error
    except GitHubError as error:
        if error.status in _TOO_LARGE:
            return Tree([], truncated=True)
        raise


async def read_blob(repository: Repository, oid: str, most: int) -> bytes | None:
    return await _read(repository, f"git/blobs/{oid}", "application/vnd.github.raw+json", most)


async def save_archive(
    repository: Repository, commit: str, file: BinaryIO, most: int, seconds: float
) -> bool:
    """Write the commit's zip archive to a file, and say whether it ended within `most` bytes."""
    url = f"/repos/{repository.name}/zipball/{commit}"
    async with aclosing(repository.client.stream(url, _JSON, seconds)) as chunks:
        async for chunk in chunks:
            if (most := most - len(chunk)) < 0:
                return False
            await asyncio.to_thread(file.write, chunk)
    await asyncio.to_thread(file.flush)
    return True

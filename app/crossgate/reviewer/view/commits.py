"""The view of two commits. A path is only ever a key in their listings, so none can lead anywhere else."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Literal, Protocol, TypeVar

from crossgate.reviewer.view.listing import MAX_FILE_BYTES, Listing, Node
from crossgate.reviewer.view.protocol import Entry, Excerpt, Match, Side, ViewError
from crossgate_checks.history.modes import LINK, SUBMODULE

T = TypeVar("T")
_KINDS: dict[str, Literal["link", "submodule"]] = {LINK: "link", SUBMODULE: "submodule"}
# One thread for all views: more would only compete with the event loop for the interpreter.
_WORKER = ThreadPoolExecutor(1, "view")
# To read this many one by one is quicker than to start a scan.
_FEW_FILES = 1000


async def off_the_loop(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_WORKER, work)


class Contents(Protocol):
    trouble: str

    async def load(self, side: Side, files: Listing) -> None:
        """Get as many of these as can be had."""

    def get(self, oid: str) -> bytes | None: ...

    def without(self, needle: bytes) -> set[str]:
        """Give blobs that surely lack this text."""


class CommitsView:
    def __init__(self, listings: Mapping[Side, Listing], contents: Contents) -> None:
        self._listings, self._contents = listings, contents

    @property
    def trouble(self) -> str:
        return self._contents.trouble

    async def read(self, side: Side, path: str, first: int, last: int) -> Excerpt:
        if (node := self._listings[side].get(path)) is None:
            raise ViewError("there is no such file")
        if node.mode == SUBMODULE:
            raise ViewError(f"it is a submodule at commit {node.oid}, and its files cannot be read")
        if node.size > MAX_FILE_BYTES:
            raise ViewError(f"it is larger than {MAX_FILE_BYTES // 10**6} MB")
        await self._contents.load(side, {path: node})
        return await off_the_loop(lambda: self._excerpt(node, first, last))

    def _excerpt(self, node: Node, first: int, last: int) -> Excerpt:
        if (content := self._contents.get(node.oid)) is None:
            raise ViewError("its content is too large, or could not be fetched")
        if node.mode == LINK:
            raise ViewError(f"it is a symbolic link to {_text(content[:500])!r}, and links are not followed")
        if is_binary(content):
            raise ViewError("it is a binary file")
        lines = content.removesuffix(b"\n").split(b"\n") if content else []
        return Excerpt([_text(line) for line in lines[first - 1 : last]], len(lines))

    async def search(self, side: Side, text: str, under: str, limit: int) -> Sequence[Match]:
        if not text or "\n" in text:
            raise ViewError("give some text from a single line")
        files = await off_the_loop(lambda: self._files_under(side, under))
        await self._contents.load(side, files)
        needle = text.encode(errors="replace")
        return await off_the_loop(lambda: [*islice(self._matches(files, needle), limit)])

    def _files_under(self, side: Side, under: str) -> Listing:
        listing, prefix = self._listings[side], _prefix(under)
        if under in listing:
            listing = {under: listing[under]}
        elif prefix and not (listing := {p: node for p, node in listing.items() if p.startswith(prefix)}):
            raise ViewError("there is no such file or folder")
        return {path: node for path, node in listing.items() if node.mode not in _KINDS}

    def _matches(self, files: Listing, needle: bytes) -> Iterator[Match]:
        unread, ruled_out = [], self._contents.without(needle) if len(files) > _FEW_FILES else set()
        for path in sorted(path for path, node in files.items() if node.oid not in ruled_out):
            if (content := self._contents.get(files[path].oid)) is None:
                unread.append(path)
            elif needle in content and not is_binary(content):
                for number, line in enumerate(content.split(b"\n"), 1):
                    if needle in line:
                        yield Match(path, number, _text(line))
        if unread:  # Or the model would take "no match" for "no caller".
            others = f", nor were {len(unread) - 1:,} other files" if unread[1:] else ""
            yield Match(unread[0], 0, f"(not searched{others}: too large, or could not be fetched)")

    async def list(self, side: Side, folder: str) -> Sequence[Entry]:
        return await off_the_loop(lambda: self._entries(side, _prefix(folder)))

    def _entries(self, side: Side, prefix: str) -> Sequence[Entry]:
        entries = {}
        for path, node in self._listings[side].items():
            if path.startswith(prefix):
                name, slash, _ = path.removeprefix(prefix).partition("/")
                entries[name] = Entry(name, "folder" if slash else _KINDS.get(node.mode, "file"))
        if prefix and not entries:
            raise ViewError("there is no such folder")
        return [entries[name] for name in sorted(entries)]


def is_binary(content: bytes) -> bool:
    """By git's rule."""
    return b"\0" in content[:8000]


def _prefix(folder: str) -> str:
    return f"{folder.rstrip('/')}/" if folder else ""


def _text(content: bytes) -> str:
    return content.decode(errors="replace").removesuffix("\r")

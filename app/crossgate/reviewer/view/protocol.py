"""What the reviewer's tools may ask of a repository. Paths are from its root, with `/` between names."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

Side = Literal["head", "base"]


class ViewError(Exception):
    """The model reads the message, as in "no such file", and the review goes on."""


class Excerpt(Struct, frozen=True):
    lines: Sequence[str]
    # Of the whole file.
    total_lines: int


class Match(Struct, frozen=True):
    path: str
    # 0 where the text only says that the file was not searched.
    line: int
    text: str


class Entry(Struct, frozen=True):
    name: str
    kind: Literal["file", "folder", "link", "submodule"]


class View(Protocol):
    """Arguments come from a model, so they may be anything. No link is followed."""

    @property
    def trouble(self) -> str:
        """Say why no file could be read, if that came to light only when one was asked for."""

    async def read(self, side: Side, path: str, first: int, last: int) -> Excerpt:
        """Give the lines from `first` to `last`, both included and counted from 1, without their ends."""

    async def search(self, side: Side, text: str, under: str, limit: int) -> Sequence[Match]:
        """Give the first lines that hold this exact text, in a file or folder. The root is ""."""

    async def list(self, side: Side, folder: str) -> Sequence[Entry]:
        """Give what is directly in a folder, by name."""

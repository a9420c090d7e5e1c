"""The commit graph."""

from __future__ import annotations

import hashlib
import heapq
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

Tree = Mapping[str, bytes]
# What to write at each path; None deletes it.
Files = Mapping[str, str | bytes | None]
NO_COMMIT = "0" * 40


class _WithMode(bytes):
    """Content that differs from a plain file with the same bytes."""

    mode: str

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and bytes.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = bytes.__hash__


class Link(_WithMode):
    """A symbolic link's content, which is its target."""

    mode = "120000"


class Executable(_WithMode):
    mode = "100755"


class Submodule(_WithMode):
    """Its content is what a diff shows, as in `Subproject commit 1f3a...`."""

    mode = "160000"


def mode_of(content: bytes) -> str:
    return content.mode if isinstance(content, _WithMode) else "100644"


def with_mode_of(model: bytes, content: bytes) -> bytes:
    return type(model)(content)


def with_links(files: Files | None, links: Mapping[str, str] | None) -> Files | None:
    if links is None:
        return files
    return {**(files or {}), **{path: Link(target.encode()) for path, target in links.items()}}


class Signature(NamedTuple):
    name: str
    email: str


WEB_FLOW = Signature("GitHub", "noreply@github.com")


@dataclass(frozen=True)
class Change:
    """A commit to make. With neither `files` nor `rename` it adds one new file under src/."""

    message: str = "Change the code"
    files: Files | None = None
    rename: Mapping[str, str] | None = None
    by: str | None = None
    web: bool = False


@dataclass(eq=False, repr=False)
class Commit:
    sha: str
    parents: tuple[Commit, ...]
    # Against the first parent. Whole trees are built only where they are read.
    edits: Mapping[str, bytes | None]
    message: str
    author: Signature
    committer: Signature
    authored_at: int
    committed_at: int
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = 1 + max((parent.depth for parent in self.parents), default=0)

    def __repr__(self) -> str:
        return f"Commit({self.sha[:10]})"

    @cached_property
    def tree(self) -> Tree:
        trail = [self]
        while trail[-1].parents and "tree" not in vars(trail[-1].parents[0]):
            trail.append(trail[-1].parents[0])
        tree = dict(trail[-1].parents[0].tree) if trail[-1].parents else {}
        for commit in reversed(trail):
            for path, content in commit.edits.items():
                if content is None:
                    tree.pop(path, None)
                else:
                    tree[path] = content
        return tree

    @property
    def tree_id(self) -> str:
        return object_id("tree", self.sha.encode())


def object_id(kind: str, content: bytes) -> str:
    return hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(content), content)).hexdigest()


def encode(files: Files) -> dict[str, bytes | None]:
    return {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]


class Divergence(NamedTuple):
    merge_base: Commit
    # The commits that only the head has, oldest first, and how many only the base has.
    ahead: tuple[Commit, ...]
    behind: int


def diverge(base: Commit, head: Commit) -> Divergence:
    """Walk back from both tips, deepest first, until all that is left is shared."""
    from_base, from_head, shared = 1, 2, 3
    reach = {base: from_base}
    reach[head] = reach.get(head, 0) | from_head
    frontier = sorted((-commit.depth, commit.sha, commit) for commit in reach)
    ahead, behind, merge_base = [], 0, None
    while merge_base is None or any(reach[commit] != shared for *_, commit in frontier):
        *_, commit = heapq.heappop(frontier)
        if reach[commit] == from_head:
            ahead.append(commit)
        elif reach[commit] == from_base:
            behind += 1
        else:
            merge_base = merge_base or commit
        for parent in commit.parents:
            if parent not in reach:
                heapq.heappush(frontier, (-parent.depth, parent.sha, parent))
            reach[parent] = reach.get(parent, 0) | reach[commit]
    return Divergence(merge_base, tuple(reversed(ahead)), behind)

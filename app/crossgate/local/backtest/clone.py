"""A clone's default branch, and the files on it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Self

from crossgate.base.git import GitError
from crossgate.local.backtest.diffs import Differ, paths_in
from crossgate.local.git import Git
from crossgate_checks.catalog import Catalog
from crossgate_checks.model.ownership import CodeOwners
from crossgate_checks.owners.file import CODEOWNERS_PATHS, MAX_BYTES, read_code_owners
from crossgate_checks.policy import MAX_POLICY_BYTES, POLICY_PATHS, PolicyFile
from crossgate_checks.steering.imports import Imports
from crossgate_checks.steering.search import MAX_FILE_BYTES, Blob, Texts, find_imports

_LOCAL, _REMOTE = "refs/heads/", "refs/remotes/origin/"
_USUAL_BRANCHES = ("main", "master")
# Git takes a file for binary if it has a NUL this early.
_BINARY_TEST_BYTES = 8000
_HOSTED = re.compile(r"(?:\w+://[^/]+/|[^/:]{2,}:)([\w.-]+)/[\w.-]+/?")


class NoCommitsError(GitError):
    pass


class Clone:
    """Use it in a `with` block, which ends its git process."""

    def __init__(self, path: Path) -> None:
        self.git = Git(path)
        # Cached, since every head after a merge asks for the same one.
        self.merge_base = lru_cache(maxsize=256)(self._merge_base)
        self.branch, self.tip = self._default_branch()
        self.differ = Differ(self.git)
        # True if a partial clone lacks the content of some.
        self.lacks_steering_files = False
        self._owners_file = lru_cache(maxsize=1)(self._read_owners_file)
        # The last base that was asked about, and the ids of its CODEOWNERS files by path.
        self._owners_files: tuple[str, dict[str, str]] = "", {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.differ.close()

    def _default_branch(self) -> tuple[str, str]:
        """A work tree's HEAD is wherever its user is working, so it is the last resort."""
        current = self._answer("symbolic-ref", "--quiet", "HEAD").removeprefix(_LOCAL)
        published = self._answer("symbolic-ref", "--quiet", f"{_REMOTE}HEAD").removeprefix(_REMOTE)
        trusted = current if not self.git.work_tree or current in _USUAL_BRANCHES else ""
        for name in filter(None, (published, trusted, *_USUAL_BRANCHES, current)):
            local, remote = self.object_at(_LOCAL + name), self.object_at(_REMOTE + name)
            if local or remote:
                is_current = local and (not remote or self.merge_base(local, remote) == remote)
                return name, local if is_current else remote
        if detached := self.object_at("HEAD"):
            return "HEAD", detached
        raise NoCommitsError("the default branch has no commits yet")

    def _answer(self, *arguments: str) -> str:
        """For commands that say "none" by their exit status."""
        with suppress(GitError):
            return self.git.ask(*arguments)
        return ""

    def object_at(self, name: str) -> str:
        return self._answer("rev-parse", "--verify", "--quiet", name)

    def _merge_base(self, one: str, other: str) -> str:
        return self._answer("merge-base", one, other)

    def hosted_by(self) -> set[str]:
        """The accounts that its `origin` and `upstream` belong to."""
        addresses = (self._answer("config", f"remote.{name}.url") for name in ("origin", "upstream"))
        return {match[1].lower() for address in addresses if (match := _HOSTED.fullmatch(address))}

    def imports(self, catalog: Catalog) -> Imports:
        """Find what the steering files import or link to at the tip, since today's rules are tried."""
        return find_imports(self.files(self.tip), catalog.steering, self._texts, {})

    def files(self, commit: str, *only: str) -> Iterator[Blob]:
        lines = self.git.fields("ls-tree", "-r", "-z", commit, "--", *only)
        entries = (line.replace("\t", " ", 1).split(" ", 3) for line in lines)
        return (Blob(path, mode, blob) for mode, kind, blob, path in entries if kind == "blob")

    def code_owners(self, base: str, paths: Sequence[str]) -> CodeOwners:
        last, found = self._owners_files
        # The differ is running already, so asking it is cheaper than starting git for each base.
        if not last or not paths_in(self.differ.entries(last, base)).isdisjoint(CODEOWNERS_PATHS):
            found = {file.path: file.oid for file in self.files(base, *CODEOWNERS_PATHS)}
        self._owners_files = base, found
        if not (source := next(filter(found.__contains__, CODEOWNERS_PATHS), None)):
            return CodeOwners()
        if (content := self._owners_file(found[source])) is None:
            return CodeOwners(source=source, fault="is not in this partial clone")
        return read_code_owners(source, content, paths)

    def _read_owners_file(self, blob: str) -> bytes | None:
        return self.git.blobs([blob], MAX_BYTES + 1).get(blob)

    def committed_policy(self) -> str | None:
        """Name a policy on the default branch, here or at the origin."""
        tips = (self.tip, self.object_at(_LOCAL + self.branch), self.object_at(_REMOTE + self.branch))
        return next(
            (file.path for tip in filter(None, tips) for file in self.files(tip, *POLICY_PATHS)), None
        )

    def _texts(self, wanted: Sequence[Blob]) -> Texts:
        contents = self.git.blobs((blob.oid for blob in wanted), MAX_FILE_BYTES + 1)
        self.lacks_steering_files |= any(blob.oid not in contents for blob in wanted)
        return {blob.oid: _text(contents.get(blob.oid, b"")) for blob in wanted}

    def policy_files(self) -> tuple[PolicyFile, ...]:
        """The work tree's, so that an edit can be tried before it is committed; else the default branch's."""
        if self.git.work_tree and (found := tuple(_saved_policies(self.git.work_tree))):
            return found
        ids = {path: blob for path in POLICY_PATHS if (blob := self.object_at(f"{self.tip}:{path}"))}
        contents = self.git.blobs(ids.values(), MAX_POLICY_BYTES + 1)
        if lacking := [path for path, blob in ids.items() if blob not in contents]:
            raise GitError(f"this clone lacks the content of {lacking[0]}; give a policy with --policy")
        return tuple(PolicyFile.from_bytes(path, contents[blob]) for path, blob in ids.items())


def _text(content: bytes) -> str | None:
    if b"\0" in content[:_BINARY_TEST_BYTES]:
        return ""
    return None if len(content) > MAX_FILE_BYTES else content.decode(errors="replace")


def _saved_policies(work_tree: Path) -> Iterator[PolicyFile]:
    for path in POLICY_PATHS:
        file = work_tree.resolve() / path
        if file.is_file() and file.resolve() == file:  # A link could lead out of the clone.
            with file.open("rb") as saved:
                yield PolicyFile.from_bytes(path, saved.read(MAX_POLICY_BYTES + 1))

"""Streams a repository's commits from git."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from crossgate.base.git import GitError
from crossgate.local.git import Git
from crossgate_checks.attribution import Identity

_FIELDS = ("%H %P", "%at", "%ct", "%an", "%ae", "%cn", "%ce", "%B")
# Unlike `git log`, rev-list ignores the settings that would add signatures or notes to the output.
LIST_COMMITS = ("rev-list", "--no-commit-header", "--encoding=UTF-8", f"--format={'%x00'.join(_FIELDS)}%x00")


class Commit(NamedTuple):
    sha: str
    parents: tuple[str, ...]
    authored_at: int
    committed_at: int
    author: Identity
    committer: Identity
    message: str

    @property
    def subject(self) -> str:
        return self.message.lstrip().partition("\n")[0].rstrip()


def commits_in(fields: Iterable[str]) -> Iterator[Commit]:
    """Read the output of `LIST_COMMITS`, split at each NUL."""
    for shas, authored, committed, *people, message in zip(*[iter(fields)] * len(_FIELDS), strict=False):
        sha, *parents = shas.split()
        author, committer = Identity(*people[:2]), Identity(*people[2:])
        yield Commit(sha, tuple(parents), _time(authored), _time(committed), author, committer, message)


def _time(written: str) -> int:
    return int(written) if written.isdecimal() else 0


def read_commits(git: Git, *selection: str) -> Iterator[Commit]:
    """Yield the commits that these arguments of `git rev-list` select, newest first."""
    return commits_in(git.fields(*LIST_COMMITS, *selection, "--"))


class Repository:
    """The history behind HEAD, in a work tree or a bare repository."""

    def __init__(self, path: Path) -> None:
        self._git = Git(path)
        self.is_shallow = self._git.is_shallow
        if not self._git.ask("rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"):
            raise GitError("the current branch has no commits yet")

    def count(self) -> int:
        return int(self._git.ask("rev-list", "--count", "HEAD", "--"))

    def commits(self) -> Iterator[Commit]:
        return read_commits(self._git, "HEAD")

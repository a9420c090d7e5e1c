"""Streams a repository's commits from git."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from crossgate.agent.git import GitError
from crossgate_checks.attribution import Identity

_FIELDS = ("%H", "%ct", "%an", "%ae", "%cn", "%ce", "%B")
# Unlike `git log`, rev-list ignores the settings that would add signatures or notes to the output.
LIST_COMMITS = ("rev-list", "--no-commit-header", "--encoding=UTF-8", f"--format={'%x00'.join(_FIELDS)}%x00")
_CHUNK = 1 << 16


class Commit(NamedTuple):
    sha: str
    committed_at: int
    author: Identity
    committer: Identity
    message: str


def commits_in(fields: Iterable[str]) -> Iterator[Commit]:
    """Read the output of `LIST_COMMITS`, split at each NUL."""
    for sha, time, *people, message in zip(*[iter(fields)] * len(_FIELDS), strict=False):
        author, committer = Identity(*people[:2]), Identity(*people[2:])
        yield Commit(sha.strip(), int(time) if time.isdecimal() else 0, author, committer, message)


class Repository:
    """The history behind HEAD, in a work tree or a bare repository."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.is_dir():
            raise GitError("not a folder; give the path of a local clone")
        self.is_shallow = self._ask("rev-parse", "--is-shallow-repository") == "true"
        if not self._ask("rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"):
            raise GitError("the current branch has no commits yet")

    def count(self) -> int:
        return int(self._ask("rev-list", "--count", "HEAD", "--"))

    def commits(self) -> Iterator[Commit]:
        """Yield each commit, HEAD first."""
        with self._start(*LIST_COMMITS, "HEAD", "--") as git:
            assert git.stdout
            yield from commits_in(_fields(git.stdout))
            _finish(git)

    def _ask(self, *arguments: str) -> str:
        with self._start(*arguments) as git:
            return _finish(git)

    def _start(self, *arguments: str) -> subprocess.Popen[str]:
        # Git sets GIT_DIR for its hooks, and that would win over the path.
        environment = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
        try:
            return subprocess.Popen(
                ["git", "-C", self._path, *arguments],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                encoding="utf-8",
                errors="replace",
            )
        except FileNotFoundError as error:
            raise GitError("git is not installed, or not on the PATH") from error


def _finish(git: subprocess.Popen[str]) -> str:
    output, complaint = git.communicate()
    if git.returncode:
        raise GitError(
            complaint.strip().removeprefix("fatal: ") or f"git stopped with status {git.returncode}"
        )
    return output.strip()


def _fields(stream: IO[str]) -> Iterator[str]:
    unfinished = ""
    while chunk := stream.read(max(_CHUNK, len(unfinished))):
        *finished, unfinished = (unfinished + chunk).split("\0")
        yield from finished

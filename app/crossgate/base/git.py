"""Running git."""

import subprocess
from pathlib import Path

# Without these, a partial clone fetches each object that it lacks, with whatever commands its settings name.
NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


class GitError(Exception):
    pass


def git(*arguments: str, cwd: str | Path | None = None, stdin: bytes = b"") -> str:
    done = subprocess.run(["git", *arguments], cwd=cwd, input=stdin, capture_output=True)
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="surrogateescape").removesuffix("\n")


def ask_git(*arguments: str, cwd: str | Path | None = None) -> str | None:
    """Run a git command that says "no" or "not set" by its exit status, and give None for that."""
    try:
        return git(*arguments, cwd=cwd)
    except GitError:
        return None

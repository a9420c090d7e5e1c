"""The commits that a pull request from this branch would hold."""

from crossgate.agent.commit import changes_files
from crossgate.agent.places import repository_root
from crossgate.agent.trailers import STAMP_LINE
from crossgate.base.git import ask_git, git

_USUAL_NAMES = ("main", "master", "trunk", "develop")


def unstamped_commits(base: str | None) -> list[str]:
    """Give the commits that change files and have no stamp, newest first."""
    if not repository_root(".") or not _exists("HEAD"):
        return []
    base = base or _default_branch()
    # With nothing to compare with, any commit but the repository's first could be in the pull request.
    which = ("--end-of-options", f"{base}..HEAD") if base else ("--min-parents=1", "HEAD")
    log = git("log", "-z", "--no-show-signature", "--format=%H%n%B", *which, "--")
    commits = (entry.partition("\n") for entry in log.split("\0") if entry)
    return [commit for commit, _, text in commits if not STAMP_LINE.search(text) and changes_files(commit)]


def _default_branch() -> str | None:
    # In a fork, pull requests go to upstream. A local branch may hold commits that were never pushed.
    remotes = dict.fromkeys(["upstream", "origin", *git("remote").split()])
    names = [f"refs/remotes/{remote}/{name}" for remote in remotes for name in ("HEAD", *_USUAL_NAMES)]
    names += [f"refs/heads/{name}" for name in _USUAL_NAMES]
    current = ask_git("symbolic-ref", "--quiet", "HEAD")
    return next((name for name in names if name != current and _exists(name)), None)


def _exists(name: str) -> bool:
    return ask_git("rev-parse", "--quiet", "--verify", name) is not None

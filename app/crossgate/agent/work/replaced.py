"""The commits whose work a new commit takes over, though git does not carry their messages into it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from crossgate.agent.work import changes
from crossgate.agent.work.changes import Changes, mostly_in
from crossgate.agent.work.journal import Author, Journal
from crossgate.base.git import ask_git, git

_RECENT = 500
_PATHS_NAMED = 200


class History:
    """The repository as the commit hook finds it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.folder = Path(git("rev-parse", "--absolute-git-dir"))
        self._head = ["HEAD"] if ask_git("rev-parse", "--quiet", "--verify", "HEAD") else []
        moves = ask_git("log", "-g", f"-{_RECENT}", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
        self._moves = [line.partition(" ")[::2] for line in (moves or "").split("\n") if line]

    def text(self, name: str) -> str:
        path = self.folder / name
        return path.read_text("utf-8", errors="replace") if path.is_file() else ""

    def folded(self) -> list[str]:
        """Give the commits that a rebase is squashing into HEAD, the latest first."""
        return [step.split()[-1] for step in self.text("rebase-merge/current-fixups").splitlines()[::-1]]

    def picked(self) -> list[str]:
        """The commit that a cherry-pick or a rebase is applying."""
        # REBASE_HEAD can outlive its rebase, and at an `edit` step its commit has been made already.
        rebasing = (self.folder / "rebase-merge").is_dir() and not self.text("rebase-merge/amend")
        names = ["CHERRY_PICK_HEAD", *["REBASE_HEAD"] * rebasing]
        return [found for name in names if (found := ask_git("rev-parse", "--quiet", "--verify", name))]

    def squashed(self) -> list[str]:
        return re.findall(r"(?m)^commit ([0-9a-f]{40,64})\b", self.text("SQUASH_MSG"))

    def undone(self, journal: Journal, tree: str) -> list[str]:
        """Enter in the journal the commits that were reset away since the last commit.

        Git does not log whether a reset kept their changes, so the journal judges by what is staged. Give the
        undone commits if `tree` is exactly what was reset away.
        """
        whole = []
        for (after, move), (before, _) in pairwise(self._moves):
            if move.startswith("commit"):
                break
            if not move.startswith("reset") or before == after:
                continue
            commits = git("rev-list", "--no-merges", before, "--not", after, *self._head, "--").split()
            if git("rev-parse", f"{before}^{{tree}}") == tree:
                whole += commits
            elif commits:
                # A later commit may have built on an earlier one's lines, leaving none of them as it was.
                net = changes.diff(self.root, "diff-tree", after, before)
                for commit, work in changes.of_commits(self.root, commits[:_RECENT]):
                    built_on = {path: marks | net.get(path, set()) for path, marks in work.items()}
                    journal.add(Author(commit=commit), built_on)
        return whole

    def copied(self, staged: Changes) -> Iterator[str]:
        """Commits outside this branch whose changes are staged, as after `cherry-pick -n`."""
        if not staged or self.text("MERGE_HEAD"):
            return
        others = self._recent("--no-merges", "--ignore-missing", "FETCH_HEAD", "--not", *self._head).split()
        for commit, work in changes.of_commits(
            self.root, others, list(staged) * (len(staged) < _PATHS_NAMED)
        ):
            shared = [path for path, marks in work.items() if mostly_in(marks, staged.get(path, set()))]
            # One shared line in a longer change may be chance, unless it is all that the other commit did.
            if any(mostly_in(staged[path], work[path]) or len(work[path]) > 2 for path in shared) or (
                shared and self._paths_of(commit) <= set(shared)
            ):
                yield commit

    def recent_trees(self) -> set[str]:
        return set(self._recent("--format=%T").split())

    def _recent(self, *arguments: str) -> str:
        """List recent commits from every branch, and from wherever HEAD has lately been."""
        visited = "".join(f"{commit}\n" for commit, _ in self._moves).encode()
        everywhere = ("--exclude=refs/stash", "--exclude=refs/notes/*", "--all", "--stdin")
        return git("rev-list", f"-{_RECENT}", *everywhere, *arguments, "--", stdin=visited)

    def _paths_of(self, commit: str) -> set[str]:
        names = git("diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", commit)
        return set(filter(None, names.split("\0")))

"""Rebuild merged pull requests from what git still holds of them."""

from collections.abc import Iterator, Sequence, Set
from itertools import islice

from msgspec import Struct

from crossgate.github.repository import MAX_COMMITS
from crossgate.local.audit.log import Commit, read_commits
from crossgate.local.backtest.clone import Clone
from crossgate.local.backtest.diffs import Entry, paths_in
from crossgate.local.backtest.landings import Landing, authorship, branch_owner, find_landings
from crossgate.local.backtest.people import Access, account_of, pushed_by
from crossgate.local.backtest.squashes import description, unmarked_parts
from crossgate_checks.attribution import Identity
from crossgate_checks.catalog import Catalog
from crossgate_checks.model.snapshot import Actor

# GitHub lists no more of a pull request's files.
_MAX_FILES = 3000


class Push(Struct, frozen=True):
    head: str
    by: Actor


class MergedPull(Struct, frozen=True, kw_only=True):
    number: int
    title: str
    description: str
    opener: Actor
    from_fork: bool
    opener_can_write: bool
    # The default branch just before it landed.
    base: str
    # Oldest first.
    commits: tuple[Commit, ...]
    # The first one is the head that it was opened with.
    pushes: tuple[Push, ...]
    paths: tuple[str, ...]
    # The commits between which its lines are counted.
    span: tuple[str, str]
    gaps: tuple[str, ...]
    # Its own commits are not in the clone, so the squash stands for them.
    squash_only: bool


class MergedPulls:
    """Iterate for the newest first. Nothing here depends on a policy."""

    def __init__(self, clone: Clone, catalog: Catalog) -> None:
        self._clone, self._catalog = clone, catalog
        self._access = Access(clone, catalog)

    def __iter__(self) -> Iterator[MergedPull]:
        numbers: set[int] = set()
        # The commits of the last rebase, whose earlier ones may look like landings of their own.
        rebased: set[object] = set()
        for landing in find_landings(self._clone):
            if landing.number in numbers or authorship(landing.commit) in rebased:
                continue
            if pull := self._rebuild(landing):
                numbers.add(pull.number)
                rebased = set(map(authorship, pull.commits)) if landing.method == "rebase" else set()
                yield pull

    def _rebuild(self, landing: Landing) -> MergedPull | None:
        """Give None where the clone's history ends too soon, or it is no pull request after all."""
        landed = landing.commit
        if not landed.parents:
            return None
        base = landed.parents[0]
        commits, changed = self._own_work(landing.head, base) if landing.head else ([], frozenset())
        if landing.method == "rebase" and not self._were_rebased(commits, landed):
            return None
        if landing.method == "squash":
            squashed = self._clone.differ.entries(base, landed.sha)
            if not commits or not _is_same_work(landed, paths_in(squashed), commits, paths_in(changed)):
                return self._pull(landing, self._squash_alone(landed), squashed, squash_only=True)
            # The ref may have been fetched before the last push.
            known = paths_in(changed)
            changed |= {entry for entry in squashed if not known.issuperset(entry.paths)}
        return self._pull(landing, commits, changed, squash_only=False) if commits else None

    def _own_work(self, head: str, base: str) -> tuple[list[Commit], frozenset[Entry]]:
        listed = read_commits(self._clone.git, "--topo-order", head, f"^{base}")
        commits = list(islice(listed, MAX_COMMITS + 1))[::-1]
        if not commits or (self._clone.git.is_shallow and not all(commit.parents for commit in commits)):
            return [], frozenset()
        start = merge_base(self._clone, base, commits, head)
        return (commits, self._clone.differ.entries(start, head)) if start else ([], frozenset())

    def _were_rebased(self, commits: list[Commit], landed: Commit) -> bool:
        """A cherry-pick copies only the head. A rebase copies all but those that it finds empty."""
        own = {authorship(commit) for commit in commits if len(commit.parents) == 1}
        if len(own) < 2:
            return True
        run = read_commits(self._clone.git, "--first-parent", f"-{len(commits)}", landed.sha)
        return 2 * len(own.intersection(map(authorship, run))) >= len(own)

    def _squash_alone(self, landed: Commit) -> list[Commit]:
        commits, parents = [], landed.parents
        for commit in (*unmarked_parts(landed, self._catalog), landed):
            commits.append(commit._replace(parents=parents))
            parents = (commit.sha,)
        return commits

    def _pull(
        self, landing: Landing, commits: list[Commit], changed: frozenset[Entry], squash_only: bool
    ) -> MergedPull:
        landed = landing.commit
        line = _first_parents(commits)
        # GitHub makes the opener the author of a squash. A merge commit's author is whoever merged it.
        opener = landed.author if landing.method == "squash" else line[0].author
        account = account_of(opener, self._catalog)
        owner = branch_owner(landed)
        from_fork = owner is not None and self._access.is_fork(owner)
        base, head = landed.parents[0], commits[-1].sha
        is_squash = landing.method == "squash"
        limits = (("commits", len(commits), MAX_COMMITS), ("changed files", len(changed), _MAX_FILES))
        return MergedPull(
            number=landing.number,
            title=landed.subject,
            description="" if squash_only or landing.method == "rebase" else description(landed, commits),
            opener=account,
            from_fork=from_fork,
            opener_can_write=not from_fork or account.bot or self._access.has_merged(owner or "", opener),
            base=base,
            commits=tuple(commits),
            pushes=(Push(landed.sha, account),) if squash_only else tuple(self._pushes(line, opener)),
            paths=tuple(sorted(paths_in(changed))),
            span=(base, landed.sha) if is_squash else (merge_base(self._clone, base, commits, head), head),
            gaps=tuple(f"more than {most:,} {what}" for what, count, most in limits if count > most),
            squash_only=squash_only,
        )

    def _pushes(self, line: list[Commit], opener: Identity) -> Iterator[Push]:
        """Take each run of commits as one push by their committer, and each merge as a push of its own."""

        def pusher(commit: Commit) -> Actor:
            identity = pushed_by(commit)
            return account_of(opener if identity.name == opener.name else identity, self._catalog)

        for commit, child in zip(line, [*line[1:], None], strict=True):
            if (
                not child
                or pusher(child) != pusher(commit)
                or max(len(c.parents) for c in (commit, child)) > 1
            ):
                yield Push(commit.sha, pusher(commit))


def merge_base(clone: Clone, base: str, commits: Sequence[Commit], head: str) -> str:
    """Find where one of these commits left the default branch. Git need only be asked after a merge."""
    by_sha, commit = {commit.sha: commit for commit in commits}, head
    while commit in by_sha and len(by_sha[commit].parents) == 1:
        (commit,) = by_sha[commit].parents
    return clone.merge_base(base, commit) if commit in by_sha or len(commits) > MAX_COMMITS else commit


def _is_same_work(landed: Commit, squashed: Set[str], commits: list[Commit], changed: Set[str]) -> bool:
    """Say whether a ref's commits match the squash. A fork's older subjects have its parent's numbers."""
    if any(commit.sha == landed.sha for commit in commits):
        return False
    shares_a_file = not squashed or not squashed.isdisjoint(changed)
    return shares_a_file or any(commit.subject in landed.message for commit in commits)


def _first_parents(commits: list[Commit]) -> list[Commit]:
    """Give the heads that the branch had, oldest first: its commits, less those that merges brought in."""
    by_sha, line = {commit.sha: commit for commit in commits}, [commits[-1]]
    while line[-1].parents and line[-1].parents[0] in by_sha:
        line.append(by_sha[line[-1].parents[0]])
    return line[::-1]

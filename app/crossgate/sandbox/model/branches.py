"""Making commits, moving branches, and all that follows from a push."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from crossgate.sandbox.git import WEB_FLOW, Change, Commit, Signature, diverge, encode, object_id
from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.errors import GitHubRefusalError
from crossgate.sandbox.model.records import Push

if TYPE_CHECKING:
    from crossgate.sandbox.model.pull import Pull
    from crossgate.sandbox.model.repository import Repository


class Branches:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.sandbox = repository.sandbox
        self.tips: dict[str, Commit] = {}
        self.activity: list[Push] = []

    def __getitem__(self, branch: str) -> Commit:
        if branch not in self.tips:
            raise GitHubRefusalError(f"there is no branch {branch}")
        return self.tips[branch]

    def commit(
        self,
        parents: tuple[Commit, ...],
        edits: Mapping[str, bytes | None],
        message: str,
        author: Signature,
        committer: Signature,
        authored_at: int | None = None,
    ) -> Commit:
        # A serial number, so that two commits never share a SHA and a seeded run repeats exactly.
        sha = object_id("commit", b"%d" % next(self.sandbox.ids))
        now = self.sandbox.clock.second
        commit = Commit(sha, parents, edits, message.rstrip(), author, committer, authored_at or now, now)
        self.repository.commits[sha] = commit
        return commit

    def write(self, tip: Commit, changes: Iterable[Change | str], by: str) -> Commit:
        """Make commits on top of `tip`, pushing nothing."""
        for given in changes:
            change = Change(given) if isinstance(given, str) else given
            author = self.sandbox.accounts[change.by or by].signature
            committer = WEB_FLOW if change.web else author
            tip = self.commit((tip,), self._edits(tip, change), change.message, author, committer)
        return tip

    def _edits(self, tip: Commit, change: Change) -> dict[str, bytes | None]:
        if change.files is None and change.rename is None:
            serial = next(self.sandbox.ids)
            return {f"src/change_{serial}.py": b"VALUE = %d\n" % serial}
        renames = change.rename or {}
        if missing := [path for path in renames if path not in tip.tree]:
            raise GitHubRefusalError(f"there is no file {missing[0]} to rename")
        moved = {new: tip.tree[old] for old, new in renames.items()}
        return dict.fromkeys(renames) | moved | encode(change.files or {})

    def move(self, branch: str, after: Commit, by: str, kind: str | None = None) -> None:
        self.sandbox.clock.tick()
        self.move_now(branch, after, by, kind)

    def move_now(self, branch: str, after: Commit, by: str, kind: str | None = None) -> None:
        """As `move`, for a push that is part of another action and shares its time."""
        before = self.tips.get(branch)
        if before is after:
            return
        repository = self.repository
        if before is None and (rules := repository.merges.rules.get(branch)) and rules.enforced_on_create:
            raise GitHubRefusalError(f'Required status check "{rules.required_checks[0]}" is expected.')
        _, added, dropped = diverge(before or self.tips.get(repository.default_branch, after), after)
        forced = before is not None and dropped > 0
        self.tips[branch] = after
        kind = kind or ("force_push" if forced else "push" if before else "branch_creation")
        self._record(branch, before, after, kind, by, added)
        repository.checks.request(after, branch, by)
        for pull in self._pulls_from(branch):
            pull.follow_head(by, forced=forced)
        if before:
            for pull in repository.open_pulls:
                if pull.base == branch and (forced or not set(added).isdisjoint(pull.commits)):
                    pull.compare_with_base()

    def recreate(self, branch: str, head: Commit, by: str) -> None:
        """Start a branch afresh, unless it is there already. One in use is force-pushed instead."""
        if self.tips.get(branch, head) is not head and not self._pulls_from(branch):
            in_use = any(pull.base == branch for pull in self.repository.open_pulls)
            if not in_use:
                self.delete(branch, by)
        self.move(branch, head, by)

    def delete(self, branch: str, by: str = "author") -> None:
        """Pull requests on a merged branch move to where it was merged; any others that use it close."""
        before = self[branch]
        pulls = self.repository.pulls.values()
        merged = [pull for pull in pulls if pull.state == "MERGED" and pull.head is before]
        for pull in self._pulls_from(branch):
            pull.close(by=by)
        for pull in [pull for pull in self.repository.open_pulls if pull.base == branch]:
            if merged:
                pull.retarget(merged[-1].base, by, automatic=True)
            else:
                pull.close(by=by)
        del self.tips[branch]
        self._record(branch, before, None, "branch_deletion", by, ())

    def _pulls_from(self, branch: str) -> list[Pull]:
        source = self.repository
        return [
            pull
            for pull in (source.parent or source).pulls.values()
            if pull.branch == branch and pull.source is source and pull.state == "OPEN"
        ]

    def _record(
        self,
        branch: str,
        before: Commit | None,
        after: Commit | None,
        kind: str,
        by: str,
        added: tuple[Commit, ...],
    ) -> None:
        repository, sandbox = self.repository, self.sandbox
        repository.pushed_at = sandbox.clock.second
        push = Push(
            next(sandbox.ids), branch, before, after, kind, sandbox.accounts[by], repository.pushed_at
        )
        self.activity.append(push)
        repository.emit("push", None, by, lambda: payloads.push(repository, push, added))

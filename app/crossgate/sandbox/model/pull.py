"""A pull request, and what can be done to its branch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from crossgate.sandbox.git import WEB_FLOW, Change, Commit, Files, diverge, encode
from crossgate.sandbox.model import pull_payloads
from crossgate.sandbox.model.accounts import Account
from crossgate.sandbox.model.conversation import Conversation
from crossgate.sandbox.model.diffs import FileDiff, diff, replay
from crossgate.sandbox.model.errors import GitHubRefusalError

if TYPE_CHECKING:
    from crossgate.sandbox.model.checks import CheckRun
    from crossgate.sandbox.model.repository import Repository

ONE_PLAIN_COMMIT = (Change(),)


class Pull(Conversation):
    """Every field holds an immutable value, so that a shallow copy can serve a lagging read."""

    def __init__(
        self,
        repository: Repository,
        number: int,
        author: Account,
        source: Repository,
        branch: str,
        base: str,
        title: str,
        body: str,
        draft: bool,
    ) -> None:
        super().__init__(repository, number, author, title, body)
        self.source = source
        self.branch = branch
        self.base = base
        self.draft = draft
        self.state = "OPEN"
        self.closed_at: int | None = None
        self.merged_by: Account | None = None
        self.merge_commit: Commit | None = None
        self.head = source.branches[branch]
        self.previous_head: Commit | None = None
        self.compare_with_base()
        self.touch()

    @property
    def pull(self) -> Pull:
        return self

    @property
    def from_fork(self) -> bool:
        return self.source.id != self.repository.id

    @property
    def files(self) -> tuple[FileDiff, ...]:
        return diff(self.merge_base, self.head)

    @property
    def check(self) -> CheckRun | None:
        """The newest `crossgate` run on the head."""
        return self.repository.checks.latest(self.head.sha)

    @property
    def stack(self) -> list[Pull]:
        """This and the open pull requests below it, lowest first. Empty if it is in no stack."""
        repository = self.repository
        layers = [pull for pull in repository.open_pulls if pull.source is self.source]
        if self.from_fork or self.state != "OPEN":
            return []
        by_branch = {pull.branch: pull for pull in layers if pull.branch != repository.default_branch}
        stack = [self]
        while (lower := by_branch.get(stack[0].base)) and lower not in stack:
            stack.insert(0, lower)
        return stack if len(stack) > 1 or any(pull.base == self.branch for pull in layers) else []

    def compare_with_base(self) -> None:
        """As on GitHub, `base_commit` stays put while the base branch merely moves ahead."""
        self.base_commit = self.repository.branches[self.base]
        self.merge_base, self.commits, _ = diverge(self.base_commit, self.head)

    def follow_head(self, by: str, *, forced: bool) -> None:
        before, after = self.head, self.source.branches[self.branch]
        self.previous_head, self.head = before, after
        self.compare_with_base()
        if forced:
            self.note("HeadRefForcePushedEvent", by, before_commit=before, after_commit=after)
        self.announce("synchronize", by, before=before.sha, after=after.sha)
        if self.repository.queue.drops_on_push:
            self.repository.queue.remove(self, by=by)

    def push(self, commits: Iterable[Change | str] = ONE_PLAIN_COMMIT, *, by: str = "author") -> Commit:
        branches = self.source.branches
        return self.set_head(branches.write(branches[self.branch], commits, by), by=by)

    def force_push(self, commits: Iterable[Change | str] = ONE_PLAIN_COMMIT, *, by: str = "author") -> Commit:
        """Replace all commits, on the base's tip."""
        return self.set_head(self.source.branches.write(self._base_tip, commits, by), by=by)

    def set_head(self, head: Commit, *, by: str = "author") -> Commit:
        """Push any commit, such as an earlier head or another pull request's."""
        self.source.branches.move(self.branch, head, by)
        return head

    def reword(self, message: str, *, by: str = "author") -> Commit:
        """Force-push the same diff as one commit."""
        start, signature = self.merge_base, self.sandbox.accounts[by].signature
        edits = replay(start, self.head, start)
        return self._carry_approvals(
            self.source.branches.commit((start,), edits, message, signature, signature), by
        )

    def rebase(self, *, by: str = "author") -> Commit:
        return self._carry_approvals(self._replayed(self.commits, self._base_tip, by), by)

    def _replayed(self, commits: Iterable[Commit], tip: Commit, by: str) -> Commit:
        committer = self.sandbox.accounts[by].signature
        for commit in commits:
            if len(commit.parents) == 1:
                edits = replay(commit.parents[0], commit, tip)
                tip = self.source.branches.commit(
                    (tip,), edits, commit.message, commit.author, committer, commit.authored_at
                )
        return tip

    def restack_those_above(self, by: str) -> None:
        """Once it is merged, the next layers of its stack move onto its base with only their own commits."""
        for above in [pull for pull in self.repository.open_pulls if pull.base == self.branch]:
            own = above.commits
            above.retarget(self.base, by, automatic=True)
            above._carry_approvals(above._replayed(own, self._base_tip, by), by)

    def update_branch(self, *, by: str = "author", files: Files | None = None) -> Commit:
        """Merge the base in through the web. `files` are slipped into the merge, as a resolution can."""
        tip = self._base_tip
        merged = {**tip.tree, **self.edits_on(tip), **encode(files or {})}
        tree = self.head.tree
        edits = {path: merged.get(path) for path in (*tree, *merged) if merged.get(path) != tree.get(path)}
        message = f"Merge branch '{self.base}' into {self.branch}"
        author = self.sandbox.accounts[by].signature
        return self._carry_approvals(
            self.source.branches.commit((self.head, tip), edits, message, author, WEB_FLOW), by
        )

    def edits_on(self, tip: Commit) -> dict[str, bytes | None]:
        return replay(diverge(tip, self.head).merge_base, self.head, tip)

    @property
    def _base_tip(self) -> Commit:
        return self.repository.branches[self.base]

    def _carry_approvals(self, head: Commit, by: str) -> Commit:
        """GitHub makes approvals name a head that their reviewers never saw."""
        self.reviews = tuple(
            replace(review, commit=head)
            if review.state == "APPROVED" and review.commit is self.head
            else review
            for review in self.reviews
        )
        return self.set_head(head, by=by)

    def edit(
        self,
        *,
        by: str = "author",
        title: str | None = None,
        body: str | None = None,
        base: str | None = None,
        draft: bool | None = None,
        labels: Sequence[str] | None = None,
        assignees: Sequence[str] | None = None,
    ) -> None:
        """Change what is given; each change is an action of its own."""
        if title not in (None, self.title):
            self.sandbox.clock.tick()
            previous, self.title = self.title, str(title)
            self.announce("edited", by, changes={"title": {"from": previous}})
        if body is not None and body != self.body:
            self._set_body(body, by)
        if base is not None and base != self.base:
            self.retarget(base, by)
        if draft is not None and draft != self.draft:
            self.sandbox.clock.tick()
            self.draft = draft
            self.announce("converted_to_draft" if draft else "ready_for_review", by)
        if labels is not None:
            self._set_labels(labels, by)
        if assignees is not None:
            self._set_assignees(assignees, by)

    def retarget(self, base: str, by: str, *, automatic: bool = False) -> None:
        self._require_open()
        if base not in self.repository.branches.tips or (base == self.branch and not self.from_fork):
            raise GitHubRefusalError(f"the branch {base} cannot be its base: it is missing, or its own")
        self.sandbox.clock.tick()
        self.repository.queue.remove(self, by=by)
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_commit.sha}}}
        if automatic:
            self.note("AutomaticBaseChangeSucceededEvent", by, old_base=self.base, new_base=base)
        else:
            self.note("BaseRefChangedEvent", by, previous_ref_name=self.base, current_ref_name=base)
        self.base = base
        self.compare_with_base()
        self.announce("edited", by, changes=changes)

    def close(self, *, by: str = "author") -> None:
        self._require_open()
        self.state, self.closed_at = "CLOSED", self.sandbox.clock.tick()
        self.repository.queue.remove(self, by=by)
        self.announce("closed", by)

    def reopen(self, *, by: str = "author") -> None:
        """What was pushed to the branch meanwhile arrives with no `synchronize`."""
        if self.state != "CLOSED":
            raise GitHubRefusalError(f"pull request {self.number} is {self.state.lower()}")
        self.head = self.source.branches[self.branch]
        self.compare_with_base()
        self.sandbox.clock.tick()
        self.state, self.closed_at = "OPEN", None
        self.announce("reopened", by)

    def merge(self, *, by: str = "author", method: str = "squash", message: str | None = None) -> Commit:
        """Merge by any method, whatever the checks say. The title alone is the default message."""
        self._require_open()
        self.repository.queue.remove(self, by=by)
        if method == "rebase":
            commit = self._replayed(self.commits, self._base_tip, by)
        else:
            commit = self.merged_onto(self._base_tip, method, message)
        self.land(commit, by, "pr_merge")
        return commit

    def merged_onto(self, tip: Commit, method: str = "squash", message: str | None = None) -> Commit:
        parents = {"squash": (tip,), "merge": (tip, self.head)}[method]
        return self.repository.branches.commit(
            parents, self.edits_on(tip), message or self.title, self.author.signature, WEB_FLOW
        )

    def land(self, commit: Commit, by: str, kind: str) -> None:
        self.state, self.closed_at = "MERGED", self.sandbox.clock.tick()
        self.merge_commit, self.merged_by = commit, self.sandbox.accounts[by]
        self.announce("closed", by)
        self.repository.branches.move_now(self.base, commit, by, kind)

    def _require_open(self) -> None:
        if self.state != "OPEN":
            raise GitHubRefusalError(f"pull request {self.number} is {self.state.lower()}")

    def announce(self, action: str, by: str, **fields: object) -> None:
        self.touch()
        self.repository.emit(
            "pull_request",
            action,
            by,
            lambda: {"number": self.number, "pull_request": pull_payloads.pull_request(self), **fields},
        )

"""Merge queues: one group for each pull request, built on the group ahead of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from crossgate.sandbox.git import Commit
from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.errors import GitHubRefusalError

if TYPE_CHECKING:
    from crossgate.sandbox.model.checks import CheckRun
    from crossgate.sandbox.model.pull import Pull
    from crossgate.sandbox.model.repository import Repository

QUEUE_BOT = "github-merge-queue[bot]"


@dataclass(frozen=True)
class Group:
    pull: Pull
    base: str
    head: Commit

    @property
    def branch(self) -> str:
        return f"gh-readonly-queue/{self.base}/pr-{self.pull.number}-{self.head.parents[0].sha}"

    @property
    def check(self) -> CheckRun | None:
        return self.pull.repository.checks.latest(self.head.sha)


class MergeQueue:
    """The queues of all a repository's branches."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.groups: tuple[Group, ...] = ()
        self.newest: Group | None = None
        # GitHub takes a pull request out when its head moves. False holds the moment before it does.
        self.drops_on_push = True

    def on(self, base: str) -> list[Group]:
        return [group for group in self.groups if group.base == base]

    def add(self, pull: Pull, *, by: str = "author") -> Group:
        """Enqueue, whatever the checks say."""
        if pull.state != "OPEN" or any(group.pull is pull for group in self.groups):
            raise GitHubRefusalError(f"pull request {pull.number} is closed, or already in the queue")
        self.repository.sandbox.clock.tick()
        pull.announce("enqueued", by)
        return self._build(pull)

    def remove(self, pull: Pull, *, by: str = "author") -> None:
        """Dequeue, if queued. The groups behind it held its commits, so they are built anew."""
        queue = self.on(pull.base)
        place = next((index for index, group in enumerate(queue) if group.pull is pull), None)
        if place is None:
            return
        for group in queue[place:]:
            self._destroy(group, "dequeued" if group.pull is pull else "invalidated")
        pull.announce("dequeued", by, reason="MANUAL")
        for group in queue[place + 1 :]:
            self._build(group.pull)

    def land(self, base: str | None = None) -> Pull:
        """Merge the group at the front, whatever its checks say."""
        group = self.on(base or self.repository.default_branch)[0]
        self._destroy(group, "merged")
        # GitHub builds a group anew when its base moves, so a merge never takes commits off the base.
        tip = self.repository.branches[group.base]
        head = group.head if group.head.parents[0] is tip else group.pull.merged_onto(tip)
        group.pull.land(head, QUEUE_BOT, "merge_queue_merge")
        return group.pull

    def _build(self, pull: Pull) -> Group:
        ahead = self.on(pull.base)
        tip = ahead[-1].head if ahead else self.repository.branches[pull.base]
        self.newest = group = Group(pull, pull.base, pull.merged_onto(tip))
        self.groups += (group,)
        self.repository.branches.move_now(group.branch, group.head, QUEUE_BOT)
        self._announce("checks_requested", group)
        return group

    def _destroy(self, group: Group, reason: str) -> None:
        self.groups = tuple(other for other in self.groups if other is not group)
        self._announce("destroyed", group, reason=reason)
        self.repository.branches.delete(group.branch, QUEUE_BOT)

    def _announce(self, action: str, group: Group, **fields: str) -> None:
        described = {
            "head_sha": group.head.sha,
            "head_ref": f"refs/heads/{group.branch}",
            "base_sha": group.head.parents[0].sha,
            "base_ref": f"refs/heads/{group.base}",
            "head_commit": payloads.short_commit(group.head),
        }
        self.repository.emit("merge_group", action, QUEUE_BOT, lambda: {"merge_group": described, **fields})

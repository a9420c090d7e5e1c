"""The replies that list a repository's open pull requests, or its merge queue."""

from datetime import datetime

from crossgate.github.shapes import Checked, Nodes, Oid, PullHead, Repo, Shape


class Queued(Shape):
    head_commit: Oid | None


class OpenPull(PullHead):
    updated_at: datetime
    head_ref_name: str
    base_ref_name: str
    merge_queue_entry: Queued | None


class QueueEntry(Queued):
    position: int
    pull_request: PullHead | None


class MergeQueue(Shape):
    entries: Nodes[QueueEntry]


class Listing(Repo):
    page: Nodes[OpenPull]


class QueueRead(Repo):
    commit: Checked | None
    merge_queue: MergeQueue | None
    flawed: bool = False

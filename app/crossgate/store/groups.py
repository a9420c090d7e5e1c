"""The merge groups that wait for, or hold, a check."""

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, select, update

from crossgate.store.db.rows import add_missing, fetch, to_json
from crossgate.store.db.tables import merge_groups


class Group(Struct, frozen=True):
    sha: str
    branch: str
    # None until the queue has been read.
    members: tuple[int, ...] | None = None


_IN_REPOSITORY = select(*merge_groups.c["sha", "branch", "members"]).where(
    merge_groups.c.repository_id == bindparam("repository_id")
)


def live(connection: Connection, repository_id: int) -> dict[str, Group]:
    return {
        sha: Group(sha, branch, tuple(msgspec.json.decode(members)) if members else None)
        for sha, branch, members in fetch(connection, _IN_REPOSITORY, repository_id=repository_id)
    }


def holding(connection: Connection, repository_id: int, numbers: set[int]) -> list[str]:
    """Give the groups that hold, or may hold, any of these pull requests."""
    groups = live(connection, repository_id).values()
    return [group.sha for group in groups if group.members is None or numbers.intersection(group.members)]


def add(connection: Connection, repository_id: int, group: Group) -> None:
    add_missing(
        connection, merge_groups, [{"repository_id": repository_id, "sha": group.sha, "branch": group.branch}]
    )


def set_members(connection: Connection, repository_id: int, sha: str, members: tuple[int, ...]) -> None:
    this = merge_groups.c.repository_id == repository_id, merge_groups.c.sha == sha
    connection.execute(update(merge_groups).where(*this).values(members=to_json(members)))


def remove(connection: Connection, repository_id: int, sha: str) -> None:
    connection.execute(
        delete(merge_groups).where(merge_groups.c.repository_id == repository_id, merge_groups.c.sha == sha)
    )

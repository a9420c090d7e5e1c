"""Reading the pull requests that were merged lately."""

from datetime import datetime

from crossgate.github.repository import MAX_PAGES, Repository
from crossgate.github.shapes import Branch, Id, Listed, Nodes, Shape


class _Message(Shape):
    message: str


class MergedPull(Shape):
    number: int
    body: str
    head_ref_name: str
    updated_at: datetime
    closed_at: datetime
    commits: Nodes[Listed[_Message]]


class Landed(Id):
    pushed_at: datetime | None
    default_branch_ref: Branch | None
    page: Nodes[MergedPull]


async def landed_since(repository: Repository, since: float) -> tuple[Landed, bool]:
    """Give at least those that changed since then, and whether that is all of them."""
    landed = await repository.read_from("merge", Landed, "Landed")
    pulls = landed.page
    for _ in range(MAX_PAGES):
        if not pulls.page_info.has_next_page or pulls.nodes[-1].updated_at.timestamp() < since:
            return landed, True
        more = await repository.read_from("merge", Landed, "Landed", after=pulls.page_info.end_cursor)
        pulls.nodes += more.page.nodes
        pulls.page_info = more.page.page_info
    return landed, False

"""Reading many repositories, or many pull requests that wait to merge, for one point."""

from collections.abc import Sequence

from msgspec import field

from crossgate.github import payloads, shapes
from crossgate.github.client import Client
from crossgate.github.errors import GitHubError, RateLimitedError, RepositoryNotFoundError
from crossgate.github.listings import Listing, OpenPull
from crossgate.github.rollup import WithChecks

IDS_PER_QUERY = 50


class InstalledRepository(payloads.Repository, kw_only=True):
    node_id: str


class _OpenPull(OpenPull, kw_only=True):
    id: str


class Surveyed(Listing, kw_only=True):
    """A listing with only its first page."""

    owner: shapes.Owner = field(default_factory=lambda: shapes.Owner(None))
    page: shapes.Nodes[_OpenPull]  # type: ignore[assignment]
    # The merged pull request that changed last.
    merged: shapes.Nodes[shapes.Updated]


class _Owned(shapes.Id):
    owner: shapes.Owner


class _Survey(shapes.Shape):
    repository: _Owned
    nodes: list[Surveyed]


class MergeState(WithChecks):
    id: str
    merge_state_status: str
    is_in_merge_queue: bool
    is_merge_queue_enabled: bool
    base_ref: shapes.Branch | None

    @property
    def is_whole(self) -> bool:
        rollup = self.status_check_rollup
        return not (rollup and rollup.contexts.page_info.has_next_page)


async def read_repositories(client: Client, batch: Sequence[InstalledRepository]) -> list[Surveyed]:
    owner, _, name = batch[0].full_name.partition("/")
    ids = [each.node_id for each in batch]
    found = await client.query(_Survey, "Survey", "survey", owner=owner, name=name, ids=ids)
    if found.repository.database_id != batch[0].id:
        raise RepositoryNotFoundError("another repository has taken this one's name")
    for each in found.nodes:
        each.owner = found.repository.owner
    return found.nodes


async def read_merge_states(client: Client, ids: Sequence[str]) -> dict[str, MergeState]:
    """Those that cannot be read whole are left out."""
    states: dict[str, MergeState] = {}
    for start in range(0, len(ids), IDS_PER_QUERY):
        some = list(ids[start : start + IDS_PER_QUERY])
        try:
            found = await client.query(shapes.Nodes[MergeState], "MergeStates", "survey", ids=some)
        except RateLimitedError:
            raise
        except GitHubError:
            continue
        states |= {each.id: each for each in found.nodes if each.is_whole}
    return states

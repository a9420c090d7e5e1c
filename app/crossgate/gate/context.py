"""What every job of the gate works with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crossgate.clock import Clock
from crossgate.github.app import GitHubApp
from crossgate.github.repository import Repository
from crossgate.metrics import Metrics
from crossgate.settings import Settings
from crossgate.store.database import Database
from crossgate.store.marks import Mark
from crossgate.store.repositories import RepositoryRow
from crossgate_checks.catalog import Catalog

# A listing, or an answer on someone's access, carries no time, so one that lags can only be outwaited.
SECOND_LOOK_SECONDS = 60


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    github: GitHubApp
    catalog: Catalog
    clock: Clock
    metrics: Metrics

    def repository(self, row: RepositoryRow) -> Repository:
        return Repository(self.github.installation(row.installation_id), row.name, row.id, self.github.id)


@dataclass(frozen=True)
class Job:
    """A mark being worked on. Its handler finishes the mark, or raises to have it retried."""

    mark: Mark
    still_owned: Callable[[], bool]


Handler = Callable[[Job], Awaitable[None]]


class OwnershipLostError(Exception):
    """Another replica may have taken the repository over."""

"""Noticing which installations' requests fail, and since when."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from crossgate.github.budget import Budget
from crossgate.github.client import Client, Credential, Link
from crossgate.github.errors import GitHubError, InstallationGoneError, RateLimitedError
from crossgate.github.shares import ShareSpentError

# Stands for the app itself where an installation's id is expected.
THE_APP = 0
API_NAMES = {"core": "REST", "graphql": "GraphQL"}


class Fault(StrEnum):
    REQUESTS = "requests"
    RATE_LIMIT = "rate-limit"
    SECONDARY_LIMIT = "secondary-limit"
    SUSPENDED = "suspended"
    JOBS = "jobs"


class Trouble(Struct, frozen=True):
    installation_id: int
    # `core`, `graphql` or `jobs`. Each has one trouble at a time.
    part: str
    fault: Fault
    # It never quotes GitHub, whose words may name a repository.
    cause: str
    since: float
    last_at: float
    # When GitHub lets requests in again.
    until: float | None = None

    def after(self, earlier: "Trouble | None") -> "Trouble":
        goes_on = earlier and earlier.fault is self.fault
        return replace(self, since=min(self.since, earlier.since)) if earlier and goes_on else self


class Seen(Struct):
    """The last success, and the trouble that has come since."""

    worked_at: float | None = None
    trouble: Trouble | None = None


class Watch:
    """What this process has seen, by installation and part."""

    def __init__(self) -> None:
        self.seen: dict[tuple[int, str], Seen] = {}
        # Whether a trouble has begun or ended since the last `take`. A part's first result always counts.
        self.has_news = False
        self._faults: dict[tuple[int, str], tuple[Fault, str] | None] = {}

    def worked(self, installation_id: int, part: str, now: float) -> None:
        self.seen[installation_id, part] = Seen(now)
        self._note((installation_id, part), None)

    def failed(self, trouble: Trouble) -> None:
        key = trouble.installation_id, trouble.part
        seen = self.seen.setdefault(key, Seen())
        seen.trouble = trouble.after(seen.trouble)
        self._note(key, (trouble.fault, trouble.cause))

    def take(self) -> dict[tuple[int, str], Seen]:
        taken, self.seen, self.has_news = self.seen, {}, False
        return taken

    def _note(self, key: tuple[int, str], fault: tuple[Fault, str] | None) -> None:
        self.has_news |= key not in self._faults or self._faults[key] != fault
        self._faults[key] = fault


def plain_cause(error: GitHubError) -> str:
    if isinstance(error, ShareSpentError):
        return "a repository has used its share of the rate limit"
    if isinstance(error, RateLimitedError):
        return "GitHub's rate limit"
    if error.status:
        return f"GitHub answered {error.status}"
    return "GitHub gave no answer that could be used"


class WatchedClient(Client):
    def __init__(
        self, watch: Watch, id: int, link: Link, credential: Credential, budget: Budget | None = None
    ) -> None:
        super().__init__(link, credential, budget)
        self._watch, self._id = watch, id

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> tuple[int, Mapping[str, str], bytes]:
        api = "graphql" if url == self.link.address.graphql else "core"
        try:
            reply = await super()._request(method, url, headers, body)
        except ShareSpentError:  # Crossgate's own refusal, not a fault of GitHub's.
            raise
        except GitHubError as error:
            now = self.link.clock()
            if fault := self._fault(error, api):
                until = error.retry_at if isinstance(error, RateLimitedError) else None
                self._watch.failed(Trouble(self._id, api, fault, plain_cause(error), now, now, until))
            else:
                self._watch.worked(self._id, api, now)
            raise
        self._watch.worked(self._id, api, self.link.clock())
        return reply

    def _fault(self, error: GitHubError, api: str) -> Fault | None:
        """Name an error's fault. None for a refusal such as a 404, which shows that requests work."""
        if isinstance(error, RateLimitedError):
            is_spent = api in self.budget.allowances and not self.budget.left(api)
            return Fault.RATE_LIMIT if is_spent else Fault.SECONDARY_LIMIT
        if error.status == 403 and (isinstance(error, InstallationGoneError) or "suspended" in str(error)):
            return None if self._id == THE_APP else Fault.SUSPENDED
        return Fault.REQUESTS if error.status in (None, 401) or (error.status or 0) >= 500 else None

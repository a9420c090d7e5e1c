"""Signed deliveries. Actions queue them; nothing is sent until `flush`."""

from __future__ import annotations

import asyncio
import hmac
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from uuid import UUID

import aiohttp
import msgspec

from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.payloads import Json

if TYPE_CHECKING:
    from crossgate.sandbox.model.apps import Installation
    from crossgate.sandbox.model.repository import Repository
    from crossgate.sandbox.world import Sandbox

ALWAYS_SENT = ("installation", "installation_repositories")
# The permission that each event needs, where it is more than metadata.
PERMISSIONS = {
    **dict.fromkeys(("pull_request", "pull_request_review"), "pull_requests"),
    **dict.fromkeys(("check_run", "check_suite"), "checks"),
    **dict.fromkeys(("member", "membership", "organization", "team", "team_add"), "members"),
    "issue_comment": "issues",
    "merge_group": "merge_queues",
    "push": "contents",
}
MAX_PAYLOAD_BYTES = 25 * 1024 * 1024
TIMEOUT_SECONDS = 10
KEPT_ATTEMPTS = 5_000


@dataclass(frozen=True, slots=True, eq=False)
class Delivery:
    guid: str
    event: str
    action: str | None
    installation_id: int | None
    repository_id: int | None
    body: bytes = field(repr=False)

    @property
    def payload(self) -> Json:
        return msgspec.json.decode(self.body, type=Json)


@dataclass(frozen=True, slots=True)
class Attempt:
    id: int
    delivery: Delivery
    at: int
    redelivery: bool
    # 0 where no answer came.
    status: int

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300


class Webhooks:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.url: str | None = None
        self.pending: list[Delivery] = []
        self.attempts: deque[Attempt] = deque(maxlen=KEPT_ATTEMPTS)
        self.holding = False
        # How many of the next attempts fail on the way, so that the app never sees them.
        self.failing = 0
        # Names such as "push" or "check_run.created" that are never queued; "*" is all.
        self.muted: set[str] = set()
        self.on_attempt: Callable[[Attempt], None] | None = None
        self._attempted: set[str] = set()
        self._queued = asyncio.Event()
        self._session: aiohttp.ClientSession | None = None

    def emit(
        self,
        installation: Installation | None,
        repository: Repository | None,
        event: str,
        action: str | None,
        by: str,
        fields: Callable[[], Json],
    ) -> None:
        """Queue an event, if the app would get it. `fields` is called only then."""
        if installation is None or not self.muted.isdisjoint(("*", event, f"{event}.{action}")):
            return
        if event not in ALWAYS_SENT and not self._subscribed(installation, event):
            return
        payload: Json = {"action": action} if action else {}
        if repository:
            payload["repository"] = payloads.repository(repository)
        if installation.owner.account.kind == "Organization" and event not in ALWAYS_SENT:
            payload["organization"] = payloads.organisation(installation.owner)
        payload["sender"] = payloads.user(self.sandbox, self.sandbox.accounts[by])
        payload["installation"] = {"id": installation.id, "node_id": f"I_{installation.id}"}
        self._queue(event, payload | fields(), installation.id, repository.id if repository else None)

    def _subscribed(self, installation: Installation, event: str) -> bool:
        permitted = installation.permissions.get(permission := PERMISSIONS.get(event, "metadata"), "none")
        automatic = (permission, permitted) == ("checks", "write")
        wanted = automatic or (event in self.sandbox.app.events and permitted != "none")
        return wanted and installation.suspended_at is None

    def ping(self) -> None:
        self._queue("ping", {"zen": "Keep it logically awesome.", "hook_id": self.sandbox.app.id}, None, None)

    def _queue(
        self, event: str, payload: Json, installation_id: int | None, repository_id: int | None
    ) -> None:
        body = msgspec.json.encode(payload)
        if len(body) <= MAX_PAYLOAD_BYTES:
            guid = str(UUID(int=next(self.sandbox.ids), version=1))
            self.queue(Delivery(guid, event, payload.get("action"), installation_id, repository_id, body))

    def queue(self, delivery: Delivery) -> None:
        self.pending.append(delivery)
        self._queued.set()

    def hold(self) -> None:
        self.holding = True

    def release(self, *, reverse: bool = False, twice: bool = False) -> None:
        self.pending = self.pending[:: -1 if reverse else 1] * (2 if twice else 1)
        self.holding = False
        self._queued.set()

    def drop(self) -> None:
        """Lose what is pending for good: it is not even listed as failed."""
        self.pending.clear()
        self.holding = False

    @property
    def due(self) -> bool:
        return bool(self.pending) and not self.holding

    async def flush(self) -> None:
        """Send what is pending, one at a time, in order."""
        while self.due:
            batch, self.pending = self.pending, []
            for delivery in batch:
                await self.send(delivery)

    async def pump(self) -> None:
        """Send deliveries as they come, until cancelled."""
        while await self._queued.wait():
            self._queued.clear()
            await self.flush()

    def headers(self, delivery: Delivery) -> dict[str, str]:
        secret = self.sandbox.app.webhook_secret.encode()
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-Hub-Signature": f"sha1={hmac.digest(secret, delivery.body, 'sha1').hex()}",
            "X-Hub-Signature-256": f"sha256={hmac.digest(secret, delivery.body, 'sha256').hex()}",
        }

    async def send(self, delivery: Delivery) -> Attempt:
        """Make one attempt. Like GitHub, the sandbox never retries by itself."""
        if self.failing:
            self.failing -= 1
            status = 502
        else:
            status = await self._post(delivery)
        again = delivery.guid in self._attempted
        self._attempted.add(delivery.guid)
        attempt = Attempt(next(self.sandbox.ids), delivery, self.sandbox.clock.second, again, status)
        self.attempts.append(attempt)
        if self.on_attempt:
            self.on_attempt(attempt)
        return attempt

    async def _post(self, delivery: Delivery) -> int:
        if self.url is None:
            return 0
        self._session = self._session or aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS))
        try:
            async with self._session.post(
                self.url, data=delivery.body, headers=self.headers(delivery)
            ) as reply:
                await reply.read()
                return reply.status
        except (aiohttp.ClientError, TimeoutError):
            return 0

    async def close(self) -> None:
        if self._session:
            await self._session.close()

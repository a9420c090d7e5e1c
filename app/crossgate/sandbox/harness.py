"""The real app, running against a sandbox."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from tempfile import TemporaryDirectory
from typing import Any

from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from crossgate.config.settings import Settings
from crossgate.sandbox.clock import Clock
from crossgate.sandbox.model.pull import Pull
from crossgate.sandbox.model.repository import Repository
from crossgate.sandbox.world import Sandbox
from crossgate.server.run import Service, running
from crossgate.store.records import ledger
from crossgate_checks.decision import Decision
from crossgate_checks.model.snapshot import Snapshot


class GivenSettings(Settings):
    """Settings that ignore the environment, where an operator's real keys and addresses may be."""

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


class Harness:
    service: Service

    def __init__(self, sandbox: Sandbox, settings: dict[str, Any], sample_viewer: str | None = None) -> None:
        self.sandbox = sandbox
        self._sample_viewer = sandbox.accounts[sample_viewer].actor if sample_viewer else None
        self.settings: dict[str, Any] = {
            "app_id": sandbox.app.id,
            "private_key": sandbox.app.private_key,
            "webhook_secret": sandbox.app.webhook_secret,
            "client_id": sandbox.app.client_id,
            "client_secret": sandbox.app.client_secret,
            "github_api_url": sandbox.api_url,
            "host": "127.0.0.1",
            "port": 0,
            "writes_per_minute": 0,
            "sweep_seconds": 0,
        } | settings
        self._app = AsyncExitStack()

    async def start(self, **settings: Any) -> None:
        self.settings |= settings
        app = running(
            GivenSettings(**self.settings), clock=self.sandbox.clock, sample_viewer=self._sample_viewer
        )
        self.service = await self._app.enter_async_context(app)
        self.sandbox.webhooks.url = f"{self.service.url}/webhook"

    async def stop(self) -> None:
        """Deliveries flushed while it is stopped fail, and can be redelivered."""
        self.sandbox.webhooks.url = None
        await self._app.aclose()

    async def restart(self, **settings: Any) -> None:
        await self.stop()
        await self.start(**settings)

    async def settle(self, *, within: float = 0) -> None:
        """Deliver what is pending, and wait until the app has no work due.

        Retries due `within` so many seconds run too: the clock jumps to each.
        """
        clock, webhooks, gate = self.sandbox.clock, self.sandbox.webhooks, self.service.gate
        horizon = clock() + within
        while True:
            await webhooks.flush()
            await gate.settle()
            if webhooks.due:
                continue
            if not within or (due := await gate.next_due()) is None or due > horizon:
                return
            clock.advance(max(due - clock(), 0.001))

    async def sweep(self, *, full: bool = True) -> None:
        await self.service.gate.sweep(full=full)
        await self.settle()

    async def decision(self, pull: Pull) -> Decision | None:
        return await self.service.gate.decision(pull.repository.id, pull.number)

    async def recorded_snapshot(self, pull: Pull) -> Snapshot | None:
        entry = await self.service.gate.context.database.read(ledger.latest, pull.repository.id, pull.number)
        return entry.snapshot if entry else None

    async def pause(self, repository: Repository, by: str, reason: str = "Looking into an incident") -> None:
        await self.service.gate.pause(repository.id, by=self.sandbox.accounts[by].actor, reason=reason)

    async def resume(self, repository: Repository, by: str) -> None:
        await self.service.gate.resume(repository.id, by=self.sandbox.accounts[by].actor)

    async def override(self, pull: Pull, by: str, reason: str = "Checked by other means") -> None:
        actor = self.sandbox.accounts[by].actor
        await self.service.gate.override(
            pull.repository.id, pull.number, by=actor, head=pull.head.sha, base=pull.base, reason=reason
        )


@asynccontextmanager
async def harness(
    *, clock: Clock | None = None, enterprise: bool = False, sample_viewer: str | None = None, **settings: Any
) -> AsyncIterator[Harness]:
    """A fresh sandbox and the app. Other keywords are settings; the database is a temporary SQLite file."""
    with TemporaryDirectory(prefix="crossgate-") as folder:
        async with Sandbox(clock=clock, enterprise=enterprise) as sandbox:
            settings.setdefault("database_url", f"sqlite:///{folder}/crossgate.db")
            started = Harness(sandbox, settings, sample_viewer)
            await started.start()
            try:
                yield started
            finally:
                await started.stop()

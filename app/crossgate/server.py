"""Start and stop the whole service."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from yarl import URL

from crossgate import probes
from crossgate.catalog import current_catalog
from crossgate.clock import Clock
from crossgate.gate.context import Context
from crossgate.gate.gate import Gate
from crossgate.gate.intake import MAX_DELIVERY_BYTES
from crossgate.github.address import Address
from crossgate.github.app import GitHubApp
from crossgate.github.client import Link, open_session
from crossgate.settings import PREFIX, Settings, SettingsError
from crossgate.store.database import StoreError, open_database
from crossgate_checks.snapshot import Actor


@dataclass(frozen=True)
class Service:
    url: str
    gate: Gate


@asynccontextmanager
async def running(
    settings: Settings, clock: Clock = time.time, *, sample_viewer: Actor | None = None
) -> AsyncIterator[Service]:
    """Serve until the block ends; then answer the deliveries in hand, and let running jobs finish."""
    credentials, catalog = settings.credentials(), current_catalog()
    async with AsyncExitStack() as stack:
        try:
            database = stack.enter_context(open_database(settings.database_url))
        except StoreError as error:
            raise SettingsError(f"{PREFIX}DATABASE_URL: {error}") from None
        link = Link(
            await stack.enter_async_context(open_session()), Address.of(settings.github_api_url), clock
        )
        github = GitHubApp(link, credentials.app_id, credentials.key, settings.writes_per_minute)
        gate = Gate(
            Context(settings, database, github, catalog, clock, link.metrics), credentials.webhook_secret
        )
        await stack.enter_async_context(gate.working())

        app = web.Application(client_max_size=MAX_DELIVERY_BYTES)
        app.router.add_post("/webhook", gate.intake.receive)
        for probe in (probes.healthz, probes.readyz, probes.metrics):
            app.router.add_get(f"/{probe.__name__}", partial(probe, gate))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=10)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise SettingsError(f"cannot listen on {PREFIX}HOST and {PREFIX}PORT: {error.strerror}") from None
        yield Service(str(URL.build(scheme="http", host=settings.host, port=runner.addresses[0][1])), gate)

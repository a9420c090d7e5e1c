"""crossgate serve"""

import asyncio
import signal

import typer

from crossgate.logs import log, log_to_stderr
from crossgate.server import running
from crossgate.settings import Settings, SettingsError, from_environment


def command() -> None:
    """Run the app. Settings are environment variables that start with CROSSGATE_."""
    try:
        settings = from_environment(Settings)
        log_to_stderr(settings.log_level)
        asyncio.run(_serve(settings))
    except SettingsError as error:
        typer.echo(f"crossgate: {error}", err=True)
        raise typer.Exit(2) from None


async def _serve(settings: Settings) -> None:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with running(settings) as service:
        log.info("listening", url=service.url)
        await stop.wait()
        log.info("stopping")

"""The orderly stop of a command that runs until it is told to end."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress


async def until_signalled(
    work: Coroutine[object, object, None], on_stop: Callable[[], object] = lambda: None
) -> None:
    """Cancel the work on SIGINT or SIGTERM, even in a background job, which starts with SIGINT ignored."""
    working = asyncio.create_task(work)

    def stop() -> None:
        if not working.cancelling():  # A second signal must not cut the orderly stop short.
            on_stop()
            working.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: working.get_loop().call_soon_threadsafe(stop))
    with suppress(asyncio.CancelledError):
        await working

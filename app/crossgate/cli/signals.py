"""Stopping a long-running command in good order."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress


async def until_signalled(
    work: Coroutine[None, None, None], announce: Callable[[], object] = lambda: None
) -> None:
    """Run `work`, and cancel it at Ctrl-C or SIGTERM."""
    task = asyncio.create_task(work)

    def stop() -> None:
        if not task.cancelling():  # A second signal must not cut the orderly stop short.
            announce()
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: task.get_loop().call_soon_threadsafe(stop))
    with suppress(asyncio.CancelledError):
        await task

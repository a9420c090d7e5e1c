"""Memory under each kind of unsigned traffic, and whether signed deliveries and `/healthz` get through.

The app may open 1,024 files. Each kind of traffic lasts 12 seconds, which is past the time that a stranger
is given, and a connection that the app closes is opened again. Meanwhile, in turn and each on a new
connection, come `/healthz`, a signed delivery of the usual size, and one of 25 MB.
"""

import asyncio
import gzip
import resource
import socket
import sys
from contextlib import suppress
from dataclasses import replace

from yarl import URL

from bench.figures import judged
from bench.load import as_request
from bench.rig import rigged, scale_option
from crossgate.intake.bodies import MAX_DELIVERY_BYTES

SECONDS = 12
OPEN_FILES = 1024
GITHUBS_PATIENCE = 10
# The app's limit on its address space, so that a fault cannot take the machine's memory.
CAP_BYTES = 4 * 1024**3
MEGABYTE = b"x" * 1024**2
HEALTHZ = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


def post(header, path="/webhook"):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"X-Hub-Signature-256: sha256={'0' * 64}", header]
    return "\r\n".join([*lines, "", ""]).encode()


def kinds():
    """Give each kind's count of connections, and the parts that each sends before it falls silent."""
    longest, chunked = f"Content-Length: {MAX_DELIVERY_BYTES}", "Transfer-Encoding: chunked"
    headers = b"GET / HTTP/1.1\r\n" + b"".join(b"X-%d: %s\r\n" % (n, b"\xff" * 8000) for n in range(120))
    token = b"GET /api/v1/decisions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ghu_none\r\n\r\n"
    return {
        "idle connections": (2000, []),
        "unfinished headers": (1100, [headers[:31_000]]),
        "headers of 1 MB": (300, [headers]),
        "unfinished gzip": (
            100,
            [post(f"{longest}\r\nContent-Encoding: gzip"), gzip.compress(MEGABYTE * 24)],
        ),
        "unfinished bodies of 1 MB": (1100, [post(longest), MEGABYTE]),
        "unfinished bodies of 24 MB": (60, [post(longest), *[MEGABYTE] * 24]),
        "whole bodies of 25 MB": (30, [post(longest), *[MEGABYTE] * 25]),
        "tiny chunks": (300, [post(chunked), b"2\r\nxx\r\n" * 100_000]),
        "pipelined requests": (300, [HEALTHZ * 10_000]),
        "forms of 24 MB": (60, [post(longest, "/what-if"), *[MEGABYTE] * 24]),
        "made-up tokens": (300, [token]),
    }


async def stranger(port, parts):
    while True:
        with suppress(OSError):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                for part in parts:
                    writer.write(part)
                    await writer.drain()
                await reader.read()
            finally:
                writer.transport.abort()
        await asyncio.sleep(0.5)


async def status_of(port, request):
    """On a thread, so that it does not wait its turn among the strangers."""

    def ask():
        with socket.create_connection(("127.0.0.1", port), GITHUBS_PATIENCE) as connection:
            connection.sendall(request)
            return int(connection.recv(1000).split()[1])

    try:
        return await asyncio.wait_for(asyncio.to_thread(ask), GITHUBS_PATIENCE)
    except (OSError, IndexError) as error:
        print(f"  a request of {len(request):,} bytes failed: {error!r}")
        return None


async def watch_memory(app):
    while True:
        app.peak_megabytes = max(app.peak_megabytes, app.resident_megabytes)
        await asyncio.sleep(0.01)


async def meanwhile(app, count, parts, wanted, seconds):
    """Give, for each wanted request made during the traffic, whether it got its status."""
    port, loop, answered = URL(app.url).port, asyncio.get_running_loop(), []
    app.peak_megabytes, end = 0, loop.time() + seconds
    tasks = [asyncio.create_task(stranger(port, parts)) for _ in range(count)]
    tasks.append(asyncio.create_task(watch_memory(app)))
    try:
        while loop.time() < end:
            await asyncio.sleep(0.5)
            answered += [await status_of(port, request) == status for request, status in wanted]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return answered


async def measure(seconds, figures):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    async with rigged() as rig:
        await rig.start()
        app = rig.app
        app.process.rlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
        app.process.rlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
        (pull,) = await rig.fill(1)
        rig.round_trip = 0.1
        (usual,) = rig.deliveries_of(lambda: pull.edit(title="Add a retry"))
        largest = replace(usual, body=usual.body.ljust(MAX_DELIVERY_BYTES))
        wanted = [(HEALTHZ, 200), *((as_request(rig.sandbox.webhooks, d), 202) for d in (usual, largest))]
        at_rest, added, answered = app.resident_megabytes, [], []
        for name, (count, parts) in kinds().items():
            replies = await meanwhile(app, count, parts, wanted, seconds)
            added.append(app.peak_megabytes - at_rest)
            answered += replies
            print(f"{name}, {count:,} at once: {added[-1]:.0f} MB; {sum(replies)} of {len(replies)} answered")
    figures.at_most("memory added", max(added), 150, "MB")
    figures.exactly("signed deliveries and probes not answered", answered.count(False), 0)


def main():
    return judged(measure, scale_option(__doc__)(SECONDS))


if __name__ == "__main__":
    sys.exit(main())

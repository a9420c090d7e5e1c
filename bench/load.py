"""A load generator that takes far less CPU than a server: requests are built and signed beforehand."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from yarl import URL


@dataclass
class Load:
    seconds: float
    # The share of one core that this process used meanwhile.
    own_load: float
    latencies: list[float]


def as_request(webhooks, delivery):
    headers = {"Host": "crossgate", "Content-Length": len(delivery.body), **webhooks.headers(delivery)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST /webhook HTTP/1.1\r\n{lines}\r\n".encode() + delivery.body


class _Connection(asyncio.Protocol):
    """Sends the next request, once it is due, when the last has its 202."""

    def __init__(self, schedule, latencies):
        self._schedule, self._latencies = schedule, latencies
        self._loop = asyncio.get_running_loop()
        self.done = self._loop.create_future()

    def connection_made(self, transport):
        self._transport = transport

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_exception(ConnectionError(f"the server hung up ({error})"))

    def send_next(self):
        if not self._schedule:
            self.done.set_result(None)
            self._transport.close()
            return
        due, request = self._schedule.popleft()
        if (early := due - time.perf_counter()) > 0:
            self._loop.call_later(early, self._send, request)
        else:
            self._send(request)

    def _send(self, request):
        self._reply, self._sent_at = b"", time.perf_counter()
        self._transport.write(request)

    def data_received(self, data):
        self._reply += data
        head, whole, body = self._reply.partition(b"\r\n\r\n")
        if whole and b"Content-Length: %d\r\n" % len(body) in head + whole:
            assert head.startswith(b"HTTP/1.1 202"), self._reply
            self._latencies.append(time.perf_counter() - self._sent_at)
            self.send_next()


async def post_all(url, requests, connections, over=0):
    """Send them as fast as they are answered, or evenly over so many seconds."""
    address, loop, latencies = URL(url), asyncio.get_running_loop(), []
    schedule = deque()
    opened = [
        (await loop.create_connection(lambda: _Connection(schedule, latencies), address.host, address.port))[
            1
        ]
        for _ in range(connections)
    ]
    start, cpu = time.perf_counter(), time.process_time()
    schedule.extend((start + over * n / len(requests), request) for n, request in enumerate(requests))
    for connection in opened:
        connection.send_next()
    await asyncio.gather(*(connection.done for connection in opened))
    seconds = time.perf_counter() - start
    return Load(seconds, (time.process_time() - cpu) / seconds, latencies)

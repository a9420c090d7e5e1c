"""Bound the connections, bytes and time of anyone who has not yet shown a signature or a sign-in. aiohttp
limits each header and each body, but not their sum.

When room is short, the slowest connection is dropped. To refuse newcomers instead would let idle connections
shut GitHub out.
"""

import asyncio
import math
import socket
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, cast

from aiohttp import web

from crossgate.intake.bodies import MAX_DELIVERY_BYTES, Pace
from crossgate.intake.receiver import SIGNED
from crossgate.web.base.request import SIGNED_IN

MAX_CONNECTIONS = 256
# For all but the body: the request line, headers, the framing of chunks, and any request sent ahead.
MAX_HEAD_BYTES = 32 * 1024
# GitHub gives up after 10 seconds.
REQUEST_SECONDS = 10.0
# Requests under one path, such as /api, that wait for GitHub or the database. They outlive their connections.
MAX_WAITING = 32
_REPLY_SECONDS = 30
_READ_BYTES = 64 * 1024
# Each connection is read once in a turn of the event loop, and a crowd makes turns slow. So a delivery that
# has come this far is read in larger pieces, which together stay within a bound.
_LONG_BODY_BYTES = 1024 * 1024
_LONG_READS_BYTES = 8 * 1024 * 1024
# Accept few at a time, so that a new connection is read many times before later ones can push it out.
_ACCEPTED_AT_ONCE = 6
_QUEUED_BY_THE_SYSTEM = 4096


def _is_verified(request: web.BaseRequest) -> bool:
    return SIGNED in request or SIGNED_IN in request


class _Connection(asyncio.BufferedProtocol):
    """Counts what arrives, and hands it on to aiohttp."""

    def __init__(self, door: "_Door", http: web.RequestHandler) -> None:
        self._door, self.http = door, http
        self.request: web.BaseRequest | None = None
        self.pace = Pace()
        self._received = 0
        self._deadline = time.monotonic() + REQUEST_SECONDS
        self._answered = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.http.connection_made(transport)
        self._door.admit(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._door.connections.pop(self.http, None)
        self._door.long_bodies.discard(self)
        if self.request is not None and not self.request.content.is_eof():
            # After a reply, aiohttp discards the rest of the body. Only a timeout ends that quietly.
            self.request.content.set_exception(TimeoutError() if self._answered else ConnectionResetError())
        self.request = None
        self.http.connection_lost(error)

    def pause_writing(self) -> None:
        self.http.pause_writing()

    def resume_writing(self) -> None:
        self.http.resume_writing()

    def _head_room(self) -> int:
        body = self.request.content.total_bytes if self.request is not None else 0
        # A long body may come in many chunks, each with a few bytes of framing.
        return MAX_HEAD_BYTES + body + body // 128 - self._received

    def get_buffer(self, _hint: int) -> memoryview:
        return self._door.buffer[: self._read_size()]

    def _read_size(self) -> int:
        request, long_bodies = self.request, self._door.long_bodies
        # Tiny chunks are costly to parse, so read no more than the allowance for headers and framing.
        if request is None or request.content.is_eof() or "Transfer-Encoding" in request.headers:
            return min(max(1, self._head_room()), _READ_BYTES)
        if self._answered or request.content.total_bytes <= _LONG_BODY_BYTES:
            return _READ_BYTES
        long_bodies.add(self)
        return max(_READ_BYTES, _LONG_READS_BYTES // len(long_bodies))

    def buffer_updated(self, count: int) -> None:
        if self._head_room() <= 0:
            self.drop()
            return
        if self._deadline == math.inf:
            self.pace, self._deadline = Pace(), time.monotonic() + REQUEST_SECONDS
        self._received += count
        self.pace.note(count)
        self.http.data_received(bytes(self._door.buffer[:count]))

    def note_reply(self, *, keep: bool) -> None:
        self._door.long_bodies.discard(self)
        if keep:  # A proxy may reuse this connection for the next delivery, so it is dropped last.
            self.request, self._received = None, 0
            self.pace.paid_until = self._deadline = math.inf
        elif self.request is not None:
            self._answered = True
            if self.request.content.exception():
                self.request.content.set_exception(TimeoutError())
            if self.request.content.is_eof():
                self._deadline = time.monotonic() + _REPLY_SECONDS

    @property
    def is_stranger(self) -> bool:
        return self._answered or not (self.request is not None and _is_verified(self.request))

    @property
    def standing(self) -> float:
        """The lowest is dropped: the slowest or, of those that keep up, the one that sent least."""
        return self.pace.paid_until + self._received / MAX_DELIVERY_BYTES

    def is_late(self, now: float) -> bool:
        our_turn = self.request is not None and self.request.content.is_eof() and not self._answered
        return now > self._deadline and not our_turn

    def drop(self) -> None:
        self._door.connections.pop(self.http, None)
        self._transport.abort()


class _Door:
    """Stands before an aiohttp server, and sees each connection and request first."""

    def __init__(self, server: web.Server) -> None:
        self.connections: dict[web.RequestHandler, _Connection] = {}
        self.long_bodies: set[_Connection] = set()
        # All connections share this buffer: each read is copied out before the next.
        self.buffer = memoryview(bytearray(_LONG_BODY_BYTES))
        self._in_hand: dict[int, tuple[str, web.BaseRequest]] = {}
        self._server = server
        self._make_request, server.request_factory = server.request_factory, self._begin
        self._handle, server.request_handler = server.request_handler, self._answer

    def connect(self) -> _Connection:
        return _Connection(self, self._server())

    def admit(self, connection: _Connection) -> None:
        self.connections[connection.http] = connection
        if len(self.connections) > MAX_CONNECTIONS:
            strangers = [each for each in self.connections.values() if each.is_stranger]
            if len(strangers) > MAX_CONNECTIONS:
                # Drop from the older half, since the newer may not have had time to send anything.
                min(strangers[: MAX_CONNECTIONS // 2], key=lambda each: each.standing).drop()

    async def drop_the_late(self) -> None:
        while True:
            await asyncio.sleep(REQUEST_SECONDS / 10)
            now = time.monotonic()
            for connection in [each for each in self.connections.values() if each.is_late(now)]:
                connection.drop()

    def _begin(self, *parts: Any) -> web.BaseRequest:
        request = self._make_request(*parts)
        if connection := self.connections.get(request.protocol):
            connection.request = request
        return request

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        """Only a signed delivery keeps its connection, so a stranger cannot queue up requests on one."""
        response: web.StreamResponse | None = None
        try:
            response = await self._within_limits(request)
            return response
        except web.HTTPException as refusal:
            response = refusal
            raise
        finally:
            keep = SIGNED in request
            if response is not None and not keep:
                response.force_close()
            if connection := self.connections.get(request.protocol):
                connection.note_reply(keep=keep)

    async def _within_limits(self, request: web.BaseRequest) -> web.StreamResponse:
        if any(
            each.lower() not in ("", "identity") for each in request.headers.getall("Content-Encoding", ())
        ):
            text = "Crossgate takes no encoded body. Send it without Content-Encoding."
            return web.Response(status=415, text=text, headers={"Accept-Encoding": "identity"})
        if request.path == "/webhook":  # An unverified delivery waits only for its own body.
            return await self._handle(request)
        area = request.path[1:].partition("/")[0]
        if sum(at == area and not _is_verified(each) for at, each in self._in_hand.values()) >= MAX_WAITING:
            return web.Response(
                status=503, text="Too many requests are waiting.", headers={"Retry-After": "1"}
            )
        self._in_hand[id(request)] = area, request
        try:
            return await self._handle(request)
        finally:
            del self._in_hand[id(request)]


@asynccontextmanager
async def serving(app: web.Application, listeners: Iterable[socket.socket]) -> AsyncIterator[None]:
    """Serve until the block ends; then close the listeners, and answer the requests in hand."""
    runner = web.AppRunner(
        app, access_log=None, shutdown_timeout=10, auto_decompress=False, read_bufsize=_READ_BYTES // 2
    )
    await runner.setup()
    assert runner.server
    door, loop = _Door(runner.server), asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        stack.callback(asyncio.create_task(door.drop_the_late()).cancel)
        stack.push_async_callback(runner.cleanup)
        for listener in listeners:
            server = await loop.create_server(door.connect, sock=listener, backlog=_ACCEPTED_AT_ONCE)
            stack.callback(server.close)
            listener.listen(_QUEUED_BY_THE_SYSTEM)  # asyncio also made `backlog` the system's queue.
        yield

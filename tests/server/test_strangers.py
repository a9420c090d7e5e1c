"""The limits on strangers, with a small application on a port of the test's own."""

import asyncio
import gzip
import hmac
import socket
from contextlib import suppress

import aiohttp
import pytest
from aiohttp import web

from crossgate.intake import bodies
from crossgate.intake.receiver import SIGNED
from crossgate.server import strangers
from crossgate.web.base.request import SIGNED_IN

SECRET = "secret"
GET = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"


def head(body, *, secret=SECRET, framing=None):
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    framing = framing or f"Content-Length: {len(body)}"
    return f"POST /webhook HTTP/1.1\r\nHost: x\r\nSignature: {signature}\r\n{framing}\r\n\r\n".encode()


class Client:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def status(self):
        return int((await asyncio.wait_for(self.reader.readuntil(b"\r\n\r\n"), 20)).split()[1])

    async def rest(self):
        """Give what comes until the server hangs up."""
        with suppress(ConnectionError):
            return await asyncio.wait_for(self.reader.read(), 20)
        return b""


class Site:
    def __init__(self, port):
        self.port, self.clients, self.taken, self.waiting = port, [], [], []
        self.bodies, self.go_on = bodies.Bodies([SECRET]), asyncio.Event()

    async def webhook(self, request):
        try:
            body = await self.bodies.read_signed(request.content, request.headers["Signature"])
        except (bodies.NoRoomError, ConnectionError):
            return web.Response(status=503)
        if body is None:
            return web.Response(status=401)
        request[SIGNED] = True
        self.taken.append(body)
        return web.Response(status=202)

    async def page(self, request):
        if "signed-in" in request.query:
            request[SIGNED_IN] = None
        if request.path == "/slow":
            self.waiting.append(request)
            await self.go_on.wait()
        return web.Response()

    async def send(self, data=b""):
        self.clients.append(client := Client(*await asyncio.open_connection("127.0.0.1", self.port)))
        client.writer.write(data)
        return client


@pytest.fixture
def limits(monkeypatch, request, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for name, value in getattr(request, "param", {}).items():
        monkeypatch.setattr(strangers if hasattr(strangers, name) else bodies, name, value)


@pytest.fixture
async def site(limits):
    listener = socket.create_server(("127.0.0.1", 0))
    made, app = Site(listener.getsockname()[1]), web.Application()
    app.router.add_post("/webhook", made.webhook)
    app.router.add_route("*", "/{any:.*}", made.page)
    async with strangers.serving(app, [listener]):
        yield made
        made.go_on.set()
        for client in made.clients:
            client.writer.transport.abort()


def with_limits(**values):
    return pytest.mark.parametrize("limits", [values], indirect=True, ids=["small limits"])


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@with_limits(MAX_CONNECTIONS=8)
async def test_idle_connections_make_way_and_those_at_work_do_not(site):
    body = b"x" * 600_000
    kept = await site.send(head(b"{}") + b"{}")
    assert await kept.status() == 202
    admin = await site.send(GET.replace(b"healthz", b"slow?signed-in"))
    sending = await site.send(head(body) + body[:-1])
    await until(lambda: site.waiting and site.bodies._shared_bytes > 500_000)
    idle = [await site.send() for _ in range(12)]
    assert await (await site.send(GET)).status() == 200
    assert [await each.rest() for each in idle[:6]] == [b""] * 6
    sending.writer.write(b"x")
    kept.writer.write(head(b"{}") + b"{}")
    site.go_on.set()
    assert [await each.status() for each in (sending, kept, admin)] == [202, 202, 200]


@with_limits(REQUEST_SECONDS=0.5)
async def test_an_unfinished_request_runs_out_of_time_and_a_slow_answer_does_not(site):
    slow = await site.send(GET.replace(b"healthz", b"slow"))
    starts = [
        b"",
        GET[:-2],
        head(b"{}") + b"{",
        head(b"{}", framing="Transfer-Encoding: chunked") + b"1\r\n{",
    ]
    assert [await each.rest() for each in [await site.send(start) for start in starts]] == [b""] * 4
    site.go_on.set()
    assert await slow.status() == 200


async def test_headers_are_limited_in_sum(site):
    def with_headers(count):
        return GET[:-2] + b"".join(b"X-%d: %s\r\n" % (n, b"x" * 8000) for n in range(count)) + b"\r\n"

    assert await (await site.send(with_headers(4))).status() == 200
    assert await (await site.send(with_headers(5))).rest() == b""


async def test_a_stranger_gets_one_answer_on_a_connection(site):
    for request in (GET, head(b"{}", secret="guess") + b"{}"):
        assert (await (await site.send(request * 20)).rest()).count(b"HTTP/1.1") == 1


@with_limits(MAX_WAITING=2)
async def test_requests_that_wait_are_counted_after_they_hang_up_and_hold_up_no_other_path(site):
    slow = GET.replace(b"healthz", b"slow")
    gone = [await site.send(slow) for _ in range(2)]
    await until(lambda: len(site.waiting) == 2)
    for client in gone:
        client.writer.transport.abort()
    assert [await (await site.send(each)).status() for each in (slow, GET)] == [503, 200]


@with_limits(_SHARED_BYTES=200_000)
async def test_a_body_in_chunks_and_partly_on_disk_arrives_whole(site):
    body = b"".join(b"%07d," % n for n in range(1_500_000))
    chunks = [b"3e8\r\n%s\r\n" % body[at : at + 1000] for at in range(0, len(body), 1000)]
    request = b"".join([head(body, framing="Transfer-Encoding: chunked"), *chunks, b"0\r\n\r\n"])
    assert (await (await site.send(request)).status(), site.taken == [body]) == (202, True)


@with_limits(_SHARED_BYTES=0, _DISK_BYTES=1_500_000)
async def test_a_stalled_body_gives_up_its_room_on_disk(site):
    body = b"x" * 900_000
    stalled = await site.send(head(body, secret="guess") + body[:-1])
    await until(lambda: site.bodies._disk_bytes + bodies._OWN_BYTES >= len(body) - 1)
    assert [await (await site.send(head(body) + body)).status(), await stalled.status()] == [202, 503]
    assert (site.bodies._disk_bytes, site.bodies._on_disk) == (0, set())


async def test_no_route_takes_an_encoded_body(lite):
    for path in ("/webhook", "/what-if", "/healthz", "/nowhere"):
        encoded = {"data": gzip.compress(b"{}"), "headers": {"Content-Encoding": "gzip"}}
        async with aiohttp.request("POST", lite.service.url + path, **encoded) as reply:
            assert (reply.status, "Content-Encoding" in await reply.text()) == (415, True)

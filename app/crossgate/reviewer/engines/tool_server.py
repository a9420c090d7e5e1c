"""A conversation's tools as an MCP server on loopback, for the Copilot CLI, for as long as it runs.

It speaks the three methods that the CLI uses. The MCP library's server would need a second web server here.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from aiohttp import web
from msgspec import Struct, field

from crossgate.reviewer.tools import TOOLS

NAME = "repository"
CallTool = Callable[[str, Mapping[str, object]], Awaitable[str]]


class _Parameters(Struct):
    name: str = ""
    arguments: dict[str, object] | None = None


class _Message(Struct):
    method: str
    id: int | str | None = None
    params: _Parameters = field(default_factory=_Parameters)


class ToolServer:
    def __init__(self, call: CallTool) -> None:
        self._call, self._one_at_a_time = call, asyncio.Lock()
        # Other programs on the machine can reach the port, and the repository may be private.
        self._authorization = f"Bearer {secrets.token_urlsafe()}"
        self.was_listed = False
        # What a tool raised. It ends the run.
        self.failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[dict[str, Any]]:
        """Give the CLI's configuration for this server."""
        app = web.Application()
        app.router.add_post("/", self._handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            url, headers = (
                f"http://127.0.0.1:{runner.addresses[0][1]}/",
                {"Authorization": self._authorization},
            )
            yield {"mcpServers": {NAME: {"type": "http", "url": url, "headers": headers, "tools": ["*"]}}}
        finally:
            await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, self._authorization.encode()):
            raise web.HTTPForbidden
        try:
            message = msgspec.json.decode(await request.read(), type=_Message)
        except msgspec.DecodeError:
            raise web.HTTPBadRequest from None
        if message.id is None:
            return web.Response(status=202)
        result = await self._result(message)
        body = (
            {"error": {"code": -32601, "message": "Method not found"}}
            if result is None
            else {"result": result}
        )
        return web.json_response({"jsonrpc": "2.0", "id": message.id, **body})

    async def _result(self, message: _Message) -> dict[str, Any] | None:
        if message.method == "initialize":
            server = {"name": NAME, "version": "1"}
            return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
        if message.method == "tools/list":
            self.was_listed = True
            listed = (
                {"name": n, "description": t.description, "inputSchema": t.schema} for n, t in TOOLS.items()
            )
            return {"tools": [each | {"annotations": {"readOnlyHint": True}} for each in listed]}
        if message.method != "tools/call" or message.params.name not in TOOLS:
            return None
        async with self._one_at_a_time:
            try:
                text = await self._call(message.params.name, message.params.arguments or {})
            except Exception as error:
                self.failure.set_result(error)
                # Any answer would let the CLI call the model again before it is stopped.
                return await asyncio.Future()
        return {"content": [{"type": "text", "text": text}]}

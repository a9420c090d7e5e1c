"""The baseline for intake: gidgethub on aiohttp, which verifies, decodes and routes, and stores nothing."""

import json
import os
import socket
import sys

from aiohttp import web
from gidgethub import routing, sansio

SECRET = os.environ["WEBHOOK_SECRET"]
router = routing.Router()


@router.register("pull_request")
@router.register("pull_request_review")
async def ignore(event):
    pass


async def receive(request):
    await router.dispatch(sansio.Event.from_http(request.headers, await request.read(), secret=SECRET))
    return web.Response(status=202)


app = web.Application()
app.router.add_post("/webhook", receive)
listener = socket.create_server(("127.0.0.1", 0))
print(
    json.dumps({"event": "listening", "url": f"http://127.0.0.1:{listener.getsockname()[1]}"}),
    file=sys.stderr,
)
web.run_app(app, sock=listener, access_log=None, print=None)

"""A scripted OpenAI-compatible endpoint on loopback, which can be held in the middle of an answer."""

import asyncio
import json
import re
from collections import deque
from contextlib import asynccontextmanager

from aiohttp import web

BUG = {"file": "src/pay.py", "line": 2, "severity": "serious", "why": "It charges twice."}


def text_of(request):
    return "\n".join(str(message["content"]) for message in request["messages"])


def verdict(word="approve", *findings, summary="Looks right.", **more):
    """A step that follows the instructions. `more` is laid over it, as `model=` is for a gateway."""

    def step(request):
        ticket = re.search(r"BEGIN DATA (\w+)", text_of(request))[1]
        reply = {"ticket": ticket, "findings": findings, "summary": summary, "verdict": word}
        return {"content": json.dumps(reply)} | more

    return step


approve, reject = verdict(), verdict("request_changes", BUG, summary="It has a bug.")


class Endpoint:
    """A step is one of tests.copilot.model's, or a function from the request to one."""

    def __init__(self):
        self.url = None
        self.steps, self.usual = deque(), approve
        self.requests, self.keys = [], []
        self.seconds = 0
        self.waiting = 0
        self.open = asyncio.Event()
        self.open.set()

    def script(self, *steps):
        self.steps = deque(steps)

    @property
    def models(self):
        return [request["model"] for request in self.requests]

    async def answer(self, http):
        request = await http.json()
        self.requests.append(request)
        self.keys.append(http.headers["Authorization"])
        self.waiting += 1
        try:
            await self.open.wait()
            await asyncio.sleep(self.seconds)
        finally:
            self.waiting -= 1
        step = self.steps.popleft() if self.steps else self.usual
        step = step(request) if callable(step) else step
        if "status" in step:
            error = {"error": {"message": "Wrong key sk-secret"}}
            return web.json_response(error, status=step["status"], headers={"x-should-retry": "false"})
        message = {"role": "assistant", "content": step.get("content")}
        if "tool" in step:
            message["tool_calls"] = [{"id": "1", "type": "function", "function": {"name": step["tool"]}}]
        completion = {
            "model": step.get("model", request["model"]),
            "choices": [{"index": 0, "message": message}],
            "usage": {"prompt_tokens": 2000, "completion_tokens": 100},
        }
        return web.json_response(step.get("body", completion))


@asynccontextmanager
async def scripted_endpoint():
    endpoint, app = Endpoint(), web.Application()
    app.router.add_post("/v1/chat/completions", endpoint.answer)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    endpoint.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    try:
        yield endpoint
    finally:
        await runner.cleanup()

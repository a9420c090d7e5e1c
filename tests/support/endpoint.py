"""A scripted OpenAI-compatible endpoint on loopback, which can be held in the middle of an answer."""

import asyncio
import json
import re
from collections import deque
from contextlib import asynccontextmanager

from aiohttp import web

BUG = {"file": "src/pay.py", "line": 2, "severity": "serious", "why": "It charges twice."}


def text_of(request):
    return "\n".join(str(message.get("content")) for message in request["messages"])


def ticket_of(request):
    return re.search(r"BEGIN DATA (\w+)", json.dumps(request))[1]


def verdict(word="approve", *findings, summary="Looks right.", fixed=(), **more):
    """A step that follows the instructions. `more` is laid over it, as `model=` is for a gateway."""

    def step(request):
        reply = {"ticket": ticket_of(request), "findings": findings, "summary": summary, "verdict": word}
        return {"content": json.dumps(reply | {"fixed": fixed})} | more

    return step


approve, reject = verdict(), verdict("request_changes", BUG, summary="It has a bug.")


def ruling(*results, why="The code says so."):
    """A step for the second check, with a result for each finding in turn."""

    def step(request):
        rulings = [{"finding": n, "why": why, "result": each} for n, each in enumerate(results, 1)]
        return {"content": json.dumps({"ticket": ticket_of(request), "rulings": rulings})}

    return step


def is_check(request):
    return "\\nFINDING 1 [" in json.dumps(request)


class Endpoint:
    """A step is one of tests.copilot.model's, or a function from the request to one.

    The second check of serious findings has its own steps and requests, and confirms them by default.
    Asked to put a reply in the right form, it gives the same reply again, unless it has a `correction`.
    """

    def __init__(self):
        self.url = None
        self.steps, self.usual = deque(), approve
        self.check_steps, self.usual_check = deque(), ruling(*["confirmed"] * 25)
        self.correction = None
        self.requests, self.checks, self.corrections, self.keys = [], [], [], []
        self.seconds = 0
        self.waiting = 0
        self.open = asyncio.Event()
        self.open.set()

    def script(self, *steps, checks=()):
        self.steps, self.check_steps = deque(steps), deque(checks)

    @property
    def models(self):
        return [request["model"] for request in self.requests]

    async def _step(self, request, key):
        *_, before, last = request["messages"]
        if (before["role"], last["role"]) == ("assistant", "user"):
            self.corrections.append(request)
            return self.correction or {"content": before["content"]}
        if is_check(request):
            self.checks.append(request)
            return self.check_steps.popleft() if self.check_steps else self.usual_check
        self.requests.append(request)
        self.keys.append(key)
        self.waiting += 1
        try:
            await self.open.wait()
            await asyncio.sleep(self.seconds)
        finally:
            self.waiting -= 1
        return self.steps.popleft() if self.steps else self.usual

    async def answer(self, http):
        request = await http.json()
        step = await self._step(request, http.headers["Authorization"])
        step = step(request) if callable(step) else step
        if "status" in step:
            error = step.get("body", {"error": {"message": "Wrong key sk-secret"}})
            return web.json_response(error, status=step["status"], headers=step.get("headers"))
        message = {"role": "assistant", "content": step.get("content")}
        if "tool" in step:
            function = {"name": step["tool"], "arguments": json.dumps(step.get("arguments", {}))}
            message["tool_calls"] = [
                {"id": f"call-{len(request['messages'])}", "type": "function", "function": function}
            ]
        usage = {"prompt_tokens": max(2000, len(text_of(request)) // 4), "completion_tokens": 100}
        completion = {
            "model": step.get("model", request["model"]),
            "choices": [{"index": 0, "message": message}],
            "usage": step.get("usage", usage),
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

"""One scripted model behind each vendor's wire format, on loopback.

The model is a function of a `Heard`, and gives one of tests.copilot.model's steps.
"""

import base64
import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from aiohttp.test_utils import TestServer


@dataclass
class Heard:
    """A request, whatever its format."""

    model: str
    tools: list[str]
    # Every string in it, in order.
    texts: list[str]
    body: dict
    key: str = ""

    @property
    def text(self):
        return "\n".join(self.texts)

    @property
    def results(self):
        return re.findall(r"^BEGIN RESULT \w+\n(.*?)\nEND RESULT \w+$", self.text, re.DOTALL | re.MULTILINE)

    def shows(self, image):
        encoded = (base64.b64encode(image).decode(), base64.urlsafe_b64encode(image).decode())
        return any(each in self.text for each in encoded)


def _strings(value):
    if isinstance(value, dict | list):
        inside = value.values() if isinstance(value, dict) else value
        return [text for each in inside for text in _strings(each)]
    return [value] if isinstance(value, str) else []


def heard(body, model=None, key=""):
    listed = [each for tool in body.get("tools") or () for each in tool.get("functionDeclarations", [tool])]
    tools = [each.get("function", each)["name"] for each in listed]
    return Heard(model or body["model"], tools, _strings(body), body, key)


def _chat(step, model, tokens, serial):
    message = {"role": "assistant", "content": step.get("content")}
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["arguments"])}
        message["tool_calls"] = [{"id": f"call_{serial}", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool" in step else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [choice],
        "usage": usage,
    }


def _responses(step, model, tokens, serial):
    if "tool" in step:
        item = {
            "type": "function_call",
            "id": f"fc_{serial}",
            "call_id": f"call_{serial}",
            "name": step["tool"],
        }
        item["arguments"] = json.dumps(step["arguments"])
    else:
        item = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "status": "completed"}
        item["content"] = [{"type": "output_text", "text": step["content"], "annotations": []}]
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 4}}
    response = {"id": f"resp_{serial}", "object": "response", "created_at": 1, "status": "completed"}
    return response | {"model": model, "output": [item], "usage": usage}


def _messages(step, model, tokens, serial):
    if "tool" in step:
        block = {
            "type": "tool_use",
            "id": f"toolu_{serial}",
            "name": step["tool"],
            "input": step["arguments"],
        }
    else:
        block = {"type": "text", "text": step["content"]}
    # Anthropic counts apart what it read from its cache.
    usage = {"input_tokens": 3, "cache_read_input_tokens": tokens - 3, "output_tokens": 10}
    message = {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
    }
    return message | {"stop_reason": "tool_use" if "tool" in step else "end_turn", "usage": usage}


def _generated(step, model, tokens, serial):
    if "tool" in step:
        part = {"functionCall": {"name": step["tool"], "args": step["arguments"]}, "thoughtSignature": "c2ln"}
    else:
        part = {"text": step["content"]}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 6, "thoughtsTokenCount": 4}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage["totalTokenCount"] = tokens + 10
    return {
        "candidates": [candidate],
        "modelVersion": model,
        "responseId": str(serial),
        "usageMetadata": usage,
    }


class Vendors:
    def __init__(self):
        self.model, self.heard, self.environment = None, [], {}

    def route(self, form):
        async def answer(http):
            keys = (http.headers.get(name, "") for name in ("Authorization", "x-api-key", "x-goog-api-key"))
            request = heard(
                await http.json(), http.match_info.get("model"), "".join(keys).removeprefix("Bearer ")
            )
            self.heard.append(request)
            step = self.model(request)
            if "status" in step:
                return web.json_response(
                    step.get("body", {}), status=step["status"], headers=step.get("headers")
                )
            tokens = len(request.text) // 4
            return web.json_response(form(step, step.get("model", request.model), tokens, len(self.heard)))

        return answer


@asynccontextmanager
async def scripted_vendors():
    vendors, app = Vendors(), web.Application()
    app.router.add_post("/compatible/chat/completions", vendors.route(_chat))
    app.router.add_post("/openai/responses", vendors.route(_responses))
    app.router.add_post("/anthropic/v1/messages", vendors.route(_messages))
    app.router.add_post("/google/v1beta/models/{model}:generateContent", vendors.route(_generated))
    async with TestServer(app) as server:
        vendors.compatible_url = str(server.make_url("/compatible"))
        vendors.environment = {
            "OPENAI_BASE_URL": str(server.make_url("/openai")),
            "ANTHROPIC_BASE_URL": str(server.make_url("/anthropic")),
            "GOOGLE_GEMINI_BASE_URL": str(server.make_url("/google")),
            "OPENAI_API_KEY": "for-openai",
            "ANTHROPIC_API_KEY": "for-anthropic",
            "GEMINI_API_KEY": "for-google\n",
        }
        yield vendors

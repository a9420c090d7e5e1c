"""A model that follows a script, behind OpenAI's chat completions API on loopback."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def say(text):
    return {"content": text}


def call(tool, /, **arguments):
    return {"tool": tool, "arguments": arguments}


def shell(command):
    return call("bash", command=command, description="A scripted step")


def fail(status):
    return {"status": status}


class ScriptedModel(ThreadingHTTPServer):
    """Answers each request with the next step, and with "Done." after the last.

    A step is the result of `say`, `call`, `shell` or `fail`, or a function from the request to one.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.steps = deque()
        self.requests = []
        # This server is also the CLI's proxy, so an attempt to leave the machine ends here.
        self.outside_requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def script(self, *steps):
        self.steps = deque(steps)

    def heard(self, role):
        """The text of each message of this role in the latest request."""
        return [str(each["content"]) for each in self.requests[-1]["messages"] if each["role"] == role]


def _message(step, serial):
    if "tool" not in step:
        return {"role": "assistant", **step}
    function = {"name": step["tool"], "arguments": json.dumps(step["arguments"])}
    tool_call = {"index": 0, "id": f"step-{serial}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [tool_call]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if not self.path.startswith("/"):
            return self.do_CONNECT()
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        step = self.server.steps.popleft() if self.server.steps else say("Done.")
        if callable(step):
            step = step(request)
        if "status" in step:
            return self._send(step["status"], json.dumps({"error": {"message": "The script says no."}}))

        serial, streamed = len(self.server.requests), request.get("stream")
        tokens = len(json.dumps(request)) // 4
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool" in step else "stop"}
        choice["delta" if streamed else "message"] = _message(step, serial)
        completion = json.dumps(
            {
                "id": f"completion-{serial}",
                "object": "chat.completion.chunk" if streamed else "chat.completion",
                "created": 0,
                "model": request["model"],
                "choices": [choice],
                "usage": {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1},
            }
        )
        if streamed:
            return self._send(200, f"data: {completion}\n\ndata: [DONE]\n\n", "text/event-stream")
        return self._send(200, completion)

    def do_CONNECT(self):
        if not self.path.startswith("/"):
            self.server.outside_requests.append(self.path)
        self._send(404, "{}")

    def do_GET(self):
        self.do_CONNECT()

    def _send(self, status, text, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass

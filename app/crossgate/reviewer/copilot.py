"""GitHub Copilot CLI in print mode, with no tools, in an empty folder and a scratch home."""

import asyncio
import os
import shutil
import signal
from asyncio.subprocess import PIPE
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct, field

from crossgate.base.logs import redact
from crossgate.reviewer.engine import QUOTA_STATUSES, EngineError, ModelReply, Prompt, Tokens
from crossgate.reviewer.meter import Call, Meter, Usage
from crossgate_checks.model.attempts import ReviewOutcome

VERSION = "1.0.102"
INSTALL = f"npm install -g @github/copilot@{VERSION}"
TOKEN = "COPILOT_GITHUB_TOKEN"
_FLAGS = (
    "--output-format=json",
    # An empty list would leave every tool on; a name that no tool has leaves none.
    "--available-tools=none",
    "--no-custom-instructions",
    "--disable-builtin-mcps",
    "--no-ask-user",
    "--no-auto-update",
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_INHERITED = (
    *(TOKEN, "COPILOT_GH_HOST", "COPILOT_OFFLINE", "COPILOT_PROVIDER_BASE_URL"),
    *("PATH", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", *_PROXIES, *map(str.lower, _PROXIES)),
)


class _Event(Struct, rename="camel"):
    type: str
    data: msgspec.Raw = msgspec.Raw(b"{}")
    agent_id: str | None = None


class _Message(Struct, rename="camel"):
    content: str = ""
    model: str = ""
    tool_requests: list[object] | None = None


class _Failure(Struct, rename="camel"):
    message: str = ""
    error_type: str = ""
    status_code: int | None = None


class _Tokens(Struct, rename="camel"):
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0


class _Requests(Struct):
    cost: float = 0


class _ModelUsage(Struct):
    usage: _Tokens = field(default_factory=_Tokens)
    requests: _Requests = field(default_factory=_Requests)


class _Usage(Struct, rename="camel"):
    model_metrics: dict[str, _ModelUsage]


class CopilotEngine:
    async def ask(self, model: str, prompt: Prompt, meter: Meter) -> ModelReply:
        if (program := shutil.which("copilot")) is None:
            raise EngineError(f"the Copilot CLI is not on the PATH; install it with: {INSTALL}")
        await meter.reserve(Call("copilot", model, len(prompt.material) // 3, 16_000))
        with TemporaryDirectory(prefix="crossgate-review-", ignore_cleanup_errors=True) as scratch:
            usage = Path(scratch, "usage.json")
            command = [program, f"--model={model}", f"--usage-output-file={usage}", *_FLAGS]
            try:
                status, output, complaint = await _run(command, prompt, Path(scratch))
            except OSError as error:
                raise EngineError(f"the Copilot CLI could not be started: {error.strerror}") from None
            _note_usage(usage, model, meter)
        try:
            return _answer(status, output, complaint.decode(errors="replace"))
        except msgspec.DecodeError:
            raise EngineError(f"the output is not that of Copilot CLI {VERSION}") from None

    async def close(self) -> None:
        """Nothing outlives a call."""


async def _run(command: list[str], prompt: Prompt, scratch: Path) -> tuple[int, bytes, bytes]:
    home, folder = scratch / "home", scratch / "work"
    home.mkdir()
    folder.mkdir()
    environment = {name: os.environ[name].strip() for name in _INHERITED if name in os.environ} | {
        "HOME": str(home),
        "COPILOT_HOME": str(home / ".copilot"),
        # The CLI unpacks itself there, which would cost each review seconds in a new one.
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
    }
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=folder, env=environment, start_new_session=True
    )
    try:
        output, complaint = await process.communicate(f"{prompt.instructions}\n\n{prompt.material}".encode())
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # npm's loader runs the real program as its child.
        await process.wait()
        raise
    return await process.wait(), output, complaint


def _note_usage(file: Path, asked: str, meter: Meter) -> None:
    with suppress(OSError, msgspec.DecodeError):  # A run that fails early writes none.
        for model, used in msgspec.json.decode(file.read_bytes(), type=_Usage).model_metrics.items():
            meter.add(
                Usage(
                    asked,
                    model,
                    used.usage.input_tokens,
                    used.usage.output_tokens,
                    premium_requests=used.requests.cost,
                )
            )


def _answer(status: int, output: bytes, complaint: str) -> ModelReply:
    events = msgspec.json.Decoder(_Event).decode_lines(output)
    messages = [msgspec.json.decode(e.data, type=_Message) for e in events if e.type == "assistant.message"]
    if any(m.tool_requests for m in messages) or any(
        e.agent_id or e.type.startswith("tool.") for e in events
    ):
        raise EngineError("the model asked for a tool")
    for event in events:
        if event.type == "session.error":
            failure = msgspec.json.decode(event.data, type=_Failure)
            spent = failure.error_type in ("quota", "rate_limit") or failure.status_code in QUOTA_STATUSES
            raise EngineError(_brief(failure.message), ReviewOutcome.QUOTA if spent else ReviewOutcome.FAILED)
    if status or not messages:
        raise EngineError(f"it ended with status {status} and no answer: {_brief(complaint)}")
    return ModelReply(messages[-1].content, messages[-1].model)


def _brief(text: str) -> str:
    return redact(text.strip().partition("\n")[0])[:200]

"""GitHub Copilot CLI in print mode, in an empty folder and a scratch home, with none of its own tools."""

import asyncio
import os
import shutil
import signal
from asyncio.subprocess import PIPE
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec import Struct, field

from crossgate.base.logs import redact
from crossgate.config.reviewer import COPILOT
from crossgate.config.vendors import with_dots
from crossgate.reviewer.engine import EngineError, ModelReply, Prompt, Tokens, is_passing
from crossgate.reviewer.engines.tool_server import NAME, ToolServer
from crossgate.reviewer.meter import Call, Meter, Usage
from crossgate.reviewer.tools import TOOLS, Toolbox
from crossgate_checks.model.attempts import ReviewOutcome

VERSION = "1.0.102"
INSTALL = f"npm install -g @github/copilot@{VERSION}"
TOKEN = "COPILOT_GITHUB_TOKEN"
_FLAGS = (
    "--output-format=json",
    "--no-custom-instructions",
    "--disable-builtin-mcps",
    "--no-ask-user",
    "--no-auto-update",
)
_OUR_TOOLS = tuple(f"{NAME}-{name}" for name in TOOLS)
# The CLI has replaced part of the conversation with a summary, or with nothing.
_SHORTENED = ("session.compaction_complete", "session.truncation")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_INHERITED = (
    *(TOKEN, "COPILOT_GH_HOST", "COPILOT_OFFLINE", "COPILOT_PROVIDER_BASE_URL"),
    *("PATH", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", *_PROXIES, *map(str.lower, _PROXIES)),
)


class _Event(Struct, rename="camel"):
    type: str
    data: msgspec.Raw = msgspec.Raw(b"{}")
    agent_id: str | None = None


class _ToolRequest(Struct):
    name: str = ""


class _Message(Struct, rename="camel"):
    content: str = ""
    model: str = ""
    tool_requests: list[_ToolRequest] | None = None


class _Failure(Struct, rename="camel"):
    message: str = ""
    error_type: str = ""
    status_code: int | None = None


class _Tokens(Struct, rename="camel"):
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    cache_read_tokens: Tokens = 0
    cache_write_tokens: Tokens = 0


class _Requests(Struct):
    cost: float = 0


class _ModelUsage(Struct, rename="camel"):
    usage: _Tokens = field(default_factory=_Tokens)
    requests: _Requests = field(default_factory=_Requests)
    total_nano_aiu: float = 0


class _Usage(Struct, rename="camel"):
    model_metrics: dict[str, _ModelUsage]


class CopilotEngine:
    async def ask(self, model: str, prompt: Prompt, meter: Meter) -> ModelReply:
        if (program := shutil.which("copilot")) is None:
            raise EngineError(f"the Copilot CLI is not on the PATH; install it with: {INSTALL}")
        with TemporaryDirectory(prefix="crossgate-review-", ignore_cleanup_errors=True) as scratch:
            run = _Run(program, model, prompt, meter, Path(scratch))
            try:
                return await (run.with_tools(prompt.tools) if prompt.tools else run.without_tools())
            except OSError as error:
                raise EngineError(f"the Copilot CLI could not be started: {error.strerror}") from None
            except msgspec.DecodeError:
                raise EngineError(f"the output is not that of Copilot CLI {VERSION}") from None

    async def close(self) -> None:
        """Nothing outlives a call."""


class _Run:
    def __init__(self, program: str, model: str, prompt: Prompt, meter: Meter, scratch: Path) -> None:
        self._program, self._model, self._prompt = program, model, prompt
        self._meter, self._scratch = meter, scratch
        self._expected_tokens = 0

    async def without_tools(self) -> ModelReply:
        # An empty list would leave every tool on; a name that no tool has leaves none.
        return _answer(*await self._run("--available-tools=none"), allowed=())

    async def with_tools(self, toolbox: Toolbox) -> ModelReply:
        async def call(name: str, arguments: Mapping[str, object]) -> str:
            # The CLI counts tokens only at its end, and calls the model as soon as it has the result.
            toolbox.tokens = self._expected_tokens
            result = await toolbox.call(name, arguments)
            await self._reserve()
            return result

        server, file = ToolServer(call), self._scratch / "tools.json"
        flags = f"--additional-mcp-config=@{file}", f"--available-tools={','.join(_OUR_TOOLS)}"
        async with server.serving() as configuration:
            file.write_bytes(msgspec.json.encode(configuration))
            running = asyncio.create_task(self._run(*flags, f"--allow-tool={NAME}"))
            try:
                ends: list[asyncio.Future[Any]] = [running, server.failure]
                await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            finally:
                running.cancel()
                await asyncio.wait([running])
                if toolbox.given:  # The model has run, and a CLI that is stopped leaves no count.
                    self._meter.assume_spent()
        if server.failure.done():
            raise server.failure.result()
        # An organization's policy can turn MCP servers off.
        return msgspec.structs.replace(
            _answer(*running.result(), _OUR_TOOLS), refused_tools=not server.was_listed
        )

    async def _reserve(self) -> None:
        tokens = self._prompt.expected_tokens()
        await self._meter.reserve(
            Call(COPILOT, self._model, tokens, self._meter.settings.review_reply_tokens)
        )
        self._expected_tokens += tokens

    async def _run(self, *flags: str) -> tuple[int, bytes, str]:
        await self._reserve()
        folder, usage = self._scratch / "work", self._scratch / "usage.json"
        folder.mkdir()
        command = [self._program, f"--model={with_dots(self._model)}", f"--usage-output-file={usage}"]
        for number, image in enumerate(self._prompt.images, 1):
            file = folder / f"image-{number}.{image.media_type.removeprefix('image/')}"
            file.write_bytes(image.data)
            command.append(f"--attachment={file}")
        process = await asyncio.create_subprocess_exec(
            *command,
            *_FLAGS,
            *flags,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=folder,
            env=_environment(self._scratch / "home"),
            start_new_session=True,
        )
        try:
            text = f"{self._prompt.instructions}\n\n{self._prompt.material}"
            output, complaint = await process.communicate(text.encode())
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # npm's loader runs the real program as its child.
            await process.wait()
            raise
        self._note_usage(usage)
        return await process.wait(), output, complaint.decode(errors="replace")

    def _note_usage(self, file: Path) -> None:
        with suppress(OSError, msgspec.DecodeError):  # A run that fails early writes none.
            for model, used in msgspec.json.decode(file.read_bytes(), type=_Usage).model_metrics.items():
                tokens, credits = msgspec.structs.asdict(used.usage), used.total_nano_aiu / 1e9
                self._meter.add(
                    Usage(self._model, model, **tokens, credits=credits, premium_requests=used.requests.cost)
                )


def _environment(home: Path) -> dict[str, str]:
    home.mkdir()
    inherited = {name: os.environ[name].strip() for name in _INHERITED if name in os.environ}
    # The tools are served on loopback, and what they give must not go through a proxy.
    direct = ",".join(filter(None, [inherited.get("no_proxy") or inherited.get("NO_PROXY"), "127.0.0.1"]))
    return inherited | {
        "NO_PROXY": direct,
        "no_proxy": direct,
        "HOME": str(home),
        "COPILOT_HOME": str(home / ".copilot"),
        # The CLI unpacks itself there, which would cost each review seconds in a new one.
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
    }


def _answer(status: int, output: bytes, complaint: str, allowed: tuple[str, ...]) -> ModelReply:
    events = msgspec.json.Decoder(_Event).decode_lines(output)
    messages = [msgspec.json.decode(e.data, type=_Message) for e in events if e.type == "assistant.message"]
    requested = {request.name for message in messages for request in message.tool_requests or ()}
    if not requested.issubset(allowed) or any(event.agent_id for event in events):
        raise EngineError("the model asked for a tool that it was not given")
    for event in events:
        if event.type in _SHORTENED:
            raise EngineError("it dropped part of the prompt, to fit the model's context window")
        if event.type == "session.error":
            raise _explained(msgspec.json.decode(event.data, type=_Failure))
    if status or not messages:
        raise EngineError(f"it ended with status {status} and no answer: {_brief(complaint)}")
    *earlier, last = messages
    return ModelReply(last.content, last.model, [message.model for message in earlier])


def _explained(failure: _Failure) -> EngineError:
    if failure.error_type == "quota" or failure.status_code == 402:
        return EngineError(_brief(failure.message), ReviewOutcome.QUOTA)
    # A query that got no status at all never reached the service.
    passing = is_passing(failure.status_code) if failure.status_code else failure.error_type == "query"
    return EngineError(_brief(failure.message), passing=passing or failure.error_type == "rate_limit")


def _brief(text: str) -> str:
    return redact(text.strip().partition("\n")[0])[:200]

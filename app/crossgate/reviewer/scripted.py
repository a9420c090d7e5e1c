"""An engine that runs in this process and calls no model, for simulations."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import msgspec

from crossgate.config.reviewer import PluggedEngine
from crossgate.reviewer.engine import Engine, ModelReply, Prompt
from crossgate.reviewer.meter import Call, Meter, Usage
from crossgate.reviewer.reply import Remark, Reply

NAME = "scripted"


class ScriptedEngine:
    """An engine whose findings come from a script. None is an approval, and it may raise `EngineError`."""

    def __init__(self, script: Callable[[str, Prompt], Awaitable[Sequence[Remark]]]) -> None:
        self._script = script

    async def ask(self, model: str, prompt: Prompt, meter: Meter) -> ModelReply:
        tokens = len(prompt.instructions + prompt.material) // 4
        await meter.reserve(Call(NAME, model, tokens, 100))
        findings = list(await self._script(model, prompt))
        meter.add(Usage(model, model, tokens, 100))
        verdict: Any = "request_changes" if any(f.severity == "serious" for f in findings) else "approve"
        reply = Reply(ticket=prompt.ticket, findings=findings, summary="Scripted.", verdict=verdict)
        return ModelReply(msgspec.json.encode(reply).decode(), model)

    async def close(self) -> None:
        """It holds nothing."""


def plugged(engine: Engine) -> dict[str, Any]:
    """Give the settings under which this engine serves every model."""
    return {"review_engines": NAME, "review_endpoints": {NAME: PluggedEngine(engine=engine)}}

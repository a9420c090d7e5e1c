"""The step that stands for the built-in reviewer's models."""

from typing import Literal

from crossgate.reviewer.engine import EngineError, Prompt
from crossgate.reviewer.reply import Remark
from crossgate.reviewer.scripted import ScriptedEngine, plugged
from crossgate.sandbox.scenarios.stage import AnyCase, Stage, Step

Answer = AnyCase[Literal["approve", "reject", "down"]]


class Models(Step):
    answer: Answer

    @classmethod
    def spelled_out(cls, written: object) -> object:
        return {"answer": written}

    async def play(self, stage: Stage) -> None:
        async def script(model: str, prompt: Prompt) -> list[Remark]:
            if stage.models == "down":
                raise EngineError("it answered 503", passing=True)
            fault = Remark(file="src", line=1, severity="serious", why="The scenario has the models reject.")
            return [fault] if stage.models == "reject" else []

        had_engine, stage.models = stage.models is not None, self.answer
        if not had_engine:  # An engine is a setting, so it takes a restart.
            await stage.harness.restart(**plugged(ScriptedEngine(script)))
            if stage.repository.pulls:
                await stage.harness.sweep()

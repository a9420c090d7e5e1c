"""The steps that act on the running app and its time."""

from pydantic import Field

from crossgate.reading.doubt import PUSHER_SECONDS
from crossgate.sandbox.scenarios.stage import Action, Stage, Step

MAX_MINUTES = 366 * 24 * 60


class Sweep(Action):
    async def play(self, stage: Stage) -> None:
        # A sweep comes minutes later, when a lost delivery is no longer waited for.
        stage.harness.sandbox.clock.advance(PUSHER_SECONDS)
        await stage.harness.sweep()


class Restart(Action):
    async def play(self, stage: Stage) -> None:
        await stage.harness.restart()


class Wait(Step):
    minutes: float = Field(ge=0, le=MAX_MINUTES)

    @classmethod
    def spelled_out(cls, written: object) -> object:
        return written if isinstance(written, dict) else {"minutes": written}

    async def play(self, stage: Stage) -> None:
        clock = stage.harness.sandbox.clock
        until = clock() + self.minutes * 60
        await stage.harness.settle(within=self.minutes * 60)
        clock.advance(max(until - clock(), 0))

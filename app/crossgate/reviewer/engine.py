"""What an engine is: a prompt in, text and the name of the model that wrote it out."""

from typing import Annotated, Protocol

from msgspec import Meta, Struct

from crossgate.reviewer.meter import Meter
from crossgate_checks.model.attempts import ReviewOutcome

QUOTA_STATUSES = (402, 429)
# A count outside these bounds would undo the spending cap, or could not be stored.
Tokens = Annotated[int, Meta(ge=0, le=10**9)]


class Prompt(Struct, frozen=True):
    instructions: str
    material: str
    # What a reply must repeat. Whoever wrote the diff cannot know it.
    ticket: str


class ModelReply(Struct, frozen=True):
    text: str
    model: str


class EngineError(Exception):
    """The message reaches the check run, so it holds no key and no address."""

    def __init__(
        self,
        message: str,
        outcome: ReviewOutcome = ReviewOutcome.FAILED,
        *,
        passing: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.outcome, self.passing, self.retry_after = outcome, passing, retry_after


class Engine(Protocol):
    async def ask(self, model: str, prompt: Prompt, meter: Meter) -> ModelReply: ...

    async def close(self) -> None: ...

"""What an engine is: a prompt and tools in, text and the name of the model that wrote it out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Protocol

import msgspec
from msgspec import Meta, Struct

from crossgate.reviewer.meter import Meter
from crossgate.reviewer.submission import Image
from crossgate_checks.model.attempts import ReviewOutcome

if TYPE_CHECKING:
    from crossgate.reviewer.tools import Toolbox

# A count outside these bounds would undo the spending cap, or could not be stored.
Tokens = Annotated[int, Meta(ge=0, le=10**9)]
Purpose = Literal["review", "check", "images"]
# More than the vendors count for a screenshot.
_IMAGE_TOKENS = 5000


class Prompt(Struct, frozen=True):
    instructions: str
    material: str
    # What a reply must repeat. Whoever wrote the diff cannot know it.
    ticket: str
    purpose: Purpose = "review"
    images: Sequence[Image] = ()
    tools: "Toolbox | None" = None
    # An engine that may ask for a reply again adds each one as it arrives, so that no objection is lost.
    drafts: list[str] = []

    def expected_tokens(self) -> int:
        """Estimate the next call's input on the high side, with what the tools have given so far."""
        size = len(f"{self.instructions}{self.material}".encode()) + (self.tools.given if self.tools else 0)
        return size // 3 + len(self.images) * _IMAGE_TOKENS


class ModelReply(Struct, frozen=True):
    text: str
    model: str
    # Those that answered earlier in the conversation. A gateway may change the model between calls.
    earlier_models: Sequence[str] = ()
    refused_tools: bool = False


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


def plausible(*counts: object) -> list[int]:
    try:
        return msgspec.convert(counts, list[Tokens], strict=False)
    except msgspec.ValidationError:
        raise EngineError("its count of tokens cannot be true") from None


def is_passing(status: int) -> bool:
    return status in (408, 409, 429) or (status >= 500 and status != 501)

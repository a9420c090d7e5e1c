"""What an engine is: a prompt in, text and the name of the model that wrote it out."""

from dataclasses import dataclass, field
from typing import Annotated, Protocol

from msgspec import Meta, Struct

from crossgate.config.reviewer import ReviewSettings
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

    def __init__(self, message: str, outcome: ReviewOutcome = ReviewOutcome.FAILED) -> None:
        super().__init__(message)
        self.outcome = outcome


@dataclass
class Meter:
    """What one review has used so far, in calls that failed too."""

    settings: ReviewSettings = field(repr=False)
    input_tokens: int = 0
    output_tokens: int = 0
    premium_requests: float = 0
    # None until something with a price is used.
    money: float | None = None

    def add(
        self, asked: str, answered: str, input_tokens: int, output_tokens: int, premium_requests: float = 0
    ) -> None:
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.premium_requests += premium_requests
        if premium_requests and (each := self.settings.review_premium_price) is not None:
            self.money = (self.money or 0) + premium_requests * each
        elif price := self.settings.price_of(answered) or self.settings.price_of(asked):
            self.money = (self.money or 0) + (input_tokens * price[0] + output_tokens * price[1]) / 1e6

    def __str__(self) -> str:
        premium = f", {self.premium_requests:g} premium requests" if self.premium_requests else ""
        money = "" if self.money is None else f", costing {self.money:.4f}"
        return f"{self.input_tokens:,} input and {self.output_tokens:,} output tokens{premium}{money}"


class Engine(Protocol):
    async def ask(self, model: str, prompt: Prompt, meter: Meter) -> ModelReply: ...

    async def close(self) -> None: ...

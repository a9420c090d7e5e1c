"""What a review uses, call by call."""

from dataclasses import dataclass, field

from msgspec import Struct

from crossgate.config.reviewer import ReviewSettings


class Call(Struct, frozen=True):
    """A call that is about to be made, and the most that it is expected to use."""

    engine: str
    model: str
    input_tokens: int
    output_tokens: int


class Usage(Struct, frozen=True):
    asked: str
    # Empty if the engine did not say.
    answered: str
    # With those that were read from a cache, or written to one.
    input_tokens: int
    # With thinking.
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    # What Copilot bills: AI credits, or on a legacy plan premium requests.
    credits: float = 0
    premium_requests: float = 0


@dataclass
class Meter:
    """What one review has used so far, in calls that failed too."""

    settings: ReviewSettings = field(repr=False)
    input_tokens: int = 0
    output_tokens: int = 0
    premium_requests: float = 0
    # None until something with a price is used.
    money: float | None = None

    async def reserve(self, call: Call) -> None:
        """Awaited before every model call. An `EngineError` with the outcome `BUDGET` ends the review."""

    def add(self, used: Usage) -> None:
        self.input_tokens += used.input_tokens
        self.output_tokens += used.output_tokens
        self.premium_requests += used.premium_requests
        if used.premium_requests and (each := self.settings.review_premium_price) is not None:
            self.money = (self.money or 0) + used.premium_requests * each
        elif price := self.settings.price_of(used.answered) or self.settings.price_of(used.asked):
            cost = (used.input_tokens * price[0] + used.output_tokens * price[1]) / 1e6
            self.money = (self.money or 0) + cost

    def __str__(self) -> str:
        premium = f", {self.premium_requests:g} premium requests" if self.premium_requests else ""
        money = "" if self.money is None else f", costing {self.money:.4f}"
        return f"{self.input_tokens:,} input and {self.output_tokens:,} output tokens{premium}{money}"

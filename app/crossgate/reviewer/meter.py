"""What a review uses, call by call."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from crossgate.config.reviewer import ReviewSettings
from crossgate.reviewer.prices import Call, Usage, cost_of, most_for

__all__ = ["Call", "Meter", "Usage"]


@dataclass
class Meter:
    """What one review has used so far, in calls that failed too."""

    settings: ReviewSettings = field(repr=False)
    input_tokens: int = 0
    output_tokens: int = 0
    premium_requests: float = 0
    # None until something with a price is used.
    money: float | None = None
    # The most that calls could have cost which were cut off, or gave no count.
    unreported: float = 0
    # Given each call and the most that it could cost. An `EngineError` with the outcome `BUDGET` refuses it.
    hold: Callable[[Call, float | None], Awaitable[None]] | None = None
    _under_way: float = 0

    @property
    def reserved(self) -> float:
        return self.unreported + self._under_way

    async def reserve(self, call: Call) -> None:
        """Awaited before every model call."""
        most = most_for(call, self.settings)
        if self.hold:
            await self.hold(call, most)
        self._under_way += most or 0

    def add(self, used: Usage) -> None:
        self.release()
        self.input_tokens += used.input_tokens
        self.output_tokens += used.output_tokens
        self.premium_requests += used.premium_requests
        if (cost := cost_of(used, self.settings)) is not None:
            self.money = (self.money or 0) + cost

    def release(self) -> None:
        self._under_way = 0

    def assume_spent(self) -> None:
        """The calls under way may be billed, though no count will come."""
        self.unreported, self._under_way = self.reserved, 0

    def __str__(self) -> str:
        premium = f", {self.premium_requests:g} premium requests" if self.premium_requests else ""
        money = "" if self.money is None else f", costing {self.money:.4f}"
        return f"{self.input_tokens:,} input and {self.output_tokens:,} output tokens{premium}{money}"

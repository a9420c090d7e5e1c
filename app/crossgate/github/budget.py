"""One installation's rate limits: what is left, what is kept for events, and how fast it may write."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from crossgate.base.clock import Clock, SteadyClock
from crossgate.github.errors import RateLimitedError
from crossgate.github.shares import Shares

# Background work stops when this share of a limit is all that is left.
EVENT_RESERVE = 0.3
_BURST_SECONDS = 15
_FIRST_PAUSE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 900


@dataclass(frozen=True)
class Allowance:
    limit: int
    remaining: int
    resets_at: float


class Budget:
    def __init__(self, clock: Clock, writes_per_minute: int = 0) -> None:
        # GitHub gives reset times by the wall clock. Our own waits use the steady one.
        self._clock, self._steady = clock, SteadyClock(clock)
        self.allowances: dict[str, Allowance] = {}
        self._shares = Shares()
        self._paused_until = 0.0
        self._pauses = 0
        self._write_interval = 60 / writes_per_minute if writes_per_minute else 0.0
        self._writes_booked_until = 0.0

    def admit(self, resource: str) -> None:
        """Refuse a request that GitHub would refuse: asking while limited lengthens the ban."""
        ready_at = max(self._on_the_wall(self._paused_until), self._refilled_at(resource, reserve=0))
        if ready_at > self._clock():
            raise RateLimitedError(ready_at)
        scarce = {name for name in self.allowances if self._refilled_at(name, EVENT_RESERVE) > self._clock()}
        self._shares.admit(resource, self.allowances, scarce)

    def left(self, resource: str) -> int:
        allowance = self.allowances[resource]
        return allowance.remaining if self._clock() < allowance.resets_at else allowance.limit

    def background_ready_at(self) -> float:
        refills = (self._refilled_at(resource, EVENT_RESERVE) for resource in self.allowances)
        rested = max(self._paused_until, self._writes_booked_until - _BURST_SECONDS / 2)
        return max([self._on_the_wall(rested), *refills])

    def _on_the_wall(self, moment: float) -> float:
        return moment - self._steady.lead()

    def _refilled_at(self, resource: str, reserve: float) -> float:
        left = self.allowances.get(resource)
        return left.resets_at if left and left.remaining <= left.limit * reserve else 0.0

    async def pace_write(self, *, urgent: bool = False) -> bool:
        """Wait for a turn to write, and say whether there was a wait. An urgent write goes first."""
        if not self._write_interval:
            return False
        now = self._steady()
        turn = max(self._writes_booked_until, now)
        self._writes_booked_until = turn + self._write_interval
        await asyncio.sleep(wait := max(0.0, turn - now - (60 if urgent else _BURST_SECONDS)))
        return wait > 0

    def note_reply(self, resource: str, headers: Mapping[str, str]) -> None:
        values = [headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")]
        if all(value.isdecimal() for value in values):  # Enterprise Server sends none by default.
            self.allowances[resource] = Allowance(*map(int, values))

    def note_success(self) -> None:
        self._pauses = 0

    def note_refusal(self, resource: str, headers: Mapping[str, str]) -> RateLimitedError:
        now = self._steady()
        if (wait := headers.get("retry-after", "")).isdecimal():
            self._paused_until = now + int(wait)
        elif (refill := self._refilled_at(resource, reserve=0)) > self._clock():
            return RateLimitedError(refill)
        elif self._paused_until <= now:
            self._paused_until = now + min(_FIRST_PAUSE_SECONDS * 2**self._pauses, _LONGEST_PAUSE_SECONDS)
            self._pauses += 1
        return RateLimitedError(self._on_the_wall(self._paused_until))

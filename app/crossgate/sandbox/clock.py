"""The sandbox's time, which the app under test shares."""

import time
from functools import lru_cache

JUNE_2026 = 1_780_304_400


class Clock:
    """Stands still, but for `step` seconds before each action. A `live` one also runs with real time."""

    def __init__(self, start: float = JUNE_2026, *, step: float = 2, live: bool = False) -> None:
        self.step = step
        self._live = live
        self._offset = start - (time.monotonic() if live else 0)

    def __call__(self) -> float:
        return self._offset + (time.monotonic() if self._live else 0)

    def advance(self, seconds: float) -> None:
        self._offset += seconds

    def tick(self) -> int:
        self.advance(self.step)
        return self.second

    @property
    def second(self) -> int:
        """GitHub keeps no fractions, so two things can happen at the same time."""
        return int(self())


@lru_cache(maxsize=1024)
def timestamp(second: int | None) -> str | None:
    return None if second is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))

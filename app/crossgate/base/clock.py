"""Time is passed in, so that the sandbox can move it and no test waits."""

from collections.abc import Callable

Clock = Callable[[], float]
DAY = 86_400


class SteadyClock:
    """Runs with a wall clock, but never goes back when that is set back. Waits are measured on it."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last, self._lead = clock(), 0.0

    def __call__(self) -> float:
        now = self._clock()
        self._lead += max(self._last - now, 0)
        self._last = now
        return now + self._lead

    def lead(self) -> float:
        """Give the total number of seconds by which the wall clock has been set back."""
        self()
        return self._lead

"""Time is passed in, so that the sandbox can move it and no test waits."""

from collections.abc import Callable

Clock = Callable[[], float]
DAY = 86_400

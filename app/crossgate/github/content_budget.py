"""GitHub's separate limit on comments and reviews. Meeting it must not stop checks from being written."""

import re
from collections import deque

from crossgate.base.clock import Clock, SteadyClock
from crossgate.github.budget import Budget
from crossgate.github.errors import RateLimitedError

# GitHub allows 500, and does not say whether check runs count among them.
CONTENT_PER_HOUR = 400
_HOUR = 3600
_CONTENT = re.compile(r"/(issues|pulls)/\d+/(comments|reviews|requested_reviewers|reviews/\d+/dismissals)$")


def makes_content(method: str, url: str) -> bool:
    return method != "GET" and _CONTENT.search(url) is not None


class ContentBudget:
    def __init__(self, clock: Clock) -> None:
        self.refusals = Budget(clock)
        self._steady = SteadyClock(clock)
        self._made: deque[float] = deque(maxlen=CONTENT_PER_HOUR)

    def spend(self) -> None:
        """Count one, or refuse it until there is room."""
        self.refusals.admit("core")
        now = self._steady()
        if len(self._made) == CONTENT_PER_HOUR and now < self._made[0] + _HOUR:
            raise RateLimitedError(self._made[0] + _HOUR - self._steady.lead())
        self._made.append(now)

"""Hourly budgets: one for REST and one for GraphQL, for each installation or person."""

from dataclasses import dataclass

from crossgate.sandbox.clock import Clock

HOUR = 3600


@dataclass
class Budget:
    resource: str
    limit: int
    resets_at: int
    used: int = 0

    @property
    def remaining(self) -> int:
        return max(self.limit - self.used, 0)

    @property
    def headers(self) -> dict[str, str]:
        return {
            "x-ratelimit-limit": str(self.limit),
            "x-ratelimit-remaining": str(self.remaining),
            "x-ratelimit-used": str(self.used),
            "x-ratelimit-reset": str(self.resets_at),
            "x-ratelimit-resource": self.resource,
        }


class Limits:
    def __init__(self, clock: Clock, per_hour: int | None) -> None:
        # None means no limits and no headers, as on Enterprise Server.
        self.per_hour = per_hour
        self.content_per_hour = 500
        self._content: dict[int, list[float]] = {}
        self._clock = clock
        self._budgets: dict[tuple[int, str], Budget] = {}

    def admits_content(self, holder_id: int) -> bool:
        """Count a comment or a review, unless the last hour has had too many."""
        made = [at for at in self._content.get(holder_id, ()) if at + HOUR > self._clock()]
        admitted = self.per_hour is None or len(made) < self.content_per_hour
        self._content[holder_id] = [*made, self._clock()] if admitted else made
        return admitted

    def budget(self, holder_id: int, resource: str) -> Budget | None:
        """The present window of `core` or `graphql`. Set its `used` to spend it."""
        if self.per_hour is None:
            return None
        budget = self._budgets.get((holder_id, resource))
        if budget is None or budget.resets_at <= self._clock():
            budget = Budget(resource, self.per_hour, self._clock.second + HOUR)
            self._budgets[holder_id, resource] = budget
        budget.limit = self.per_hour
        return budget

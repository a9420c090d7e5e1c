"""Count each repository's requests, so that a busy one cannot spend the reserve that is kept for events."""

from collections import Counter
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Protocol

from crossgate.github.errors import RateLimitedError

# The repository for whose deliveries the current job works.
spender: ContextVar[int | None] = ContextVar("spender", default=None)
# A repository that has taken this share of a limit gets none of the reserve.
NOISY_SHARE = 0.1


class _Allowance(Protocol):
    @property
    def limit(self) -> int: ...

    @property
    def resets_at(self) -> float: ...


class ShareSpentError(RateLimitedError):
    def __init__(self, retry_at: float, *, spare_writes: bool) -> None:
        super().__init__(retry_at)
        self.args = ("this repository has used up its share of GitHub's rate limit",)
        # Whether it may still write a check that withdraws nothing.
        self.spare_writes = spare_writes


class Shares:
    """The requests that each repository has made this hour. Nearly every query costs one point."""

    def __init__(self) -> None:
        self._hours: dict[str, tuple[float, Counter[int]]] = {}

    def admit(self, resource: str, allowances: Mapping[str, _Allowance], scarce: set[str]) -> None:
        """`scarce` names the limits of which only the reserve is left.

        Only queries are refused. Every job begins with one, and a withdrawal is a REST request.
        """
        if (repository := spender.get()) is None:
            return
        spent = [
            name
            for name in scarce
            if self._of(name, allowances[name])[repository] >= allowances[name].limit * NOISY_SHARE
        ]
        if spent and resource == "graphql":
            refilled_at = max(allowances[name].resets_at for name in spent)
            raise ShareSpentError(refilled_at, spare_writes="core" not in scarce)
        if resource in allowances:
            self._of(resource, allowances[resource])[repository] += 1

    def _of(self, resource: str, allowance: _Allowance) -> Counter[int]:
        # A late reply may carry the previous hour's reset time, so only a later time starts a new count.
        if resource not in self._hours or self._hours[resource][0] < allowance.resets_at:
            self._hours[resource] = allowance.resets_at, Counter()
        return self._hours[resource][1]

"""Ways to make the sandbox slow, broken or out of date."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import dataclass
from enum import StrEnum
from math import inf

from aiohttp import web

from crossgate.sandbox.model.limits import Budget
from crossgate.sandbox.model.pull import Pull
from crossgate.sandbox.model.repository import Repository
from crossgate.sandbox.oddities import Oddities
from crossgate.sandbox.routing import Call, Request, reply

Hook = Callable[[Request], Awaitable[None] | None]
Match = str | Callable[[Request], bool] | None
PRIMARY = "API rate limit exceeded for installation."
SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
CHECK_WRITES = ("create_check_run", "update_check_run")


def writes_check(request: Request) -> bool:
    return request.name in CHECK_WRITES


class Failure(StrEnum):
    SERVER_ERROR = "500"
    BAD_GATEWAY = "502-html"
    UNKNOWN_STATUS = "520"
    BROKEN_JSON = "broken-json"
    DISCONNECT = "disconnect"
    # The hour's budget is spent: x-ratelimit-remaining is 0. GraphQL says so with a 200.
    LIMIT_403 = "limit-403"
    LIMIT_429 = "limit-429"
    # Secondary limits show plenty remaining. The bare one has no retry-after either.
    SECONDARY_403 = "secondary-403"
    SECONDARY_429 = "secondary-429"
    SECONDARY_BARE = "secondary-bare"


@dataclass
class Fault:
    failure: Failure
    match: Match
    times: float
    applied: bool
    seconds: int

    def matches(self, request: Request) -> bool:
        return self.match(request) if callable(self.match) else self.match in (None, request.name)

    def answer(self, call: Call) -> web.Response:
        match self.failure:
            case Failure.SERVER_ERROR:
                return reply({"message": "Server Error"}, 500)
            case Failure.BAD_GATEWAY:
                return web.Response(
                    status=502, text="<html><h1>Unicorn!</h1></html>", content_type="text/html"
                )
            case Failure.UNKNOWN_STATUS:
                return web.Response(status=520, text="error code: 520")
            case Failure.BROKEN_JSON:
                return web.Response(text='{"data": {"repos', content_type="application/json")
            case Failure.DISCONNECT:
                if call.http.transport:
                    call.http.transport.abort()
                return web.Response(status=499)
            case Failure.LIMIT_403 | Failure.LIMIT_429:
                spent = Budget(call.resource, 5000, call.sandbox.clock.second + self.seconds, used=5000)
                return out_of_budget(spent, int(self.failure[-3:]))
            case Failure.SECONDARY_BARE:
                return reply({"message": SECONDARY}, 403)
            case Failure.SECONDARY_403 | Failure.SECONDARY_429:
                return reply(
                    {"message": SECONDARY}, int(self.failure[-3:]), {"retry-after": str(self.seconds)}
                )


class Refusal(Fault):
    def answer(self, call: Call) -> web.Response:
        return reply({"message": "Sorry, this is taking too long to generate."}, 422)


def out_of_budget(budget: Budget, status: int = 403) -> web.Response:
    if budget.resource == "graphql":
        return reply({"errors": [{"type": "RATE_LIMITED", "message": PRIMARY}]}, 200, budget.headers)
    return reply({"message": PRIMARY}, status, budget.headers)


@dataclass
class Lag:
    earlier: Repository | Pull
    reads: float


class Faults:
    def __init__(self) -> None:
        # Real seconds for each request: half before it takes effect, half after.
        self.latency = 0.0
        # Called, and awaited if need be, before a request takes effect and before its answer is sent.
        self.on_request: Hook | None = None
        self.on_reply: Hook | None = None
        self.oddities = Oddities()
        self._faults: list[Fault] = []
        self._lags: dict[int, Lag] = {}

    def fail(
        self,
        failure: Failure | str = Failure.SERVER_ERROR,
        match: Match = None,
        *,
        times: float = 1,
        applied: bool = False,
        seconds: int = 60,
    ) -> None:
        """Fail the next matching requests. If `applied`, they take effect and only the reply is lost."""
        self._faults.append(Fault(Failure(failure), match, times, applied, seconds))

    def refuse(self, match: Match, *, times: float = inf) -> None:
        """Answer 422, as GitHub does where a diff is too large to make."""
        self._faults.append(Refusal(Failure.SERVER_ERROR, match, times, False, 0))

    def lag(self, subject: Repository | Pull, *, reads: float = inf) -> None:
        """Answer the next reads of its repository with the subject as it is now, whatever happens to it."""
        if isinstance(subject, Pull):
            self._lags[subject.repository.id] = Lag(copy(subject), reads)
            return
        earlier = copy(subject)
        earlier.branches, earlier.queue = copy(subject.branches), copy(subject.queue)
        earlier.branches.tips = dict(subject.branches.tips)
        earlier.branches.activity = list(subject.branches.activity)
        earlier.checks = copy(subject.checks)
        # A suite's list of runs is replaced, never changed.
        earlier.checks.suites = {
            sha: {app: copy(suite) for app, suite in suites.items()}
            for sha, suites in subject.checks.suites.items()
        }
        earlier.pulls = {number: copy(pull) for number, pull in subject.pulls.items()}
        for pull in earlier.pulls.values():
            pull.repository = earlier
        self._lags[subject.id] = Lag(earlier, reads)

    def clear(self) -> None:
        """End all failures and lags."""
        self._faults.clear()
        self._lags.clear()
        self.oddities.clear()

    def take(self, request: Request) -> Fault | None:
        fault = next((fault for fault in self._faults if fault.matches(request)), None)
        if fault:
            fault.times -= 1
            self._faults = [other for other in self._faults if other.times > 0]
        return fault

    def as_read(self, repository: Repository) -> Repository:
        if (lag := self._lags.get(repository.id)) is None:
            return repository
        lag.reads -= 1
        if lag.reads <= 0:
            del self._lags[repository.id]
        if isinstance(lag.earlier, Repository):
            return lag.earlier
        view = copy(repository)
        view.pulls = repository.pulls | {lag.earlier.number: lag.earlier}
        return view

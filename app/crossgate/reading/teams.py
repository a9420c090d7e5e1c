"""Who is in a team, and who may own code. Answers are kept, so most evaluations ask for none."""

from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from crossgate.github import owners
from crossgate.github.errors import (
    GitHubError,
    InstallationGoneError,
    NotFoundError,
    RateLimitedError,
    RepositoryNotFoundError,
)
from crossgate.github.repository import Repository
from crossgate.reading.access import WRITERS
from crossgate.reading.doubt import RETRY_SECONDS
from crossgate.reading.gaps import is_refusal
from crossgate_checks.model.ownership import Team
from crossgate_checks.text.wording import closest

T = TypeVar("T")
MAX_MEMBERS = 5000
# A snapshot is stored with each decision, so it holds only this many who took no part.
_MEMBERS_KEPT = 100
_LOGINS_CACHED = 200_000


class Failed(NamedTuple):
    # As plain text that follows the name of what was asked for.
    why: str
    is_outage: bool = False


class _Answer(NamedTuple):
    value: Any
    asked_at: float
    epoch: Hashable


class Answers(LRUCache[Hashable, _Answer]):
    def __init__(self) -> None:
        super().__init__(_LOGINS_CACHED, lambda each: 1 + len(each.value) if _is_team(each.value) else 1)


def _is_team(value: object) -> bool:
    return isinstance(value, frozenset)


@dataclass
class Asker:
    """The questions of one evaluation. The defaults suit a caller that keeps nothing and never retries."""

    repository: Repository
    answers: Answers = field(default_factory=Answers)
    now: float = 0
    # An answer serves only if it was asked for after this time, and under the same epoch.
    after: float = -inf
    epoch: Hashable = None
    # True while a temporary failure should be raised, so that the evaluation is tried again.
    is_patient: bool = False
    met_outage: bool = False
    _asked: set[Hashable] = field(default_factory=set)

    async def ask(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T | Failed:
        last = self.answers.get(key)
        if last is None or not (key in self._asked or self._serves(last)):
            was_out = last is not None and isinstance(last.value, Failed) and last.value.is_outage
            value = await self.attempt(read, failed_before=was_out)
            self.answers[key] = last = _Answer(value, self.now, self.epoch)
            self._asked.add(key)
        answer: T | Failed = last.value
        self.met_outage |= isinstance(answer, Failed) and answer.is_outage
        return answer

    def _serves(self, answer: _Answer) -> bool:
        after = max(self.after, self.now - RETRY_SECONDS) if isinstance(answer.value, Failed) else self.after
        return answer.epoch == self.epoch and after < answer.asked_at <= self.now

    async def attempt(self, read: Callable[[], Awaitable[T]], *, failed_before: bool = False) -> T | Failed:
        try:
            return await read()
        except (RateLimitedError, InstallationGoneError, RepositoryNotFoundError):
            raise
        except GitHubError as error:
            if error.status == 403:
                return Failed("cannot be read without the organisation permission Members: read")
            if error.status == 401 or (self.is_patient and not (failed_before or is_refusal(error))):
                raise
            return Failed(f"cannot be read ({error})", is_outage=not is_refusal(error))

    async def team(self, name: str, involved: set[str], *, as_owner: bool) -> Team:
        organisation, _, slug = name.partition("/")
        repository = self.repository
        if organisation != repository.url_names["owner"].lower():
            return Team(name, fault="is not a team of the account that owns this repository")
        members = await self.ask(("members", name), partial(self._members, organisation, slug))
        if isinstance(members, Failed | str):
            return Team(name, fault=members if isinstance(members, str) else members.why)
        may_own: bool | Failed = True
        if as_owner:
            may_own = await self.ask(("visible", name), partial(owners.is_visible, repository, slug))
        if as_owner and may_own is True:
            key = "access", repository.id, name
            may_own = await self.ask(key, partial(owners.team_can_write, repository, slug))
        if isinstance(may_own, Failed):
            return Team(name, fault=may_own.why)
        kept = {*sorted(members - involved)[:_MEMBERS_KEPT], *(members & involved)}
        return Team(name, tuple(sorted(kept)), may_own=may_own)

    async def _members(self, organisation: str, slug: str) -> frozenset[str] | str:
        """Give the logins, or why there are none to give."""
        try:
            found = await owners.members(self.repository, slug, MAX_MEMBERS)
        except NotFoundError:
            guess = None
            with suppress(NotFoundError):  # A personal account has no teams.
                guess = closest(slug, set(await owners.visible_teams(self.repository)) - {slug}, 0.75)
            advice = f" (did you mean @{organisation}/{guess}?)" if guess else ""
            return f"does not exist, or is hidden from Crossgate{advice}"
        return f"has more than {MAX_MEMBERS:,} members" if found is None else found

    async def lacks_write_access(self, login: str) -> bool:
        """Where GitHub does not say, the person stays an owner, so that nobody else can stand in."""
        key = "permission", self.repository.id, login
        permission = await self.ask(key, partial(self.repository.permission, login))
        return not isinstance(permission, Failed) and permission not in WRITERS

    async def login_with(self, address: str) -> str | None:
        key = "address", self.repository.id, address
        login = await self.ask(key, partial(owners.login_with_address, self.repository, address))
        return None if isinstance(login, Failed) else login

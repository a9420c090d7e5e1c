"""Reading a URL's parameters. Each fault is a 400 that names the parameter."""

import base64
import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from typing import TypeVar

import msgspec
from msgspec import Struct
from yarl import URL

from crossgate.clock import DAY
from crossgate.store.counting import AUTOMATION, UNDECLARED
from crossgate.store.dashboard.search import LARGEST_ID, Search
from crossgate.web.base.request import PageError, Visit
from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import Reason, Verdict
from crossgate_checks.evidence import UNKNOWN
from crossgate_checks.wording import series

S = TypeVar("S", bound=Struct)
PAGE_SIZE = 50
FILTERS = {
    "repository": "A repository's full name or id.",
    "verdict": "The verdict.",
    "reason": "The reason.",
    "family": "A model family among the builders, or `unknown`, `undeclared` or `automation`.",
    "author": "The login of the account that opened the pull request.",
    "since": "The first day, as YYYY-MM-DD in UTC.",
    "until": "The last day, as YYYY-MM-DD in UTC.",
    "open": "`true` for only the present decision of each open pull request.",
}
_LOGIN = re.compile(r"@?([\w.-]{1,100})(?:\[bot\])?", re.ASCII)


def builder_names(catalog: Catalog) -> dict[str, str]:
    return {**catalog.families, UNKNOWN: "Unknown", UNDECLARED: "Undeclared", AUTOMATION: "Automation"}


def cursor_for(position: Struct | None) -> str | None:
    return base64.urlsafe_b64encode(msgspec.json.encode(position)).decode().rstrip("=") if position else None


class Query:
    def __init__(self, visit: Visit, *names: str, ignore_others: bool = False) -> None:
        self._visit, query = visit, visit.request.query
        for name in query:
            if name not in names and not ignore_others:
                raise _fault(name[:50], f"is not a parameter here. These are: {series(names, most=20)}")
            if len(query.getall(name)) > 1:
                raise _fault(name, "is given more than once")
        # A form sends its empty fields too.
        self.given = {name: value.strip() for name, value in query.items() if value.strip()}

    def link(self, path: str, **changes: str | int | None) -> str:
        """Give this query at a path. A value of None takes a parameter away."""
        kept = {name: value for name, value in (self.given | changes).items() if value is not None}
        return str(URL(path).with_query(kept))

    def choice(self, name: str, options: Collection[str]) -> str | None:
        if name not in self.given:
            return None
        value = self.given[name] = self.given[name].lower()
        if value not in options:
            raise _fault(name, f"must be {series(list(options), 'or', most=50)}")
        return value

    def whole(self, name: str, most: int = LARGEST_ID) -> int | None:
        if (text := self.given.get(name)) is None:
            return None
        if not (re.fullmatch(r"[0-9]{1,19}", text) and 1 <= int(text) <= most):
            raise _fault(name, f"must be a whole number from 1 to {most:,}")
        return int(text)

    def cursor(self, shape: type[S]) -> S | None:
        if (text := self.given.get("cursor")) is None:
            return None
        try:
            return msgspec.json.decode(base64.urlsafe_b64decode(text + "=="), type=shape)
        except (ValueError, msgspec.DecodeError):
            raise _fault("cursor", "is not one that an earlier page gave") from None

    def repository_ids(self) -> list[int]:
        """Give the repository that is asked for, or else all that the viewer can read."""
        ids = chosen_repositories(self._visit, self.given.get("repository", ""))
        if "repository" in self.given:
            self.given["repository"] = self._visit.viewer.repositories[ids[0]]
        return ids

    def search(self) -> Search:
        since, until = self._midnight("since"), self._midnight("until")
        if since is not None and until is not None and until < since:
            raise _fault("until", "is earlier than since")
        return Search(
            repository_ids=self.repository_ids(),
            verdict=self.choice("verdict", list(Verdict)),
            reason=self.choice("reason", list(Reason)),
            builder=self.choice("family", builder_names(self._visit.context.catalog)),
            opener=self._login("author"),
            since=since,
            before=None if until is None else until + DAY,
            only_open=self.choice("open", ("true", "false")) == "true",
        )

    def _midnight(self, name: str) -> float | None:
        if name not in self.given:
            return None
        try:
            return datetime.combine(date.fromisoformat(self.given[name]), time(), UTC).timestamp()
        except ValueError:
            raise _fault(name, "must be a date, such as 2026-06-30") from None

    def _login(self, name: str) -> str | None:
        if name not in self.given:
            return None
        if found := _LOGIN.fullmatch(self.given[name].lower()):
            return found[1]
        raise _fault(name, "must be a GitHub login")


def chosen_repositories(visit: Visit, wanted: str) -> list[int]:
    names = visit.viewer.repositories
    if not wanted:
        return list(names)
    if found := [id for id, name in names.items() if wanted.lower() in (name.lower(), str(id))]:
        return found
    raise _fault("repository", "must be the OWNER/NAME or id of a repository that you can read")


def _fault(name: str, problem: str) -> PageError:
    return PageError(400, f"“{name}” {problem}.")

"""What a route is given, and how one is declared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
from aiohttp import web

from crossgate.sandbox.model.errors import GitHubRefusalError, not_found

if TYPE_CHECKING:
    from crossgate.sandbox.model.apps import Token
    from crossgate.sandbox.model.pull import Pull
    from crossgate.sandbox.model.repository import Repository
    from crossgate.sandbox.world import Sandbox

T = TypeVar("T")
NOT_ACCESSIBLE = "Resource not accessible by integration"


@dataclass(slots=True)
class Request:
    """A line of the request log."""

    # The GraphQL operation, or the name of the REST route's function.
    name: str
    method: str
    path: str
    at: float
    # A GraphQL operation's variables, or the parameters in a REST path and query.
    variables: Mapping[str, Any]
    installation_id: int | None = None
    resource: str = "core"
    points: int = 0
    # 0 until it is answered.
    status: int = 0


@dataclass
class Call:
    sandbox: Sandbox
    http: web.Request
    body: bytes
    logged: Request
    credential: Token | None = None
    headers: dict[str, str] = field(default_factory=dict)
    _views: dict[int, Repository] = field(default_factory=dict)

    @property
    def resource(self) -> str:
        return self.logged.resource

    @property
    def token(self) -> Token:
        if self.credential is None:
            raise GitHubRefusalError("Requires authentication", 401)
        return self.credential

    def json(self, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body or b"{}", type=shape)
        except msgspec.ValidationError as error:
            raise GitHubRefusalError(f"Invalid request.\n\n{error}") from None
        except msgspec.DecodeError:
            raise GitHubRefusalError("Problems parsing JSON", 400) from None

    def number(self, name: str) -> int:
        """A whole number in the path."""
        if not self.http.match_info[name].isdecimal():
            raise not_found()
        return int(self.http.match_info[name])

    def view(self, repository: Repository) -> Repository:
        """The repository as this read sees it, which may be as it was."""
        if repository.id not in self._views:
            self._views[repository.id] = self.sandbox.faults.as_read(repository)
        return self._views[repository.id]

    def repository(self, permission: str, level: str = "read") -> Repository:
        """The one in the path, if the token may use it so."""
        address = "{owner}/{repo}".format_map(self.http.match_info)
        repository = self.sandbox.addresses.get(address.lower())
        if repository is None or not self.token.sees(repository):
            raise not_found()
        if repository.full_name.lower() != address.lower():
            moved = web.HTTPMovedPermanently if self.http.method == "GET" else web.HTTPTemporaryRedirect
            raise moved(self.sandbox.url + self.http.raw_path.replace(address, repository.full_name, 1))
        if not self.token.allows(repository, permission, level):
            raise GitHubRefusalError(NOT_ACCESSIBLE, 403)
        if level == "read":
            return self.view(repository)
        if repository.archived:
            raise GitHubRefusalError("Repository was archived so is read-only.", 403)
        return repository

    def pull(self, permission: str = "pull_requests", level: str = "read") -> Pull:
        if pull := self.repository(permission, level).pulls.get(self.number("pull_number")):
            return pull
        raise not_found()

    def _query_number(self, name: str, default: int) -> int:
        given = self.http.query.get(name, "")
        return (int(given) if given.isdecimal() else 0) or default

    def page(self, items: Sequence[T], cursor: str | None = None) -> Sequence[T]:
        """One page, with a Link to the next: by `page`, or by the named cursor parameter."""
        size = min(self._query_number("per_page", 30), 100)
        start = self._query_number(cursor, 0) if cursor else (self._query_number("page", 1) - 1) * size
        if start + size < len(items):
            following = {cursor: start + size} if cursor else {"page": start // size + 2}
            self.headers["Link"] = f'<{self.http.url.update_query(following)}>; rel="next"'
        return items[start : start + size]


Handler = Callable[[Call], object]
# "app" takes the app's JWT and "token" an installation's or a person's; "anyone" is not checked.
Caller = Literal["app", "token", "anyone"]


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Handler
    caller: Caller
    status: int
    # Under the API's address, as opposed to the site's.
    api: bool


class Routes(list[Route]):
    """A module's routes. A handler returns what to send as JSON, or a whole response."""

    def add(
        self, method: str, path: str, *, caller: Caller = "token", status: int = 200, api: bool = True
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, caller, status, api))
            return handler

        return register


def reply(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(content)
    return web.Response(
        body=body, status=status, headers=headers, content_type="application/json", charset="utf-8"
    )

"""The requests about teams, and about the files and addresses that name code owners."""

from contextlib import aclosing
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from crossgate.github import shapes
from crossgate.github.errors import GitHubError, NotFoundError
from crossgate.github.repository import Repository
from crossgate_checks.owners.file import CODEOWNERS_PATHS

_TEAMS = "/orgs/{owner}/teams"
# Without it, GitHub says only whether the team has any access.
_WITH_PERMISSIONS = "application/vnd.github.v3.repository+json"


class BranchFiles(shapes.Shape):
    """What a branch has in each of the places for CODEOWNERS."""

    tip: shapes.Oid | None
    owners_github: shapes.Sized | None
    owners_root: shapes.Sized | None
    owners_docs: shapes.Sized | None


class _Login(Struct):
    login: str


class _Team(Struct):
    slug: str
    privacy: str = "secret"


class _Rights(Struct):
    push: bool = False


class _Grant(Struct):
    permissions: _Rights


class _Signature(Struct):
    email: str = ""


class _Signed(Struct):
    author: _Signature | None


class _Commit(Struct):
    commit: _Signed
    author: dict[str, object] | None


async def owner_files(repository: Repository, revision: str) -> BranchFiles:
    github, root, docs = (f"{revision}:{path}" for path in CODEOWNERS_PATHS)
    owner, _, name = repository.name.partition("/")
    places: dict[str, Any] = {"tip": revision, "github": github, "root": root, "docs": docs}
    shape = shapes.InRepository[BranchFiles]
    reply = await repository.client.query(shape, "OwnerFiles", "owners", owner=owner, name=name, **places)
    return reply.repository


async def members(repository: Repository, slug: str, most: int) -> frozenset[str] | None:
    """GitHub includes child teams, and leaves out those who are only invited. None: more than `most`."""
    url, logins = _TEAMS + "/{slug}/members?per_page=100", set[str]()
    async for member in repository.client.each(_Login, url, **repository.url_names, slug=slug):
        logins.add(member.login.lower())
        if len(logins) > most:
            return None
    return frozenset(logins)


async def visible_teams(repository: Repository) -> list[str]:
    """Give the slugs on the first page."""
    found = await repository.client.fetch(list[_Team], _TEAMS + "?per_page=100", **repository.url_names)
    return [team.slug.lower() for team in found if team.privacy != "secret"]


async def is_visible(repository: Repository, slug: str) -> bool:
    team = await repository.client.fetch(_Team, _TEAMS + "/{slug}", **repository.url_names, slug=slug)
    return team.privacy != "secret"


async def team_can_write(repository: Repository, slug: str) -> bool:
    """Access through a parent team counts."""
    path = f"/orgs/{repository.url_names['owner']}/teams/{slug}/repos/{repository.name}"

    async def read() -> bytes:
        async with aclosing(repository.client.stream(path, _WITH_PERMISSIONS)) as chunks:
            return b"".join([chunk async for chunk in chunks])

    try:
        return msgspec.json.decode(await repository.confirming_absence(read), type=_Grant).permissions.push
    except NotFoundError:
        return False
    except msgspec.DecodeError as error:
        raise GitHubError(f"GitHub's reply could not be understood ({error})") from error


async def login_with_address(repository: Repository, address: str) -> str | None:
    """No API looks up an address. But GitHub credits a commit to the account that has its address."""
    url = "/repos/{owner}/{repo}/commits?per_page=20{&author}"
    read = partial(repository.client.fetch, list[_Commit], url, **repository.url_names, author=address)
    for each in await repository.confirming_absence(read):
        login, signed = (each.author or {}).get("login"), each.commit.author
        if isinstance(login, str) and signed and signed.email.lower() == address:
            return login.lower()
    return None

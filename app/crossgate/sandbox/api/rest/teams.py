"""REST: an organisation's teams."""

from aiohttp import web

from crossgate.sandbox.clock import timestamp
from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.accounts import Account
from crossgate.sandbox.model.errors import GitHubRefusalError, not_found
from crossgate.sandbox.model.owner import Owner, Team
from crossgate.sandbox.model.payloads import Json
from crossgate.sandbox.routing import NOT_ACCESSIBLE, Call, Routes

routes = Routes()


def _organisation(call: Call) -> Owner:
    account, holder = call.sandbox.accounts.find(call.http.match_info["org"]), call.token.holder
    if account is None or account.kind != "Organization":
        raise not_found()
    owner = call.sandbox.owner(account.login)
    if isinstance(holder, Account):
        if not any(holder in repository.collaborators for repository in owner.repositories):
            raise not_found()
    elif holder is not owner.installation or "members" not in call.token.permissions:
        raise GitHubRefusalError(NOT_ACCESSIBLE, 403)
    return owner


def _seen(call: Call) -> list[Team]:
    """A person sees a secret team only from inside it."""
    holder, teams = call.token.holder, _organisation(call).teams.values()
    return [t for t in teams if not (t.secret and isinstance(holder, Account)) or holder in t.everyone]


def _team(call: Call) -> Team:
    slug = call.http.match_info["team_slug"].lower()
    if found := next((team for team in _seen(call) if team.slug == slug), None):
        return found
    raise not_found()


@routes.add("GET", "/orgs/{org}/teams")
def list_teams(call: Call) -> list[Json]:
    return [team.described() for team in call.page(_seen(call))]


@routes.add("GET", "/orgs/{org}/teams/{team_slug}")
def get_team(call: Call) -> Json:
    team = _team(call)
    dates = dict.fromkeys(("created_at", "updated_at"), timestamp(team.created_at))
    organisation = payloads.organisation(team.owner) | dates
    organisation |= dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0)
    organisation |= dict.fromkeys(("has_organization_projects", "has_repository_projects"), False)
    page = f"{call.sandbox.url}/{team.owner.account.login}"
    organisation |= {"html_url": page, "type": "Organization", "archived_at": None}
    counts = {"members_count": len(team.everyone), "repos_count": len(team.grants)}
    return team.described() | dates | counts | {"organization": organisation}


@routes.add("GET", "/orgs/{org}/teams/{team_slug}/members")
def list_team_members(call: Call) -> list[Json]:
    team = _team(call)
    members = sorted(team.everyone if team.listed_as is None else team.listed_as, key=lambda each: each.id)
    return [payloads.user(call.sandbox, each) for each in call.page(members)]


@routes.add("GET", "/orgs/{org}/teams/{team_slug}/repos/{owner}/{repo}")
def get_team_access(call: Call) -> Json | web.Response:
    repository = call.repository("metadata")
    if (role := _team(call).role_in(repository)) == "none":
        raise not_found()
    if "repository+json" not in call.http.headers.get("accept", ""):
        return web.Response(status=204)
    return payloads.repository(repository) | {"permissions": payloads.rights(role), "role_name": role}


@routes.add("GET", "/repos/{owner}/{repo}/commits")
def list_commits(call: Call) -> list[Json]:
    """It follows first parents only."""
    repository, author = call.repository("contents"), call.http.query.get("author", "").lower()
    commit, found = repository.resolve("HEAD"), []
    while commit:
        if author in ("", commit.author.email.lower()):
            found.append(commit)
        commit = commit.parents[0] if commit.parents else None
    return [payloads.commit(repository, each) for each in call.page(found)]

"""REST: someone's role in an organisation. The account `admin` owns every one."""

from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.errors import not_found
from crossgate.sandbox.model.payloads import Json
from crossgate.sandbox.routing import Call, Routes

routes = Routes()


@routes.add("GET", "/orgs/{org}/memberships/{username}")
def get_membership(call: Call) -> Json:
    sandbox = call.sandbox
    organisation, account = (
        sandbox.accounts.find(call.http.match_info[part]) for part in ("org", "username")
    )
    if organisation is None or account is None or organisation.kind != "Organization":
        raise not_found()
    owner = sandbox.owner(organisation.login)
    is_member = any(account in repository.collaborators for repository in owner.repositories)
    if (
        not is_member
        or call.token.holder is not owner.installation
        or "members" not in call.token.permissions
    ):
        raise not_found()
    role = "admin" if account.login == "admin" else "member"
    described = {"state": "active", "role": role, "organization": payloads.organisation(owner)}
    return payloads.membership(owner, account) | described


@routes.add("GET", "/orgs/{org}/members")
def list_members(call: Call) -> list[Json]:
    """To anyone who may not see the members, GitHub lists the public ones, and here none is."""
    sandbox = call.sandbox
    organisation = sandbox.accounts.find(call.http.match_info["org"])
    if organisation is None or organisation.kind != "Organization":
        raise not_found()
    owner, role = sandbox.owner(organisation.login), call.http.query.get("role", "all")
    if call.token.holder is not owner.installation or "members" not in call.token.permissions:
        return []
    members = {account.id: account for each in owner.repositories for account in each.collaborators}
    wanted = [
        each for each in members.values() if role in ("all", "admin" if each.login == "admin" else "member")
    ]
    return [payloads.user(sandbox, each) for each in call.page(wanted)]

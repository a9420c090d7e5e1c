"""An organisation or person that owns repositories, with its members and teams."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.accounts import Account
from crossgate.sandbox.model.apps import ROLES, Installation
from crossgate.sandbox.model.payloads import Json

if TYPE_CHECKING:
    from crossgate.sandbox.model.repository import Repository
    from crossgate.sandbox.world import Sandbox


class Owner:
    def __init__(self, sandbox: Sandbox, account: Account) -> None:
        self.sandbox = sandbox
        self.account = account
        self.repositories: list[Repository] = []
        self.installation: Installation | None = None
        self.teams: dict[str, Team] = {}

    def install(self) -> Installation:
        self.installation = installation = Installation(self)
        self.sandbox.installations[installation.id] = installation
        installation.announce("created")
        return installation

    def team(self, name: str) -> Team:
        if name not in self.teams:
            self.teams[name] = Team(self, name)
        return self.teams[name]

    def remove_member(self, login: str) -> None:
        """Takes away all access, and says so in one event that names no repository."""
        account = self.sandbox.accounts[login]
        for team in self.teams.values():
            team.members.discard(account)
        for repository in self.repositories:
            repository.collaborators.pop(account, None)
        membership = payloads.membership(self, account)
        self.emit("organization", "member_removed", "admin", lambda: {"membership": membership})

    def rename(self, login: str) -> None:
        """Unlike a repository's old name, an account's does not redirect."""
        changes = {"login": {"from": self.account.login}}
        for repository in self.repositories:
            del self.sandbox.addresses[repository.full_name.lower()]
        self.sandbox.accounts.rename(self.account, login)
        for repository in self.repositories:
            self.sandbox.register(repository)
        account = payloads.user(self.sandbox, self.account)
        fields = {"account": account, "changes": changes, "target_type": self.account.kind}
        self.emit("installation_target", "renamed", "admin", lambda: fields)

    def emit(self, event: str, action: str | None, by: str, fields: Callable[[], Json]) -> None:
        self.sandbox.webhooks.emit(self.installation, None, event, action, by, fields)


class Team:
    def __init__(self, owner: Owner, name: str) -> None:
        self.owner = owner
        self.name = name
        self.id = next(owner.sandbox.ids)
        self.members: set[Account] = set()
        self.grants: dict[int, str] = {}
        self.created_at = owner.sandbox.clock.second
        self.parent: Team | None = None
        self.secret = False
        # Set it to have GitHub go on listing these, as a lagging read does.
        self.listed_as: set[Account] | None = None

    @property
    def slug(self) -> str:
        return self.name.lower()

    @property
    def everyone(self) -> set[Account]:
        children = (team for team in self.owner.teams.values() if team.parent is self)
        return self.members.union(*(child.everyone for child in children))

    def role_in(self, repository: Repository) -> str:
        inherited = self.parent.role_in(repository) if self.parent else "none"
        return max(self.grants.get(repository.id, "none"), inherited, key=ROLES.index)

    def described(self) -> Json:
        sandbox, organisation = self.owner.sandbox, self.owner.account.login
        url = f"{sandbox.api_url}/orgs/{organisation}/teams/{self.slug}"
        return payloads.team(self) | {
            "url": url,
            "html_url": f"{sandbox.url}/orgs/{organisation}/teams/{self.slug}",
            "members_url": f"{url}/members{{/member}}",
            "repositories_url": f"{url}/repos",
            "description": None,
            "permission": "pull",
            "privacy": "secret" if self.secret else "closed",
            "notification_setting": "notifications_enabled",
            "type": "organization",
            "parent": self.parent and self.parent.described(),
        }

    def make_secret(self) -> None:
        self.secret = True
        fields = {"team": self.described(), "changes": {"privacy": {"from": "closed"}}}
        self.owner.emit("team", "edited", "admin", lambda: fields)

    def delete(self) -> None:
        del self.owner.teams[self.name]
        self.owner.emit("team", "deleted", "admin", lambda: {"team": self.described()})

    def add(self, login: str) -> None:
        self.members.add(self.owner.sandbox.accounts[login])
        self._announce_member("added", login)

    def remove(self, login: str) -> None:
        self.members.discard(self.owner.sandbox.accounts[login])
        self._announce_member("removed", login)

    def set_permission(self, repository: Repository, permission: str) -> None:
        had = self.grants.get(repository.id, "none")
        self.grants[repository.id] = permission
        fields: Json = {"team": payloads.team(self)}
        if permission == "none":
            repository.emit("team", "removed_from_repository", "admin", lambda: fields)
        elif had == "none":
            repository.emit("team", "added_to_repository", "admin", lambda: fields)
            repository.emit("team_add", None, "admin", lambda: fields)
        else:
            changes = {"repository": {"permissions": {"from": payloads.rights(had)}}}
            repository.emit("team", "edited", "admin", lambda: fields | {"changes": changes})

    def _announce_member(self, action: str, login: str) -> None:
        sandbox = self.owner.sandbox
        member = payloads.user(sandbox, sandbox.accounts[login])
        fields = {"scope": "team", "member": member, "team": self.described()}
        self.owner.emit("membership", action, "admin", lambda: fields)

"""The registered app, its installations, and the tokens that speak for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from msgspec import Meta, Struct

from crossgate.config.manifest import MANIFEST
from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.accounts import Account

if TYPE_CHECKING:
    from crossgate.sandbox.model.owner import Owner
    from crossgate.sandbox.model.repository import Repository

ROLES = ("none", "read", "triage", "write", "maintain", "admin")


def at_least(held: str, needed: str) -> bool:
    return ROLES.index(held) >= ROLES.index(needed)


@cache
def shared_key() -> rsa.RSAPrivateKey:
    """One key for the process, since making one takes far longer than making a sandbox."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Hook(Struct, forbid_unknown_fields=True):
    url: str
    active: bool = True


class Manifest(Struct, forbid_unknown_fields=True):
    url: str
    hook_attributes: Hook
    redirect_url: str
    name: Annotated[str, Meta(max_length=34)] = ""
    description: str = ""
    callback_urls: Annotated[list[str], Meta(max_length=10)] = []
    setup_url: str | None = None
    public: bool = False
    default_events: list[str] = []
    default_permissions: dict[str, Literal["read", "write"]] = {}


class Draft(NamedTuple):
    """A manifest that a browser has submitted."""

    manifest: Manifest
    owner: str
    state: str | None
    at: float


@dataclass
class App:
    id: int = 424_242
    slug: str = "crossgate"
    client_id: str = "Iv23sandbox"
    client_secret: str = "sandbox-client-secret"
    webhook_secret: str = "sandbox-webhook-secret"
    # From the real manifest, so that a missing permission or event shows in the tests.
    permissions: dict[str, str] = field(default_factory=MANIFEST["default_permissions"].copy)
    events: set[str] = field(default_factory=lambda: set(MANIFEST["default_events"]))
    # By the code that converts each.
    drafts: dict[str, Draft] = field(default_factory=dict)
    registered_from: Draft | None = None

    def register(self, draft: Draft) -> None:
        self.registered_from = draft
        self.permissions = dict(draft.manifest.default_permissions)
        self.events = set(draft.manifest.default_events)

    @property
    def private_key(self) -> str:
        return (
            shared_key()
            .private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
            .decode()
        )


class Installation:
    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        self.sandbox = owner.sandbox
        self.id = next(self.sandbox.ids)
        self.permissions = dict(self.sandbox.app.permissions)
        self.created_at = self.sandbox.clock.tick()
        self.suspended_at: int | None = None
        self.left_out: set[int] = set()

    @property
    def repositories(self) -> list[Repository]:
        return [repository for repository in self.owner.repositories if repository.id not in self.left_out]

    def add(self, repository: Repository) -> None:
        self.left_out.discard(repository.id)
        self._announce_repository("added", repository)

    def remove(self, repository: Repository) -> None:
        self.left_out.add(repository.id)
        self._announce_repository("removed", repository)

    def suspend(self) -> None:
        self.suspended_at = self.sandbox.clock.tick()
        self.announce("suspend")

    def unsuspend(self) -> None:
        self.suspended_at = None
        self.announce("unsuspend")

    def accept_permissions(self, **permissions: str) -> None:
        """Tokens made earlier keep what they had."""
        self.permissions = self.permissions | permissions
        self.announce("new_permissions_accepted")

    def delete(self) -> None:
        self.announce("deleted")
        self.owner.installation = None
        del self.sandbox.installations[self.id]

    def announce(self, action: str) -> None:
        listed = [payloads.short_repository(repository) for repository in self.repositories]
        self._emit("installation", action, {"repositories": listed})

    def _announce_repository(self, action: str, repository: Repository) -> None:
        fields: dict[str, Any] = {"repositories_added": [], "repositories_removed": [], "requester": None}
        fields["repository_selection"] = self.selection
        fields[f"repositories_{action}"] = [payloads.short_repository(repository)]
        self._emit("installation_repositories", action, fields)

    @property
    def selection(self) -> str:
        return "selected" if self.left_out else "all"

    def _emit(self, event: str, action: str, fields: dict[str, Any]) -> None:
        self.owner.emit(
            event, action, "admin", lambda: fields | {"installation": payloads.installation(self)}
        )


@dataclass(frozen=True)
class Token:
    """An installation's token, or a person's."""

    holder: Installation | Account
    expires_at: float
    permissions: Mapping[str, str] = field(default_factory=dict)
    repository_ids: frozenset[int] | None = None

    def covers(self, repository: Repository) -> bool:
        if isinstance(self.holder, Account):
            return repository.permission(self.holder) != "none"
        narrowed_out = self.repository_ids is not None and repository.id not in self.repository_ids
        return repository.installation is self.holder and not narrowed_out

    def sees(self, repository: Repository) -> bool:
        return not repository.deleted and (not repository.private or self.covers(repository))

    def allows(self, repository: Repository, permission: str, level: str = "read") -> bool:
        if level == "read" and not repository.private:
            return True
        if isinstance(self.holder, Account):
            only_for_apps = (permission, level) == ("checks", "write")
            return not only_for_apps and at_least(repository.permission(self.holder), level)
        return self.covers(repository) and at_least(self.permissions.get(permission, "none"), level)

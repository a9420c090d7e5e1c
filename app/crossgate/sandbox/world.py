"""The sandbox as a whole: one GitHub with one registered app."""

from __future__ import annotations

import secrets
from contextlib import AsyncExitStack
from itertools import count
from typing import Self

from crossgate.config.catalog import current_catalog
from crossgate.sandbox.api.rest.users import Code
from crossgate.sandbox.api.server import serving
from crossgate.sandbox.clock import Clock
from crossgate.sandbox.faults import Faults
from crossgate.sandbox.git import Files, encode
from crossgate.sandbox.model.accounts import Accounts
from crossgate.sandbox.model.apps import App, Installation, Token
from crossgate.sandbox.model.limits import Limits
from crossgate.sandbox.model.owner import Owner
from crossgate.sandbox.model.repository import Repository
from crossgate.sandbox.model.webhooks import Webhooks
from crossgate.sandbox.routing import Request

USER_TOKEN_SECONDS = 8 * 3600


class Sandbox:
    """Enter it with `async with` to serve it on a free loopback port."""

    def __init__(self, *, clock: Clock | None = None, enterprise: bool = False) -> None:
        self.clock = clock or Clock()
        self.enterprise = enterprise
        self.url = "http://127.0.0.1"
        self.ids = count(1_000_001)
        self.app = App()
        self.accounts = Accounts(current_catalog(), self.ids)
        self.installations: dict[int, Installation] = {}
        self.repositories: dict[int, Repository] = {}
        # By "owner/name" in lower case, former names included.
        self.addresses: dict[str, Repository] = {}
        self.tokens: dict[str, Token] = {}
        self.sign_in_codes: dict[str, Code] = {}
        self.webhooks = Webhooks(self)
        self.faults = Faults()
        self.limits = Limits(self.clock, per_hour=None if enterprise else 5000)
        self.requests: list[Request] = []
        self._owners: dict[int, Owner] = {}
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self.url = await self._stack.enter_async_context(serving(self))
        self._stack.push_async_callback(self.webhooks.close)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/v3" if self.enterprise else self.url

    def owner(self, login: str) -> Owner:
        account = self.accounts[login]
        if account.id not in self._owners:
            self._owners[account.id] = Owner(self, account)
        return self._owners[account.id]

    def organisation(self, login: str = "acme", *, install: bool = True) -> Owner:
        """Find or make it. A new one installs the app on all its repositories, unless told not to."""
        is_new = self.accounts.find(login) is None
        owner = self.owner(login)
        if is_new:
            owner.account.kind = "Organization"
            if install:
                owner.install()
        return owner

    def add_repository(
        self,
        full_name: str = "acme/shop",
        files: Files | None = None,
        *,
        private: bool = True,
        installed: bool = True,
    ) -> Repository:
        login, name = full_name.split("/")
        owner = self.organisation(login)
        repository = Repository(owner, name, private=private)
        admin = self.accounts["admin"].signature
        root = repository.branches.commit((), encode(files or {}), "Start the project", admin, admin)
        repository.branches.tips[repository.default_branch] = root
        if owner.installation and installed:
            owner.installation.add(repository)
        elif owner.installation:
            owner.installation.left_out.add(repository.id)
        return repository

    def register(self, repository: Repository) -> None:
        self.repositories[repository.id] = self.addresses[repository.full_name.lower()] = repository

    def unregister(self, repository: Repository) -> None:
        del self.repositories[repository.id]
        self.addresses = {name: other for name, other in self.addresses.items() if other is not repository}

    def user_token(self, login: str) -> str:
        text = f"ghu_{secrets.token_hex(18)}"
        self.tokens[text] = Token(self.accounts[login], self.clock() + USER_TOKEN_SECONDS)
        return text

    def count(self, name: str) -> int:
        """How many logged requests were for this GraphQL operation or REST route."""
        return sum(request.name == name for request in self.requests)

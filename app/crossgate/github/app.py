"""The app's own identity, and a client for each of its installations."""

import asyncio
from datetime import datetime

import jwt
from cachetools import TLRUCache
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from msgspec import Struct

from crossgate.github.budget import Budget
from crossgate.github.client import Client, Link
from crossgate.github.errors import GitHubError, InstallationGoneError
from crossgate.github.watching import THE_APP, Watch, WatchedClient

_JWT_SECONDS = 540
_EXPIRY_MARGIN_SECONDS = 120


class _Token(Struct):
    token: str
    expires_at: datetime


class _AppJwt:
    def __init__(self, link: Link, app_id: int, key: RSAPrivateKey) -> None:
        self._clock, self._app_id, self._key = link.clock, app_id, key

    async def token(self) -> str:
        now = int(self._clock())
        claims = {"iat": now - 60, "exp": now + _JWT_SECONDS, "iss": str(self._app_id)}
        return jwt.encode(claims, self._key, algorithm="RS256")

    def rejected(self, token: str) -> None:
        """Do nothing: each request signs a new token."""


class _InstallationToken:
    def __init__(self, app: Client, installation_id: int, tokens: TLRUCache[int, _Token]) -> None:
        self._app, self._id, self._tokens = app, installation_id, tokens
        self._refreshing = asyncio.Lock()

    async def token(self) -> str:
        async with self._refreshing:
            if (held := self._tokens.get(self._id)) is None:
                held = self._tokens[self._id] = await self._request()
            return held.token

    async def _request(self) -> _Token:
        url = "/app/installations/{id}/access_tokens"
        try:
            return await self._app.send(_Token, "POST", url, b"", id=str(self._id))
        except GitHubError as error:
            if error.status == 404 or (error.status == 403 and "suspended" in str(error)):
                raise InstallationGoneError(str(error), error.status) from error
            raise

    def rejected(self, token: str) -> None:
        if (held := self._tokens.get(self._id)) and held.token == token:
            del self._tokens[self._id]


class GitHubApp:
    def __init__(self, link: Link, app_id: int, key: RSAPrivateKey, writes_per_minute: int = 0) -> None:
        self.id = app_id
        self.link = link
        self.watch = Watch()
        self.client: Client = WatchedClient(self.watch, THE_APP, link, _AppJwt(link, app_id, key))
        self.installations: dict[int, Client] = {}
        self._writes_per_minute = writes_per_minute
        self._tokens: TLRUCache[int, _Token] = TLRUCache(
            maxsize=100_000,
            ttu=lambda _id, token, _now: token.expires_at.timestamp() - _EXPIRY_MARGIN_SECONDS,
            timer=link.clock,
        )

    def installation(self, installation_id: int) -> Client:
        if installation_id not in self.installations:
            credential = _InstallationToken(self.client, installation_id, self._tokens)
            budget = Budget(self.link.clock, self._writes_per_minute)
            self.installations[installation_id] = WatchedClient(
                self.watch, installation_id, self.link, credential, budget
            )
        return self.installations[installation_id]

    def forget_token(self, installation_id: int) -> None:
        """Have a new token made, since an old one keeps the permissions that it was made with."""
        self._tokens.pop(installation_id, None)

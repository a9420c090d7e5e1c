"""Signing a person in with GitHub, and asking GitHub what that person may read."""

import asyncio
import base64
import hashlib
from dataclasses import dataclass, field

import aiohttp
import msgspec
from msgspec import Struct
from yarl import URL

from crossgate.github.client import Client, Link, UserToken
from crossgate.github.errors import GitHubError
from crossgate.github.payloads import Account, actor
from crossgate_checks.model.snapshot import Actor


class _Grant(Struct):
    access_token: str | None = None
    error: str = "no token"


class _Owner(Struct):
    # An enterprise has none.
    login: str = "an enterprise"


class _Installation(Struct):
    id: int
    app_id: int
    account: _Owner | None = None
    suspended_at: str | None = None


class _Rights(Struct):
    pull: bool = False
    admin: bool = False


class _Repository(Struct):
    id: int
    full_name: str
    permissions: _Rights = msgspec.field(default_factory=_Rights)


class Viewer(Struct, frozen=True):
    actor: Actor
    # The full name of each repository that the app is installed on and this person can read, by id.
    repositories: dict[int, str]
    admin_of: frozenset[int]
    # The owner of each of this person's installations that is suspended. Its repositories cannot be listed.
    suspended: dict[int, str] = {}


@dataclass(frozen=True)
class OAuthClient:
    link: Link
    id: str
    secret: str = field(repr=False)

    def authorize_url(self, callback: str, state: str, verifier: str) -> URL:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
        return URL(f"{self.link.address.web}/login/oauth/authorize").with_query(
            client_id=self.id,
            redirect_uri=callback,
            state=state,
            code_challenge=challenge.decode(),
            code_challenge_method="S256",
        )

    async def exchange(self, callback: str, code: str, verifier: str) -> str:
        form = {"client_id": self.id, "client_secret": self.secret, "code": code}
        try:
            async with self.link.session.post(
                f"{self.link.address.web}/login/oauth/access_token",
                data=form | {"redirect_uri": callback, "code_verifier": verifier},
                headers={"Accept": "application/json"},
                allow_redirects=False,
                raise_for_status=True,
            ) as reply:
                grant = msgspec.json.decode(await reply.read(), type=_Grant)
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
            raise GitHubError(f"GitHub did not answer ({type(error).__name__})") from None
        if grant.access_token is None:  # GitHub refuses with a 200.
            raise GitHubError(f"GitHub answered {grant.error[:100]}", 400)
        return grant.access_token

    async def revoke(self, token: str) -> None:
        pair = base64.b64encode(f"{self.id}:{self.secret}".encode()).decode()
        try:
            async with self.link.session.delete(
                URL(self.link.address.rest) / "applications" / self.id / "token",
                json={"access_token": token},
                headers={"Authorization": f"Basic {pair}"},
                raise_for_status=True,
            ):
                pass
        except (aiohttp.ClientError, TimeoutError) as error:
            raise GitHubError(f"GitHub did not revoke the token ({type(error).__name__})") from None


async def read_viewer(link: Link, app_id: int, token: str) -> Viewer | None:
    """Give None unless the token is a live user token of a GitHub App."""
    client = Client(link, UserToken(token))
    try:
        user = await client.fetch(Account, "/user")
        listed = client.each(_Installation, "/user/installations?per_page=100", "installations")
        ours = [each async for each in listed if each.app_id == app_id]
    except GitHubError as error:
        if error.status in (401, 403):
            return None
        raise
    # An installation is listed for anyone who can read one of its repositories, so each is asked about.
    pages = await asyncio.gather(*(_repositories(client, each.id) for each in ours if not each.suspended_at))
    readable = [each for page in pages for each in page if each.permissions.pull]
    return Viewer(
        actor(user),
        {each.id: each.full_name for each in sorted(readable, key=lambda each: each.full_name.lower())},
        frozenset(each.id for each in readable if each.permissions.admin),
        {each.id: (each.account or _Owner()).login for each in ours if each.suspended_at},
    )


async def _repositories(client: Client, installation_id: int) -> list[_Repository]:
    url = "/user/installations/{id}/repositories?per_page=100"
    try:
        return [each async for each in client.each(_Repository, url, "repositories", id=str(installation_id))]
    except GitHubError as error:
        # One organisation's refusal, as for single sign-on, must not hide the others.
        if error.status in (403, 404):
            return []
        raise

"""A bare client for the sandbox, so that its tests do not lean on the app."""

import json
from typing import NamedTuple

import jwt

from crossgate.sandbox.model.apps import shared_key
from tests.support.shared_data import ROOT

READ = (ROOT / "app/crossgate/github/read.graphql").read_text()


class Reply(NamedTuple):
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    def __init__(self, sandbox, session):
        self.sandbox = sandbox
        self.session = session

    def jwt(self, key=None, **claims):
        now = self.sandbox.clock.second
        usual = {"iss": str(self.sandbox.app.id), "iat": now - 60, "exp": now + 540}
        return jwt.encode(usual | claims, key or shared_key(), "RS256")

    async def send(self, method, url, credential, body=None):
        url = url if url.startswith("http") else self.sandbox.api_url + url
        headers = {"Authorization": f"Bearer {credential}"} if credential else {}
        async with self.session.request(
            method, url, json=body, headers=headers, allow_redirects=False
        ) as reply:
            return Reply(reply.status, reply.headers, await reply.text())

    async def as_app(self, method, path, body=None):
        return await self.send(method, path, self.jwt(), body)

    async def token(self, installation=None, **narrowing):
        number = installation.id if installation else min(self.sandbox.installations)
        return (await self.as_app("POST", f"/app/installations/{number}/access_tokens", narrowing)).json[
            "token"
        ]

    async def rest(self, method, path, body=None, token=None):
        return await self.send(method, path, token or await self.token(), body)

    async def get(self, path, token=None):
        return await self.rest("GET", path, token=token)

    async def every_page(self, path):
        pages, token = [], await self.token()
        while path:
            reply = await self.get(path, token)
            pages.append(reply.json)
            path = reply.headers.get("Link", "").partition(">")[0].removeprefix("<")
        return pages

    async def graphql(self, query, operation=None, token=None, **variables):
        url = self.sandbox.url + ("/api/graphql" if self.sandbox.enterprise else "/graphql")
        body = {"query": query, "operationName": operation, "variables": variables}
        return await self.rest("POST", url, body, token)

    async def fields(self, pull, selection, token=None):
        owner, name = pull.repository.full_name.split("/")
        inner = f"pullRequest(number: {pull.number}) {{ {selection} }}"
        reply = await self.graphql(
            f'{{ repository(owner: "{owner}", name: "{name}") {{ {inner} }} }}', token=token
        )
        assert "errors" not in reply.json
        return reply.json["data"]["repository"]["pullRequest"]

    async def post_check(self, repository, sha, token=None, **fields):
        body = {"name": "crossgate", "head_sha": sha} | fields
        return await self.rest("POST", f"/repos/{repository.full_name}/check-runs", body, token)

"""A visitor to the dashboard without a browser: it keeps cookies, and follows no redirect unasked."""

import json
import re
from contextlib import asynccontextmanager
from html import unescape
from typing import NamedTuple

import aiohttp
from yarl import URL


class Reply(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def words(self):
        """The page as it reads."""
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", self.text)).split())


class Visitor:
    def __init__(self, harness, session):
        self.harness, self.session = harness, session

    async def request(self, method, path, **options):
        url = URL(self.harness.service.url + path if path.startswith("/") else path, encoded=True)
        async with self.session.request(method, url, allow_redirects=False, **options) as reply:
            return Reply(reply.status, reply.headers, await reply.text())

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def csrf(self):
        found = re.search(r'name="csrf" value="([^"]+)"', (await self.get("/")).text)
        return found[1] if found else ""

    async def post(self, path, **fields):
        """Send a form, with the CSRF token that a page gives."""
        return await self.request("POST", path, data={"csrf": await self.csrf()} | fields)

    async def consent(self, login, start="/auth/sign-in"):
        """Go as far as GitHub's answer, and give the callback's path and query."""
        at_github = (await self.get(start)).headers["Location"]
        back = (await self.request("POST", at_github, data={"login": login})).headers["Location"]
        return URL(back).raw_path_qs


@asynccontextmanager
async def visitor(harness, login=None):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        person = Visitor(harness, session)
        if login:
            assert (await person.get(await person.consent(login))).status == 303
        yield person


def as_shown(pull):
    """The hidden fields of the override form."""
    return {"head": pull.head.sha, "base": pull.base}


def page_of(pull):
    return f"/pulls/{pull.repository.id}/{pull.number}"

"""Who is asking, and which repositories they may see."""

import asyncio
import ipaddress
import re
from typing import Protocol

from cachetools import TTLCache

from crossgate.github.users import Viewer, read_viewer
from crossgate.jobs.context import Context
from crossgate.store.dashboard import summaries
from crossgate_checks.model.snapshot import Actor

# Lost access must take effect within five minutes, and GitHub's own answer may lag.
TRUST_SECONDS = 240
# A GitHub App's user tokens start with ghu_. Any other token is refused without asking GitHub.
_TOKEN = re.compile(r"ghu_[\w.-]{1,1024}", re.ASCII)


class Access(Protocol):
    async def viewer(self, token: str) -> Viewer | None: ...

    def forget(self, token: str) -> None: ...


class GitHubAccess:
    def __init__(self, context: Context) -> None:
        self._github = context.github
        # The task is cached, not its result, so that concurrent requests share one call to GitHub.
        self._asked: TTLCache[str, asyncio.Task[Viewer | None]] = TTLCache(2000, TRUST_SECONDS, context.clock)

    async def viewer(self, token: str) -> Viewer | None:
        if not _TOKEN.fullmatch(token):
            return None
        if (asking := self._asked.get(token)) is None:
            asking = self._asked[token] = asyncio.create_task(self._ask(token))
        return await asyncio.shield(asking)

    async def _ask(self, token: str) -> Viewer | None:
        viewer = None
        try:
            viewer = await read_viewer(self._github.link, self._github.id, token)
            return viewer
        finally:
            # Someone who sees nothing is likely to be installing the app, and will look again soon.
            if viewer is None or not viewer.repositories:
                self.forget(token)

    def forget(self, token: str) -> None:
        self._asked.pop(token, None)


class DemoAccess:
    """Everyone is the admin of everything."""

    def __init__(self, context: Context, admin: Actor) -> None:
        if not is_loopback(context.settings.host):
            raise ValueError("the demo has no sign-in, so it listens on loopback only")
        self._database, self._admin = context.database, admin

    async def viewer(self, token: str) -> Viewer:
        names = await self._database.read(summaries.active_names)
        return Viewer(self._admin, names, frozenset(names))

    def forget(self, token: str) -> None:
        """Nothing is kept."""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False

"""Whether each repository requires the check. GitHub is asked in the background, so pages do not wait."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from crossgate.github.errors import GitHubError
from crossgate.github.protection import Binding, read_binding
from crossgate.github.repository import Repository
from crossgate.jobs.context import Context
from crossgate.store.dashboard.summaries import Governed

FRESH_SECONDS = 900
_RETRY_SECONDS = 60
_PATIENCE_SECONDS = 3
_AT_ONCE = 4


class ProtectionRead(NamedTuple):
    binding: Binding | None
    # Why `binding` is None.
    cause: str = ""
    stale_at: float = 0


_PENDING = ProtectionRead(None, "GitHub is being asked. Reload in a moment.")


class Enforcement:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._answers: dict[int, ProtectionRead] = {}
        self._asking: dict[int, asyncio.Task[None]] = {}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def of(self, rows: Sequence[Governed]) -> dict[int, ProtectionRead]:
        """Give cached answers and refresh stale ones. Wait briefly only for a repository's first answer."""
        now, first = self._context.clock(), []
        for row in rows:
            if self._answers.get(row.id, _PENDING).stale_at <= now and row.id not in self._asking:
                task = self._asking[row.id] = asyncio.create_task(self._renew(row))
                first += [] if row.id in self._answers else [task]
        if first:
            await asyncio.wait(first, timeout=_PATIENCE_SECONDS)
        return {row.id: self._answers.get(row.id, _PENDING) for row in rows}

    async def _renew(self, row: Governed) -> None:
        try:
            async with self._turns:
                await self.refresh(row)
        finally:
            del self._asking[row.id]

    async def refresh(self, row: Governed) -> None:
        self._answers[row.id] = await self._ask(row)

    async def _ask(self, row: Governed) -> ProtectionRead:
        github, now = self._context.github, self._context.clock()
        client = github.installation(row.installation_id)
        if not (row.active and row.default_branch):
            return ProtectionRead(None, "Crossgate has not read its default branch.")
        if client.budget.background_ready_at() > now:
            return ProtectionRead(None, "What is left of GitHub's rate limit is kept for pull requests.")
        try:
            binding = await read_binding(Repository(client, row.name), row.default_branch, github.id)
        except GitHubError as error:
            return ProtectionRead(None, f"{error}.", now + _RETRY_SECONDS)
        return ProtectionRead(binding, stale_at=now + FRESH_SECONDS)

    async def close(self, _app: object) -> None:
        asking = list(self._asking.values())
        for task in asking:
            task.cancel()
        await asyncio.gather(*asking, return_exceptions=True)

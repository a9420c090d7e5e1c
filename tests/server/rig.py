"""Real `crossgate serve` processes, run against a sandbox in the test's own process."""

import asyncio
import json
import os
import time

import aiohttp

from crossgate.config.settings import PREFIX
from crossgate.sandbox.harness import Harness
from tests.attribution.command import CROSSGATE
from tests.support.pulls import BY_CLAUDE, CODEX, add_repository

CONVERGES_WITHIN = 60


async def until(condition, seconds=CONVERGES_WITHIN):
    """Give the time that it took."""
    began = time.monotonic()
    while not condition():
        assert time.monotonic() - began < seconds, f"not so after {seconds} s"
        await asyncio.sleep(0.05)
    return time.monotonic() - began


def all_show(pulls, result):
    return all(pull.check and (pull.check.conclusion or pull.check.status) == result for pull in pulls)


class Server:
    def __init__(self, process):
        self.process, self.lines = process, []
        self.reading = asyncio.create_task(self._read())

    async def _read(self):
        async for line in self.process.stderr:
            self.lines.append(line.decode())
            print(self.process.pid, self.lines[-1], end="")

    def logged(self, event):
        return [json.loads(line) for line in self.lines if f'"event": "{event}"' in line]

    @property
    def url(self):
        return self.logged("listening")[0]["url"]

    async def status(self, path):
        async with aiohttp.request("GET", self.url + path) as reply:
            return reply.status

    async def ended(self):
        await self.reading
        return await self.process.wait()


class Rig:
    """Sweeps are off, so that only what was stored can put a check right."""

    def __init__(self, sandbox, folder):
        self.sandbox, self.folder, self.servers = sandbox, folder, []
        self.held, self._released = [], asyncio.Event()

    async def launch(self, database_url, **settings):
        settings = Harness(self.sandbox, {"database_url": database_url} | settings).settings
        environment = {PREFIX + name.upper(): str(value) for name, value in settings.items()}
        environment |= {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        process = await asyncio.create_subprocess_exec(
            CROSSGATE, "serve", env=environment, cwd=self.folder, stderr=asyncio.subprocess.PIPE
        )
        self.servers.append(Server(process))
        return self.servers[-1]

    async def start(self, database_url, **settings):
        server = await self.launch(database_url, **settings)
        await until(lambda: server.logged("listening") or server.reading.done())
        assert server.logged("listening"), server.lines
        self.deliver_to(server)
        return server

    def deliver_to(self, server):
        self.sandbox.webhooks.url = f"{server.url}/webhook"

    def take_deliveries(self):
        """Give what is pending, but for check events, which are answered without being stored."""
        taken = [each for each in self.sandbox.webhooks.pending if not each.event.startswith("check_")]
        self.sandbox.webhooks.drop()
        return taken

    async def deliver(self, deliveries=None):
        """Give the statuses of the replies."""
        return {
            (await self.sandbox.webhooks.send(each)).status for each in deliveries or self.take_deliveries()
        }

    async def pulls(self, count, approved):
        """Open each in a repository of its own, and wait for its check."""
        repositories = [add_repository(self, f"acme/shop{number}") for number in range(count)]
        self.sandbox.webhooks.drop()
        pulls = [repository.open_pull([BY_CLAUDE]) for repository in repositories]
        for pull in pulls if approved else ():
            pull.review(CODEX)
        assert await self.deliver() == {202}
        await until(lambda: all_show(pulls, "success" if approved else "in_progress"))
        return pulls

    def hold(self, name, count):
        """Keep so many of the next requests of this name from taking effect until `release`."""

        async def wait(request):
            if request.name == name and len(self.held) < count:
                self.held.append(request)
                await self._released.wait()

        self.sandbox.faults.on_request = wait

    def release(self):
        self._released.set()

    async def close(self):
        self.release()
        for server in self.servers:
            if server.process.returncode is None:
                server.process.kill()
            await server.ended()

"""The real command in a process of its own, with nothing in its environment but what is given."""

import asyncio
import os
import re
from contextlib import asynccontextmanager
from subprocess import DEVNULL, PIPE, STDOUT

from tests.attribution.command import CROSSGATE

LINK = r"http://\S+/setup\?token=\S+"
LISTENING = r'"url": "(http://[^"]+)"'


class Process:
    def __init__(self, process):
        self.process, self.output = process, ""

    async def shows(self, pattern):
        async with asyncio.timeout(120):
            while not (found := re.search(pattern, self.output)):
                line = await self.process.stdout.readline()
                assert line, self.output
                self.output += line.decode()
        return found[found.re.groups]

    async def ended(self):
        self.output += (await asyncio.wait_for(self.process.stdout.read(), 120)).decode()
        return await self.process.wait()

    async def stop(self):
        self.process.terminate()
        return await self.ended()


@asynccontextmanager
async def crossgate(folder, *arguments, **settings):
    environment = {f"CROSSGATE_{name.upper()}": str(value) for name, value in settings.items()}
    environment |= {"PATH": os.defpath, "HOME": str(folder), "COLUMNS": "120"}
    process = await asyncio.create_subprocess_exec(
        CROSSGATE, *arguments, env=environment, cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT
    )
    try:
        yield Process(process)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()

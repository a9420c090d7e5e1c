"""What the gate's benchmarks share: the real `crossgate serve` in a process of its own, against a sandbox."""

import argparse
import asyncio
import gc
import json
import os
import sqlite3
import statistics
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import psutil
from prometheus_client.parser import text_string_to_metric_families

from crossgate.sandbox.clock import Clock
from crossgate.sandbox.faults import CHECK_WRITES
from crossgate.sandbox.git import Change
from crossgate.sandbox.world import Sandbox
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH

PAIRS = 7
PULLS_PER_REPOSITORY = 20
# On the checkout's disk: the system's temporary folder may be in memory, where a commit costs nothing.
SCRATCH = Path(__file__).parent.parent / ".tools"
# The app gets these as well, and has nothing to do for them. Making them only slows a set-up down.
IGNORED_EVENTS = {"check_run", "check_suite", "push"}
BODY = "Retries an upload when the store times out, with a growing pause between tries.\n" * 8


def scale_option(description):
    """Read `--scale`, and give a function that shrinks a count by it."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--scale", type=float, default=1, help="share of the full size; targets are for 1")
    scale = parser.parse_args().scale
    return lambda count: max(1, round(count * scale))


def percentile(values, rank):
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]


class Server:
    def __init__(self, url, pid, folder):
        self.url, self.process, self.folder = url, psutil.Process(pid), folder
        self.peak_megabytes = 0

    @property
    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    @property
    def resident_megabytes(self):
        return self.process.memory_info().rss / 1e6


@asynccontextmanager
async def server(command, environment, folder):
    """Run a program that logs a JSON line `{"event": "listening", "url": ...}`."""
    inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    log = folder / f"{Path(command[-1]).stem}.log"
    with log.open("wb") as errors:
        process = await asyncio.create_subprocess_exec(
            *command, env={**inherited, "HOME": str(folder), **environment}, cwd=folder, stderr=errors
        )
    try:
        while not (lines := [line for line in log.read_text().splitlines() if '"listening"' in line]):
            assert process.returncode is None, log.read_text()
            await asyncio.sleep(0.05)
        yield Server(json.loads(lines[0])["url"], process.pid, folder)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


class Rig:
    """A sandbox on the real clock, and the app once `start` is called."""

    def __init__(self, sandbox, session, folder):
        self.sandbox, self.session, self.folder = sandbox, session, folder
        self.app = None
        self._stack = AsyncExitStack()
        # The real seconds that the sandbox takes to answer, its own work included.
        self.round_trip = 0
        self._awaited_checks = {}
        sandbox.faults.on_request, sandbox.faults.on_reply = self._on_request, self._on_reply

    async def start(self, environment=None, **settings):
        """Keywords are settings. All others keep their defaults, so the app begins with a sweep."""
        github = self.sandbox.app
        settings = {
            "app_id": github.id,
            "private_key": github.private_key,
            "webhook_secret": github.webhook_secret,
            "github_api_url": self.sandbox.api_url,
            "port": 0,
        } | settings
        variables = {f"CROSSGATE_{name.upper()}": str(value) for name, value in settings.items()}
        command = [Path(sys.executable).with_name("crossgate"), "serve"]
        started = server(command, variables | (environment or {}), self.folder)
        self.app = await self._stack.enter_async_context(started)
        self.sandbox.webhooks.url = f"{self.app.url}/webhook"
        pump = asyncio.create_task(self.sandbox.webhooks.pump())
        self._stack.callback(pump.cancel)

    async def stop(self):
        """Kill the app. Its database stays for the next start."""
        await self._stack.aclose()

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "crossgate.db")) as connection, connection:
            return connection.execute(statement).fetchall()

    def open_pulls(self, count, per_repository=PULLS_PER_REPOSITORY, owner="acme", policy=POLICY):
        """Open agent-built pull requests of 3 commits and 3 files, in new repositories."""
        pulls = []
        self.sandbox.webhooks.muted |= {"installation", "installation_repositories"}  # As if long installed.
        for n in range(count):
            if n % per_repository == 0:
                name = f"{owner}/service-{len(self.sandbox.repositories)}"
                repository = self.sandbox.add_repository(name, {POLICY_PATH: policy})
            pulls.append(repository.open_pull([Change(BY_CLAUDE)] * 3, body=BODY))
        gc.freeze()  # Collecting so large a heap would make the sandbox answer late.
        return pulls

    async def fill(self, count):
        """Have the app evaluate this many new pull requests, with GitHub's hourly limit lifted."""
        limits, webhooks = self.sandbox.limits, self.sandbox.webhooks
        per_hour, limits.per_hour = limits.per_hour, None
        webhooks.muted |= IGNORED_EVENTS
        await self.idle()
        pulls = []
        while len(pulls) < count:
            pulls += self.open_pulls(min(count - len(pulls), 1000))
            await self.idle()
        assert all(pull.check.status == "in_progress" for pull in pulls)
        limits.per_hour = per_hour
        webhooks.muted -= IGNORED_EVENTS
        return pulls

    async def metric(self, name, **labels):
        async with self.session.get(f"{self.app.url}/metrics") as reply:
            families = text_string_to_metric_families(await reply.text())
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        assert samples, f"the app has no metric {name}"
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    async def idle(self, **labels):
        """Wait until all deliveries are made and the app has no work left, or none in one `lane`."""
        quiet = 0
        while quiet < 2:  # A batch of deliveries may be on its way.
            await asyncio.sleep(0.25)
            busy = self.sandbox.webhooks.due or await self.metric("crossgate_marks", **labels)
            quiet = 0 if busy else quiet + 1
            self.app.peak_megabytes = max(self.app.peak_megabytes, self.app.resident_megabytes)

    def deliveries_of(self, action, *arguments):
        """Do something on the sandbox, and keep its deliveries from being sent."""
        pending = self.sandbox.webhooks.pending
        before = len(pending)
        action(*arguments)
        made, pending[before:] = pending[before:], []
        return made

    async def _on_request(self, request):
        if self.round_trip:
            await asyncio.sleep(request.at + self.round_trip / 2 - self.sandbox.clock())

    async def _on_reply(self, request):
        if self.round_trip:
            await asyncio.sleep(request.at + self.round_trip - self.sandbox.clock())
        if request.name in CHECK_WRITES:
            written = self._awaited_checks.pop(request.variables["repo"], None)
            if written:
                written.set_result(time.perf_counter())

    async def event_to_check(self, pull):
        """Review a pull request so that its verdict turns. Time it from delivery to the write's reply.

        The write is known by its repository, so nothing else may be going on there.
        """
        passes = pull.check.conclusion != "success"
        (delivery,) = self.deliveries_of(pull.review, CODEX, "approved" if passes else "changes_requested")
        written = asyncio.get_running_loop().create_future()
        assert self._awaited_checks.setdefault(pull.repository.name, written) is written
        start = time.perf_counter()
        assert (await self.sandbox.webhooks.send(delivery)).status == 202
        seconds = await asyncio.wait_for(written, 60) - start
        assert pull.check.conclusion == ("success" if passes else "failure"), pull.check.title
        return seconds

    async def events_to_checks(self, pulls, per_second=10):
        """Time one event on each, started on schedule whether or not the earlier ones have ended."""

        async def in_turn(turn, pull):
            await asyncio.sleep(turn / per_second)
            return await self.event_to_check(pull)

        return await asyncio.gather(*(in_turn(turn, pull) for turn, pull in enumerate(pulls)))

    async def two_round_trips(self):
        """Time two requests in a row from a bare client: the least that a read and a write can take."""
        start = time.perf_counter()
        for _ in range(2):
            async with self.session.get(f"{self.sandbox.url}/zen") as reply:
                await reply.read()
        return time.perf_counter() - start


@asynccontextmanager
async def rigged():
    async with AsyncExitStack() as stack:
        sandbox = await stack.enter_async_context(Sandbox(clock=Clock(time.time(), step=0, live=True)))
        SCRATCH.mkdir(exist_ok=True)
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="bench-", dir=SCRATCH)))
        rig = Rig(sandbox, await stack.enter_async_context(aiohttp.ClientSession()), folder)
        stack.push_async_callback(rig.stop)
        yield rig

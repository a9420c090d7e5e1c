"""Play seeded histories through the real app, and judge every check run that it writes or leaves."""

import asyncio
import logging
import math
import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from crossgate.base.clock import DAY
from crossgate.jobs import scheduler
from crossgate.sandbox.clock import Clock
from crossgate.sandbox.harness import harness
from crossgate.sandbox.merges import allow_merging
from crossgate.store import marks
from tests.faults import models
from tests.faults.admin import Admin
from tests.faults.ledger import STALE_LEDGER, stale_entries
from tests.faults.merging import Merging
from tests.faults.mix import OUTSIDER, PEOPLE, PUSHING_APPS, UNFOCUSED
from tests.faults.network import MOST_REQUESTS, Network
from tests.faults.oracle import Oracle, shown
from tests.faults.rules import FAMILY_OF_APP, PASS
from tests.faults.story import Story
from tests.faults.wire import Wire

WRONG_PASS, STUCK, CRASHED_JOB = "wrong passes", "stuck checks", "jobs that crashed"
# Longer than any pause that the app takes before it tries again.
_REST_SECONDS = 3600
# No request is held for longer than this at a time.
_SHORT_SECONDS = 5


@dataclass
class Outcome:
    counts: Counter = field(default_factory=Counter)
    # The seed, the kind and the cause of each.
    findings: list = field(default_factory=list)


def _is_noise(delivery):
    if delivery.event == "check_run":
        return delivery.action != "rerequested" and b'"name":"tests"' not in delivery.body
    return delivery.event == "push" and b'"refs/heads/main"' not in delivery.body


class History:
    def __init__(self, world, wire, seed, focus, outcome, trace):
        self.focus = focus
        self.world, self.sandbox, self.wire, self.seed = world, world.sandbox, wire, seed
        self.counts, self._findings, self._trace = outcome.counts, outcome.findings, trace
        self.dice, self._clock, self._jobs = random.Random(seed), self.sandbox.clock, {}
        # The same ids, and so the same SHAs, whichever batch a seed is played in.
        self.sandbox.ids = count(2_000_000 + seed % 1_000_000 * 2000)
        scheduler._jitter.seed(seed)
        self._clock.advance(2 * DAY - self._clock() % DAY)
        self._began = self._clock()
        self.story = Story(self.sandbox, f"acme-{seed}", self.dice, focus)
        self.sandbox.webhooks.drop()
        self.record = self.story.record
        self.models = models.Models(self)
        self.oracle, self.network = Oracle(self.record, self.models), Network(self)
        self.merging, self.admin = Merging(self), Admin(self)
        wire.carry, wire.on_look = self.network.carry, self.network.note_look

    def say(self, words):
        if self._trace:
            self._trace(f"{self._clock() - self._began:8.1f}  {words}")

    def speaker(self, request):
        job = self._jobs.setdefault(asyncio.current_task(), len(self._jobs) + 1)
        return lambda words: self.say(f"    job {job}: {request} {words}")

    def found(self, kind, cause):
        self.counts[kind] += 1
        self._findings.append((self.seed, kind, cause))
        self.say(f"!! {kind}: {cause}")

    def check_success(self, sha, floors):
        if objection := self.oracle.objection(sha, floors):
            self.found(WRONG_PASS, f"success was written on {sha[:7]}, but {objection}")

    async def play(self):
        gaps = self.dice.choice(self.focus.gaps)
        self.say(f"{self.record.policy}; faults: {', '.join(self.network.rates)}")
        if self.record.policy.earns and self.dice.random() < 0.8:
            await self._earn_autonomy()
        for _ in range(self.dice.randint(4, 12)):
            await self._pass_time(self.dice.choice(gaps))
            self.network.maybe_lag()
            self._collect()
            if not await self.admin.maybe_act():
                self.note_step(self.story.act())
            await self._stir()
            if self.wire.stalled and self.dice.random() < 0.5:
                self.wire.unstall()
                await self._stir()
            if self.network.strikes("stream of deliveries"):
                await self._stream()
            if self.network.is_calm and not await self._has_work():
                self._check_standing()
        if told := self.story.let_the_app_in():
            self.note_step(told)
        await self._rest()
        await self._repair()
        await self._clear_away()

    async def _earn_autonomy(self):
        """Few histories are long enough to earn it and then use it, so most begin with a clean merge."""
        rates, self.network.rates = self.network.rates, {}
        for words in self.story.earn_autonomy():
            self.note_step(words)
            await self._settle()
        self.network.rates, self.oracle.autonomy.sure = rates, 1
        self.counts["histories that began with autonomy earned"] += 1

    async def _has_work(self):
        database = self.world.service.gate.context.database
        return await database.read(marks.next_due, 0) is not None

    def note_step(self, words, done_in_app=None):
        deliveries = self._collect()
        self.record.close_step(deliveries, done_in_app)
        self.oracle.autonomy.note_merges()
        self.counts["actions"] += 1
        self.say(f"step {self.record.step}: {words}")
        if self._trace:
            for number, pull in sorted(self.record.states[-1].pulls.items()):
                if pull != self.record.states[-2].pulls.get(number):
                    who = sorted({*pull.builders, *pull.hands.authors, *(by for _, by in pull.pushers)})
                    paths = sorted(path for path, *_ in pull.change.diff)
                    self.say(f"        #{number} at {pull.change.head[:7]} by {who}: {paths}")

    def _collect(self):
        """Take over the sandbox's deliveries, but for those that only cost time."""
        webhooks = self.sandbox.webhooks
        deliveries = [each for each in webhooks.pending if not _is_noise(each)]
        webhooks.drop()
        self.network.on_the_way += deliveries
        return deliveries

    async def _stir(self):
        """Let some of what is on its way arrive, in any order."""
        network, wire = self.network, self.wire
        if network.strikes("stray sweep"):
            self.say("a sweep begins")
            await self.world.service.gate.sweep()
        if network.strikes("crash"):
            await self._crash()
        while True:
            await wire.quiet()
            self._collect()
            if network.on_the_way and (not wire.held or self.dice.random() < 0.6):
                if network.strikes("delayed delivery"):
                    return
                await network.deliver_one()
            elif wire.held and self.dice.random() < 0.7:
                wire.release(self.dice.randrange(len(wire.held)))
            else:
                return

    async def _stream(self):
        """Something is delivered during every read of a pull request, and most of it is harmless."""
        self.network.is_streaming = True
        for _ in range(self.dice.randint(4, 10)):
            await self._pass_time(self.dice.uniform(1, _SHORT_SECONDS))
            self._collect()
            self.note_step(self.story.act(harmless=self.dice.random() < 0.6))
            while self.network.on_the_way:
                await self.network.deliver_one()
            for _ in list(self.wire.held):
                self.wire.release(0)
            await self.wire.quiet()
        self.network.is_streaming = False

    async def _crash(self):
        """Every job dies at its next request or reply, with no chance to tidy up."""
        self.say("the app crashes")
        self.network.app_is_dead = True
        self.wire.unstall()
        while self.wire.held:
            self.wire.release(0)
        await self.world.stop()
        if self.network.on_the_way:
            await self.network.deliver_one()
        self.merging.forget_unsent()
        self.network.app_is_dead = False
        await self.world.start()

    async def _release_all(self):
        while True:
            await self.wire.quiet()
            self.wire.unstall()
            if not self.wire.held:
                return
            self.wire.release(self.dice.randrange(len(self.wire.held)))

    async def _pass_time(self, seconds):
        if seconds > _SHORT_SECONDS:
            await self._release_all()
        await self.network.catch_up(self._clock() + seconds)
        self._clock.advance(seconds)
        self.world.service.gate.wake()

    async def _settle(self):
        """Deliver all that is on its way, and run the clock until the app has nothing left to do."""
        gate, horizon = self.world.service.gate, self._clock() + _REST_SECONDS
        while self._clock() < horizon:
            await gate.settle()
            self._collect()
            if self.network.on_the_way:
                await self.network.deliver_one()
            elif (due := await gate.next_due()) is not None:
                await self._pass_time(due - self._clock() + 0.001)
            elif (until := self.network.troubled_until) is not None:
                await self._pass_time(max(until - self._clock(), 0) + 0.001)
            elif not self.merging.ci.run_until(math.inf):
                return
        self.found(STUCK, "the app never came to rest")

    async def _rest(self):
        """With no sweep, what stands must be right for what was delivered."""
        while self.network.on_the_way:
            await self._stir()
        await self._release_all()
        self.say("no more faults")
        self.network.rates = {}
        await self._settle()
        if self.record.some_untold:
            self.network.lost_any = self.network.dropped_any = True
        if not self.network.lost_any:
            self._report("with every delivery made")
            return
        self._check_standing()

    def _check_standing(self):
        if (
            self.story.app_was_shut_out
        ):  # It could withdraw nothing then, and may not have heard that it is back.
            return
        for sha, *_ in self.oracle.standing():
            if self._shown(sha) == PASS:
                self.counts["standing successes checked"] += 1
                if objection := self.oracle.objection(sha, self.oracle.floors_told(), standing=True):
                    self.found(WRONG_PASS, f"success stands on {sha[:7]}, but {objection}")

    async def _repair(self):
        if self.network.lost_any:
            await self._sweep()
            await self._wait_a_day_for(self._amiss() or await stale_entries(self))
            self._report("after repair")
        if self.merging.overdue():
            self.counts["histories whose merge waited for a sweep"] += 1
            await self._sweep()
            await self._wait_a_day_for(self.merging.overdue())
            for pull in self.merging.overdue():
                self.found(STUCK, f"#{pull.number} is not merged, and its check does not say why")
        for difference in await stale_entries(self):
            self.found(STALE_LEDGER, difference)
        for sha, true, fair in self.oracle.standing():
            self.counts["final checks compared"] += 1
            if (seen := self._shown(sha)) != true and seen in fair:
                self.counts[f"checks {'laxer' if seen == PASS else 'stricter'} than true"] += 1
                self.say(f"{sha[:7]} shows {seen}; its true verdict, {true}, cannot be proved")

    async def _wait_a_day_for(self, unrepaired):
        """An undelivered change with no trace in the list of pull requests waits for their daily reading."""
        if unrepaired and self.network.dropped_any:
            self.counts["repairs that waited for the daily reading"] += 1
            self._clock.advance(DAY)
            await self._sweep()

    async def _sweep(self):
        self.say("a sweep repairs")
        await self.world.service.gate.sweep()
        await self._settle()

    def _shown(self, sha):
        return shown(self.record.repository.checks.latest(sha))

    def _amiss(self):
        return [(sha, true) for sha, true, fair in self.oracle.standing() if self._shown(sha) not in fair]

    def _report(self, when):
        for sha, true in self._amiss():
            seen = self._shown(sha)
            self.found(WRONG_PASS if seen == PASS else STUCK, f"{when}, {sha[:7]} shows {seen}, not {true}")

    async def _clear_away(self):
        if self.network.requests > MOST_REQUESTS:
            self.found(STUCK, f"the app made more than {MOST_REQUESTS} requests")
        self._trace, self.network.requests = None, 0
        for repository in list(self.sandbox.repositories.values()):
            repository.delete()
        self.sandbox.webhooks.drop()
        self.story.installation.delete()
        await self._settle()
        self.sandbox.webhooks.attempts.clear()
        self.sandbox.requests.clear()


class _Crashes(logging.Handler):
    """The app survives an error of its own by trying again, which would hide it."""

    def __init__(self, history):
        super().__init__(logging.ERROR)
        self._history = history

    def emit(self, record):
        self._history.found(CRASHED_JOB, str(record.msg.get("exception", record.msg))[-600:])


async def play(seeds, *, focus=UNFOCUSED, trace=None, until=lambda outcome: False, **settings):
    """Play these seeds through one app, each in a repository of its own. Only the last is traced."""
    outcome, logger = Outcome(), logging.getLogger("crossgate")
    script = models.Script()
    threads = settings.get("database_url", "").startswith("postgres")
    with Wire().attached(threads=threads) as wire:
        async with harness(clock=Clock(step=0), **script.settings, **settings) as world:
            world.sandbox.webhooks.muted |= {"check_run.created", "check_suite"}
            allow_merging(world.sandbox)
            for login in (*PEOPLE, OUTSIDER, *FAMILY_OF_APP, *PUSHING_APPS):
                world.sandbox.owner(login)
            for seed in seeds:
                history = History(world, wire, seed, focus, outcome, trace if seed == seeds[-1] else None)
                script.models = history.models
                logger.addHandler(crashes := _Crashes(history))
                try:
                    await history.play()
                finally:
                    logger.removeHandler(crashes)
                outcome.counts["histories"] += 1
                if until(outcome):
                    break
    return outcome

"""All that goes wrong between GitHub and the app in one history."""

import asyncio
import json
from collections import defaultdict

import aiohttp

from crossgate.sandbox.faults import Failure
from tests.faults.oracle import Floor

# A write with no reply lands within this time or never. GitHub itself ends a request after 10 seconds.
LATEST_WRITE_SECONDS = 100
# No history needs nearly so many. The rest are refused, so that an app that spins does not hold up the run.
MOST_REQUESTS = 2000
RATES = {
    "held request": 0.25,
    "stalled request": 0.06,
    "failed request": 0.08,
    "lost reply to a write": 0.15,
    "late write": 0.1,
    "lagging read": 0.25,
    "delayed delivery": 0.3,
    "reordered delivery": 0.5,
    "repeated delivery": 0.12,
    "failed delivery": 0.12,
    "dropped delivery": 0.12,
    "stream of deliveries": 0.02,
    "stray sweep": 0.03,
    "crash": 0.008,
}


class Network:
    def __init__(self, history):
        self._history, self._dice, self._wire = history, history.dice, history.wire
        self._record, self._sandbox = history.record, history.sandbox
        drawn = {kind: rate for kind, rate in RATES.items() if self._dice.random() < 0.6}
        self.rates = history.focus.faults or drawn
        self.on_the_way = []
        self.lost_any = self.dropped_any = self.app_is_dead = self.is_streaming = False
        self.requests = 0
        self._late_writes = []
        # The step that reads are held at, and the time at which they catch up.
        self._lag = None
        # For each of the app's jobs, the least that it must know of each pull request.
        self._floors = defaultdict(dict)
        # For each job, what the app had acknowledged when that job last looked at the store.
        self._heard = {}
        # By pull request, the last reply that showed it.
        self.last_reads = {}
        # By SHA, the floors of each job whose write landed there.
        self._written = defaultdict(list)

    @property
    def is_calm(self):
        return not (
            self.on_the_way or self._late_writes or self._lag or self._wire.held or self._wire.stalled
        )

    @property
    def troubled_until(self):
        """When the lag will have ended and the late writes have landed, or None if they have."""
        return max((*(self._lag or ())[1:], *(deadline for deadline, *_ in self._late_writes)), default=None)

    def note_look(self, job):
        self._heard[job] = self._record.heard

    def strikes(self, kind):
        struck = self._dice.random() < self.rates.get(kind, 0)
        self._history.counts[f"fault: {kind}"] += struck
        return struck

    async def carry(self, method, url, body, send):
        self.requests += 1
        if self.requests > MOST_REQUESTS:
            raise TimeoutError
        asked = json.loads(body or "{}")
        name = asked.get("operationName") or f"{method} {url.split('/', 3)[3].partition('?')[0]}"
        number = asked.get("variables", {}).get("number")
        job, merge = asyncio.current_task(), self._history.merging.asked_in(method, url, asked)
        run = self._run_at(url) if method == "PATCH" else None
        sha, is_success = run.sha if run else asked.get("head_sha"), asked.get("conclusion") == "success"
        is_write = merge or sha
        if name == "Pull":
            self._note_read(job, number)
        if sha:
            name = f"write {asked.get('conclusion', 'in_progress')} on {sha[:7]}"
            name += f" ({asked.get('output', {}).get('title')})" + " in place" * bool(run)
        say = self._history.speaker(f"{name} #{number}" if number else name)
        self._history.models.note_request(url, asked)
        known = self._known_to(job) if is_write else None
        if is_success:
            self._history.counts["successes written and checked"] += 1
            self._history.check_success(sha, known)
        if merge:
            send = self._history.merging.check_request(*merge, known, send)
        earlier = len(self._written[sha])
        await self.maybe_hold(say, "held on its way")
        if is_write and self.strikes("late write"):
            self._late_writes.append((self._sandbox.clock() + LATEST_WRITE_SECONDS, send, say))
            say("times out, and is still on its way")
            raise TimeoutError
        if self.strikes("failed request"):
            self._sandbox.faults.fail(self._dice.choice(list(Failure)), seconds=20)
        # Only a run that is open takes a result, and only the newest is seen.
        newest = self._record.repository.checks.latest(sha) if run else None
        counts = not run or (newest.id == run.id and newest.conclusion is None)
        reply = await send()
        say(f"answered {reply[0]}")
        if sha and counts and reply[0] in (200, 201):
            if is_success:  # It replaces any write that overtook it, so it must be right for that one's read.
                for floors in self._written[sha][earlier:]:
                    self._history.check_success(
                        sha, dict.fromkeys(self._record.pulls, Floor()) | known | floors
                    )
            self._written[sha].append({n: known[n] for n in self._floors[job]})
        if is_write and self.strikes("lost reply to a write"):
            say("loses its reply")
            raise TimeoutError
        if self.is_streaming and name == "Pull":
            say("has its reply held")
            await self._wire.hold()
        await self.maybe_hold(say, "has its reply held")
        if not url.endswith("/access_tokens"):  # A job that does not look after a read gains nothing by it.
            self.note_look(job)
        if name == "Pull" and b'"pullRequest":{' in reply[2]:
            self.last_reads[number] = reply[2]
        return reply

    def _run_at(self, url):
        return self._record.repository.checks.by_id(int(url.rpartition("/")[2]))

    async def maybe_hold(self, say, words):
        if not self.app_is_dead:
            stalled = not self._wire.stalled and self.strikes("stalled request")
            if stalled or self.strikes("held request"):
                say(words)
                await self._wire.hold(stalled=stalled)
        if self.app_is_dead:
            raise asyncio.CancelledError

    def _known_to(self, job):
        floors = dict.fromkeys(self._record.pulls, Floor()) | self._floors[job]
        heard = self._heard.get(job, self._record.heard)
        return {number: floor._replace(heard=heard) for number, floor in floors.items()}

    def _note_read(self, job, number):
        """A job must know what had been delivered, and what its read shows."""
        told, floors = self._history.oracle.floors_told(), self._floors[job]
        if not floors:
            floors.update(told)
        served = self._lag[0] if self._lag else self._record.step
        floor = told[number]
        floors[number] = floor._replace(pull=max(floor.pull, served), policy=max(floor.policy, served))

    def maybe_lag(self):
        repository = self._record.repository
        if self._lag is None and self.strikes("lagging read"):
            self._sandbox.faults.lag(self._history.story.policy_home)
            self._sandbox.faults.lag(self._dice.choice([repository, repository, *repository.open_pulls]))
            seconds = self._dice.uniform(0, self._dice.choice(self._history.focus.longest_lags))
            self._lag = self._record.step, self._sandbox.clock() + seconds
            self._history.say(f"reads begin to lag, for {seconds:.0f} s")

    async def catch_up(self, until):
        """End the lag and land the late writes that cannot last until then."""
        if self._lag and self._lag[1] <= until:
            self._lag = None
            self._sandbox.faults.clear()
            self._history.say("reads catch up")
        if until > self._sandbox.clock():
            self._history.merging.carry_out(until)
        for late in list(self._late_writes):
            deadline, send, say = late
            if deadline <= until or self._dice.random() < 0.3:
                self._late_writes.remove(late)
                say("lands late")
                try:
                    await send()
                except (aiohttp.ClientError, RuntimeError):  # A failure met it, or its app has crashed.
                    say("is lost")

    async def deliver_one(self):
        webhooks, waiting = self._sandbox.webhooks, self.on_the_way
        reordered = len(waiting) > 1 and self.strikes("reordered delivery")
        delivery = waiting.pop(self._dice.randrange(1, len(waiting)) if reordered else 0)
        name = f"delivery {delivery.event} {delivery.action or ''} {self._record.news.get(delivery, '')}"
        if self.strikes("dropped delivery"):
            self.lost_any = self.dropped_any = True
            self._history.say(f"  {name} is dropped")
            return
        webhooks.failing = int(self.strikes("failed delivery"))
        attempt = await webhooks.send(delivery)
        self._history.say(f"  {name} gets {attempt.status}")
        if attempt.succeeded:
            self._record.acknowledged(delivery)
        self.lost_any |= not attempt.succeeded
        if self.strikes("repeated delivery"):
            waiting.append(delivery)

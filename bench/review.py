"""What the built-in reviewer costs in time, with the sandbox answering in 100 ms.

Added time runs from the delivery that opens a pull request to the reply to its passing check, less the time
that a scripted endpoint took to answer. In a repository of 20,000 files the model first searches twice, and
each review has a base that no review has seen. Memory is the most that the app and its children held, over
what they held before the first such review. For the ratio, a pair is the 95th percentile from event to check
while 20 reviews there fetch the code and search it, and with none. The write throttle is off, as events come
10 a second.
"""

import asyncio
import gc
import random
import sys
import time
from contextlib import suppress
from itertools import count
from statistics import median

import psutil

from bench.figures import judged
from bench.rig import PAIRS, percentile, rigged, scale_option
from crossgate.sandbox.api.rest.archives import zipped
from tests.support.endpoint import approve, scripted_endpoint
from tests.support.pulls import POLICY_PATH, add_repository
from tests.support.reviewing import BUILTIN, work

IN_FLIGHT = 20
EVENTS_PER_ROUND = 40
ENGINE_SECONDS = 0.5
FILES = 20_000
CALL = "pay(order, retries)"


def source_files(number):
    """About 4 kB each. Only the last calls `pay`, so a search must read them all."""
    chance = random.Random(1)
    lines = [f"    total_{n} = rate_{chance.getrandbits(24):x}(order, {n})\n" for n in range(5000)]
    files = {f"lib/{n % 400}/part_{n}.py": "".join(chance.choices(lines, k=100)) for n in range(number - 1)}
    return files | {"shop/checkout.py": f"{CALL}\n"}


class Searcher:
    """A model that searches twice, and approves only if both found the call."""

    def __init__(self):
        self.asked_at = []

    def __call__(self, request):
        self.asked_at.append(time.perf_counter())
        results = [each["content"] for each in request["messages"] if each["role"] == "tool"]
        assert all(CALL in result for result in results), results
        return approve(request) if results[1:] else {"tool": "search", "arguments": {"text": "pay(order"}}


def megabytes(process):
    total = 0
    for each in (process, *process.children()):
        with suppress(psutil.NoSuchProcess):
            # Until a new child has started its own program, its memory is the app's.
            if each is process or each.cmdline() != process.cmdline():
                total += each.memory_info().rss
    return total / 1e6


async def move_base(rig, repository):
    zipped(repository.commit_files({"VERSION": str(time.time())}))  # GitHub's work is not Crossgate's.
    await rig.idle()


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110 - the sandbox has no event for a finished check.
            await asyncio.sleep(0.002)


async def seconds_to_pass(rig, repository, change):
    deliveries = rig.deliveries_of(repository.open_pull, [change])
    pull, start = repository.open_pulls[-1], time.perf_counter()
    await rig.sandbox.webhooks.send(next(each for each in deliveries if each.event == "pull_request"))
    await until(lambda: pull.check and pull.check.conclusion == "success")
    # The sandbox holds a write half a round trip before it answers.
    return time.perf_counter() - start + rig.round_trip / 2


async def first_reviews(rig, repository, changes, searcher, figures):
    process, added, searches, cpu = rig.app.process, [], [], []
    await move_base(rig, repository)
    held = [megabytes(process)]
    for _ in range(PAIRS):
        start = sum(process.cpu_times()[:4])
        review = asyncio.create_task(seconds_to_pass(rig, repository, next(changes)))
        while not review.done():
            held.append(megabytes(process))
            await asyncio.wait([review], timeout=0.05)
        added.append(review.result())
        searches.append(searcher.asked_at[-1] - searcher.asked_at[-2])
        cpu.append(sum(process.cpu_times()[:4]) - start)
        await move_base(rig, repository)
    figures.under("added to a first review in a large repository", median(added), 3, "s")
    print(f"  of processor time, with its children: {median(cpu):.2f} s")
    figures.under("memory added", max(held) - held[0], 100, "MB")
    figures.under("a search there", median(searches), 1, "s")


async def measure(scaled, figures):
    async with rigged() as rig, scripted_endpoint() as model:
        rig.sandbox.app.permissions["pull_requests"] = "write"
        rig.sandbox.limits.per_hour = None
        await rig.start(
            writes_per_minute=0,
            review_engines="scripted",
            review_endpoints__scripted__url=model.url,
            review_concurrency=IN_FLIGHT,
            review_daily_reviews=1000,
        )
        probes = rig.open_pulls(max(scaled(EVENTS_PER_ROUND), 2), per_repository=1)
        repository, changes = add_repository(rig, "acme/reviewed", BUILTIN), map(work, count())
        large = rig.sandbox.add_repository(
            "acme/large", {POLICY_PATH: BUILTIN, **source_files(scaled(FILES))}
        )
        gc.freeze()
        await rig.idle()
        rig.round_trip, model.seconds = 0.1, ENGINE_SECONDS

        added = []
        for _ in range(PAIRS):
            added.append(await seconds_to_pass(rig, repository, next(changes)) - ENGINE_SECONDS)
            await rig.idle()
        figures.under("added to the engine's time, from opening to pass", median(added), 1, "s")
        print(f"  slowest of {PAIRS}: {max(added):.2f} s")

        ratios, model.seconds, model.usual = [], 0, Searcher()
        await first_reviews(rig, large, changes, model.usual, figures)
        for _ in range(PAIRS):
            idle = percentile(await rig.events_to_checks(probes), 95)
            model.open.clear()
            reviewed = [large.open_pull([next(changes)]) for _ in range(IN_FLIGHT)]
            await until(lambda: model.waiting == IN_FLIGHT)
            model.open.set()  # Each asks for a search, and then waits again.
            model.open.clear()
            ratios.append(percentile(await rig.events_to_checks(probes), 95) / idle)
            await until(lambda: model.waiting == IN_FLIGHT)
            model.open.set()
            await rig.idle()
            assert all(pull.check.conclusion == "success" for pull in reviewed)
        figures.at_most(f"p95 with {IN_FLIGHT} reviews in flight", median(ratios), 1.2, "times idle")
        print(f"  worst pair {max(ratios):.2f} times")


def main():
    return judged(measure, scale_option(__doc__))


if __name__ == "__main__":
    sys.exit(main())

"""What the built-in reviewer costs in time, with the sandbox answering in 100 ms.

Added time runs from the delivery that opens a pull request to the reply to its passing check, less the time
that a scripted endpoint took to answer. For the ratio, a pair is the 95th percentile from event to check with
20 reviews waiting on that endpoint, and with none. The write throttle is off, as events come 10 a second.
"""

import asyncio
import sys
import time
from itertools import count
from statistics import median

from bench.figures import judged
from bench.rig import PAIRS, percentile, rigged, scale_option
from tests.support.endpoint import scripted_endpoint
from tests.support.pulls import add_repository
from tests.support.reviewing import BUILTIN, work

IN_FLIGHT = 20
EVENTS_PER_ROUND = 40
ENGINE_SECONDS = 0.5


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110 - the sandbox has no event for a finished check.
            await asyncio.sleep(0.002)


async def added_seconds(rig, repository, change):
    deliveries = rig.deliveries_of(repository.open_pull, [change])
    pull, start = repository.open_pulls[-1], time.perf_counter()
    await rig.sandbox.webhooks.send(next(each for each in deliveries if each.event == "pull_request"))
    await until(lambda: pull.check and pull.check.conclusion == "success")
    # The sandbox holds a write half a round trip before it answers.
    return time.perf_counter() - start + rig.round_trip / 2 - ENGINE_SECONDS


async def measure(scaled, figures):
    async with rigged() as rig, scripted_endpoint() as model:
        rig.sandbox.app.permissions["pull_requests"] = "write"
        await rig.start(
            writes_per_minute=0,
            review_engines="scripted",
            review_endpoints__scripted__url=model.url,
            review_concurrency=IN_FLIGHT,
        )
        probes = rig.open_pulls(max(scaled(EVENTS_PER_ROUND), 2), per_repository=1)
        repository, changes = add_repository(rig, "acme/reviewed", BUILTIN), map(work, count())
        await rig.idle()
        rig.round_trip, model.seconds = 0.1, ENGINE_SECONDS

        added = []
        for _ in range(PAIRS):
            added.append(await added_seconds(rig, repository, next(changes)))
            await rig.idle()
        figures.under("added to the engine's time, from opening to pass", median(added), 1, "s")
        print(f"  slowest of {PAIRS}: {max(added):.2f} s")

        ratios, model.seconds = [], 0
        for _ in range(PAIRS):
            idle = percentile(await rig.events_to_checks(probes), 95)
            model.open.clear()
            reviewed = [repository.open_pull([next(changes)]) for _ in range(IN_FLIGHT)]
            await until(lambda: model.waiting == IN_FLIGHT)
            ratios.append(percentile(await rig.events_to_checks(probes), 95) / idle)
            assert model.waiting == IN_FLIGHT
            model.open.set()
            await rig.idle()
            assert all(pull.check.conclusion == "success" for pull in reviewed)
        figures.at_most(f"p95 with {IN_FLIGHT} reviews in flight", median(ratios), 1.2, "times idle")
        print(f"  worst pair {max(ratios):.2f} times")


def main():
    return judged(measure, scale_option(__doc__))


if __name__ == "__main__":
    sys.exit(main())

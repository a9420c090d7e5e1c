"""This checkout beside the last release, in one run: a usual evaluation, and intake.

The release's source comes from git, and runs on the same interpreter and libraries. Each app has a sandbox
of its own. A pair is one round on each, and the order alternates. An evaluation is a review that turns a
verdict, and its CPU time is the whole process's, from the delivery to the cleared mark.
"""

import asyncio
import subprocess
import sys
from contextlib import AsyncExitStack
from statistics import median

from bench import intake
from bench.figures import judged
from bench.rig import IGNORED_EVENTS, PAIRS, SCRATCH, percentile, rigged, scale_option

RELEASE = "872a746"
EVALUATIONS_PER_ROUND = 200
TIMED_EVENTS = 40


def released_source():
    folder = SCRATCH / f"release-{RELEASE}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "app", "checks"], cwd=SCRATCH.parent)
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": f"{folder}/app:{folder}/checks"}


async def cpu_of_evaluations(rig, pulls):
    rig.sandbox.requests.clear()
    before = rig.app.cpu_seconds
    for pull in pulls:
        await rig.event_to_check(pull)
        await asyncio.sleep(0.005)  # So that the end of one does not share its work with the next.
    return (rig.app.cpu_seconds - before) / len(pulls), len(rig.sandbox.requests) / len(pulls)


async def latency(rig, pulls):
    floor = await rig.two_round_trips()
    return percentile(await rig.events_to_checks(pulls), 95) / floor


async def intake_rate(rig, count):
    requests = intake.new_requests(rig, count)
    load, _ = await intake.run(rig.app, requests)
    return len(requests) / load.seconds


async def in_pairs(rigs, measure_one):
    """Give the release's results, then this checkout's. The first pair only warms both up."""
    results = {rig: [] for rig in rigs}
    for pair in range(PAIRS + 1):
        for rig in rigs[:: -1 if pair % 2 else 1]:
            results[rig].append(await measure_one(rig))
    return [results[rig][1:] for rig in rigs]


async def measure(scaled, figures):
    async with AsyncExitStack() as stack:
        rigs, pulls = [await stack.enter_async_context(rigged()) for _ in range(2)], {}
        for rig, environment in zip(rigs, (released_source(), {}), strict=True):
            rig.sandbox.limits.per_hour = None
            rig.sandbox.webhooks.muted |= IGNORED_EVENTS
            await rig.start(environment, writes_per_minute=0)
            await rig.idle()
            pulls[rig] = rig.open_pulls(scaled(EVALUATIONS_PER_ROUND), per_repository=1)
            await rig.idle()

        old, new = await in_pairs(rigs, lambda rig: cpu_of_evaluations(rig, pulls[rig]))
        print(
            "CPU for an evaluation:", *(f"{median(c for c, _ in each) * 1000:.2f} ms" for each in (old, new))
        )
        ratio = median(ours / theirs for (theirs, _), (ours, _) in zip(old, new, strict=True))
        figures.at_most("CPU for an evaluation", ratio, 0.7, "times the release's")
        figures.exactly("requests for an evaluation", median(requests for _, requests in new), 2)

        for rig in rigs:
            rig.round_trip = 0.1
        old, new = await in_pairs(rigs, lambda rig: latency(rig, pulls[rig][:TIMED_EVENTS]))
        print(f"p95 from delivery to check in the release: {median(old):.2f} times two round trips")
        figures.at_most("p95 from delivery to check", median(new), 1.1, "times two round trips")

        async def alone(rig):
            """The other app's backlog of evaluations must not take this one's processor."""
            (other,) = set(rigs) - {rig}
            other.app.process.suspend()
            try:
                return await intake_rate(rig, scaled(intake.PULLS_PER_PAIR // 2))
            finally:
                other.app.process.resume()

        old, new = await in_pairs(rigs, alone)
        print(f"deliveries a second: {median(old):,.0f} and {median(new):,.0f}")
        ratio = median(ours / theirs for theirs, ours in zip(old, new, strict=True))
        figures.at_least("rate of intake", ratio, 1, "times the release's")


def main():
    return judged(measure, scale_option(__doc__))


if __name__ == "__main__":
    sys.exit(main())

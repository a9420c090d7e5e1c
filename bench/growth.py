"""Resident memory and time per evaluation, at 2,000 and at 20,000 open pull requests.

Two apps run side by side, each with a sandbox of its own that answers at once and has no rate limit. The
write throttle is off. Every pull request is delivered and evaluated, and the memory figure is the highest
seen from the start to the end. Each pair then reviews pull requests from all over each database, one at a
time. The time on the clock includes the sandbox's own work, so the app's CPU time is held to the same target.
"""

import sys
from statistics import mean, median

from bench.figures import judged
from bench.rig import PAIRS, rigged, scale_option

# Open pull requests, and the megabytes allowed.
SIZES = ((2000, 150), (20_000, 250))
EVENTS_PER_RUN = 100


async def seconds_per_evaluation(rig, pulls):
    """Give the time on the clock, and the app's CPU time."""
    cpu = rig.app.cpu_seconds
    times = [await rig.event_to_check(pull) for pull in pulls]
    return mean(times), (rig.app.cpu_seconds - cpu) / len(pulls)


async def measure(scaled, figures):
    async with rigged() as small, rigged() as large:
        pulls, runs = {}, {small: [], large: []}
        for rig, (count, _) in zip(runs, SIZES, strict=True):
            rig.sandbox.limits.per_hour = None
            await rig.start(writes_per_minute=0)
            pulls[rig] = await rig.fill(scaled(count))
        for pair in range(PAIRS):
            for rig in list(runs)[:: -1 if pair % 2 else 1]:
                stride = len(pulls[rig]) // scaled(EVENTS_PER_RUN)
                runs[rig].append(await seconds_per_evaluation(rig, pulls[rig][pair::stride]))
        for rig, (_, megabytes) in zip(runs, SIZES, strict=True):
            await rig.idle()
            figures.under(f"memory at {len(pulls[rig]):,}", rig.app.peak_megabytes, megabytes, "MB")
            clock, cpu = (median(times) * 1000 for times in zip(*runs[rig], strict=True))
            print(f"  an evaluation takes {clock:.1f} ms, and {cpu:.1f} ms of the app's CPU")
    for index, name in enumerate(("time", "CPU time")):
        ratio = median(more[index] / fewer[index] for fewer, more in zip(*runs.values(), strict=True))
        figures.at_most(f"{name} per evaluation, larger to smaller", ratio, 1.25, "times")


def main():
    return judged(measure, scale_option(__doc__))


if __name__ == "__main__":
    sys.exit(main())

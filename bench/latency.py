"""From a delivery to its check run, with the sandbox answering in 100 ms.

Each event is a review that turns a verdict. It is timed from the start of its delivery to the sandbox's reply
to the write. A pair is the 95th percentile of one round of events, and the two round trips of a bare client
just before. The sweep is the heaviest kind: the app starts and finds 2,000 pull requests that it has never
seen, in the events' own installation, and reads and writes each. Where events come 10 a second the write
throttle is off, since it allows 80 a minute; the last case has every default.
"""

import sys
from statistics import median

from bench.figures import judged
from bench.rig import PAIRS, percentile, rigged, scale_option

EVENTS_PER_ROUND = 40
EVENTS_PER_THROTTLED_ROUND = 4
SWEPT_PULLS = 2000


async def show_rounds(rig, pulls, per_second, figures, name, target):
    ratios, all_times = [], []
    for _ in range(PAIRS):
        floor = await rig.two_round_trips()
        times = await rig.events_to_checks(pulls, per_second)
        ratios.append(percentile(times, 95) / floor)
        all_times += times
    await rig.idle(lane="event")
    figures.at_most(f"p95, {name}", median(ratios), target, "times two round trips")
    print(
        f"  worst round {max(ratios):.2f} times; of {len(all_times)} events,"
        f" median {median(all_times) * 1000:.0f} ms, slowest {max(all_times) * 1000:.0f} ms"
    )


async def measure(scaled, figures):
    async with rigged() as rig:
        await rig.start(writes_per_minute=0)
        await rig.idle()
        pulls = rig.open_pulls(max(scaled(EVENTS_PER_ROUND), EVENTS_PER_THROTTLED_ROUND), per_repository=1)
        await rig.idle()
        rig.round_trip = 0.1
        await show_rounds(rig, pulls, 10, figures, "no other work", 1.3)

        await rig.stop()
        rig.sandbox.webhooks.muted.add("*")
        swept = rig.open_pulls(scaled(SWEPT_PULLS))
        rig.sandbox.webhooks.muted.remove("*")
        for name, events, per_second, settings in (
            ("during a sweep", pulls, 10, {"writes_per_minute": 0}),
            ("during a throttled sweep", pulls[:EVENTS_PER_THROTTLED_ROUND], 1, {}),
        ):
            unswept = [pull for pull in swept if pull.check is None]
            await rig.start(**settings)
            await show_rounds(rig, events, per_second, figures, name, 2)
            await rig.stop()
            done = sum(pull.check is not None for pull in unswept)
            print(f"  the sweep wrote {done:,} checks meanwhile")
            assert 0 < done < len(unswept), "the sweep must run from the first event to the last"


def main():
    return judged(measure, scale_option(__doc__))


if __name__ == "__main__":
    sys.exit(main())

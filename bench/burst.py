"""1,000 deliveries for one pull request within a second, with the sandbox answering in 100 ms.

Each is a different edit of the title, which the check does not show. They are spread evenly over the second,
which costs the most reads. The app has all its defaults. The figures are those of the worst round.
"""

import sys

from bench.figures import judged
from bench.load import as_request, post_all
from bench.rig import PAIRS, rigged, scale_option
from crossgate.sandbox.faults import CHECK_WRITES

DELIVERIES = 1000
# The last reply must come within the second too.
SPREAD_SECONDS = 0.98


def retitle(pull, count):
    for _ in range(count):
        pull.edit(title=f"Add retry, take {next(pull.sandbox.ids)}")


async def measure(count, figures):
    reads, writes, seconds = [], [], []
    async with rigged() as rig:
        await rig.start()
        (pull,) = await rig.fill(1)
        rig.round_trip = 0.1
        for _ in range(PAIRS):
            deliveries = rig.deliveries_of(retitle, pull, count)
            requests = [as_request(rig.sandbox.webhooks, delivery) for delivery in deliveries]
            rig.sandbox.requests.clear()
            seconds.append((await post_all(rig.app.url, requests, 64, over=SPREAD_SECONDS)).seconds)
            await rig.idle()
            assert rig.sandbox.count("Pull"), "the deliveries must lead to a read"
            writes.append(sum(map(rig.sandbox.count, CHECK_WRITES)))
            reads.append(len(rig.sandbox.requests) - writes[-1])
    print(f"{count:,} deliveries were answered within {max(seconds):.2f} s")
    figures.at_most("reads", max(reads), 12)
    figures.exactly("writes", max(writes), 0)


def main():
    return judged(measure, scale_option(__doc__)(DELIVERIES))


if __name__ == "__main__":
    sys.exit(main())

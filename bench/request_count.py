"""Requests to GitHub for a usual evaluation: a review on an unchanged head, with a warm token.

The app has all its defaults. Every request counts until it is idle again, so any that the deliveries about
its own check run caused would show. The figures are those of the worst of several pull requests.
"""

import sys

from bench.figures import judged
from bench.rig import PAIRS, rigged
from tests.support.pulls import CODEX


async def cost_of_approval(rig, pull):
    rig.sandbox.requests.clear()
    pull.review(CODEX)
    await rig.idle()
    assert pull.check.conclusion == "success"
    return len(rig.sandbox.requests)


async def measure(figures):
    async with rigged() as rig:
        await rig.start()
        pulls = await rig.fill(PAIRS)
        for name, target in (("changes the check", 2), ("repeats the last", 1)):
            costs = [await cost_of_approval(rig, pull) for pull in pulls]
            figures.exactly(f"requests for an approval that {name}", max(costs), target)


def main():
    return judged(measure)


if __name__ == "__main__":
    sys.exit(main())

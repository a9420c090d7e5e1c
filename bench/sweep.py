"""What a sweep of 2,000 unchanged pull requests in 100 repositories takes from an hour's rate limits.

The sandbox charges points by GitHub's formula; GraphQL and REST each have 5,000 an hour. The app first
evaluates every pull request, with the write throttle off. It is then restarted with all its defaults, and
sweeps. For the dearest sweep, every evaluation is dated back a day, so that each repository also has its
share read again.
"""

import sys

from bench.figures import judged
from bench.rig import rigged, scale_option
from crossgate.sweeps.installations import ROTATION_SECONDS

PULLS = 2000
POINTS_AN_HOUR = 5000


async def show_sweep(rig, name, figures):
    sandbox = rig.sandbox
    sandbox.requests.clear()
    await rig.start()
    await rig.idle()
    await rig.stop()
    assert sandbox.count("OpenPulls") == len(sandbox.repositories)
    print(
        f"{name}: {len(sandbox.repositories)} repositories listed, {sandbox.count('Pull')} pull requests read"
    )
    for resource, api in (("graphql", "GraphQL"), ("core", "REST")):
        points = sum(request.points for request in sandbox.requests if request.resource == resource)
        figures.under(f"  {api}", points / POINTS_AN_HOUR * 100, 5, "%")
    figures.exactly("  writes", sandbox.count("create_check_run"), 0)


async def measure(count, figures):
    async with rigged() as rig:
        await rig.start(writes_per_minute=0)
        await rig.fill(count)
        await rig.stop()
        await show_sweep(rig, "usual sweep", figures)
        rig.sql(f"UPDATE pulls SET evaluated_at = evaluated_at - {ROTATION_SECONDS}")
        await show_sweep(rig, "dearest sweep", figures)


def main():
    return judged(measure, scale_option(__doc__)(PULLS))


if __name__ == "__main__":
    sys.exit(main())

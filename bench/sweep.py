"""What 1,000 quiet repositories, each with an approved pull request, take from an hour's 5,000 points.

The sandbox charges points by GitHub's formula, and its clock is simulated. The hour begins with a restart,
and has four sweeps. For the dearest hour, the clock is first moved on a day, so that every pull request's
daily reading is due. `--scale 10` gives 10,000 repositories. The app shares its process with the sandbox,
and the two run under a cap on memory.
"""

import resource
import sys

import structlog

from bench.figures import judged
from bench.memory_cap import cap_memory
from bench.rig import scale_option
from crossgate.sandbox.faults import CHECK_WRITES
from crossgate.sandbox.harness import harness
from crossgate.sweeps.installations import ROTATION_SECONDS
from tests.support.pulls import POLICY, POLICY_PATH
from tests.support.spending import points, quiet_organisation, rest_requests

REPOSITORIES = 1000
SWEEP_SECONDS = 900


async def measure(count, figures):
    share = count / REPOSITORIES
    async with harness() as world:
        sandbox = world.sandbox
        defaults, _ = await quiet_organisation(world, count)
        for name, idle_seconds in (("a usual hour", 3600), ("the dearest hour", ROTATION_SECONDS)):
            await world.stop()
            sandbox.clock.advance(idle_seconds)
            sandbox.requests.clear()
            await world.start(sweep_seconds=SWEEP_SECONDS)
            await world.settle(within=3.5 * SWEEP_SECONDS)
            assert sandbox.count("list_installations") == 4
            read, rest = sandbox.count("Pull"), rest_requests(world).total()
            print(f"{name}: {read} pull requests read, {rest} REST requests")
            figures.at_most("  points", points(world), 500 * share)
            figures.exactly("  checks written", sum(map(sandbox.count, CHECK_WRITES)), 0)
        sandbox.requests.clear()
        defaults.commit_files({POLICY_PATH: f"# Reworded\napprovals: 1\n{POLICY}"})
        await world.settle(within=20)
        print("an edit of the organisation's policy that changes no meaning")
        figures.at_most("  points", points(world), 50 * share)
        figures.exactly("  checks written", sum(map(sandbox.count, CHECK_WRITES)), 0)
    print(
        f"peak memory, with the sandbox: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB"
    )


def main():
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    cap_memory()
    return judged(measure, scale_option(__doc__)(REPOSITORIES))


if __name__ == "__main__":
    sys.exit(main())

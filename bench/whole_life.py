"""What one pull request takes from its installation's limits, from its opening to its merge.

A life has 5 pushes, 15 CI checks on each head, 3 reviews and 10 comments. The app is idle between any two
events, so none share a read. The sandbox charges points by GitHub's formula. The built-in reviewer approves
each head that is not a draft.
"""

import sys
from collections import Counter

import structlog

from bench.figures import judged
from bench.memory_cap import cap_memory
from tests.support.endpoint import scripted_endpoint
from tests.support.reviewing import BUILTIN, engine_settings, reviewing
from tests.support.spending import points, rest_requests, whole_life

ON_A_LABEL = {"keys": BUILTIN + "merge: {when: label}\n", "label": "automerge"}
LIVES = [
    ("plain", {}, 10, None),
    ("merging on a label, and the 3 reviews are built-in", ON_A_LABEL | {"drafts": 3}, 20, 25),
    ("merging on a label, and 6 built-in reviews as well", ON_A_LABEL, 20, 25),
    ("merging always, and 6 built-in reviews as well", {"keys": BUILTIN + "merge: {when: always}\n"}, 20, 25),
]


async def measure(figures):
    for name, story, most_points, most_requests in LIVES:
        async with (
            scripted_endpoint() as endpoint,
            reviewing(**engine_settings(gateway=endpoint)) as world,
        ):
            await whole_life(world, **story)
            print(f"{name}: {dict(Counter(request.name for request in world.sandbox.requests))}")
            figures.at_most("  points", points(world), most_points)
            if most_requests:
                figures.at_most("  REST requests", rest_requests(world).total(), most_requests)
            else:
                print(f"  REST requests: {rest_requests(world).total()}")


def main():
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    cap_memory()
    return judged(measure)


if __name__ == "__main__":
    sys.exit(main())

"""How the database and an evaluation grow with one pull request's pushes and edits.

Every push or edit is delivered and evaluated before the next. The app and the sandbox share this process, so
that the clock can jump; the CPU time leaves out what the sandbox spends on answering. A size is that of the
SQLite file, less what it held before the first step.
"""

import argparse
import sqlite3
import sys
import time
import tracemalloc
from contextlib import closing
from itertools import pairwise
from statistics import median

from bench.figures import judged
from crossgate.sandbox.harness import harness
from tests.support.endpoint import scripted_endpoint
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, add_repository
from tests.support.reviewing import BUILTIN, engine_settings, work

SESSION = "https://claude.ai/code/session_{:024x}"
PROSE = "Retries an upload when the store times out, with a growing pause between tries.\n" * 750


def session(step):
    return SESSION.format(pow(7, step + 99, 2**96 - 17))  # As hard to compress as a real one.


def description(step, *lines):
    return "\n\n".join([f"Version {step}", PROSE, *lines, "Assisted-by: Claude Code:claude-sonnet-5.5"])


def force_push(pull, step):
    pull.force_push([work(step)])


def force_push_with_a_link(pull, step):
    pull.force_push([work(step, f"{BY_CLAUDE}\nClaude-Session: {session(step)}")])


def approved_force_push(pull, step):
    force_push(pull, step)
    pull.review(CODEX)


def described_force_push(pull, step):
    pull.force_push([work(step, "Add retry")])
    pull.edit(body=f"Assisted-by: Claude Code:claude-sonnet-5.5 ({session(step)})")


# What each step does, and the policy.
STORIES = {
    "force-pushes": (force_push, POLICY),
    "linked force-pushes": (force_push_with_a_link, POLICY),
    "undeclared force-pushes": (lambda pull, step: pull.force_push([work(step, "Add retry")]), POLICY),
    "described force-pushes": (described_force_push, POLICY),
    "approved force-pushes": (approved_force_push, POLICY),
    "reviewed force-pushes": (force_push, BUILTIN),
    "plain pushes": (lambda pull, step: pull.push([work(step)]), POLICY),
    "edits": (lambda pull, step: pull.edit(body=description(step)), POLICY),
    "linked edits": (lambda pull, step: pull.edit(body=description(step, session(step))), POLICY),
}


def stored_bytes(world):
    with closing(sqlite3.connect(world.settings["database_url"].removeprefix("sqlite:///"))) as database:
        return database.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()[0]


async def evaluate(world, pull):
    """Have it judged again, and give the app's CPU milliseconds."""
    faults, times = world.sandbox.faults, []

    async def note(_request):
        times.append(time.process_time())

    pull.edit(title=f"{pull.title}.")
    faults.on_request = faults.on_reply = note
    await note(None)
    await world.settle()
    await note(None)
    faults.on_request = faults.on_reply = None
    return 1000 * sum(end - start for start, end in zip(times[::2], times[1::2], strict=True))


async def peak_megabytes(world, pull):
    tracemalloc.start()
    await evaluate(world, pull)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


async def play(name, counts, figures):
    act, policy = STORIES[name]
    async with scripted_endpoint() as model, harness(**engine_settings(gateway=model)) as world:
        world.sandbox.app.permissions["pull_requests"] = "write"
        world.sandbox.limits.per_hour = None
        pull = add_repository(world, policy=policy).open_pull([work(0)])
        await world.settle()
        empty, sizes, costs = stored_bytes(world), [], []
        for step in range(1, counts[-1] + 1):
            world.sandbox.clock.advance(3600)  # The built-in reviewer has a daily limit.
            act(pull, step)
            await world.settle()
            if step in counts:
                sizes.append(stored_bytes(world) - empty)
                costs.append(median([await evaluate(world, pull) for _ in range(5)]))
                memory = await peak_megabytes(world, pull)
                print(
                    f"  {step} {name}: {sizes[-1] / 1e6:.2f} MB stored, {costs[-1]:.0f} ms, {memory:.1f} MB"
                )
        assert (await world.decision(pull)).builders == ("anthropic",)
        assert policy != BUILTIN or len(model.requests) > counts[-1]
    growth = max(more / fewer for fewer, more in pairwise(sizes))
    figures.at_most(f"storage when the {name} double", growth, 2.2, "times")
    if name.endswith("edits"):
        figures.under(f"CPU for an evaluation after {counts[-1]} {name}", costs[-1], 100, "ms")
        figures.under("the memory that it takes, with the sandbox's", memory, 10, "MB")
    else:  # Linear work would give 4, and quadratic work 16.
        figures.at_most(f"CPU for an evaluation after 4 times the {name}", costs[-1] / costs[0], 5, "times")


async def measure(options, figures):
    first = max(1, round(125 * options.scale))
    for name in options.story or STORIES:
        await play(name, (first, 2 * first, 4 * first), figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="share of the full size; targets are for 1")
    parser.add_argument("--story", action="append", choices=STORIES, help="run only this one")
    return judged(measure, parser.parse_args())


if __name__ == "__main__":
    sys.exit(main())

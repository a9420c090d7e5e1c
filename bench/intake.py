"""Durable intake against a bare gidgethub and aiohttp receiver that stores nothing.

Each pair sends the same signed deliveries to both, over 64 connections, and the order alternates. A third
each open, push to and approve a real pull request of the sandbox, so none repeats and each adds rows. The app
has all its defaults, and evaluates meanwhile against the sandbox, which answers in 100 ms; its backlog grows
from pair to pair. At the end it is killed, and every delivery must be in its database.
"""

import random
import sys
from pathlib import Path
from statistics import mean, median

from bench.figures import judged
from bench.load import as_request, post_all
from bench.rig import IGNORED_EVENTS, PAIRS, percentile, rigged, scale_option, server
from tests.support.pulls import CODEX

CONNECTIONS = 64
PULLS_PER_PAIR = 2000
# A payload names its repository some 200 times, so this length makes it 24 KB.
OWNER = "acme-widgets"
# One such fact comes of each delivery. An evaluation may find the same one again.
STORED = """
    SELECT count(*) FROM (
        SELECT DISTINCT repository_id, number, json_extract(data, '$.type') AS type FROM facts
        WHERE type IN ('Push', 'Reviewed') OR json_extract(data, '$.how') = 'opened'
    )
"""


def new_requests(rig, count):
    def work():
        pulls = rig.open_pulls(count, owner=OWNER)
        for pull in pulls:
            pull.push()
        for pull in pulls:
            pull.review(CODEX)

    deliveries = rig.deliveries_of(work)
    random.Random(0).shuffle(deliveries)  # In order, a commit's rows would share a few pages of each index.
    return [as_request(rig.sandbox.webhooks, delivery) for delivery in deliveries]


async def run(target, requests):
    cpu = target.cpu_seconds
    load = await post_all(target.url, requests, CONNECTIONS)
    return load, (target.cpu_seconds - cpu) / len(requests)


async def measure(count, figures):
    async with rigged() as rig:
        rig.sandbox.webhooks.muted |= IGNORED_EVENTS
        await rig.start()
        await rig.idle()
        rig.round_trip = 0.1
        command = [sys.executable, Path(__file__).with_name("bare_receiver.py")]
        async with server(command, {"WEBHOOK_SECRET": rig.sandbox.app.webhook_secret}, rig.folder) as bare:
            runs = {bare: [], rig.app: []}
            for pair in range(PAIRS + 1):  # The first warms both up.
                requests = new_requests(rig, count)
                for target in list(runs)[:: -1 if pair % 2 else 1]:
                    runs[target].append(await run(target, requests))
        await rig.stop()
        [(stored,)] = rig.sql(STORED)

    print(f"{len(requests):,} deliveries a run, of {mean(map(len, requests)) / 1000:.1f} KB on average")
    for name, results in zip(("bare receiver", "Crossgate"), runs.values(), strict=True):
        loads, cpu = zip(*results[1:], strict=True)
        print(
            f"{name}: {len(requests) / median(load.seconds for load in loads):,.0f} a second,"
            f" {median(cpu) * 1e6:.0f} µs of CPU each;"
            f" the load generator used {median(load.own_load for load in loads):.0%} of a core"
        )
    pairs = [(theirs, ours) for (theirs, _), (ours, _) in zip(*runs.values(), strict=True)][1:]
    figures.at_least("rate", median(theirs.seconds / ours.seconds for theirs, ours in pairs), 0.7, "times")
    figures.under("p99", median(percentile(ours.latencies, 99) for _, ours in pairs) * 1000, 100, "ms")
    figures.exactly("stored", stored, len(requests) * (PAIRS + 1))


def main():
    return judged(measure, scale_option(__doc__)(PULLS_PER_PAIR))


if __name__ == "__main__":
    sys.exit(main())

"""The time until every check is right, after 100 passes were dismissed during a database outage of 2 seconds.

The app has all its defaults, the write throttle among them, and the sandbox answers in 100 ms. PostgreSQL is
stopped and started. SQLite's files are kept from being written, as on a full disk.
"""

import asyncio
import resource
import sys
import time
from contextlib import asynccontextmanager
from functools import partial

from bench.figures import judged
from bench.rig import IGNORED_EVENTS, rigged, scale_option
from tests.server.rig import all_show, until
from tests.support.postgres import running_cluster
from tests.support.pulls import CODEX

PULLS = 100
OUTAGE_SECONDS = 2
GIVE_UP_SECONDS = 180


@asynccontextmanager
async def disk_full(rig):
    # The app's log is a file too, and loses its lines meanwhile.
    limits = rig.app.process.rlimit(resource.RLIMIT_FSIZE)
    rig.app.process.rlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    yield
    rig.app.process.rlimit(resource.RLIMIT_FSIZE, limits)


@asynccontextmanager
async def stopped(cluster, _rig):
    await asyncio.to_thread(cluster.stop)
    yield
    await asyncio.to_thread(cluster.start)


async def recovery_seconds(count, outage, **settings):
    async with rigged() as rig:
        webhooks = rig.sandbox.webhooks
        webhooks.muted |= IGNORED_EVENTS
        await rig.start(writes_per_minute=0, **settings)  # Only to set the passes up quickly.
        pulls = rig.open_pulls(count)
        for pull in pulls:
            pull.review(CODEX)
        await until(lambda: all_show(pulls, "success"), GIVE_UP_SECONDS)
        await rig.idle()
        await rig.stop()
        await rig.start(**settings)
        await rig.idle()
        rig.round_trip = 0.1
        dismissals = [each for pull in pulls for each in rig.deliveries_of(pull.dismiss, CODEX)]
        async with outage(rig):
            *attempts, _ = await asyncio.gather(
                *map(webhooks.send, dismissals), asyncio.sleep(OUTAGE_SECONDS)
            )
        assert {attempt.status for attempt in attempts} == {503}
        back_at = time.monotonic()
        await until(lambda: all_show(pulls, "in_progress"), GIVE_UP_SECONDS)
        return time.monotonic() - back_at


async def measure(count, figures):
    figures.at_most("SQLite", await recovery_seconds(count, disk_full), 60, "s")
    with running_cluster() as cluster:
        seconds = await recovery_seconds(
            count, partial(stopped, cluster), database_url=cluster.new_database()
        )
    figures.at_most("PostgreSQL", seconds, 60, "s")


def main():
    return judged(measure, scale_option(__doc__)(PULLS))


if __name__ == "__main__":
    sys.exit(main())

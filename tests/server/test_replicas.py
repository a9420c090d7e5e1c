"""Two replicas on PostgreSQL: one is killed or frozen, or the database restarts. -rP shows the times."""

import asyncio
import signal
import time

import psycopg
import pytest

from tests.server.rig import CONVERGES_WITHIN, all_show, until
from tests.support.pulls import CODEX


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
async def replicas(rig, url):
    return await asyncio.gather(rig.start(url), rig.start(url))


async def at_rest(url):
    busy = "SELECT FROM marks UNION ALL SELECT FROM pg_locks WHERE locktype = 'advisory'"
    with psycopg.connect(url, autocommit=True) as database:
        await until(lambda: not database.execute(busy).fetchall())


async def settled_pulls(rig, url, approved):
    pulls = await rig.pulls(4, approved)
    await at_rest(url)
    return pulls


async def give_work_to(owner, other, rig, request, count):
    """Deliver, and return once `owner` is in the middle of so many requests."""
    other.process.send_signal(signal.SIGSTOP)
    rig.hold(request, count)
    rig.deliver_to(owner)
    assert await rig.deliver() == {202}
    await until(lambda: len(rig.held) == count)
    other.process.send_signal(signal.SIGCONT)
    rig.deliver_to(other)


def converged(what, since):
    seconds = time.monotonic() - since
    print(f"converged: {what} after {seconds:.1f} s")
    assert seconds < CONVERGES_WITHIN


async def test_a_killed_replicas_work_is_finished_by_the_other(rig, url, replicas):
    pulls = await settled_pulls(rig, url, approved=True)
    for pull in pulls:
        pull.dismiss(CODEX)
    await give_work_to(*replicas, rig, "Pull", len(pulls))
    await asyncio.sleep(1.5)  # Longer than the other's poll: it must leave owned repositories alone.
    assert all_show(pulls, "success")
    replicas[0].process.kill()
    killed_at = time.monotonic()
    await until(lambda: all_show(pulls, "in_progress"))
    converged("kill", killed_at)


async def test_a_frozen_replica_is_replaced_and_its_late_pass_is_withdrawn(rig, url, replicas):
    frozen, other = replicas
    pulls = await settled_pulls(rig, url, approved=False)
    # After a completed run a pass is a new run, which the other replica cannot cancel in advance.
    for pull in pulls:
        pull.review(CODEX, "changes_requested")
    assert await rig.deliver() == {202}
    await until(lambda: all_show(pulls, "failure"))
    await at_rest(url)
    for pull in pulls:
        pull.review(CODEX)
    await give_work_to(frozen, other, rig, "create_check_run", len(pulls))
    frozen.process.send_signal(signal.SIGSTOP)
    frozen_at = time.monotonic()
    for pull in pulls:
        pull.review("maintainer", "changes_requested")
    assert await rig.deliver() == {202}
    await until(lambda: all_show(pulls, "failure") and all("maintainer" in p.check.title for p in pulls))
    converged("freeze", frozen_at)

    rig.release()
    await until(lambda: all_show(pulls, "success"))
    await until(lambda: all_show(pulls, "failure"))
    converged("freeze, with passes that land after the takeover", frozen_at)

    frozen.process.send_signal(signal.SIGCONT)
    other.process.kill()
    rig.deliver_to(frozen)
    for pull in pulls:
        pull.dismiss("maintainer", by="admin")
    assert await rig.deliver() == {202}
    await until(lambda: all_show(pulls, "success"))


async def test_a_stopped_database_gives_503_and_both_recover_when_it_is_back(rig, url, replicas, postgres):
    *in_flight, refused = await settled_pulls(rig, url, approved=True)
    for pull in in_flight:
        pull.dismiss(CODEX)
    await give_work_to(*replicas, rig, "Pull", len(in_flight))
    refused.dismiss(CODEX)
    dismissal = rig.take_deliveries()
    await asyncio.to_thread(postgres.stop)
    try:
        rig.release()
        for replica in replicas:
            rig.deliver_to(replica)
            assert await rig.deliver(dismissal) == {503}
            assert (await replica.status("/healthz"), await replica.status("/readyz")) == (200, 503)
    finally:
        await asyncio.to_thread(postgres.start)
    started_at = time.monotonic()
    await until(lambda: all_show(in_flight, "in_progress"))
    converged("database restart", started_at)
    for replica in replicas:
        rig.deliver_to(replica)
        assert (await rig.deliver(dismissal), await replica.status("/readyz")) == ({202}, 200)
    await until(lambda: all_show([refused], "in_progress"))

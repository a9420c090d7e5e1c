"""Who waits for whom, and how fast GitHub is asked."""

import asyncio
from itertools import pairwise
from math import inf

import pytest

from crossgate.jobs.scheduler import backoff
from crossgate.sandbox.harness import harness
from tests.server.rig import until
from tests.support.pulls import BY_CLAUDE, CODEX, add_repository, waiting_pull


async def approval_passes_while_stuck(world, pull, crowded, slots):
    """GitHub answers no read of the crowded repository, and the approval must not wait for them."""
    stuck, released = [], asyncio.Event()

    async def hold(request):
        if request.name == "Pull" and request.variables["name"] == crowded.name:
            stuck.append(request)
            await released.wait()

    world.sandbox.faults.on_request = hold
    try:
        await world.sandbox.webhooks.flush()
        await world.service.gate.sweep()
        await until(lambda: len(stuck) >= slots, 15)
        pull.review(CODEX)
        await world.sandbox.webhooks.flush()
        await until(lambda: pull.check.conclusion == "success", 15)
    finally:
        released.set()
    return len(stuck)


async def test_a_noisy_installation_does_not_delay_an_approval_in_another(world):
    pull, noisy = await waiting_pull(world), add_repository(world, "noisy/crowd")
    for _ in range(30):
        noisy.open_pull([BY_CLAUDE])
    assert await approval_passes_while_stuck(world, pull, noisy, slots=16) < 30


async def test_a_big_sweep_does_not_delay_an_approval_in_its_own_installation(world):
    pull, swept = await waiting_pull(world), add_repository(world, "acme/crowd")
    await world.settle()
    for _ in range(30):
        swept.open_pull([BY_CLAUDE])
    world.sandbox.webhooks.drop()
    assert await approval_passes_while_stuck(world, pull, swept, slots=4) < 30


async def test_the_write_throttle_lets_a_burst_through_and_holds_back_only_that_installation():
    async with harness(writes_per_minute=8) as world:
        quiet, busy = await waiting_pull(world), add_repository(world, "busy/shop")
        await world.settle()
        pulls = [busy.open_pull([BY_CLAUDE]) for _ in range(4)]
        await world.sandbox.webhooks.flush()
        await until(lambda: sum(bool(pull.check) for pull in pulls) >= 3)
        quiet.review(CODEX)
        await world.sandbox.webhooks.flush()
        await until(lambda: quiet.check.conclusion == "success")
        assert sum(bool(pull.check) for pull in pulls) == 3
        await until(lambda: all(pull.check for pull in pulls))


async def test_retries_come_ever_later_up_to_five_minutes():
    async with harness() as world:
        pull = await waiting_pull(world)
        await world.settle(within=90)  # A new repository's second listing would bring a retry forward.
        world.sandbox.faults.fail("500", "Pull", times=inf)
        world.sandbox.requests.clear()
        pull.review(CODEX)
        await world.settle(within=1500)
        times = [request.at for request in world.sandbox.requests if request.name == "Pull"]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert gaps[:10] == sorted(gaps[:10])
    assert gaps[0] < 1
    assert 200 < gaps[-1] <= 300


@pytest.mark.parametrize("attempts", [0, 5, 10_000])
def test_retries_that_failed_together_do_not_come_back_together(attempts):
    assert len({backoff(attempts) for _ in range(20)}) == 20

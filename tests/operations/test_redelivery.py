from math import inf

import pytest

from crossgate.gate import redelivery
from tests.gate.build import add_repository


@pytest.fixture
def world(on_sqlite):
    return on_sqlite


async def outage(world, count):
    """Give the deliveries of so many openings, which failed along with everything else."""
    repository, webhooks = add_repository(world), world.sandbox.webhooks
    await world.settle()
    webhooks.failing, webhooks.muted = inf, {"push"}
    for _ in range(count):
        pull = repository.open_pull()
        repository.checks.add(pull.head.sha, "ci", "success")
        await world.settle()
    return [attempt.delivery for attempt in webhooks.attempts if attempt.delivery.action == "opened"]


def sent_again(world):
    return [attempt.delivery for attempt in world.sandbox.webhooks.attempts if attempt.redelivery]


async def test_what_came_while_the_app_was_down_is_asked_for_when_it_starts(world):
    repository = add_repository(world)
    await world.stop()
    repository.open_pull()
    await world.sandbox.webhooks.flush()
    await world.start(sweep_seconds=900)
    await world.settle()
    assert "opened" in [delivery.action for delivery in sent_again(world)]


async def test_a_long_outage_is_made_up_oldest_first_a_batch_a_minute_without_other_apps_checks(
    world, monkeypatch
):
    monkeypatch.setattr(redelivery, "_MAX_ASKED", 2)
    lost = await outage(world, 5)
    world.sandbox.webhooks.failing = 0
    await world.sweep(full=False)
    assert sent_again(world) == lost[:2]
    await world.settle(within=130)
    assert sent_again(world) == lost
    assert await world.service.gate.next_due() is None


async def test_deliveries_that_keep_failing_neither_starve_the_rest_nor_repeat_each_minute(
    world, monkeypatch
):
    monkeypatch.setattr(redelivery, "_MAX_ASKED", 2)
    lost = await outage(world, 5)
    await world.sweep(full=False)
    await world.settle(within=600)
    assert set(sent_again(world)) == set(lost)
    assert await world.service.gate.next_due() is None


async def test_a_list_of_deliveries_that_cannot_be_read_is_retried_without_sweeping_again(world):
    lost = await outage(world, 1)
    world.sandbox.webhooks.failing = 0
    world.sandbox.faults.fail("500", "list_deliveries", times=4)
    await world.sweep(full=False)
    await world.settle(within=60)
    assert (sent_again(world), world.sandbox.count("list_installations")) == (lost, 1)

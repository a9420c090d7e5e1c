from math import inf

from crossgate.sweeps import redelivery
from tests.support.pulls import add_repository


async def outage(lite, count):
    """Give the deliveries of so many openings, which failed along with everything else."""
    repository, webhooks = add_repository(lite), lite.sandbox.webhooks
    await lite.settle()
    webhooks.failing, webhooks.muted = inf, {"push"}
    for _ in range(count):
        pull = repository.open_pull()
        repository.checks.add(pull.head.sha, "ci", "success")
        await lite.settle()
    return [attempt.delivery for attempt in webhooks.attempts if attempt.delivery.action == "opened"]


def sent_again(lite):
    return [attempt.delivery for attempt in lite.sandbox.webhooks.attempts if attempt.redelivery]


async def test_what_came_while_the_app_was_down_is_asked_for_when_it_starts(lite):
    repository = add_repository(lite)
    await lite.stop()
    repository.open_pull()
    await lite.sandbox.webhooks.flush()
    await lite.start(sweep_seconds=900)
    await lite.settle()
    assert "opened" in [delivery.action for delivery in sent_again(lite)]


async def test_a_long_outage_is_made_up_oldest_first_a_batch_a_minute_without_other_apps_checks(
    lite, monkeypatch
):
    monkeypatch.setattr(redelivery, "_MAX_ASKED", 2)
    lost = await outage(lite, 5)
    lite.sandbox.webhooks.failing = 0
    await lite.sweep(full=False)
    assert sent_again(lite) == lost[:2]
    await lite.settle(within=130)
    assert sent_again(lite) == lost
    await lite.settle(within=600)  # The new repository is listed a last time.
    assert (sent_again(lite), await lite.service.gate.next_due()) == (lost, None)


async def test_deliveries_that_keep_failing_neither_starve_the_rest_nor_repeat_each_minute(lite, monkeypatch):
    monkeypatch.setattr(redelivery, "_MAX_ASKED", 2)
    lost = await outage(lite, 5)
    await lite.sweep(full=False)
    await lite.settle(within=700)  # The new repository's last listing comes first.
    assert set(sent_again(lite)) == set(lost)
    assert await lite.service.gate.next_due() is None


async def test_a_list_of_deliveries_that_cannot_be_read_is_retried_without_sweeping_again(lite):
    lost = await outage(lite, 1)
    lite.sandbox.webhooks.failing = 0
    lite.sandbox.faults.fail("500", "list_deliveries", times=4)
    await lite.sweep(full=False)
    await lite.settle(within=60)
    assert (sent_again(lite), lite.sandbox.count("list_installations")) == (lost, 1)

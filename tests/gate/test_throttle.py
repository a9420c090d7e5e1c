import asyncio
from functools import partial
from itertools import takewhile

import pytest

from crossgate.gate.context import SECOND_LOOK_SECONDS
from crossgate.github.budget import Budget
from crossgate.sandbox.clock import Clock
from crossgate.sandbox.harness import harness
from tests.gate.build import CODEX, waiting_pull


@pytest.fixture
def waits(monkeypatch):
    """Take the place of the throttle's sleep, and list how long each would have been."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return asked


async def test_a_burst_goes_at_once_and_the_rest_at_the_set_rate(waits):
    budget = Budget(Clock(), writes_per_minute=80)
    for _ in range(24):
        await budget.pace_write()
    assert waits == [0] * 21 + [0.75, 1.5, 2.25]


async def test_background_writes_leave_half_of_the_burst_to_events(waits):
    clock = Clock()
    budget = Budget(clock, writes_per_minute=80)
    while budget.background_ready_at() <= clock():
        await budget.pace_write()
    for _ in range(10):
        await budget.pace_write()
    assert waits == [0] * 21


async def test_an_urgent_write_goes_before_those_that_wait(waits):
    budget = Budget(Clock(), writes_per_minute=80)
    for _ in range(40):
        await budget.pace_write()
    await budget.pace_write(urgent=True)
    assert waits[-2:] == [14.25, 0]


async def test_only_the_withdrawal_of_a_pass_is_urgent(monkeypatch):
    urgencies = []

    async def note(_budget, urgent):
        urgencies.append(urgent)

    monkeypatch.setattr(Budget, "pace_write", note)
    async with harness() as world:
        pull = await waiting_pull(world)
        for step in (pull.review, pull.dismiss):
            step(CODEX)
            await world.settle()
    assert urgencies == [False, False, True]


@pytest.mark.parametrize("backlog_seconds", [0, 60])
async def test_a_pass_is_not_written_if_a_dismissal_came_while_it_waited(monkeypatch, backlog_seconds):
    async with harness() as world:
        pull = await waiting_pull(world)

        async def dismiss_meanwhile(_budget, urgent):
            monkeypatch.undo()
            pull.dismiss(CODEX)
            await world.sandbox.webhooks.flush()

        monkeypatch.setattr(Budget, "pace_write", dismiss_meanwhile)
        pull.review(CODEX)
        await world.sandbox.webhooks.flush()
        world.sandbox.clock.advance(backlog_seconds)
        await world.settle(within=2 * SECOND_LOOK_SECONDS)  # A new repository may be listed once more.
        assert [run.conclusion for run in pull.repository.checks.on(pull.head.sha)] == [None, None]
        assert await world.service.gate.next_due() is None


def deliver_during_reads(world, changes):
    """Make and deliver one of these changes during each read of the pull request."""

    async def interrupt(request):
        if request.name == "Pull" and (change := next(changes, None)):
            change()
            await world.sandbox.webhooks.flush()

    world.sandbox.faults.on_reply = interrupt


async def test_a_pass_held_back_once_long_ago_still_waits_for_a_dismissal(lite):
    pull = await waiting_pull(lite)

    def dismiss_much_later():
        lite.sandbox.clock.advance(40)
        pull.dismiss(CODEX)

    deliver_during_reads(lite, iter([lambda: pull.edit(title="Retry"), dismiss_much_later]))
    pull.review(CODEX)
    await lite.settle()
    assert [run.conclusion for run in pull.repository.checks.on(pull.head.sha)] == [None, None]


async def test_a_stream_of_deliveries_does_not_hold_a_pass_back_for_ever(lite):
    pull = await waiting_pull(lite)
    titles = [f"Title {number}" for number in range(40)]
    before_the_pass = takewhile(lambda _: pull.check.conclusion is None, titles)
    deliver_during_reads(lite, (partial(pull.edit, title=title) for title in before_the_pass))
    pull.review(CODEX)
    await lite.settle()
    assert pull.check.conclusion == "success"
    assert pull.title in titles[3:15]

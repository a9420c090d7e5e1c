import asyncio

import pytest

from crossgate.github.budget import Budget
from crossgate.github.errors import RateLimitedError
from crossgate.reading.doubt import LAG_SECONDS
from crossgate.sandbox.clock import Clock
from crossgate.sandbox.harness import harness
from tests.support.pulls import CODEX, waiting_pull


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
            return True

        monkeypatch.setattr(Budget, "pace_write", dismiss_meanwhile)
        pull.review(CODEX)
        await world.sandbox.webhooks.flush()
        world.sandbox.clock.advance(backlog_seconds)
        await world.settle(within=2 * LAG_SECONDS)  # A new repository is listed again.
        assert [run.conclusion for run in pull.repository.checks.runs if run.sha == pull.head.sha] == [
            None,
            None,
        ]
        assert await world.service.gate.next_due() is None


async def test_setting_the_clock_back_makes_no_write_wait(waits):
    clock = Clock()
    budget = Budget(clock, writes_per_minute=80)
    await budget.pace_write()
    clock.advance(-300)
    await budget.pace_write(urgent=True)
    assert waits == [0, 0]
    assert budget.background_ready_at() <= clock()


def test_setting_the_clock_back_does_not_lengthen_a_pause():
    clock = Clock()
    budget = Budget(clock)
    budget.note_refusal("core", {"retry-after": "20"})
    clock.advance(-300)
    with pytest.raises(RateLimitedError) as refused:
        budget.admit("core")
    assert refused.value.retry_at == clock() + 20
    clock.advance(20)
    budget.admit("core")

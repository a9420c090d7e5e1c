from contextlib import contextmanager

import aiohttp
import pytest

from crossgate.intake import storing
from crossgate.store import notes
from crossgate.sweeps import redelivery
from tests.server.rig import all_show, until
from tests.store.contents import connected
from tests.support.pulls import CODEX, add_repository, passing_pull


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(storing, "_RETRY_SECONDS", 0.02)


@contextmanager
def outage(world):
    with connected(world.settings["database_url"]) as connection:
        connection.exec_driver_sql("ALTER TABLE marks RENAME TO away")
    yield
    with connected(world.settings["database_url"]) as connection:
        connection.exec_driver_sql("ALTER TABLE away RENAME TO marks")


async def passes(world, count):
    repository = add_repository(world)
    return [await passing_pull(world, repository) for _ in range(count)]


async def refuse_dismissals(world, pulls):
    """Give the attempts, taken off GitHub's list."""
    webhooks = world.sandbox.webhooks
    for pull in pulls:
        pull.dismiss(CODEX)
    await webhooks.flush()
    attempts = [webhooks.attempts.pop() for _ in pulls][::-1]
    assert {attempt.status for attempt in attempts} == {503}
    return attempts


async def looked_at_deliveries(world):
    database = world.service.gate.context.database
    await until(lambda: world.sandbox.count("list_deliveries"))
    await world.settle()
    return await database.read(notes.get, redelivery.NOTE, redelivery.DeliveryCheck)


async def test_refused_dismissals_are_stored_on_recovery_with_no_help_from_github(world):
    pulls = await passes(world, 2)
    with outage(world):
        await refuse_dismissals(world, pulls)
    await until(lambda: all_show(pulls, "in_progress"))


async def test_past_what_is_kept_github_is_asked_at_once_and_again_for_attempts_listed_late(
    lite, monkeypatch
):
    monkeypatch.setattr(storing, "_MAX_KEPT", 1)
    kept, listed, late = pulls = await passes(lite, 3)
    with outage(lite):
        *ended, under_way = await refuse_dismissals(lite, pulls)
        lite.sandbox.webhooks.attempts.extend(ended)
    assert len((await looked_at_deliveries(lite)).asked) == 2
    assert (all_show([kept, listed], "in_progress"), late.check.conclusion) == (True, "success")
    lite.sandbox.webhooks.attempts.append(under_way)
    await lite.settle(within=20)
    assert all_show([late], "in_progress")


async def test_deliveries_that_a_load_balancer_refused_for_a_failed_probe_are_asked_for(lite):
    (pull,) = await passes(lite, 1)
    with outage(lite):
        async with aiohttp.request("GET", f"{lite.service.url}/readyz") as reply:
            assert reply.status == 503
        lite.sandbox.webhooks.failing = 1
        pull.dismiss(CODEX)
        await lite.sandbox.webhooks.flush()
    await looked_at_deliveries(lite)
    assert all_show([pull], "in_progress")


async def test_the_second_look_keeps_to_githubs_requests_a_minute(lite, monkeypatch):
    monkeypatch.setattr(redelivery, "_MAX_ASKED", 1)
    pulls = await passes(lite, 2)
    with outage(lite):
        lite.sandbox.webhooks.attempts.extend(await refuse_dismissals(lite, pulls))
    await looked_at_deliveries(lite)
    for within, asked in ((50, 1), (90, 2)):
        await lite.settle(within=within)
        assert sum(attempt.redelivery for attempt in lite.sandbox.webhooks.attempts) == asked

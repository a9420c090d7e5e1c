from math import inf

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from crossgate.jobs.scheduler import Scheduler
from crossgate.sandbox.harness import harness
from tests.store.contents import connected
from tests.support.pulls import CODEX, add_repository, passing_pull, waiting_pull


async def get(world, path):
    async with aiohttp.request("GET", world.service.url + path) as reply:
        return reply.status, await reply.text()


async def scrape(world):
    """Give each value by its name and then its labels' values, in the order of their names."""
    families = text_string_to_metric_families((await get(world, "/metrics"))[1])
    return {
        (sample.name.removeprefix("crossgate_"), *dict(sorted(sample.labels.items())).values()): sample.value
        for family in families
        for sample in family.samples
    }


async def test_metrics_count_what_happened(world):
    await passing_pull(world)
    values, sandbox = await scrape(world), world.sandbox
    graphql = [request for request in sandbox.requests if request.resource == "graphql"]
    assert values["deliveries_total", "202"] == len(sandbox.webhooks.attempts)
    assert values["deliveries_total", "503"] == 0
    assert values["verdicts_total", "cross-family-approval", "pass"] == 1
    assert values["github_requests_total", "graphql", "200"] == len(graphql)
    assert values["rate_limit_remaining", "graphql"] == 5000 - sum(request.points for request in graphql)
    assert values["event_to_check_seconds_count",] == sandbox.count("create_check_run") + sandbox.count(
        "update_check_run"
    )
    assert (values["marks", "event"], values["database_up",]) == (0, 1)


async def test_the_oldest_mark_and_the_time_to_its_check_count_from_the_delivery(world):
    pull = await waiting_pull(world)
    world.sandbox.faults.fail("500", "Pull", times=inf)
    pull.review(CODEX)
    await world.settle()
    world.sandbox.clock.advance(90)
    await world.settle()
    values = await scrape(world)
    assert (values["marks", "event"], values["oldest_mark_seconds", "event"]) == (1, 90)
    world.sandbox.faults.clear()
    world.sandbox.clock.advance(10)
    await world.settle()
    values = await scrape(world)
    assert (values["oldest_mark_seconds", "event"], values["event_to_check_seconds_sum",]) == (0, 100)


async def test_metrics_name_no_repository_account_or_branch():
    async with harness() as world:
        repository = add_repository(world, "skunkworks/moonshot")
        pull = await passing_pull(world, repository, by="maintainer", branch="surprise")
        world.sandbox.faults.fail("disconnect", "Pull", times=inf)
        pull.dismiss("maintainer")
        await world.settle(within=5)
        labels = " ".join(" ".join(series) for series in await scrape(world))
    assert "unreadable" in labels
    private = "skunkworks", "moonshot", "surprise", "maintainer", repository.id, repository.installation.id
    assert [each for each in private if str(each) in labels] == []


async def test_without_github_it_starts_is_ready_and_takes_deliveries():
    async with harness() as world:
        world.sandbox.faults.fail("disconnect", times=inf)
        await world.restart(sweep_seconds=900)
        add_repository(world).open_pull()
        await world.settle()
        assert {attempt.status for attempt in world.sandbox.webhooks.attempts} == {202}
        assert await get(world, "/healthz") == await get(world, "/readyz") == (200, "ok")


async def test_without_its_database_it_is_alive_but_not_ready_and_shows_no_stale_backlog():
    async with harness() as world:
        assert ("marks", "event") in await scrape(world)
        with connected(world.settings["database_url"]) as connection:
            connection.exec_driver_sql("DROP TABLE marks")
        assert await get(world, "/healthz") == (200, "ok")
        assert await get(world, "/readyz") == (503, "the database does not answer")
        values = await scrape(world)
        assert (values["database_up",], ("marks", "event") in values) == (0, False)


async def test_a_scheduler_that_died_fails_both_probes_and_is_logged(monkeypatch, caplog):
    async def die(_scheduler):
        raise ZeroDivisionError

    monkeypatch.setattr(Scheduler, "_dispatch", die)
    async with harness() as world:
        for path in ("/healthz", "/readyz"):
            assert await get(world, path) == (503, "the scheduler has stopped")
        assert "ZeroDivisionError" in caplog.text

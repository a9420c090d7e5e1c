"""Failures, limits and lag on demand."""

import aiohttp
import pytest

NAME = '{ repository(owner: "acme", name: "shop") { name } }'
ACTIVITY = "/repos/acme/shop/activity"


@pytest.mark.parametrize(
    ("failure", "status", "text", "retry_after", "remaining"),
    [
        ("500", 500, "Server Error", None, "5000"),
        ("502-html", 502, "<html>", None, "5000"),
        ("520", 520, "520", None, "5000"),
        ("broken-json", 200, '{"data"', None, "5000"),
        ("limit-403", 403, "API rate limit", None, "0"),
        ("limit-429", 429, "API rate limit", None, "0"),
        ("secondary-403", 403, "secondary", "7", "5000"),
        ("secondary-429", 429, "secondary", "7", "5000"),
        ("secondary-bare", 403, "secondary", None, "5000"),
    ],
)
async def test_a_failure_strikes_once(sandbox, client, repo, failure, status, text, retry_after, remaining):
    sandbox.faults.fail(failure, "list_activity", seconds=7)
    reply = await client.get(ACTIVITY)
    assert (reply.status, reply.headers.get("retry-after")) == (status, retry_after)
    assert (text in reply.text, reply.headers["x-ratelimit-remaining"]) == (True, remaining)
    assert (await client.get(ACTIVITY)).json == []


async def test_budgets_are_separate_and_graphql_reports_its_own_with_a_200(sandbox, client, repo):
    sandbox.limits.per_hour = 1
    await client.graphql(NAME)
    refused = await client.graphql(NAME)
    assert (refused.status, refused.json["errors"][0]["type"]) == (200, "RATE_LIMITED")
    assert [(await client.get(ACTIVITY)).status for _ in range(2)] == [200, 403]
    sandbox.clock.advance(int(refused.headers["x-ratelimit-reset"]) - sandbox.clock())
    assert "errors" not in (await client.graphql(NAME)).json


@pytest.mark.parametrize("applied", [True, False])
async def test_a_write_whose_reply_is_lost_may_have_applied(sandbox, client, repo, applied):
    pull = repo.open_pull()
    sandbox.faults.fail("disconnect", "create_check_run", applied=applied)
    with pytest.raises(aiohttp.ClientConnectionError):
        await client.post_check(repo, pull.head.sha, conclusion="success")
    assert len(repo.checks.runs) == applied


@pytest.mark.parametrize("whole_repository", [True, False])
async def test_reads_lag_and_then_catch_up(sandbox, client, repo, whole_repository):
    pull = repo.open_pull()
    sandbox.faults.lag(repo if whole_repository else pull, reads=2)
    pull.push()
    pull.review("maintainer")
    reads = [await client.fields(pull, "headRefOid reviews { totalCount }") for _ in range(3)]
    assert [(read["headRefOid"], read["reviews"]["totalCount"]) for read in reads] == [
        *[(pull.previous_head.sha, 0)] * 2,
        (pull.head.sha, 1),
    ]


async def test_hooks_run_before_and_after_a_read(sandbox, client, repo):
    pull, token = repo.open_pull(), await client.token()

    async def retitle(request):
        pull.edit(title=f"At status {request.status}")

    sandbox.faults.on_request = sandbox.faults.on_reply = retitle
    assert (await client.fields(pull, "title", token), pull.title) == (
        {"title": "At status 0"},
        "At status 200",
    )

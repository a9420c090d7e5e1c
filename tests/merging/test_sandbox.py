"""The sandbox's merge routes, against GitHub's specifications."""

import aiohttp
import pytest

from crossgate.sandbox.merges import allow_merging
from crossgate.sandbox.model.merges import Rules
from crossgate.sandbox.world import Sandbox
from tests.sandbox import specs
from tests.sandbox.client import Client

PULL = "/repos/{owner}/{repo}/pulls/{pull_number}"


@pytest.fixture
async def client():
    async with Sandbox() as sandbox, aiohttp.ClientSession() as session:
        allow_merging(sandbox)
        yield Client(sandbox, session)


async def call(client, method, route, pull, uuid="", **body):
    """Give the status and the result, once the reply is found to match the specification."""
    path = (PULL + route).format(owner="acme", repo="shop", pull_number=pull.number, uuid=uuid)
    reply = await client.rest(method, path, body or None)
    assert specs.reply_faults(method, PULL + route, reply.status, reply.json) == []
    return reply.status, reply.json


async def test_the_plain_route(client):
    repository = client.sandbox.add_repository()
    pull, lower = repository.open_pull(), repository.open_pull()
    repository.merges.rules["main"] = Rules(required_checks=("ci",))
    assert (await call(client, "PUT", "/merge", pull, sha=lower.head.sha))[0] == 409
    assert (await call(client, "PUT", "/merge", pull))[0] == 405
    assert (await call(client, "PUT", "/merge", repository.open_pull(base=lower.branch)))[0] == 405
    repository.merges.rules["main"] = Rules(required_checks=("ci",), app_may_bypass=True)
    status, merged = await call(client, "PUT", "/merge", pull, sha=pull.head.sha)
    assert (status, merged["sha"]) == (200, repository.branches["main"].sha)
    assert (await call(client, "PUT", "/merge", pull))[0] == 405


async def test_the_background_route_merges_a_whole_stack(client):
    repository = client.sandbox.add_repository()
    lower = repository.open_pull()
    upper, draft = repository.open_pull(base=lower.branch), repository.open_pull(draft=True)
    repository.merges.holding = True
    assert (await call(client, "PUT", "/merge-async", draft))[0] == 400
    status, accepted = await call(client, "PUT", "/merge-async", upper)
    assert (status, await call(client, "PUT", "/merge-async", upper)) == (202, (409, accepted))
    repository.merges.run()
    _, result = await call(client, "GET", "/merge-async/{uuid}", upper, accepted["details"]["uuid"])
    assert (result["status"], lower.state, upper.base) == ("merged", "MERGED", "main")
    assert (await call(client, "PUT", "/merge-async", upper))[0] == 200


async def test_a_push_cancels_a_background_merge_and_a_queue_takes_the_next(client):
    pull = client.sandbox.add_repository().open_pull()
    merges, results = pull.repository.merges, []
    merges.holding, merges.rules["main"] = True, Rules(queue=True)
    for meanwhile in (pull.push, pull.touch):
        _, accepted = await call(client, "PUT", "/merge-async", pull)
        meanwhile()
        merges.run()
        _, result = await call(client, "GET", "/merge-async/{uuid}", pull, accepted["details"]["uuid"])
        results.append(result["status"])
    assert results == ["failed", "enqueued"]


async def test_statuses_and_memberships(client):
    pull = client.sandbox.add_repository().open_pull()
    pull.repository.statuses.set(pull.head.sha, "jenkins", "success")
    delivery = client.sandbox.webhooks.pending[-1]
    assert (delivery.event, specs.webhook_faults(delivery)) == ("status", [])
    reply = await client.get("/orgs/acme/memberships/admin")
    assert specs.reply_faults("GET", "/orgs/{org}/memberships/{username}", 200, reply.json) == []

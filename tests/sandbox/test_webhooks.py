"""Signing, ordering, losing and repeating deliveries."""

import pytest
from aiohttp import web
from gidgethub.sansio import Event


@pytest.fixture
async def received(sandbox, repo, aiohttp_server):
    events = []

    async def receive(request):
        events.append(
            Event.from_http(request.headers, await request.read(), secret=sandbox.app.webhook_secret)
        )
        return web.Response(status=202)

    receiver = web.Application()
    receiver.router.add_post("/", receive)
    sandbox.webhooks.url = str((await aiohttp_server(receiver)).make_url("/"))
    sandbox.webhooks.drop()
    sandbox.webhooks.muted = {"push", "check_suite.requested"}
    return events


def actions(events):
    return [event.data["action"] for event in events]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ({}, ["opened", "closed"]),
        ({"reverse": True}, ["closed", "opened"]),
        ({"twice": True}, ["opened", "closed"] * 2),
    ],
)
async def test_held_deliveries_arrive_signed_in_the_order_asked(sandbox, repo, received, order, expected):
    sandbox.webhooks.hold()
    repo.open_pull().close()
    await sandbox.webhooks.flush()
    assert received == []
    sandbox.webhooks.release(**order)
    await sandbox.webhooks.flush()
    assert (actions(received), len({event.delivery_id for event in received})) == (expected, 2)
    assert {event.data["action"]: event.data["pull_request"]["state"] for event in received}[
        "opened"
    ] == "open"


async def test_a_failed_delivery_can_be_redelivered_and_a_dropped_one_cannot(sandbox, client, repo, received):
    pull = repo.open_pull()
    sandbox.webhooks.drop()
    sandbox.webhooks.failing = 1
    pull.close()
    await sandbox.webhooks.flush()
    [failed] = (await client.as_app("GET", "/app/hook/deliveries?status=failure")).json
    assert (await client.as_app("POST", f"/app/hook/deliveries/{failed['id']}/attempts")).status == 202
    await sandbox.webhooks.flush()
    assert [(event.data["action"], event.delivery_id) for event in received] == [("closed", failed["guid"])]
    listed = (await client.as_app("GET", "/app/hook/deliveries")).json
    assert [(each["redelivery"], each["status_code"]) for each in listed] == [(True, 202), (False, 502)]
    sandbox.clock.advance(3 * 86_400 + 1)
    assert (await client.as_app("GET", "/app/hook/deliveries")).json == []


async def test_only_subscribed_permitted_and_installed_events_are_sent(sandbox, repo, received):
    pull = repo.open_pull()
    sandbox.app.events.remove("pull_request_review")
    pull.review("maintainer")
    del repo.installation.permissions["issues"]
    pull.comment("maintainer", "Hello")
    sandbox.add_repository("acme/other", installed=False).open_pull()
    repo.installation.suspend()
    pull.close()
    await sandbox.webhooks.flush()
    assert actions(received) == ["opened", "suspend"]

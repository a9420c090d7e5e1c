import gzip
import hmac
import io
import json

import aiohttp
import pytest
from sqlalchemy import func, select

from crossgate.intake.bodies import MAX_DELIVERY_BYTES
from crossgate.sandbox.harness import harness
from crossgate.store.db import tables
from tests.support.pulls import BY_CLAUDE, add_repository, passing_pull
from tests.support.shared_data import shared_file

SECRET = "It's a Secret to Everybody"


def sign(body, secret=SECRET, algorithm="sha256"):
    return f"{algorithm}={hmac.digest(secret.encode(), body, algorithm).hex()}"


class Sender:
    def __init__(self, world, session):
        self.world, self._session = world, session

    async def post(self, body, event="pull_request", **headers):
        given = {"X-GitHub-Event": event, "X-Hub-Signature-256": sign(body)} | headers
        given = {name: value for name, value in given.items() if value is not None}
        async with self._session.post("/webhook", data=io.BytesIO(body), headers=given) as reply:
            return reply.status, await reply.text()

    def opening(self, **changes):
        add_repository(self.world).open_pull([BY_CLAUDE])
        payload = next(
            each.payload for each in self.world.sandbox.webhooks.pending if each.action == "opened"
        )
        payload["pull_request"] |= changes
        return json.dumps(payload).encode()

    async def stored(self):
        def count(connection):
            return connection.scalar(select(func.count()).select_from(tables.facts))

        return await self.world.service.gate.context.database.read(count)


@pytest.fixture
async def sender():
    async with harness(webhook_secret=SECRET) as world, aiohttp.ClientSession(world.service.url) as session:
        yield Sender(world, session)


async def test_only_a_right_sha256_signature_stores_anything(sender):
    body = sender.opening()
    for signature in (
        None,
        "",
        "sha256=",
        sign(body, "another"),
        sign(body + b" "),
        "sha256=é",
        sign(body, algorithm="sha1"),
    ):
        headers = {"X-Hub-Signature-256": signature, "X-Hub-Signature": sign(body, algorithm="sha1")}
        assert (await sender.post(body, **headers))[0] == 401
    assert await sender.stored() == 0
    assert (await sender.post(body))[0] == 202
    assert await sender.stored() > 0


async def test_githubs_own_test_vector_gets_past_the_signature(sender):
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert (await sender.post(b"Hello, World!", **{"X-Hub-Signature-256": signature}))[0] == 400


async def test_signed_but_about_no_installation_is_a_400_that_names_the_cause(sender):
    good = json.loads(sender.opening())
    causes = {
        b"": "truncated",
        b"[]": "Expected `object`",
        b"{}": "pull_request",
        b'{"action": "\xff"}': "pull_request",
        b'{"x":' + b"[" * 100_000: "",
        json.dumps(good | {"installation": None}).encode(): "no installation",
    }
    for body, cause in causes.items():
        status, text = await sender.post(body)
        assert (status, cause in text) == (400, True), text
    assert (await sender.post(b"{}", event=None))[0] == 400
    assert await sender.stored() == 0


async def test_a_delivery_past_aiohttps_default_megabyte_is_taken_and_one_past_25_is_not(sender):
    body = sender.opening()
    assert (await sender.post(body.ljust(MAX_DELIVERY_BYTES + 1)))[0] == 413
    assert await sender.stored() == 0
    assert (await sender.post(body.ljust(MAX_DELIVERY_BYTES)))[0] == 202


async def test_no_official_example_gets_a_5xx(sender):
    with gzip.open(shared_file("github/webhook-examples.json.gz")) as file:
        events = json.load(file)
    statuses = []
    for event in events:
        for example in event["examples"]:
            # Most were recorded from repository hooks, and would be refused before they were used.
            for payload in (example, {"installation": {"id": 1}} | example):
                statuses.append((await sender.post(json.dumps(payload).encode(), event["name"]))[0])
    assert set(statuses) == {202, 400}
    assert statuses.count(202) > 0.8 * len(statuses)


async def test_text_that_postgresql_cannot_hold_is_stored_all_the_same(world):
    pull = add_repository(world).open_pull(body="Null \0 byte\n\nAayudha-Model: gpt-6-luna", title="\0")
    await world.settle()
    assert (await world.decision(pull)).builders == ("openai",)


async def test_what_cannot_change_a_verdict_costs_no_request(world):
    pull = await passing_pull(world)
    world.sandbox.requests.clear()
    pull.repository.checks.add(pull.head.sha, "ci", "failure")
    pull.comment("maintainer", "Looks fine")
    pull.comment("coderabbitai[bot]", "Summary")
    pull.repository.advance(["Other work"])
    await world.settle()
    assert list(world.sandbox.requests) == []

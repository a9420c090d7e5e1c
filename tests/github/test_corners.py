"""Corners of a read that a scenario file cannot stage."""

import json
from types import SimpleNamespace

import pytest

from crossgate.reading.contents import read_paths
from crossgate.sandbox.git import Change
from crossgate.sandbox.harness import harness
from tests.gate.build import add_repository, standings, waiting_pull
from tests.gate.test_check_command import check

APP = "acme-review[bot]"


@pytest.fixture
async def world():
    async with harness() as started:
        yield started


def co_author(world, login):
    return f"Co-authored-by: {login} <{world.sandbox.accounts[login].id}+{login}@users.noreply.github.com>"


async def test_a_listed_app_outside_the_catalog_cannot_approve_its_own_suggestion(world):
    repository = add_repository(world, policy="reviewers: [{app: acme-review, families: mistral}]")
    pull = await waiting_pull(world, repository)
    pull.review(APP, "commented")
    pull.push([Change(f"Apply suggestion\n\n{co_author(world, APP)}", web=True)])
    pull.review(APP)
    await world.settle()
    assert (await world.decision(pull)).builders == ("anthropic", "mistral")
    assert await standings(world, pull) == {APP: "same-family"}


async def test_a_co_author_in_the_middle_of_a_squash_is_an_author(world):
    pull = add_repository(world).open_pull([f"Retry\n\n* One\n\n{co_author(world, 'maintainer')}\n\n* Two"])
    pull.review("maintainer")
    await world.settle()
    assert await standings(world, pull) == {"maintainer": "author"}


async def test_check_refuses_a_token_pasted_with_something_else(world):
    status, _, errors = await check(world.sandbox, "acme/shop#1", token="Logged in\nsecret")
    assert (status, "GH_TOKEN" in errors, "secret" in errors) == (2, True, False)


async def test_check_does_not_promise_to_try_again(world):
    add_repository(world)
    status, output, _ = await check(world.sandbox, "acme/shop#9", "--json")
    found = json.loads(output)
    assert (status, found["verdict"], found["title"].endswith("and the token")) == (1, "error", True)


async def test_files_that_github_neither_lists_nor_counts_are_a_gap():
    gaps = []
    await read_paths(None, SimpleNamespace(files=None, changed_files=0), gaps)
    assert gaps == ["GitHub does not list the changed files"]

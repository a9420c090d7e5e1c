"""Corners of a read that a scenario file cannot stage."""

import json
from types import SimpleNamespace

from crossgate.reading.contents import read_changes
from crossgate.reading.gaps import Gaps
from crossgate.sandbox.git import Change
from crossgate_checks.history.facts import History
from tests.local.test_check import check
from tests.support.pulls import add_repository, standings, waiting_pull

APP = "acme-review[bot]"


def co_author(lite, login):
    return f"Co-authored-by: {login} <{lite.sandbox.accounts[login].id}+{login}@users.noreply.github.com>"


async def test_a_listed_app_outside_the_catalog_cannot_approve_its_own_suggestion(lite):
    repository = add_repository(lite, policy="reviewers: [{app: acme-review, families: mistral}]")
    pull = await waiting_pull(lite, repository)
    pull.review(APP, "commented")
    pull.push([Change(f"Apply suggestion\n\n{co_author(lite, APP)}", web=True)])
    pull.review(APP)
    await lite.settle()
    assert (await lite.decision(pull)).builders == ("anthropic", "mistral")
    assert await standings(lite, pull) == {APP: "same-family"}


async def test_a_co_author_in_the_middle_of_a_squash_is_an_author(lite):
    pull = add_repository(lite).open_pull([f"Retry\n\n* One\n\n{co_author(lite, 'maintainer')}\n\n* Two"])
    pull.review("maintainer")
    await lite.settle()
    assert await standings(lite, pull) == {"maintainer": "author"}


async def test_check_refuses_a_token_pasted_with_something_else(lite):
    status, _, errors = await check(lite.sandbox, "acme/shop#1", token="Logged in\nsecret")
    assert (status, "GH_TOKEN" in errors, "secret" in errors) == (2, True, False)


async def test_check_does_not_promise_to_try_again(lite):
    add_repository(lite)
    status, output, _ = await check(lite.sandbox, "acme/shop#9", "--json")
    found = json.loads(output)
    assert (status, found["verdict"], found["title"].endswith("and the token")) == (1, "error", True)


async def test_files_that_github_neither_lists_nor_counts_are_a_gap():
    gaps = Gaps(History(), "head")
    pull = SimpleNamespace(files=None, changed_files=0, additions=0, deletions=0)
    assert (await read_changes(None, pull, gaps)).files is None
    assert gaps.found == ["GitHub does not list the changed files"]

"""The record judges the app, so what it makes of a history is tested too."""

import pytest

from crossgate.sandbox.git import Change
from tests.faults.record import COPILOT, DECLARATION, UNKNOWN_MODEL, Record, hands_in
from tests.faults.rules import UNKNOWN, Policy
from tests.support.autonomy import ALWAYS, repository_with
from tests.support.pulls import add_repository


@pytest.mark.parametrize(
    ("body", "seconds_later", "builders"),
    [(DECLARATION, 1, {"openai"}), (DECLARATION, 0, {"openai", UNKNOWN}), ("", 1, {UNKNOWN})],
)
async def test_only_a_later_body_names_the_model_for_inherited_work(lite, body, seconds_later, builders):
    repository = add_repository(lite)
    record = Record(repository, Policy(), frozenset())
    first = repository.open_pull([f"Work\n\n{COPILOT}"])
    record.opened(first)
    first.close()
    lite.sandbox.clock.step = seconds_later
    second = repository.open_pull(branch=first.branch, body=body)
    record.opened(second, first)
    await lite.settle(within=60)
    assert record.pulls[second.number].builders == builders
    assert set((await lite.decision(second)).builders) == builders


@pytest.mark.parametrize(
    ("lines", "body", "builders"),
    [
        (DECLARATION, "", {"openai"}),
        (f"Aayudha-Model: gemini-3-pro\n{UNKNOWN_MODEL}", "", {"google", UNKNOWN}),
        (UNKNOWN_MODEL, DECLARATION, {"openai", UNKNOWN}),
    ],
)
async def test_a_squashed_commit_says_which_model_its_tool_ran(lite, lines, body, builders):
    repository = add_repository(lite)
    record = Record(repository, Policy(), frozenset())
    pull = repository.open_pull([f"Work\n\n{lines}\n{COPILOT}"], body=body)
    record.opened(pull)
    await lite.settle(within=60)
    assert record.pulls[pull.number].builders == builders
    assert set((await lite.decision(pull)).builders) == builders


async def test_those_whom_a_squash_credits_are_its_authors(lite):
    repository = await repository_with(lite, ALWAYS)
    pull = repository.open_pull([Change("Work"), Change("More", by="maintainer2")])
    pull.review("maintainer")
    await lite.settle(within=60)
    assert hands_in([pull.merge_commit]).authors == {"author", "maintainer2"}

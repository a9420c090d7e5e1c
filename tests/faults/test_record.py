"""The record judges the app, so what it makes of a history is tested too."""

import pytest

from tests.faults.record import COPILOT, DECLARATION, Record
from tests.faults.rules import UNKNOWN, Policy
from tests.gate.build import add_repository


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

"""Each scenario in this folder, through the sandbox and the real app."""

from pathlib import Path

import pytest

from crossgate.sandbox.harness import harness
from crossgate.sandbox.scenarios.file import read_scenarios
from crossgate.sandbox.scenarios.player import play

SCENARIOS = [
    pytest.param(scenario, id=f"{path.stem}: {scenario.name}")
    for path in sorted(Path(__file__).parent.glob("*.yml"))
    for scenario in read_scenarios(path)
]


@pytest.mark.parametrize("scenario", SCENARIOS)
async def test_scenario(scenario, caplog):
    async with harness() as fresh:
        assert await play(scenario, fresh) == []
    assert [record.getMessage() for record in caplog.records if record.levelname == "ERROR"] == []

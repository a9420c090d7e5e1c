"""The Copilot engine, against the real CLI in its offline mode."""

import json
import os
import threading
from pathlib import Path

import psutil
import pytest

from crossgate.reviewer.engine import EngineError, Prompt
from crossgate.reviewer.engines.copilot import VERSION, CopilotEngine
from crossgate.reviewer.meter import Meter, Usage
from crossgate.sandbox.harness import GivenSettings
from tests.copilot.cli import offline_copilot
from tests.copilot.model import fail, say, shell
from tests.support.endpoint import approve, reject, text_of
from tests.support.pulls import add_repository
from tests.support.reviewing import BUILTIN, GPT, inline_comments, opened, until, use_environment, work
from tests.support.shared_data import ROOT


@pytest.fixture
def copilot(tmp_path, monkeypatch):
    with offline_copilot(tmp_path / "home") as cli:
        use_environment(monkeypatch, cli.environment)
        yield cli


def running_cli():
    return next((each for each in psutil.Process().children() if "--no-ask-user" in each.cmdline()), None)


async def ask(meter=None):
    return await CopilotEngine().ask(GPT, Prompt("Review.", "Data.", "0"), meter or Meter(GivenSettings()))


async def test_one_pull_request_passes_and_another_fails_with_inline_findings(copilot, world):
    await world.restart(review_engines="copilot")
    copilot.model.script(approve, reject)
    sound = await opened(world)
    broken = sound.repository.open_pull([work(2)])
    await world.settle()
    assert (sound.check.conclusion, broken.check.conclusion) == ("success", "failure")
    assert f"`{GPT}`, through `copilot`" in sound.reviews[0].body
    assert [(each["path"], each["line"]) for each in inline_comments(broken)] == [("src/pay.py", 2)]
    request = copilot.model.requests[0]
    assert (request["model"], request.get("tools") or None) == (GPT, None)
    assert "+    charge(1)" in text_of(request)


async def test_it_runs_apart_from_the_app_and_ends_with_its_review(copilot, world, monkeypatch):
    for name in ("COPILOT_GITHUB_TOKEN", "CROSSGATE_PRIVATE_KEY", "GH_TOKEN"):
        monkeypatch.setenv(name, "placeholder")
    await world.restart(review_engines="copilot")
    released = threading.Event()
    copilot.model.script(lambda _: released.wait(60) and fail(500))
    pull = add_repository(world, policy=BUILTIN).open_pull([work()])
    await until(world, lambda: copilot.model.requests)
    process = running_cli()
    environment, folder = process.environ(), Path(process.cwd())
    assert [name for name, value in environment.items() if value == "placeholder"] == ["COPILOT_GITHUB_TOKEN"]
    assert (os.listdir(folder), Path(environment["HOME"]).parent) == ([], folder.parent)  # noqa: PTH208
    pull.close()
    await world.settle()
    released.set()
    assert (process.is_running(), folder.parent.exists()) == (False, False)


async def test_a_tool_request_is_rejected_and_its_tokens_are_counted(copilot, tmp_path):
    copilot.model.script(shell(f"touch {tmp_path}/ran"), say("Done."))
    with pytest.raises(EngineError, match="asked for a tool"):
        await ask(meter := Meter(GivenSettings()))
    assert ((tmp_path / "ran").exists(), meter.input_tokens > 100, meter.output_tokens) == (False, True, 2)


async def test_a_spent_quota_is_told_apart(copilot):
    copilot.model.script(fail(402))
    with pytest.raises(EngineError) as raised:
        await ask()
    assert raised.value.outcome == "quota"


async def test_a_missing_cli_says_how_to_install_it_and_the_endpoint_takes_over(world, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    await world.restart(review_engines="copilot,gateway")
    pull = await opened(world)
    assert pull.check.conclusion == "success"
    assert f"npm install -g @github/copilot@{VERSION}" in pull.reviews[0].body


def test_the_advised_version_is_the_one_that_is_tested(copilot):
    assert (
        json.loads((ROOT / ".tools/node_modules/@github/copilot/package.json").read_text())["version"]
        == VERSION
    )


def test_premium_requests_are_priced_in_place_of_their_tokens():
    meter = Meter(GivenSettings(review_prices="*=5/5", review_premium_price=0.04))
    meter.add(Usage(GPT, GPT, 1000, 10, premium_requests=3))
    assert str(meter) == "1,000 input and 10 output tokens, 3 premium requests, costing 0.1200"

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
from crossgate.reviewer.tools import RESULT_BYTES
from crossgate.sandbox.harness import GivenSettings
from tests.copilot.cli import offline_copilot
from tests.copilot.model import call, fail, say, shell
from tests.support.endpoint import approve, reject, ruling, text_of
from tests.support.one_review import Watching, review_of, submission
from tests.support.pulls import add_repository
from tests.support.reviewing import BUILTIN, GPT, inline_comments, opened, until, use_environment, work
from tests.support.shared_data import ROOT
from tests.support.vendors import heard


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
    copilot.model.script(approve, reject, ruling("confirmed"))
    sound = await opened(world)
    broken = sound.repository.open_pull([work(2)])
    await world.settle()
    assert (sound.check.conclusion, broken.check.conclusion) == ("success", "failure")
    assert f"`{GPT}`, through `copilot`" in sound.reviews[0].body
    assert [(each["path"], each["line"]) for each in inline_comments(broken)] == [("src/pay.py", 2)]
    request = copilot.model.requests[0]
    assert request["model"] == GPT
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


async def test_beside_our_tools_its_own_stay_off_and_a_full_result_arrives_whole(copilot, tmp_path):
    copilot.model.script(call("repository-read", path="long.txt"), shell(f"touch {tmp_path}/ran"), approve)
    submitted = submission(repository={"long.txt": f"{'word ' * 20}\n" * 400})
    attempt = await review_of(submitted, {"review_engines": "copilot"})
    assert (attempt.outcome, "not given" in attempt.detail, (tmp_path / "ran").exists()) == (
        "failed",
        True,
        False,
    )
    (result,) = heard(copilot.model.requests[1]).results
    assert len(result) > RESULT_BYTES - 200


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


def stand_in(folder, monkeypatch, events, usage=None):
    """Offline, the real CLI bills nothing, so these follow its bundled event schema."""
    (folder / "events").write_text(
        "\n".join(json.dumps({"type": kind, "data": data}) for kind, data in events)
    )
    (folder / "usage").write_text(json.dumps({"modelMetrics": usage or {}}))
    program = folder / "copilot"
    program.write_text(f'#!/bin/sh\ncp {folder}/usage "${{2#*=}}"\ncat {folder}/events\n')
    program.chmod(0o755)
    use_environment(monkeypatch, {"PATH": f"{folder}:{os.defpath}", "XDG_CACHE_HOME": str(folder)})


ANSWER = ("assistant.message", {"content": "{}", "model": GPT})


async def test_ai_credits_are_metered(tmp_path, monkeypatch):
    used = {
        "usage": {"inputTokens": 10, "outputTokens": 5, "cacheReadTokens": 4},
        "totalNanoAiu": 2_500_000_000,
    }
    stand_in(tmp_path, monkeypatch, [ANSWER], {GPT: used})
    await ask(meter := Watching(GivenSettings()))
    assert meter.events[1:] == [Usage(GPT, GPT, 10, 5, cache_read_tokens=4, credits=2.5)]


@pytest.mark.parametrize(
    ("event", "passing", "said"),
    [
        (("session.error", {"errorType": "rate_limit", "message": "Slow down."}), True, "Slow down"),
        (("session.error", {"errorType": "query", "statusCode": 502, "message": "Down."}), True, "Down"),
        (("session.error", {"errorType": "authentication", "message": "Sign in."}), False, "Sign in"),
        (("session.compaction_complete", {}), False, "dropped part"),
        (("session.truncation", {}), False, "dropped part"),
    ],
)
async def test_a_failure_says_whether_it_may_pass(tmp_path, monkeypatch, event, passing, said):
    stand_in(tmp_path, monkeypatch, [event, ANSWER])
    with pytest.raises(EngineError, match=said) as raised:
        await ask()
    assert raised.value.passing is passing

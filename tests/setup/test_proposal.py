"""The starting policy and the ruleset."""

import asyncio
import json
import re
from html import unescape

import pytest

from crossgate.config.catalog import current_catalog
from crossgate.config.presets import Preset, preset_text
from crossgate.config.sensitive import BY_NAME
from crossgate.replay import typed_policy
from crossgate.reviewer.scripted import ScriptedEngine, plugged
from crossgate.sandbox.demo.history import BY_COPILOT, BY_GEMINI
from crossgate.sandbox.git import Change
from crossgate.sandbox.harness import harness
from crossgate_checks.policy import PolicySet
from tests.sandbox import specs
from tests.support.pulls import BY_CLAUDE, BY_GPT, CODEX, POLICY_PATH, add_repository
from tests.support.visitor import visitor

PAGE = "/setup/policy"
EVERYTHING = "option=builtin&option=two-families&option=tools&option=undeclared"


@pytest.fixture
async def h(monkeypatch):
    monkeypatch.setattr("crossgate.local.backtest.supposed.lot_of", lambda *_: 50)
    monkeypatch.setattr("crossgate.web.setup.proposal._PATIENCE_SECONDS", 120)
    async with harness() as started:
        yield started


def varied_pulls(repository):
    workflow = Change(BY_GPT, {".github/workflows/ci.yml": "on: push\n"})
    kinds = [[BY_CLAUDE], [BY_CLAUDE, BY_GPT], [f"Fix{BY_COPILOT}"], ["Silent"], [workflow]]
    return [repository.open_pull(commits) for commits in kinds]


async def approve(model, prompt):
    return []


def policy_on(reply):
    return unescape(re.search(r"<pre>(.*?)</pre>", reply.text, re.DOTALL)[1])


async def test_shares_come_from_merged_and_open_pull_requests_whoever_approved_them(h):
    shop = add_repository(h)
    for pull in varied_pulls(shop)[1:]:
        pull.review("maintainer")
        pull.merge()
    shop.open_pull([BY_GPT]).close()
    await h.settle()
    async with visitor(h, "maintainer") as person:
        reply = await person.get(PAGE)
        reads = len(h.sandbox.requests)
        await person.get(f"{PAGE}?chosen=yes&{EVERYTHING}")
    # The two presets. Then in pairs, alone and then with all above: strict, built-in reviewer, two families,
    # undeclared in pairs, tools, undeclared.
    shares = re.findall(r'<span class="note">(\d) of 5', reply.text)
    assert shares == ["2", "4", "1", "1", "2", "2", "1", "3", "1", "4", "1", "4", "2", "4"]
    assert "40% could merge without a person" in reply.words
    assert len(h.sandbox.requests) == reads


async def test_the_gate_passes_as_many_as_the_page_said(h):
    shop = add_repository(h)
    pulls = varied_pulls(shop)
    await h.settle()
    async with visitor(h, "admin") as person:
        reply = await person.get(f"{PAGE}?chosen=yes&{EVERYTHING}&runs.copilot=anthropic")
    text = policy_on(reply)
    assert "tools:\n  copilot: [anthropic]\n" in text
    assert PolicySet((typed_policy(text),)).effective(current_catalog()).warnings == ()
    shop.commit_files({POLICY_PATH: text})
    assert ("claude" in text, "gemini" in text, "has no engine yet" in reply.words) == (False, False, True)
    await h.restart(**plugged(ScriptedEngine(approve)))
    await h.settle()
    passed = sum(pull.check.conclusion == "success" for pull in pulls)
    assert (passed, "under this policy: 4 of 5" in reply.words) == (4, True)


async def test_the_presets_lead_and_say_what_engine_they_lack(h):
    shop = add_repository(h)
    for files in ({"a.py": "x\n" * 801}, {"src/auth/a.py": "x\n"}, {"tests/auth/a.py": "x\n" * 801}):
        shop.open_pull([Change(BY_CLAUDE, files)])
    await h.settle()
    async with visitor(h, "admin") as person:
        first, other = await person.get(PAGE), await person.get(f"{PAGE}?preset=autonomous")
        assert (await person.get(f"{PAGE}?preset=bold")).status == 400
    assert [policy_on(first), policy_on(other)] == [preset_text(each, BY_NAME) for each in Preset]
    assert "under this policy: 1 of 3" in first.words
    assert "This server has no review engine" in first.words


async def test_it_is_tried_as_the_organisations_file_under_each_repositorys_own(h):
    policy = "reviewers: [chatgpt-codex-connector]\nundeclared: any-reviewer\n"
    add_repository(h, policy=policy).open_pull(["Silent"]).review(CODEX)
    await h.settle()
    async with visitor(h, "admin") as person:
        page = await person.get(PAGE)
        form = await person.get(unescape(re.search(r'href="(/what-if\?.*?)"', page.text)[1]))
        (place,) = re.findall(r'value="(repository|organisation)" selected', form.text)
        tried = await person.post("/what-if", policy=policy_on(page), place=place)
        instead = await person.post("/what-if", policy=policy_on(page), place="repository")
    assert re.search(r"\b0 of \d decisions? would change", tried.words)
    assert re.search(r"\b1 of \d decisions? would change", instead.words)


async def test_a_viewer_learns_nothing_of_other_repositories(h):
    shop, secret = add_repository(h), add_repository(h, "acme/secret")
    shop.set_permission("reader", "read")
    shop.open_pull([BY_CLAUDE])
    secret.open_pull([f"Fix{BY_GEMINI}"]).review("coderabbitai[bot]")
    await h.settle()
    async with visitor(h, "admin") as admin, visitor(h, "reader") as reader:
        whole, part = (await admin.get(PAGE)).words, (await reader.get(PAGE)).words
    for trace in ("Gemini CLI", "CodeRabbit", "2 newest"):
        assert (trace in whole, trace in part) == (True, False)


async def test_a_tool_named_by_a_commit_stays_text_and_out_of_the_policy(h):
    add_repository(h).open_pull(["Fix\n\nAayudha-Host: x<i>y\nAayudha-Model: auto"])
    await h.settle()
    async with visitor(h, "admin") as person:
        reply = await person.get(f"{PAGE}?chosen=yes&option=tools")
        assert (await person.get(f"{PAGE}?chosen=yes&option=all")).status == 400
    assert ("<i>" in reply.text, "tools:" in policy_on(reply)) == (False, False)


async def test_a_slow_github_gives_a_page_that_reloads_and_a_failure_is_told(h, monkeypatch):
    add_repository(h).open_pull([BY_CLAUDE])
    gone = add_repository(h, "acme/gone")
    await h.settle()
    answer = asyncio.Event()
    async with visitor(h, "admin") as person:
        gone.delete()
        h.sandbox.faults.on_request = lambda request: answer.wait() if request.name == "RecentPulls" else None
        with monkeypatch.context() as hasty:
            hasty.setattr("crossgate.web.setup.proposal._PATIENCE_SECONDS", 0.01)
            early = await person.get(PAGE)
        answer.set()
        late = await person.get(PAGE)
    assert ("Refresh" in early.headers, "could merge" in early.words) == (True, False)
    assert ("Refresh" in late.headers, h.sandbox.count("RecentPulls")) == (False, 2)
    assert "acme/gone: GitHub answered" in late.words
    assert "1 of 1" in late.words


async def test_a_delivery_that_has_not_come_is_told(h):
    add_repository(h)
    async with visitor(h, "admin") as person:
        assert "deliveries are not arriving" in (await person.get(PAGE)).words
        await h.settle()
        assert "No pull requests to learn from" in (await person.get(PAGE)).words


async def test_the_first_pull_requests_are_learnt_from_within_a_minute(h):
    shop = add_repository(h)
    await h.settle()
    async with visitor(h, "admin") as person:
        await person.get(PAGE)
        shop.open_pull([BY_CLAUDE])
        h.sandbox.clock.advance(60)
        assert "1 of 1" in (await person.get(PAGE)).words


async def test_a_viewer_of_only_archived_repositories_is_not_kept_waiting(h):
    shop = add_repository(h)
    await h.settle()
    shop.archive()
    await h.settle()
    async with visitor(h, "admin") as person:
        reply = await person.get(PAGE)
    assert ("Refresh" in reply.headers, "deliveries are not arriving" in reply.words) == (False, False)


async def test_with_nothing_installed_it_links_to_installation(h):
    async with visitor(h, "admin") as person:
        assert f"{h.sandbox.url}/apps/crossgate/installations/new" in (await person.get(PAGE)).text


@pytest.mark.parametrize(
    ("level", "path"),
    [("repository", "/repos/{owner}/{repo}/rulesets"), ("organisation", "/orgs/{org}/rulesets")],
)
async def test_the_ruleset_is_one_that_github_takes(h, level, path):
    async with visitor(h, "admin") as person:
        ruleset = json.loads((await person.get(f"/setup/ruleset.json?level={level}")).text)
    schema = specs.rest_operation("POST", path)["requestBody"]["content"]["application/json"]["schema"]
    assert specs._faults(specs._load("rest-openapi"), schema, ruleset) == []
    assert (
        ruleset["rules"][0]["parameters"]["required_status_checks"][0]["integration_id"] == h.sandbox.app.id
    )

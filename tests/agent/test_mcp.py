"""The MCP server, through the SDK's client."""

import os

import pytest
from mcp import Client

from crossgate.config.catalog import current_catalog
from crossgate.mcp import build_server
from crossgate.sandbox.world import Sandbox

POLICY = {".github/crossgate.yml": "reviewers: [{app: claude}, {app: chatgpt-codex-connector}]"}
BY_CLAUDE = "Add retry\n\nAayudha-Host: copilot-cli\nAayudha-Model: claude-sonnet-5.5"


async def call(tool, **arguments):
    async with Client(build_server()) as client:
        result = await client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content


@pytest.fixture
async def sandbox(machine, monkeypatch):
    async with Sandbox() as sandbox:
        monkeypatch.setenv("CROSSGATE_GITHUB_API_URL", sandbox.api_url)
        monkeypatch.setenv("GH_TOKEN", sandbox.user_token("author"))
        yield sandbox


async def test_every_tool_only_reads():
    async with Client(build_server()) as client:
        tools = (await client.list_tools()).tools
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
        ("status", "pick_reviewer", "doctor"), True
    )


async def test_status_and_pick_lead_to_a_pass(sandbox):
    pull = sandbox.add_repository("acme/shop", POLICY).open_pull([BY_CLAUDE])
    name = f"acme/shop#{pull.number}"
    status = await call("status", pull_request=name)
    assert (status["verdict"], status["reason"], status["builders"]) == (
        "wait",
        "needs-review",
        ["anthropic"],
    )

    pick = await call("pick_reviewer", pull_request=name)
    assert pick["apps"] == [{"slug": "chatgpt-codex-connector", "summon_with_comment": "@codex review"}]
    assert [current_catalog().family_of(model) for model in pick["models"]] == ["openai"]

    pull.review("chatgpt-codex-connector[bot]")
    status = await call("status", pull_request=name)
    assert (status["verdict"], status["next_step"]) == ("pass", "The gate needs nothing more.")
    assert all(each.method == "GET" or each.path.endswith("graphql") for each in sandbox.requests)


async def test_a_persons_step_is_not_offered(sandbox):
    pull = sandbox.add_repository("acme/shop", POLICY).open_pull(["Undeclared"])
    status = await call("status", pull_request=f"acme/shop#{pull.number}")
    assert status["next_step"].startswith("Tell the user that this needs a person")
    pick = await call("pick_reviewer", pull_request=f"acme/shop#{pull.number}")
    assert pick == {"builders": [], "models": [], "apps": [], "needs_person": True}


async def test_undeclared_commits_get_no_model_or_a_pair(sandbox):
    for name, keys, count in (("acme/strict", "", 0), ("acme/pairs", "undeclared: two-families", 2)):
        repository = sandbox.add_repository(name, {".github/crossgate.yml": f"reviewers: claude\n{keys}"})
        pull = repository.open_pull(["Undeclared", BY_CLAUDE])
        assert len((await call("pick_reviewer", pull_request=f"{name}#{pull.number}"))["models"]) == count


async def test_picking_before_there_is_a_pull_request(machine):
    models = ["gpt-5.4", "claude-opus-5.5", "grok-4"]
    assert (await call("pick_reviewer", built_by=["gpt-5.5", "claude-sonnet-5.5"], models=models))[
        "models"
    ] == ["grok-4"]
    assert (await call("pick_reviewer", built_by=["auto"]))["needs_person"]
    machine.write(".github/crossgate.yml", "unknown_builder: two-families")
    assert (await call("pick_reviewer", built_by=["auto"], models=models))["models"] == models[:2]
    assert "Give pull_request or built_by" in await call("pick_reviewer")


async def test_faults_come_back_as_messages(sandbox):
    assert "neither OWNER/REPO#N" in await call("status", pull_request="12")
    assert "acme/gone" in await call("status", pull_request="acme/gone#1")


async def test_the_token_comes_from_gh_when_the_host_passes_none(machine, sandbox, monkeypatch):
    pull = sandbox.add_repository("acme/shop", POLICY).open_pull([BY_CLAUDE])
    monkeypatch.setenv("PATH", str(machine.home))
    token = os.environ.pop("GH_TOKEN")
    assert "gh auth login" in await call("status", pull_request=f"acme/shop#{pull.number}")
    machine.write(machine.home / "gh", f"#!/bin/sh\necho {token}\n", mode=0o755)
    assert (await call("status", pull_request=f"acme/shop#{pull.number}"))["verdict"] == "wait"

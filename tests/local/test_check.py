import asyncio
import json
import sys

import pytest

from crossgate.sandbox.world import Sandbox
from tests.support.pulls import BY_CLAUDE, CODEX, POLICY, POLICY_PATH


@pytest.fixture
async def sandbox():
    async with Sandbox() as started:
        started.add_repository("acme/shop", {POLICY_PATH: POLICY}).open_pull([BY_CLAUDE]).review(CODEX)
        yield started


async def check(sandbox, *arguments, token=None):
    environment = {
        "CROSSGATE_GITHUB_API_URL": sandbox.api_url,
        "GH_TOKEN": sandbox.user_token("maintainer") if token is None else token,
        "COLUMNS": "200",
    }
    program = "from crossgate.cli import main; main()"
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", program, "check", *arguments, env=environment, **pipes
    )
    output, errors = await process.communicate()
    return process.returncode, output.decode(), errors.decode()


async def test_it_gives_the_verdict_as_json_and_writes_nothing(sandbox):
    status, output, _ = await check(sandbox, "acme/shop#1", "--json")
    found = json.loads(output)
    assert (status, found["verdict"], found["reason"]) == (0, "pass", "cross-family-approval")
    assert (found["builders"], found["reviews"], found["has_history"]) == (
        ["anthropic"],
        {CODEX: "counts"},
        False,
    )
    assert all(request.method == "GET" or request.path == "/graphql" for request in sandbox.requests)


async def test_it_takes_an_address_and_says_that_it_has_no_history(sandbox):
    status, output, _ = await check(sandbox, f"{sandbox.url}/acme/shop/pull/1/files#diff")
    assert (status, output.startswith("pass"), "history" in output) == (0, True, True)


@pytest.mark.parametrize(
    ("reference", "token", "status", "cause"),
    [
        ("acme/shop#1", "", 2, "GH_TOKEN"),
        ("acme/shop", None, 2, "OWNER/REPO#N"),
        ("http://localhost:1/acme/shop/pull/1", None, 2, "CROSSGATE_GITHUB_API_URL"),
        ("acme/shop#9", None, 1, "Could not resolve"),
        ("acme/shop#1", "wrong-token", 1, "401"),
    ],
)
async def test_a_refusal_is_one_line_that_names_the_cause(sandbox, reference, token, status, cause):
    found, output, errors = await check(sandbox, reference, token=token)
    assert (found, output, len(errors.splitlines()), cause in errors) == (status, "", 1, True)

import asyncio
import os
from contextlib import asynccontextmanager

from crossgate.sandbox.git import Change
from crossgate.sandbox.harness import harness
from tests.support.pulls import BY_CLAUDE, add_repository

BUILTIN = "review: {builtin: true}\n"
GPT, GEMINI, CLAUDE = "gpt-6.1-sol", "gemini-4-argon", "claude-opus-5.5"


def engine_settings(**endpoints):
    urls = {name: {"url": endpoint.url} for name, endpoint in endpoints.items()}
    return {"review_engines": ",".join(endpoints), "review_endpoints": urls}


@asynccontextmanager
async def reviewing(**settings):
    async with harness(**settings) as world:
        world.sandbox.app.permissions["pull_requests"] = "write"
        yield world


def work(version=1, message=BY_CLAUDE, **files):
    return Change(message, {"src/pay.py": f"def pay():\n    charge({version})\n", **files})


async def opened(world, policy=BUILTIN, commits=None, **options):
    pull = add_repository(world, policy=policy).open_pull(commits or [work()], **options)
    await world.settle()
    return pull


async def pushed(world, pull, change):
    pull.push([change])
    await world.settle()


async def until(world, condition):
    """For while a review is held, when the app never settles."""
    async with asyncio.timeout(60):
        while not condition():
            await world.sandbox.webhooks.flush()
            await asyncio.sleep(0.01)


def inline_comments(pull):
    return [item.details for item in pull.timeline if item.kind == "PullRequestReviewThread"]


def requested(pull):
    return [item.details["requested"] for item in pull.timeline if item.kind == "ReviewRequestedEvent"]


def use_environment(monkeypatch, environment):
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)

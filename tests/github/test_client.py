"""The traps of GitHub's API and of gidgethub, met through HTTP."""

import asyncio

import pytest
from aiohttp import web

from crossgate.base.logs import redact
from crossgate.config.settings import load_key
from crossgate.github.address import Address
from crossgate.github.app import GitHubApp
from crossgate.github.client import Client, Link, UserToken, open_session
from crossgate.github.errors import GitHubError, InstallationGoneError, RateLimitedError
from crossgate.github.repository import Repository
from crossgate.sandbox.harness import harness
from crossgate.sandbox.world import Sandbox
from tests.support.pulls import passing_pull


@pytest.fixture
async def sandbox():
    async with Sandbox() as started:
        yield started


@pytest.fixture
async def repository(sandbox):
    made = sandbox.add_repository("acme/shop", {})
    async with open_session() as session:
        link = Link(session, Address.of(sandbox.api_url), sandbox.clock)
        app = GitHubApp(link, sandbox.app.id, load_key(sandbox.app.private_key.encode(), "KEY"))
        yield Repository(app.installation(made.installation.id), "acme/shop")


@pytest.mark.parametrize(
    ("api", "graphql", "pages"),
    [
        ("https://api.github.com", "https://api.github.com/graphql", "https://github.com"),
        ("https://api.acme.ghe.com/", "https://api.acme.ghe.com/graphql", "https://acme.ghe.com"),
        ("https://api.example.com/api/v3/", "https://api.example.com/api/graphql", "https://api.example.com"),
    ],
)
def test_each_kind_of_github_has_its_own_addresses(api, graphql, pages):
    assert (Address.of(api).graphql, Address.of(api).web) == (graphql, pages)


async def test_on_enterprise_server_graphql_goes_to_that_server_and_asks_for_no_stack():
    async with harness(enterprise=True) as world:
        await passing_pull(world)
        assert {each.path for each in world.sandbox.requests if each.name == "Pull"} == {"/api/graphql"}


async def test_concurrent_requests_share_one_token_until_it_nears_its_end(sandbox, repository):
    await asyncio.gather(*(repository.open_pulls() for _ in range(10)))
    assert sandbox.count("create_token") == 1
    sandbox.clock.advance(3550)
    await asyncio.gather(*(repository.open_pulls() for _ in range(10)))
    assert sandbox.count("create_token") == 2


async def test_a_suspended_installation_is_told_from_other_refusals(sandbox, repository):
    sandbox.owner("acme").installation.suspend()
    with pytest.raises(InstallationGoneError):
        await repository.open_pulls()


@pytest.mark.parametrize("failure", ["500", "502-html", "520", "broken-json", "disconnect"])
async def test_every_failure_is_a_github_error(sandbox, repository, failure):
    sandbox.faults.fail(failure, lambda request: request.name != "create_token", times=9)
    with pytest.raises(GitHubError):
        await repository.open_pulls()
    with pytest.raises(GitHubError):
        await repository.permission("author")


@pytest.mark.parametrize("read", ["OpenPulls", "get_permission"])
@pytest.mark.parametrize(
    "failure", ["limit-403", "limit-429", "secondary-403", "secondary-429", "secondary-bare"]
)
async def test_after_a_rate_limit_nothing_is_asked_until_it_ends(sandbox, repository, failure, read):
    ask = repository.open_pulls if read == "OpenPulls" else lambda: repository.permission("author")
    sandbox.faults.fail(failure, read, seconds=60)
    for _ in range(2):
        with pytest.raises(RateLimitedError) as raised:
            await ask()
    assert raised.value.retry_at == pytest.approx(sandbox.clock() + 60, abs=1)
    assert sandbox.count(read) == 1
    sandbox.clock.advance(61)
    assert await ask()


async def test_a_limit_with_no_end_given_is_waited_out_for_longer_each_time(sandbox, repository):
    sandbox.faults.fail("secondary-bare", "OpenPulls", times=3)
    for seconds in (60, 120, 240):
        with pytest.raises(RateLimitedError) as raised:
            await repository.open_pulls()
        assert raised.value.retry_at == sandbox.clock() + seconds
        sandbox.clock.advance(seconds)


async def test_a_missing_permission_is_not_taken_for_a_rate_limit(sandbox, repository):
    sandbox.owner("acme").installation.accept_permissions(contents="none")
    with pytest.raises(GitHubError) as raised:
        await repository.diff("main", "main")
    assert (raised.type, raised.value.status) == (GitHubError, 403)


async def test_a_link_to_another_host_gets_no_token(aiohttp_server, sandbox):
    async def page(_request):
        return web.json_response([1], headers={"Link": f'<{sandbox.api_url}/app>; rel="next"'})

    app = web.Application()
    app.router.add_get("/list", page)
    address = Address.of(str((await aiohttp_server(app)).make_url("")))
    async with open_session() as session:
        client = Client(Link(session, address, sandbox.clock), UserToken("secret"))
        with pytest.raises(GitHubError, match="another host"):
            _ = [item async for item in client.each(int, "/list")]
    assert list(sandbox.requests) == []


@pytest.mark.parametrize(
    "credential",
    [
        "ghs_12345_eyJhbGc.iOiJ-x_y.z",
        "github_pat_11AB_cd",
        "eyJhbGciOiJSUzI1NiJ9.eyJpYXQiOjF9.c2ln",
        "user:hunter2",
    ],
)
def test_credentials_are_struck_from_logs(credential):
    assert redact(f"at https://{credential}@host/path") == "at https://[redacted]@host/path"

"""Who the sandbox lets in, and to what."""

import aiohttp
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from crossgate.sandbox.world import Sandbox
from tests.sandbox.client import Client

POLICY = '{ repository(owner: "acme", name: "shop") { name owner { repository(name: ".github") { name } } } }'


@pytest.mark.parametrize(
    ("claim", "offset", "status"), [("exp", 600, 200), ("exp", 601, 401), ("exp", 0, 401), ("iat", 1, 401)]
)
async def test_a_jwts_times_are_checked_by_the_sandboxs_clock(sandbox, client, claim, offset, status):
    credential = client.jwt(**{claim: sandbox.clock.second + offset})
    assert (await client.send("GET", "/app", credential)).status == status


async def test_only_the_apps_own_jwt_speaks_for_it(client, repo):
    other_key = rsa.generate_private_key(65537, 2048)
    credentials = [client.jwt(other_key), client.jwt(iss="7"), await client.token(), None]
    assert [(await client.send("GET", "/app", each)).status for each in credentials] == [401, 404, 401, 401]
    assert (await client.get("/installation/repositories", client.jwt())).status == 401


async def test_a_token_lasts_an_hour(sandbox, client, repo):
    token = await client.token()
    sandbox.clock.advance(3599)
    assert (await client.get("/installation/repositories", token)).status == 200
    sandbox.clock.advance(1)
    assert (await client.get("/installation/repositories", token)).status == 401


async def test_suspension_and_deletion_end_tokens(sandbox, client, repo):
    token, installation = await client.token(), repo.installation
    tokens = f"/app/installations/{installation.id}/access_tokens"

    async def statuses():
        return (await client.get("/repos/acme/shop/activity", token)).status, (
            await client.as_app("POST", tokens)
        ).status

    installation.suspend()
    assert await statuses() == (403, 403)
    installation.unsuspend()
    assert await statuses() == (200, 201)
    installation.delete()
    assert await statuses() == (401, 404)


async def test_an_installation_sees_others_public_repositories_and_cannot_write_there(sandbox, client, repo):
    sandbox.add_repository("beta/secret")
    public = sandbox.add_repository("beta/open", private=False)
    assert (await client.get("/repos/beta/secret/activity")).status == 404
    assert (await client.get("/repos/beta/open/activity")).status == 200
    assert (await client.post_check(public, public.branches["main"].sha)).status == 403


async def test_a_token_can_do_only_what_its_permissions_allow(client, repo):
    pull, token = repo.open_pull(), await client.token(permissions={"checks": "read"})
    assert (await client.post_check(repo, pull.head.sha, token)).status == 403
    assert (await client.get("/repos/acme/shop/pulls/1/files", token)).status == 403
    query = '{ repository(owner: "acme", name: "shop") { pullRequest(number: 1) { title } } }'
    assert (await client.graphql(query, token=token)).json["errors"][0]["type"] == "FORBIDDEN"


@pytest.mark.parametrize("hidden_by", ["installation", "token"])
async def test_an_unseen_organisation_repository_gives_partial_data(sandbox, client, repo, hidden_by):
    sandbox.add_repository("acme/.github", installed=hidden_by == "token")
    token = await client.token(repositories=["shop"] if hidden_by == "token" else None)
    answer = (await client.graphql(POLICY, token=token)).json
    assert answer["data"] == {"repository": {"name": "shop", "owner": {"repository": None}}}
    [error] = answer["errors"]
    assert (error["type"], error["path"]) == ("NOT_FOUND", ["repository", "owner", "repository"])


async def test_a_persons_token_reads_what_they_may_and_posts_no_check(sandbox, client, repo):
    pull = repo.open_pull()
    assert (await client.get("/repos/acme/shop/pulls/1", sandbox.user_token("outsider"))).status == 404
    assert (await client.get("/repos/acme/shop/pulls/1", sandbox.user_token("admin"))).status == 200
    assert (await client.post_check(repo, pull.head.sha, sandbox.user_token("admin"))).status == 403


async def test_permission_is_the_best_of_direct_and_team_grants(sandbox, client, repo):
    async def permission(login):
        answer = (await client.get(f"/repos/acme/shop/collaborators/{login}/permission")).json
        return answer["permission"], answer["role_name"]

    repo.set_permission("ada", "triage")
    assert await permission("ada") == ("read", "triage")
    team = repo.owner.team("core")
    team.set_permission(repo, "maintain")
    team.add("ada")
    assert await permission("ada") == ("write", "maintain")
    repo.owner.remove_member("ada")
    assert (
        await permission("ada")
        == await permission(sandbox.accounts["claude[bot]"].rest_login)
        == ("none", "none")
    )


async def test_an_old_name_redirects_and_an_archive_takes_no_writes(client, repo):
    sha = repo.open_pull().head.sha
    repo.rename("store")
    moved = await client.get("/repos/acme/shop/pulls/1")
    assert (moved.status, (await client.get(moved.headers["Location"])).json["number"]) == (301, 1)
    assert (await client.graphql(POLICY)).json["data"]["repository"]["name"] == "store"
    repo.archive()
    assert (await client.post_check(repo, sha)).status == 403
    repo.delete()
    assert (await client.get("/repos/acme/store/pulls/1")).status == 404


async def test_a_transfer_moves_a_repository_between_installations(sandbox, client, repo):
    old = await client.token()
    repo.transfer(sandbox.organisation("beta"))
    assert (await client.get("/repos/beta/shop/activity", old)).status == 404
    assert (
        await client.get("/repos/beta/shop/activity", await client.token(repo.installation))
    ).status == 200


async def test_enterprise_server_has_other_addresses_no_stacks_and_no_limits():
    async with Sandbox(enterprise=True) as sandbox, aiohttp.ClientSession() as session:
        client, pull = Client(sandbox, session), sandbox.add_repository().open_pull()
        assert await client.fields(pull, "number") == {"number": 1}
        refused = await client.graphql('{ node(id: "x") { ... on PullRequest { stack { baseRefName } } } }')
        assert "Cannot query field 'stack'" in refused.json["errors"][0]["message"]
        assert "x-ratelimit-limit" not in refused.headers
        for path in ("/graphql", "/api/v3/graphql"):
            assert (await client.rest("POST", sandbox.url + path, {"query": POLICY})).status == 404

"""The sandbox's sign-in, user and rule routes behave as GitHub's."""

from urllib.parse import parse_qsl

import pytest
from yarl import URL

from crossgate.sandbox.api.rest import rules, users
from crossgate.sandbox.api.rest.rules import Protection
from tests.sandbox import specs
from tests.support.visitor import visitor


@pytest.mark.parametrize("classic", [False, True])
async def test_replies_match_the_specification(site, classic):
    repository = site.sandbox.add_repository()
    repository.merges.rules["main"] = Protection(("crossgate",), pinned_to=7, classic=classic)
    values = {
        "owner": "acme",
        "repo": "shop",
        "branch": "main",
        "installation_id": repository.installation.id,
    }
    headers = {"Authorization": f"Bearer {site.sandbox.user_token('author')}"}
    async with visitor(site) as client:
        for route in (each for each in (*users.routes, *rules.routes) if each.caller == "token"):
            path = route.path.replace(":.+", "").format_map(values)
            reply = await client.get(site.sandbox.api_url + path, headers=headers)
            assert (reply.status, specs.reply_faults("GET", route.path, 200, reply.json)) == (200, [])


async def test_a_token_comes_as_a_form_and_a_refusal_as_a_200(site):
    app = site.sandbox.app
    asked = URL(f"{site.sandbox.url}/login/oauth/authorize") % {
        "client_id": app.client_id,
        "redirect_uri": "https://gate.example/auth/callback",
    }
    async with visitor(site) as client:

        async def exchange(**changes):
            back = (await client.request("POST", str(asked), data={"login": "admin"})).headers["Location"]
            form = {"client_id": app.client_id, "client_secret": app.client_secret, **URL(back).query}
            url = f"{site.sandbox.url}/login/oauth/access_token"
            reply = await client.request("POST", url, data=form | changes)
            assert reply.status == 200
            return dict(parse_qsl(reply.text))

        assert (await exchange())["access_token"].startswith("ghu_")
        assert await exchange(client_secret="x") == {"error": "incorrect_client_credentials"}
        assert await exchange(code="x") == {"error": "bad_verification_code"}
        assert await exchange(redirect_uri="https://gate.example/") == {"error": "redirect_uri_mismatch"}

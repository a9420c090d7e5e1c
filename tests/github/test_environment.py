"""What the operator's environment does to requests to GitHub."""

from base64 import b64encode

import pytest
from aiohttp import web

from crossgate.github.client import open_session


@pytest.fixture
async def serve(aiohttp_server, monkeypatch):
    for name in ("http_proxy", "no_proxy", "HTTP_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)

    async def start(name):
        async def answer(request):
            seen = [request.headers.get(header) for header in ("Authorization", "Proxy-Authorization")]
            return web.json_response([name, *seen])

        app = web.Application()
        app.router.add_get("/", answer)
        return (await aiohttp_server(app)).make_url("/")

    return start


async def ask(url):
    async with open_session() as session, session.get(url, headers={"Authorization": "Bearer t"}) as reply:
        return await reply.json()


async def test_a_netrc_file_does_not_get_in_the_way_of_the_token(serve, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password something\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert await ask(await serve("github")) == ["github", "Bearer t", None]


async def test_a_proxy_is_used_with_its_password_unless_the_host_is_excepted(serve, monkeypatch):
    github, proxy = await serve("github"), await serve("proxy")
    monkeypatch.setenv("HTTP_PROXY", str(proxy.with_user("me").with_password("p@ss")))
    assert await ask(github) == ["proxy", "Bearer t", f"Basic {b64encode(b'me:p@ss').decode()}"]
    monkeypatch.setenv("NO_PROXY", github.host)
    assert await ask(github) == ["github", "Bearer t", None]

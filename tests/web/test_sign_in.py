import pytest
from yarl import URL

from crossgate.sandbox.harness import harness
from tests.support.pulls import add_repository, waiting_pull
from tests.support.visitor import page_of, visitor

API = "/api/v1/decisions"


@pytest.mark.parametrize("enterprise", [False, True])
async def test_the_details_link_leads_through_github_and_back(enterprise):
    async with harness(enterprise=enterprise) as site, visitor(site) as person:
        path = page_of(await waiting_pull(site)) + "?decision=1"
        start = (await person.get(path)).headers["Location"]
        asked = URL((await person.get(start)).headers["Location"]).query
        assert (asked["code_challenge_method"], len(asked["code_challenge"])) == ("S256", 43)
        assert (await person.get(await person.consent("author", start))).headers["Location"] == path
        assert "Add retry" in (await person.get(path)).words


@pytest.mark.parametrize(
    "wanted",
    ["https://elsewhere.example/", "//elsewhere.example", "/\\elsewhere.example", "/\t/x", "x", "/\n"],
)
async def test_signing_in_never_leads_to_another_site(site, wanted):
    async with visitor(site) as person:
        callback = await person.consent("admin", str(URL("/auth/sign-in").with_query(next=wanted)))
        assert (await person.get(callback)).headers["Location"] == "/"


async def test_a_callback_works_once_and_only_in_the_browser_that_began_it(site):
    async with visitor(site) as person, visitor(site) as other:
        first_tab, second_tab = await person.consent("admin"), await person.consent("admin")
        await other.get("/auth/sign-in")
        assert (await other.get(first_tab)).status == 400
        assert (await other.get(API)).status == 401
        assert [(await person.get(path)).status for path in (first_tab, second_tab, first_tab)] == [
            303,
            303,
            400,
        ]


async def test_a_code_made_for_another_browser_fails_the_proof(site):
    async with visitor(site) as person, visitor(site) as other:
        code = URL(await person.consent("admin")).query["code"]
        reply = await other.get(str(URL(await other.consent("author")).update_query(code=code)))
        assert (reply.status, "bad_verification_code" in reply.words) == (400, True)


async def test_declining_at_github_is_explained(site):
    async with visitor(site) as person:
        reply = await person.get(await person.consent(""))
        assert (reply.status, "access_denied" in reply.words) == (403, True)


async def test_the_cookie_is_safe_and_hides_what_it_holds():
    async with harness(public_url="https://gate.example") as site, visitor(site) as person:
        assert (await person.get("/")).headers["Location"].startswith("https://gate.example/auth/sign-in")
        reply = await person.get("/auth/sign-in")
        sent = URL(reply.headers["Location"]).query
        assert sent["redirect_uri"] == "https://gate.example/auth/callback"
        cookie = reply.headers["Set-Cookie"]
        assert cookie.startswith("__Host-crossgate=")
        assert {"HttpOnly", "Secure", "SameSite=Lax", "Path=/"} <= set(cookie.split("; "))
        assert sent["state"] not in cookie


async def test_signing_out_replaces_a_secure_cookie_with_a_secure_one():
    async with harness(public_url="https://gate.example") as site, visitor(site) as person:

        async def behind_https(method, path, **options):
            reply = await person.request(method, path, **options)
            person.session.headers["Cookie"] = reply.headers["Set-Cookie"].partition(";")[0]
            return reply

        at_github = (await behind_https("GET", "/auth/sign-in")).headers["Location"]
        back = (await person.request("POST", at_github, data={"login": "admin"})).headers["Location"]
        await behind_https("GET", URL(back).raw_path_qs)
        assert "; Secure" in (await person.post("/auth/sign-out")).headers["Set-Cookie"]


async def test_a_session_outlasts_a_restart_but_not_a_new_secret(site, admin):
    await site.restart()
    assert (await admin.get("/")).status == 200
    await site.restart(client_secret="rotated")
    assert (await admin.get("/")).status == 303


async def test_signing_out_ends_a_copy_of_the_cookie_too(site, admin):
    await waiting_pull(site)
    copy = {"Cookie": "; ".join(f"{each.key}={each.value}" for each in admin.session.cookie_jar)}
    async with visitor(site) as other:
        assert (await other.get(API, headers=copy)).status == 200
        assert (await admin.post("/auth/sign-out")).headers["Location"] == "/auth/signed-out"
        assert ((await admin.get(API)).status, (await other.get(API, headers=copy)).status) == (401, 401)


@pytest.mark.parametrize(("wait", "failures"), [(290, 1), (8 * 3600, 0)], ids=["down", "expired"])
async def test_signing_out_needs_nothing_of_github(site, admin, wait, failures):
    form = {"csrf": await admin.csrf()}
    site.sandbox.clock.advance(wait)
    for _ in range(failures):
        site.sandbox.faults.fail()
    reply = await admin.request("POST", "/auth/sign-out", data=form)
    site.sandbox.faults.clear()
    assert (reply.headers.get("Location"), (await admin.get(API)).status) == ("/auth/signed-out", 401)


async def test_another_site_cannot_sign_a_person_out(site):
    async with visitor(site) as without_the_cookie:
        assert "Set-Cookie" not in (await without_the_cookie.request("POST", "/auth/sign-out")).headers


async def test_lost_access_takes_effect_within_five_minutes(site):
    pull = await waiting_pull(site)
    add_repository(site, "acme/other")  # So the installation is still listed.
    async with visitor(site, "maintainer") as person:
        assert (await person.get(page_of(pull))).status == 200
        assert site.sandbox.count("list_user_installations") == 1
        pull.repository.set_permission("maintainer", "none")
        site.sandbox.clock.advance(290)
        assert (await person.get(page_of(pull))).status == 404
        assert (await person.get(API)).json == {"items": [], "next": None}


async def test_old_access_is_not_trusted_while_github_is_down(site):
    pull = await waiting_pull(site)
    async with visitor(site, "maintainer") as person:
        site.sandbox.clock.advance(290)
        site.sandbox.faults.fail(match="list_user_repositories")
        assert (await person.get(page_of(pull))).status == 502
        assert (await person.get(page_of(pull))).status == 200


async def test_an_expired_token_leads_to_a_new_sign_in(site, admin):
    site.sandbox.clock.advance(8 * 3600)
    assert (await admin.get("/decisions")).headers["Location"] == "/auth/sign-in?next=/decisions"


async def test_only_a_persons_token_reads_the_api(site):
    await waiting_pull(site)
    installations = next(iter(site.sandbox.tokens))
    async with visitor(site) as script:
        for token, status in ((site.sandbox.user_token("author"), 200), (installations, 401), ("ghu_x", 401)):
            assert (await script.get(API, headers={"Authorization": f"Bearer {token}"})).status == status


async def test_all_pages_of_repositories_are_read(site):
    for index in range(101):
        site.sandbox.add_repository(f"acme/r{index}")
    async with visitor(site, "admin") as person:
        assert (await person.get("/decisions")).text.count("<option>acme/") == 101


async def test_without_a_client_id_the_page_says_what_to_set():
    async with harness(client_id=None, client_secret=None) as site, visitor(site) as person:
        reply = await person.get((await person.get("/")).headers["Location"])
        assert reply.status == 503
        assert "Set CROSSGATE_CLIENT_ID and CROSSGATE_CLIENT_SECRET" in reply.words
        assert (await person.get(API)).status == 401

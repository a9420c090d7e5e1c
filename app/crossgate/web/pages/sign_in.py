"""Signing in with GitHub, and out. The session is an encrypted cookie, so any replica can read it."""

import re
import secrets

from aiohttp import web

from crossgate.base.logs import log
from crossgate.config.settings import PREFIX
from crossgate.github.errors import GitHubError
from crossgate.github.users import OAuthClient
from crossgate.web.base import last_known
from crossgate.web.base.request import PAGE, PageError, PageRequest, see_other

routes = web.RouteTableDef()
# How many tabs can sign in at once. Three attempts, each with a path of 600 characters, fit in a cookie.
_ATTEMPTS_KEPT = 3
# Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
_OWN_PATH = re.compile(r"/(?!/)[!#-\[\]-~]{0,600}")


def _oauth(page: PageRequest) -> OAuthClient:
    if page.site.is_demo:
        raise PageError(404, "The demo has no sign-in.")
    if page.site.oauth is None:
        raise PageError(
            503,
            f"The gate is running, but nobody can sign in yet. Set {PREFIX}CLIENT_ID and "
            f"{PREFIX}CLIENT_SECRET from the app's settings on GitHub, give the app the callback URL "
            f"{_callback(page)}, and restart Crossgate.",
        )
    return page.site.oauth


def _callback(page: PageRequest) -> str:
    return f"{page.context.settings.public_url or page.request.url.origin()}/auth/callback"


@routes.get("/auth/sign-in", name="public.sign_in")
async def sign_in(request: web.Request) -> web.Response:
    page = request[PAGE]
    oauth, wanted = _oauth(page), request.query.get("next", "")
    state, verifier = secrets.token_urlsafe(), secrets.token_urlsafe()
    attempt = [state, verifier, wanted if _OWN_PATH.fullmatch(wanted) else "/"]
    page.session["attempts"] = [*page.session.get("attempts", ()), attempt][-_ATTEMPTS_KEPT:]
    return see_other(oauth.authorize_url(_callback(page), state, verifier))


@routes.get("/auth/callback", name="public.callback")
async def callback(request: web.Request) -> web.Response:
    page = request[PAGE]
    oauth, query, attempts = _oauth(page), request.query, page.session.get("attempts", ())
    attempt = next((each for each in attempts if each[0] == query.get("state")), None)
    if attempt is None:
        return _signed_out(page, 400, "This sign-in was not started in this browser, or was already used.")
    page.session["attempts"] = [each for each in attempts if each is not attempt]
    _, verifier, wanted = attempt
    if "code" not in query:
        return _signed_out(page, 403, f"GitHub did not sign you in ({query.get('error', 'no code')[:40]}).")
    try:
        token = await oauth.exchange(_callback(page), query["code"], verifier)
    except GitHubError as error:
        return _signed_out(page, error.status or 502, f"Signing in failed: {error}.")
    # Without this, a token that GitHub grants and then refuses would cause an endless redirect.
    if (viewer := await page.site.access.viewer(token)) is None:
        return _signed_out(page, 403, "GitHub would not say which repositories you can read.")
    page.session["token"] = token
    last_known.remember(page, viewer.actor)
    page.session.setdefault("csrf", secrets.token_urlsafe())
    return see_other(wanted)


@routes.post("/auth/sign-out", name="public.sign_out")
async def sign_out(request: web.Request) -> web.Response:
    """Public, so that it works while GitHub is down, and an expired token does not start a sign-in."""
    page = request[PAGE]
    if token := page.session.get("token"):
        await page.checked_form()
        await last_known.end(page)
        try:
            await _oauth(page).revoke(token)  # So that a copy of the cookie ends too.
        except GitHubError as error:
            log.warning("a token may outlive its sign-out", cause=str(error))
        page.site.access.forget(token)
        # An empty session's cookie would be deleted without `Secure`, which browsers ignore for `__Host-`.
        page.session.clear()
        page.session["attempts"] = []
    return see_other("/auth/signed-out")


@routes.get("/auth/signed-out", name="public.signed_out")
async def signed_out(request: web.Request) -> web.Response:
    return _signed_out(request[PAGE], 200, "You are signed out.")


def _signed_out(page: PageRequest, status: int, message: str) -> web.Response:
    return page.render("signed_out.html", status, message=message)

"""Signing in with GitHub, and out. The session is an encrypted cookie, so any replica can read it."""

import re
import secrets

from aiohttp import web

from crossgate.github.errors import GitHubError
from crossgate.github.users import OAuthClient
from crossgate.logs import log
from crossgate.settings import PREFIX
from crossgate.web.base.request import Call, PageError, Routes, see_other

routes = Routes()
# Tabs that sign in at one time. With the limit on a path, they fit in a cookie.
_ATTEMPTS_KEPT = 3
# Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
_OWN_PATH = re.compile(r"/(?!/)[!#-\[\]-~]{0,600}")


def _oauth(call: Call) -> OAuthClient:
    if call.site.is_demo:
        raise PageError(404, "The demo has no sign-in.")
    if call.site.oauth is None:
        raise PageError(
            503,
            f"The gate is running, but nobody can sign in yet. Set {PREFIX}CLIENT_ID and "
            f"{PREFIX}CLIENT_SECRET from the app's settings on GitHub, give the app the callback URL "
            f"{_callback(call)}, and restart Crossgate.",
        )
    return call.site.oauth


def _callback(call: Call) -> str:
    return f"{call.context.settings.public_url or call.request.url.origin()}/auth/callback"


@routes.public("/auth/sign-in")
async def sign_in(call: Call) -> web.Response:
    oauth, wanted = _oauth(call), call.request.query.get("next", "")
    state, verifier = secrets.token_urlsafe(), secrets.token_urlsafe()
    attempt = [state, verifier, wanted if _OWN_PATH.fullmatch(wanted) else "/"]
    call.session["attempts"] = [*call.session.get("attempts", ()), attempt][-_ATTEMPTS_KEPT:]
    return see_other(oauth.authorize_url(_callback(call), state, verifier))


@routes.public("/auth/callback")
async def callback(call: Call) -> web.Response:
    oauth, query, attempts = _oauth(call), call.request.query, call.session.get("attempts", ())
    attempt = next((each for each in attempts if each[0] == query.get("state")), None)
    if attempt is None:
        return _signed_out(call, 400, "This sign-in was not started in this browser, or was already used.")
    call.session["attempts"] = [each for each in attempts if each is not attempt]
    _, verifier, wanted = attempt
    if "code" not in query:
        return _signed_out(call, 403, f"GitHub did not sign you in ({query.get('error', 'no code')[:40]}).")
    try:
        token = await oauth.exchange(_callback(call), query["code"], verifier)
    except GitHubError as error:
        return _signed_out(call, error.status or 502, f"Signing in failed: {error}.")
    # Without this, a token that GitHub grants and then refuses would send the browser round for ever.
    if await call.site.access.viewer(token) is None:
        return _signed_out(call, 403, "GitHub would not say which repositories you can read.")
    call.session["token"] = token
    call.session.setdefault("csrf", secrets.token_urlsafe())
    return see_other(wanted)


@routes.public("/auth/sign-out", "POST")
async def sign_out(call: Call) -> web.Response:
    """It asks for no sign-in, which would fail while GitHub is down and undo itself once a token expires."""
    if token := call.session.get("token"):
        await call.checked_form()
        try:
            await _oauth(call).revoke(token)  # So that a copy of the cookie ends too.
        except GitHubError as error:
            log.warning("a token may outlive its sign-out", cause=str(error))
        call.site.access.forget(token)
        # An empty session's cookie would be deleted without `Secure`, which browsers ignore for `__Host-`.
        call.session.clear()
        call.session["attempts"] = []
    return see_other("/auth/signed-out")


@routes.public("/auth/signed-out")
async def signed_out(call: Call) -> web.Response:
    return _signed_out(call, 200, "You are signed out.")


def _signed_out(call: Call, status: int, message: str) -> web.Response:
    return call.render("signed_out.html", status, message=message)

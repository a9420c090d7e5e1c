"""What every route of the dashboard goes through: the session, sign-in, CSRF, errors and headers."""

import hmac
import secrets
from http import HTTPStatus

from aiohttp import web
from aiohttp_session import AbstractStorage
from aiohttp_session.cookie_storage import EncryptedCookieStorage
from yarl import URL

from crossgate.github.errors import GitHubError
from crossgate.logs import log
from crossgate.settings import Credentials
from crossgate.store.database import StoreError
from crossgate.web.base.access import is_loopback
from crossgate.web.base.rendering import protect, refuse_bad_host
from crossgate.web.base.request import NOT_FOUND, Audience, Call, PageError, Route, Site, Visit, see_other

SESSION_SECONDS = 8 * 3600


async def serve(
    site: Site, storage: AbstractStorage, route: Route, request: web.Request
) -> web.StreamResponse:
    if (refusal := refuse_bad_host(request)) is not None:
        return refusal
    session = await storage.load_session(request)
    loaded = dict(session)
    response = await _answer(Call(site, request, session), route)
    if not response.prepared:
        protect(response, *site.sign_in_origins)
        if dict(session) != loaded:
            await storage.save_session(request, response, session)
    return response


async def _answer(call: Call, route: Route) -> web.StreamResponse:
    try:
        # Another site's page could reach the demo by pointing its own name at this machine.
        if call.site.is_demo and not is_loopback(call.request.url.host):
            raise PageError(403, "The demo has no sign-in, so it answers only at a loopback address.")
        if route.audience is not Audience.ANYONE:
            if (visit := await _identify(call, route.audience)) is None:
                return _turn_away(call, route.audience)
            call = visit
            if route.method == "POST":
                visit.form = await visit.checked_form()
        return await route.handler(call)
    except PageError as error:
        return _failure(call, error.status, str(error))
    except GitHubError as error:
        return _failure(call, 502, f"{error}. Try again in a moment.")
    except StoreError as error:
        log.warning("a page could not use the database", cause=str(error))
        return _failure(call, 503, "The database does not answer. Try again in a moment.")


async def not_found(_call: Call) -> web.Response:
    raise PageError(404, NOT_FOUND)


async def _identify(call: Call, audience: Audience) -> Visit | None:
    token = call.session.get("token", "")
    # Agents hold their owners' tokens, so a token only ever reads.
    if audience is Audience.BROWSER_OR_TOKEN and "Authorization" in call.request.headers:
        scheme, _, given = call.request.headers["Authorization"].partition(" ")
        token = given.strip() if scheme.lower() in ("bearer", "token") else token
    viewer = await call.site.access.viewer(token)
    return Visit(call.site, call.request, call.session, viewer, token) if viewer else None


def _turn_away(call: Call, audience: Audience) -> web.Response:
    if audience is Audience.BROWSER_OR_TOKEN:
        response = _failure(call, 401, "Sign in, or send a user token of this GitHub App as a bearer token.")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    request = call.request
    wanted = request.raw_path if request.method != "POST" else _referring_page(request)
    return ask_to_sign_in(call, wanted)


def _referring_page(request: web.Request) -> str:
    try:
        return URL(request.headers.get("Referer", "/")).raw_path_qs
    except ValueError:
        return "/"


def _failure(call: Call, status: int, message: str) -> web.Response:
    if call.request.path.startswith("/api/"):
        return web.json_response({"message": message}, status=status)
    return call.render("error.html", status, heading=HTTPStatus(status).phrase.capitalize(), message=message)


def cookie_storage(credentials: Credentials | None, public_url: str | None) -> EncryptedCookieStorage:
    """With no client secret nobody signs in, and the key need not outlast the process."""
    key = secrets.token_bytes(32)
    if credentials and credentials.client_secret:
        purpose = f"session cookie {credentials.webhook_secret}"
        key = hmac.digest(credentials.client_secret.encode(), purpose.encode(), "sha256")
    secure = (public_url or "").startswith("https:")
    name = "__Host-crossgate" if secure else "crossgate"
    return EncryptedCookieStorage(
        key, cookie_name=name, max_age=SESSION_SECONDS, secure=secure, samesite="Lax"
    )


def ask_to_sign_in(call: Call, wanted: str) -> web.Response:
    # GitHub returns to the public address, so the cookie must be set there.
    return see_other(URL(f"{call.context.settings.public_url or ''}/auth/sign-in").with_query(next=wanted))

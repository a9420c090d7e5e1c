"""The session, sign-in, CSRF check, error pages and headers that routes get.

A route needs a signed-in browser, unless the first part of its name says otherwise:

- `api.decisions`: a user's token will do too.
- `incident.health`: it does not wait long for GitHub. If GitHub cannot say what an admin may see, such a
  form is still taken, and its handler must heed `unconfirmed`. Every page then gives way to a reduced Health.
- `public.sign_in`: anyone may ask.
- `bare.webhook`: anyone may ask, and nothing here applies.
"""

import hmac
import secrets
from functools import partial
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler
from aiohttp_session import AbstractStorage
from aiohttp_session.cookie_storage import EncryptedCookieStorage
from yarl import URL

from crossgate.autonomy.stop_switch import PATIENCE_SECONDS
from crossgate.base.logs import log
from crossgate.config.settings import Credentials
from crossgate.github.errors import GitHubError
from crossgate.github.users import Viewer
from crossgate.store.db.database import StoreError
from crossgate.web.base import incident, last_known
from crossgate.web.base.access import SlowAnswerError, is_loopback
from crossgate.web.base.rendering import protect, refuse_bad_host
from crossgate.web.base.request import (
    PAGE,
    SIGNED_IN,
    PageError,
    PageRequest,
    SignedInRequest,
    Site,
    see_other,
)

SESSION_SECONDS = 8 * 3600
_SITE = web.AppKey("site", Site)
_SESSIONS = web.AppKey("sessions", AbstractStorage)


def install(app: web.Application, site: Site, sessions: AbstractStorage) -> None:
    app[_SITE], app[_SESSIONS] = site, sessions
    app.middlewares.append(_guard)
    app.on_response_prepare.append(_add_headers)


def _is_named(request: web.Request, prefix: str) -> bool:
    return (request.match_info.route.name or "").startswith(prefix)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    if not _is_named(request, "bare."):
        protect(response, *request.app[_SITE].sign_in_origins)


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if _is_named(request, "bare.") or request.match_info.http_exception is not None:
        return await handler(request)
    if (refusal := refuse_bad_host(request)) is not None:
        return refusal
    sessions = request.app[_SESSIONS]
    session = await sessions.load_session(request)
    loaded = dict(session)
    request[PAGE] = PageRequest(request.app[_SITE], request, session)
    try:
        response = await _admit(request, handler)
    except PageError as error:
        response = _failure(request, error.status, str(error))
    except GitHubError as error:
        response = _failure(request, 502, f"{error}. Try again in a moment.")
    except StoreError as error:
        log.warning("a page could not use the database", cause=str(error))
        response = _failure(request, 503, "The database does not answer. Try again in a moment.")
    if not response.prepared and dict(session) != loaded:
        await sessions.save_session(request, response, session)
    return response


async def _admit(request: web.Request, handler: Handler) -> web.StreamResponse:
    page = request[PAGE]
    # Another site's page could reach the demo by pointing its own name at this machine.
    if page.site.is_demo and not is_loopback(request.url.host):
        raise PageError(403, "The demo has no sign-in, so it answers only at a loopback address.")
    if _is_named(request, "public."):
        return await handler(request)
    if (user := await _identify(request)) is None:
        return _ask_to_sign_in(request)
    request[SIGNED_IN] = user
    is_form, for_incidents = request.method not in ("GET", "HEAD"), _is_named(request, "incident.")
    if is_form:
        user.form = await user.checked_form()
    if user.unconfirmed and not (is_form and for_incidents):
        problem = "Nothing has changed, because that needs GitHub's answer." if is_form else ""
        return await incident.reduced_page(user, 200 if for_incidents else 502, problem)
    if not is_form and not _is_named(request, "api."):
        user.hold = await incident.hold(user)
    return await handler(request)


async def _identify(request: web.Request) -> SignedInRequest | None:
    page, token = request[PAGE], _token(request)
    signed_in = partial(SignedInRequest, page.site, request, page.session, token=token)
    in_browser = not _is_named(request, "api.")
    hurried = _is_named(request, "incident.") and "user" in page.session
    try:
        viewer = await page.site.access.viewer(token, PATIENCE_SECONDS if hurried else None)
    except GitHubError as error:
        if in_browser and (who := await last_known.admin(page)):
            return signed_in(Viewer(who, {}, frozenset()), unconfirmed=str(error))
        if not hurried or not isinstance(error, SlowAnswerError):
            raise
        viewer = await page.site.access.viewer(token)
    if viewer is None:
        if token == page.session.get("token"):
            await last_known.end(page)
        return None
    if in_browser:
        last_known.remember(page, viewer.actor)
    return signed_in(viewer)


def _token(request: web.Request) -> str:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    # Coding agents hold their owners' tokens, so only the read-only API accepts one.
    if _is_named(request, "api.") and scheme.lower() in ("bearer", "token"):
        return given.strip()
    return str(request[PAGE].session.get("token", ""))


def _ask_to_sign_in(request: web.Request) -> web.Response:
    if _is_named(request, "api."):
        message = "Sign in, or send a user token of this GitHub App as a bearer token."
        response = _failure(request, 401, message)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    wanted = request.raw_path if request.method != "POST" else _referring_page(request)
    # GitHub returns to the public address, so the cookie must be set there.
    origin = request[PAGE].context.settings.public_url or ""
    return see_other(URL(f"{origin}/auth/sign-in").with_query(next=wanted))


def _referring_page(request: web.Request) -> str:
    try:
        return URL(request.headers.get("Referer", "/")).raw_path_qs
    except ValueError:
        return "/"


def _failure(request: web.Request, status: int, message: str) -> web.Response:
    if request.path.startswith("/api/"):
        return web.json_response({"message": message}, status=status)
    page = request.get(SIGNED_IN) or request[PAGE]
    return page.render("error.html", status, heading=HTTPStatus(status).phrase.capitalize(), message=message)


def cookie_storage(credentials: Credentials | None, public_url: str | None) -> EncryptedCookieStorage:
    """Every replica derives the same key. Without a client secret nobody signs in, so any key will do."""
    key = secrets.token_bytes(32)
    if credentials and credentials.client_secret:
        purpose = f"session cookie {credentials.webhook_secret}"
        key = hmac.digest(credentials.client_secret.encode(), purpose.encode(), "sha256")
    secure = (public_url or "").startswith("https:")
    name = "__Host-crossgate" if secure else "crossgate"
    return EncryptedCookieStorage(
        key, cookie_name=name, max_age=SESSION_SECONDS, secure=secure, samesite="Lax"
    )

"""Signing in to the app as a person, and what a person's token can list."""

import base64
import hashlib
import secrets
from dataclasses import dataclass
from html import escape
from urllib.parse import parse_qsl, urlencode

from aiohttp import web
from msgspec import Struct
from yarl import URL

from crossgate.sandbox.model import payloads
from crossgate.sandbox.model.accounts import Account
from crossgate.sandbox.model.apps import Installation
from crossgate.sandbox.model.errors import GitHubRefusalError, not_found
from crossgate.sandbox.model.payloads import Json
from crossgate.sandbox.model.repository import Repository
from crossgate.sandbox.routing import Call, Routes

routes = Routes()
CODE_SECONDS = 600
_CONSENT = """<!doctype html><html lang="en"><title>Authorize {slug}</title><link rel="icon" href="data:,">
<main><h1>Authorize {slug}</h1><form method="post"><label>Username <input name="login"></label>
<button>Authorize</button> <button name="cancel" value="1">Cancel</button></form></main></html>"""


@dataclass(frozen=True)
class Code:
    login: str
    redirect_uri: str
    challenge: str | None
    expires_at: float


class _Revocation(Struct):
    access_token: str


def _check_request(call: Call) -> None:
    query = call.http.query
    if query.get("client_id") != call.sandbox.app.client_id:
        raise not_found()
    if not URL(query.get("redirect_uri", "")).absolute:
        raise GitHubRefusalError("The redirect_uri is not associated with this application.", 400)
    if "code_challenge" in query and query.get("code_challenge_method") != "S256":
        raise GitHubRefusalError("The code_challenge_method must be S256.", 400)


@routes.add("GET", "/login/oauth/authorize", caller="anyone", api=False)
def show_consent(call: Call) -> web.Response:
    _check_request(call)
    return web.Response(text=_CONSENT.format(slug=escape(call.sandbox.app.slug)), content_type="text/html")


@routes.add("POST", "/login/oauth/authorize", caller="anyone", api=False)
def authorize(call: Call) -> web.Response:
    _check_request(call)
    query, form = call.http.query, dict(parse_qsl(call.body.decode()))
    answer = {"error": "access_denied"}
    if "login" in form and "cancel" not in form:
        answer = {"code": secrets.token_hex(10)}
        expires_at = call.sandbox.clock() + CODE_SECONDS
        code = Code(form["login"], query["redirect_uri"], query.get("code_challenge"), expires_at)
        call.sandbox.sign_in_codes[answer["code"]] = code
    back = URL(query["redirect_uri"]).update_query(answer | {"state": query.get("state", "")})
    return web.Response(status=302, headers={"Location": str(back)})


def _grant(call: Call, form: dict[str, str]) -> Json:
    sandbox = call.sandbox
    if (form.get("client_id"), form.get("client_secret")) != (
        sandbox.app.client_id,
        sandbox.app.client_secret,
    ):
        return {"error": "incorrect_client_credentials"}
    code = sandbox.sign_in_codes.pop(form.get("code", ""), None)
    proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
    if not code or code.expires_at <= sandbox.clock() or code.challenge not in (None, proof.decode()[:-1]):
        return {"error": "bad_verification_code"}
    if form.get("redirect_uri", code.redirect_uri) != code.redirect_uri:
        return {"error": "redirect_uri_mismatch"}
    token = sandbox.user_token(code.login)
    lifetime = round(sandbox.tokens[token].expires_at - sandbox.clock())
    return {"access_token": token, "expires_in": lifetime, "scope": "", "token_type": "bearer"}


@routes.add("POST", "/login/oauth/access_token", caller="anyone", api=False)
def exchange_code(call: Call) -> object:
    """A refusal is a 200 too, and the reply is a form unless JSON is asked for."""
    grant = _grant(call, dict(parse_qsl(call.body.decode())))
    if "application/json" in call.http.headers.get("Accept", ""):
        return grant
    return web.Response(text=urlencode(grant), content_type="application/x-www-form-urlencoded")


@routes.add("DELETE", "/applications/{client_id}/token", caller="anyone", status=204)
def revoke_token(call: Call) -> web.Response:
    app = call.sandbox.app
    pair = base64.b64encode(f"{app.client_id}:{app.client_secret}".encode()).decode()
    is_app = call.http.headers.get("Authorization") == f"Basic {pair}"
    if not is_app or not call.sandbox.tokens.pop(call.json(_Revocation).access_token, None):
        raise not_found()
    return web.Response(status=204)


def _person(call: Call) -> Account:
    if not isinstance(call.token.holder, Account):
        raise GitHubRefusalError(
            "You must authenticate with an access token authorized to a GitHub App.", 403
        )
    return call.token.holder


def _granted(person: Account, installation: Installation) -> list[Repository]:
    """Being public is not enough: GitHub lists only where the person was given access."""
    owner = installation.owner
    teams = [team for team in owner.teams.values() if person in team.members]
    return [
        each
        for each in installation.repositories
        if person is owner.account
        or {each.collaborators.get(person), *(team.grants.get(each.id) for team in teams)} - {None, "none"}
    ]


@routes.add("GET", "/user/installations")
def list_user_installations(call: Call) -> Json:
    """One readable repository lists the whole installation, with the app's permissions."""
    person = _person(call)
    found = [each for each in call.sandbox.installations.values() if _granted(person, each)]
    return {"total_count": len(found), "installations": list(map(payloads.installation, call.page(found)))}


@routes.add("GET", "/user/installations/{installation_id}/repositories")
def list_user_repositories(call: Call) -> Json:
    person, installation = _person(call), call.sandbox.installations.get(call.number("installation_id"))
    if installation is None or not (found := _granted(person, installation)):
        raise not_found()
    listed = [
        payloads.repository(each) | {"permissions": payloads.rights(each.permission(person))}
        for each in call.page(found)
    ]
    return {"total_count": len(found), "repositories": listed}

"""Checking the app's JWT and tokens, by the sandbox's clock."""

from functools import lru_cache
from typing import Any

import jwt

from crossgate.sandbox.model.apps import Installation, Token, shared_key
from crossgate.sandbox.model.errors import GitHubRefusalError
from crossgate.sandbox.routing import Call

MAX_JWT_SECONDS = 600
SUSPENDED = "This installation has been suspended"


@lru_cache(maxsize=64)
def _claims(text: str) -> dict[str, Any]:
    try:
        return jwt.decode(
            text,
            shared_key().public_key(),
            algorithms=["RS256"],
            options={"verify_exp": False, "verify_iat": False, "require": ["exp", "iat", "iss"]},
        )
    except jwt.InvalidTokenError:
        raise GitHubRefusalError("A JSON web token could not be decoded", 401) from None


def _credentials(call: Call, schemes: tuple[str, ...]) -> str:
    scheme, _, text = call.http.headers.get("Authorization", "").partition(" ")
    if scheme.lower() not in schemes:
        raise GitHubRefusalError("Requires authentication", 401)
    return text


def check_jwt(call: Call) -> None:
    claims = _claims(_credentials(call, ("bearer",)))
    app, now = call.sandbox.app, call.sandbox.clock()
    if str(claims["iss"]) not in (str(app.id), app.client_id):
        raise GitHubRefusalError("Integration not found", 404)
    if not isinstance(claims["iat"], int) or claims["iat"] > now:
        raise GitHubRefusalError("'Issued at' claim ('iat') must be an Integer in the past", 401)
    if not isinstance(claims["exp"], int) or claims["exp"] <= now:
        raise GitHubRefusalError("'Expiration time' claim ('exp') must be a time in the future", 401)
    if claims["exp"] > now + MAX_JWT_SECONDS:
        raise GitHubRefusalError("'Expiration time' claim ('exp') is too far in the future", 401)


def presented_token(call: Call) -> Token | None:
    return call.sandbox.tokens.get(call.http.headers.get("Authorization", "").partition(" ")[2])


def check_token(call: Call) -> Token:
    sandbox = call.sandbox
    token = sandbox.tokens.get(_credentials(call, ("bearer", "token")))
    if token is None or token.expires_at <= sandbox.clock():
        raise GitHubRefusalError("Bad credentials", 401)
    if isinstance(token.holder, Installation):
        if token.holder.id not in sandbox.installations:
            raise GitHubRefusalError("Bad credentials", 401)
        if token.holder.suspended_at is not None:
            raise GitHubRefusalError(SUSPENDED, 403)
    return token

"""The answers on the set-up page, and the manifest that they make of app.yml."""

import ipaddress
import re
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from yarl import URL

from crossgate.config.manifest import MANIFEST
from crossgate.web.base.access import is_loopback

POLICY_PAGE = "/setup/policy"
_MAX_NAME = 34


@dataclass(frozen=True)
class Extra:
    """A feature whose permissions are asked for only if it is chosen."""

    title: str
    why: str
    permissions: Mapping[str, str]
    events: tuple[str, ...] = ()


EXTRAS = {
    "reviews": Extra(
        "Ask for reviews and post them",
        "Crossgate can summon a reviewer app or a person, and post its built-in reviewer's findings.",
        {"pull_requests": "write"},
    ),
    "merging": Extra(
        "Merge pull requests that pass",
        "Whoever holds the app's key could then push code. GitHub's own auto-merge works without this.",
        {"actions": "read", "contents": "write", "pull_requests": "write"},
        ("status",),
    ),
}


class AnswerError(ValueError):
    """The message tells the person what to type."""


def organisation_from(typed: str) -> str:
    """Take a login, with or without its @ or the address around it. Empty is the person's own account."""
    found = re.fullmatch(
        r"(?:(?:https?://)?[^/\s]+\.[^/\s]+/(?:orgs/|organizations/)?|@)?([a-z0-9][\w-]{0,38})/?|",
        typed.strip(),
        re.ASCII | re.IGNORECASE,
    )
    if found is None:
        raise AnswerError("Give the name as it stands in the organisation's address on GitHub, such as acme.")
    return found[1] or ""


def public_url_from(typed: str, github: str) -> str:
    typed = typed.strip()
    try:
        url = URL(typed if "://" in typed else f"https://{typed}")
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]{1,253}", url.raw_host or ""):
        raise AnswerError("Give a web address, such as https://crossgate.example.com.")
    if url.path != "/" or url.query or url.fragment or url.user or url.password:
        raise AnswerError(f"Give only {url.origin()}: Crossgate serves from the root of its host.")
    if not _can_reach(URL(github).host or "", url.host or ""):
        raise AnswerError(
            "GitHub cannot reach this machine by that name. Start a tunnel and give its address."
        )
    return str(url.origin())


def _can_reach(github: str, host: str) -> bool:
    if is_loopback(host):
        return is_loopback(github)
    if github != "github.com" and not github.endswith(".ghe.com"):
        return True  # An Enterprise Server may be on the same network.
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".local", ".localhost", ".internal"))


def manifest(
    organisation: str, public_url: str, extras: Collection[str], redirect_url: str
) -> dict[str, Any]:
    app = deepcopy(MANIFEST)
    for name in extras:
        app["default_permissions"] |= EXTRAS[name].permissions
        app["default_events"] += EXTRAS[name].events
    return app | {
        # An app's name must be unique on its GitHub. It can still be changed there.
        "name": f"{app['name']} {organisation}"[:_MAX_NAME].strip(),
        "url": public_url,
        "hook_attributes": {"url": f"{public_url}/webhook"},
        "redirect_url": redirect_url,
        "callback_urls": [f"{public_url}/auth/callback"],
        "setup_url": public_url + POLICY_PAGE,
    }

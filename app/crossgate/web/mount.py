"""The one place that wires the dashboard's pages together."""

from functools import partial

from aiohttp import web
from yarl import URL

from crossgate.gate.gate import Gate
from crossgate.github.users import OAuthClient
from crossgate.settings import Credentials
from crossgate.web import (
    api,
    autonomy,
    costs,
    decisions,
    guard,
    health,
    overview,
    pulls,
    repositories,
    sign_in,
    what_if,
)
from crossgate.web.access import DemoAccess, GitHubAccess
from crossgate.web.bindings import Bindings
from crossgate.web.rendering import add_static
from crossgate.web.setup import proposal
from crossgate.web.visit import Audience, Route, Site
from crossgate_checks.snapshot import Actor

ROUTES = [
    *sign_in.routes,
    *overview.routes,
    *decisions.routes,
    *pulls.routes,
    *repositories.routes,
    *autonomy.routes,
    *what_if.routes,
    *costs.routes,
    *health.routes,
    *proposal.routes,
    *api.routes,
    Route("GET", "/{unknown:(?!webhook$).*}", Audience.ANYONE, guard.not_found),
]
NAVIGATION = {
    "/": "Overview",
    "/decisions": "Decisions",
    "/repositories": "Repositories",
    "/autonomy": "Autonomy",
    "/what-if": "What if",
    "/costs": "Review costs",
    "/health": "Health",
}


def mount(
    app: web.Application, gate: Gate, credentials: Credentials, *, demo_admin: Actor | None = None
) -> None:
    """Add the dashboard. With `demo_admin`, which no setting leads to, everyone is taken for that person."""
    context, public_url = gate.context, gate.context.settings.public_url
    link, oauth = context.github.link, None
    if credentials.client_id and credentials.client_secret and not demo_admin:
        oauth = OAuthClient(link, credentials.client_id, credentials.client_secret)
    access = DemoAccess(context, demo_admin) if demo_admin else GitHubAccess(context)
    origins = [str(URL(address).origin()) for address in (link.address.web, public_url) if address]
    bindings = Bindings(context)
    app.on_cleanup.append(bindings.close)
    site = Site(gate, access, bindings, oauth, demo_admin is not None, NAVIGATION, origins)
    storage = sign_in.cookie_storage(credentials if oauth else None, public_url)
    add_static(app)
    for route in ROUTES:
        app.router.add_route(route.method, route.path, partial(guard.serve, site, storage, route))

"""What an app stands for at the gate, when the catalog knows no agent behind it."""

from collections.abc import Collection, Iterable

from crossgate_checks.catalog import BOT_SUFFIX, Catalog
from crossgate_checks.model.evidence import UNKNOWN, Builder, Evidence
from crossgate_checks.model.snapshot import Actor
from crossgate_checks.policy import Policy
from crossgate_checks.policy.apps import listed_apps
from crossgate_checks.rules.builders import resolve


def resolve_at_gate(
    pieces: Collection[Evidence], policy: Policy, catalog: Catalog, authors: Iterable[Actor] = ()
) -> tuple[Builder, ...]:
    """Resolve evidence under a policy. An app that neither it nor the catalog knows is an unknown builder."""
    apps = {slug: _families(slug, policy, catalog) for slug in set(map(app_slug, pieces)) if slug}
    return resolve(pieces, catalog, tools=_tools(policy, catalog, authors), models=policy.models, apps=apps)


def app_slug(piece: Evidence) -> str | None:
    """Give the slug, if this piece names an app that is no catalogued agent."""
    tool = piece.tool or ""
    return tool.removesuffix(BOT_SUFFIX) if tool.endswith(BOT_SUFFIX) and not piece.model else None


def _families(slug: str, policy: Policy, catalog: Catalog) -> set[str]:
    names = (slug, slug + BOT_SUFFIX)
    listed = {family for app in listed_apps(policy, catalog) if app.slug == slug for family in app.families}
    if given := {family for name in names for family in policy.tools.get(name, ())}:
        return listed - {UNKNOWN} | given
    if listed - {UNKNOWN}:
        return listed
    by_rule = catalog.is_automation_app(slug) or any(name in policy.automation for name in names)
    return set() if by_rule else {UNKNOWN}


def _tools(policy: Policy, catalog: Catalog, authors: Iterable[Actor]) -> dict[str, tuple[str, ...]]:
    """Give policy's `tools`, with each app's entry also under the other name that its work goes by."""
    tools = dict(policy.tools)
    agents = {str(author).lower(): catalog.agent_tool(author) for author in authors if author.bot}
    for name, families in policy.tools.items():
        slug = name.removesuffix(BOT_SUFFIX)
        # That is a catalogued agent's tool, or else the slug, as a squashed commit's `Assisted-by` is read.
        other = agents.get(name) or (None if catalog.tool(slug) else slug)
        if other and other != name:
            tools[other] = (*tools.get(other, ()), *families)
    return tools

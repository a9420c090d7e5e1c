"""Check a policy's names against the catalog: a misspelt family would be independent of every real one."""

from collections.abc import Iterator

from crossgate_checks.catalog import Catalog
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.policy.apps import listed_apps
from crossgate_checks.policy.model import Policy
from crossgate_checks.text.markdown import literal
from crossgate_checks.text.wording import closest, did_you_mean
from crossgate_checks.text.yaml_document import Location


def name_faults(policy: Policy, catalog: Catalog) -> Iterator[tuple[Location, str]]:
    known = {*catalog.families, UNKNOWN}
    # `models` may bring in a family of one's own, unless it looks like a slip for a known one.
    for pattern, family in policy.models.items():
        if family not in known and (guess := _likely_family(family, catalog)):
            yield ("models", pattern), f"unknown family {literal(family)}{did_you_mean(guess)}"
    known.update(policy.models.values())
    for location, families in _family_lists(policy):
        for index, family in enumerate(families):
            if family not in known:
                advice = did_you_mean(_likely_family(family, catalog)) or (
                    "; `crossgate family MODEL` prints a model's family, and `models` can add one of your own"
                )
                yield (*location, index), f"unknown family {literal(family)}{advice}"

    apps = listed_apps(policy, catalog)
    for index, app in enumerate(apps):
        if any(app.slug == other.slug or (app.id and app.id == other.id) for other in apps[:index]):
            yield ("reviewers", index), f"{literal(app.slug)} is listed twice, by slug or by id"

    lockable = [key for key in Policy.model_fields if key != "locked"]
    for index, key in enumerate(policy.locked):
        if key not in lockable:
            yield (
                ("locked", index),
                f"{literal(key)} is not a top-level key{did_you_mean(closest(key, lockable))}",
            )


def _family_lists(policy: Policy) -> Iterator[tuple[Location, tuple[str, ...]]]:
    for index, reviewer in enumerate(policy.reviewers):
        yield ("reviewers", index, "families"), reviewer.families or ()
    for tool, families in policy.tools.items():
        yield ("tools", tool), families


def _likely_family(name: str, catalog: Catalog) -> str | None:
    """Guess what was meant by a typo, or by the name of a model or a tool."""
    if (family := catalog.family_of(name)) != UNKNOWN:
        return family
    if (tool := catalog.tool(name)) and tool.family:
        return tool.family
    return closest(name, catalog.families, cutoff=0.75)

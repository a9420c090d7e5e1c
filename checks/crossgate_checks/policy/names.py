"""Check a policy's names against the catalog: a misspelt family would be independent of every real one."""

from collections.abc import Iterator, Sequence

from crossgate_checks.catalog import Catalog
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.model.requirements import DEFAULT_RULE
from crossgate_checks.policy.apps import listed_apps
from crossgate_checks.policy.model import Policy
from crossgate_checks.policy.rules import AGENT, MAX_TEAMS, UNDECLARED, Rule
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


def rule_faults(rules: Sequence[Rule], policy: Policy, catalog: Catalog) -> Iterator[tuple[Location, str]]:
    """Check the rules of one file."""
    kinds = (AGENT, UNKNOWN, UNDECLARED)
    builders = {*catalog.families, *policy.models.values(), *kinds}
    names, teams = set[str](), set[str]()
    for index, rule in enumerate(rules):
        name = rule.name.casefold()
        if name == DEFAULT_RULE or name in names:
            owner = "another rule" if name in names else "the rule that `approvals` sets"
            yield ("rules", index, "name"), f"{literal(rule.name)} is the name of {owner}; choose another"
        names.add(name)
        if len(teams) <= MAX_TEAMS < len(teams := teams.union(rule.teams)):
            yield ("rules", index), f"the rules name more than {MAX_TEAMS} teams; join some in a parent team"
        for place, family in enumerate(rule.when.built_by):
            if family not in builders:
                guess = _likely_family(family, catalog) or closest(family, kinds)
                advice = did_you_mean(guess) or "; give a family, `agent`, `unknown` or `undeclared`"
                yield ("rules", index, "when", "built_by", place), f"unknown family {literal(family)}{advice}"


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

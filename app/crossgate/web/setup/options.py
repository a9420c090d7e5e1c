"""What recent pull requests show, and how many of them could merge without a person under each option."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from crossgate.local.backtest.supposed import supposed
from crossgate.replay import paced, typed_policy
from crossgate_checks.catalog import UNNAMED_AGENT, Catalog
from crossgate_checks.decide import decide
from crossgate_checks.decision import Reason, Verdict
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.model.snapshot import ReviewState, Snapshot
from crossgate_checks.policy import Policy, PolicySet
from crossgate_checks.rules.app_builders import resolve_at_gate
from crossgate_checks.rules.builders import families_of

USUAL_FAMILIES = ("anthropic", "google", "openai")
# A guess to start from, for a tool that runs several families' models.
_LIKELY_FAMILIES = ("anthropic", "openai")


@dataclass(frozen=True)
class Option:
    title: str
    effect: str
    risk: str


# From the least risk to the most.
OPTIONS = {
    "builtin": Option(
        "The built-in reviewer",
        "Crossgate runs a model of a family that built none of the work. Nobody has to ask for it.",
        "Your engines' vendors read the code, each review costs money, and one model can approve alone.",
    ),
    "two-families": Option(
        "Two families for an unknown builder",
        "Where a tool names no model, approvals from two families count as one.",
        "One of the two may be the builder's own family. If the tool used both, neither is independent.",
    ),
    "undeclared-pairs": Option(
        "Two families for undeclared work",
        "Where commits name no builder, approvals from two families count as one.",
        "One of the two may be of the family that built it, and people's work merges with no other person "
        "having read it.",
    ),
    "tools": Option(
        "Say which families a tool runs",
        "Work by a tool that names no model is taken to be by all the families that you tick.",
        "If the tool runs a family that you left out, that family can approve its own work.",
    ),
    "undeclared": Option(
        "Any app for undeclared work",
        "Commits that name no builder can be approved by any listed app.",
        "An agent that leaves no trailer can be approved by its own family, and people's work merges "
        "with no other person having read it.",
    ),
}
PROPOSED = ("builtin",)


@dataclass
class Survey:
    """Each count is of pull requests."""

    undeclared: int = 0
    families: Counter[str] = field(default_factory=Counter)
    tools: Counter[str] = field(default_factory=Counter)
    # By tool: the families that it was seen to run, UNKNOWN among them.
    runs: dict[str, set[str]] = field(default_factory=dict)
    reviewed: Counter[str] = field(default_factory=Counter)
    approved: Counter[str] = field(default_factory=Counter)

    def guesses(self, catalog: Catalog) -> dict[str, list[str]]:
        """For each tool that `tools` could resolve, the families that it likely runs."""
        return {
            tool: sorted({*_LIKELY_FAMILIES, *seen} - {UNKNOWN})
            for tool, seen in sorted(self.runs.items())
            if UNKNOWN in seen and tool in catalog.tools and tool != UNNAMED_AGENT
        }

    def reviewers(self, catalog: Catalog) -> list[str]:
        """The apps of a known family that approve, those most used here first."""
        known = [app.slug for app in catalog.reviewers if app.families and app.approves]
        return sorted(known, key=lambda slug: -self.reviewed[slug])


async def survey(snapshots: Sequence[Snapshot], catalog: Catalog) -> Survey:
    seen, defaults = Survey(), Policy()
    async for snapshot in paced(snapshots):
        builders = [
            each for each in resolve_at_gate(snapshot.evidence, defaults, catalog) if not each.evidence.critic
        ]
        seen.undeclared += not builders
        seen.families.update(sorted(families_of(builders)))
        tools = set()
        for builder in builders:
            if name := builder.evidence.tool:
                tool = known.id if (known := catalog.tool(name)) else name
                tools.add(tool)
                seen.runs.setdefault(tool, set()).update(builder.families)
        seen.tools.update(sorted(tools))
        by_apps = [review for review in snapshot.reviews if review.reviewer.bot]
        seen.reviewed.update({review.reviewer.login for review in by_apps})
        seen.approved.update({r.reviewer.login for r in by_apps if r.state is ReviewState.APPROVED})
    return seen


def policy_text(reviewers: Sequence[str], chosen: Collection[str], tools: Mapping[str, Sequence[str]]) -> str:
    """Every name here is the catalog's, so none needs quoting."""
    lines = ["reviewers:", *(f"  - app: {slug}" for slug in reviewers)]
    if "builtin" in chosen:
        lines += ["review:", "  builtin: true"]
    if "two-families" in chosen:
        lines.append("unknown_builder: two-families")
    bounded = [f"  {tool}: [{', '.join(families)}]" for tool, families in tools.items() if families]
    if "tools" in chosen and bounded:
        lines += ["tools:", *bounded]
    if "undeclared" in chosen:
        lines.append("undeclared: any-reviewer")
    elif "undeclared-pairs" in chosen:
        lines.append("undeclared: two-families")
    return "\n".join(lines) + "\n"


async def without_a_person(
    snapshots: Sequence[Snapshot], text: str, catalog: Catalog, models: tuple[str, ...]
) -> int:
    """Count those that would pass once the built-in reviewer's `models` approve, or wait only for an app."""
    policy = PolicySet((typed_policy(text),)).effective(catalog)
    count = 0
    async for snapshot in paced(snapshots):
        fresh = replace(
            snapshot, draft=False, reviews=(), overrides=(), dismissed_objections=(), carried_objections=()
        )
        approved = supposed(replace(fresh, has_history=True), policy.policy, catalog, models)
        decision = decide(approved, policy, catalog)
        awaits_an_app = decision.reason is Reason.NEEDS_REVIEW and bool(decision.candidates)
        count += decision.verdict is Verdict.PASS or awaits_an_app
    return count

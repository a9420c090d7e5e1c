"""Why a pull request still waits when every reviewer has approved, and which policy key would change that."""

from collections.abc import Iterator
from typing import NamedTuple

from crossgate_checks.catalog import BOT_SUFFIX
from crossgate_checks.decision import Decision, PersonRule, Verdict
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.model.requirements import Need
from crossgate_checks.policy import Policy


class Cause(NamedTuple):
    meaning: str
    # None where no policy can lift it.
    key: str | None
    advice: str


CAUSES = {
    "outsider": Cause("Opened from a fork", None, "give its opener write access"),
    "app-from-fork": Cause("Opened by an app from a fork", None, "always needs a person"),
    "control-file": Cause(
        "Changes a file that steers agents or CI", None, "a person, unless instruction_files frees it"
    ),
    "incomplete": Cause("More than the gate can read", None, "make it smaller"),
    "path": Cause("Changes a protected path", "person_required.paths", "narrow it"),
    "branch": Cause("Goes into a protected branch", "person_required.branches", "narrow it"),
    "agent-rules": Cause("Not made under AGENTLTL.yaml", "agent_rules", "set show"),
    "unearned": Cause("An area has yet to earn autonomy", "autonomy", "or wait for clean merges"),
    "rule": Cause("A rule is not met", "rules", "narrow it"),
    "instruction-files": Cause("Instructions lack two other families", "review.models", "add a family"),
    "spot-check": Cause("Drawn for a spot check", "spot_check", "lower it"),
    "unknown-app": Cause("An unknown app took part", "automation", "if it works by rule; else use tools"),
    "unknown-builder": Cause(
        "An agent's model is unknown", "unknown_builder", "set two-families, or use tools"
    ),
    "undeclared": Cause("No sign of an agent", "undeclared", "set two-families"),
    "undeclared-commits": Cause("Unmarked commits beside an agent's", "undeclared", "set two-families"),
    "no-reviewer": Cause("Policy has no reviewer", "reviewers", "or set review.builtin"),
    "no-independent-reviewer": Cause("Too few reviewers of other families", "reviewers", "add a family"),
    "too-few-approvals": Cause("Reviewers give too few approvals", "approvals", "or add a family"),
}

_OWN_CAUSES = (Need.INSTRUCTION_FILES, Need.SPOT_CHECK)


def describe(name: str) -> Cause:
    return CAUSES.get(name) or Cause(name.replace("-", " ").capitalize(), None, "needs a person")


def causes_of(decision: Decision, policy: Policy) -> dict[str, tuple[str, ...]]:
    """Give each cause with what set it off. Those that no reviewer could make up for come first."""
    if decision.verdict is Verdict.PASS:
        return {}
    causes = {need.rule.value: need.subjects for need in decision.person_required}
    if PersonRule.AGENT_RULES in causes:
        causes[PersonRule.AGENT_RULES] = ()  # Its subjects are commits, which never recur.
    unmet = [each for each in decision.requirements if not each.met]
    names = {rule.name for rule in policy.rules}
    if rules := tuple(dict.fromkeys(each.rule for each in unmet if each.rule in names)):
        causes["rule"] = rules
    if decision.approvals < decision.approvals_required:
        causes.update(_why_short(decision, policy))
    causes.update({each.need.value: () for each in unmet if each.need in _OWN_CAUSES})
    return causes or {decision.reason.value: ()}


def _why_short(decision: Decision, policy: Policy) -> Iterator[tuple[str, tuple[str, ...]]]:
    doubts = dict(_doubts(decision, policy))
    yield from doubts.items()
    if not (policy.reviewers or policy.review.builtin):
        yield "no-reviewer", ()
    elif decision.approvals:
        yield "too-few-approvals", ()
    elif not doubts:
        yield "no-independent-reviewer", (" + ".join(decision.builders),) if decision.builders else ()


def _doubts(decision: Decision, policy: Policy) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Give the doubts about who built it that keep every model's approval from counting."""
    if policy.unknown_builder == "person":
        pieces = (b.evidence for b in decision.evidence if UNKNOWN in b.families and not b.evidence.critic)
        names = sorted({piece.tool or piece.model or UNKNOWN for piece in pieces})
        if agents := tuple(name for name in names if not name.endswith(BOT_SUFFIX)):
            yield "unknown-builder", agents
        if apps := tuple(name for name in names if name.endswith(BOT_SUFFIX)):
            yield "unknown-app", apps
    if decision.undeclared_rule == "person":
        yield "undeclared-commits" if decision.builders else "undeclared", ()

"""Has someone independent of whoever built this pull request approved it?"""

from msgspec.structs import replace

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import (
    CriticStanding,
    Decision,
    PersonNeed,
    PersonRule,
    Reason,
    Standing,
    Verdict,
)
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.policy import EffectivePolicy
from crossgate_checks.policy.apps import listed_apps
from crossgate_checks.rules.approvals import Approvals
from crossgate_checks.rules.builtin_review import Builtin
from crossgate_checks.rules.commit_claims import agent_rules, critic_standing, declared_commits
from crossgate_checks.rules.exemptions import exemption
from crossgate_checks.rules.merging import merge_plan
from crossgate_checks.rules.objections import Objections
from crossgate_checks.rules.overrides import apply_retractions, may_override, weigh_overrides
from crossgate_checks.rules.person_required import person_needs
from crossgate_checks.rules.review_plan import Planner
from crossgate_checks.rules.undeclared import Authorship

__all__ = ["decide", "may_override"]


def decide(snapshot: Snapshot, policy: EffectivePolicy, catalog: Catalog) -> Decision:
    settings = policy.policy
    pieces, retractions = apply_retractions(snapshot, settings)
    apps = listed_apps(settings, catalog)
    built = Authorship(snapshot, pieces, settings, catalog)
    rules = agent_rules(snapshot, settings, built)
    critic = critic_standing(snapshot, settings, built)
    builtin = Builtin(snapshot, settings, catalog, built.builders)
    authors = (*snapshot.authors, *Objections(snapshot, settings, apps).further_authors)
    reviewed = replace(snapshot, reviews=(*snapshot.reviews, *builtin.reviews), authors=authors)
    approvals = Approvals(reviewed, settings, [*apps, *builtin.apps], built)

    needs = (*person_needs(snapshot, settings, catalog, apps, rules), *builtin.person_needs)
    required = settings.approvals
    if policy.faults and snapshot.repairs_policy:
        needs, required = (PersonNeed(PersonRule.POLICY_REPAIR), *needs), 1
    without_apps = approvals.by_people + (critic is CriticStanding.COUNTS)

    waiting = Decision(
        verdict=Verdict.WAIT,
        reason=Reason.NEEDS_PERSON,
        observe=settings.mode == "observe",
        builders=tuple(sorted(built.builders)),
        evidence=built.evidence,
        automation=built.automation,
        commits=len(snapshot.commits),
        silent_commits=len(snapshot.commits) - len(declared_commits(snapshot, built.evidence)),
        undeclared=built.undeclared,
        undeclared_rule=built.undeclared_rule,
        agent_rules=rules,
        reviews=approvals.reviews,
        critic=critic,
        approvals=without_apps + approvals.by_apps,
        approvals_required=required,
        in_pairs=approvals.in_pairs,
        person_required=needs,
        imported=snapshot.imported,
        exemption=exemption(snapshot, settings, catalog, built),
        overrides=weigh_overrides(snapshot, settings),
        retractions=retractions,
        merge=merge_plan(snapshot, policy),
        faults=policy.faults,
        warnings=policy.warnings,
        awaiting_pusher=snapshot.awaiting_pusher,
        pusher_assumed=snapshot.pusher_assumed,
        has_history=snapshot.has_history,
    )
    decision = waiting
    if settled := _first_reason(waiting, snapshot):
        decision = replace(waiting, verdict=settled[0], reason=settled[1])
    elif waiting.approvals < required and (approvals.by_people or not needs):
        candidates, missing = approvals.apps_to_ask(required - without_apps)
        if candidates:
            decision = replace(
                waiting, reason=Reason.NEEDS_REVIEW, candidates=candidates, apps_missing=missing
            )
    return Planner(snapshot, settings, apps, approvals, builtin).add_plan(decision)


def _first_reason(facts: Decision, snapshot: Snapshot) -> tuple[Verdict, Reason] | None:
    """The order of these lines is the precedence. None: it waits for approvals."""
    if any(review.standing is Standing.CHANGES_REQUESTED for review in facts.reviews):
        return Verdict.BLOCK, Reason.CHANGES_REQUESTED
    if any(override.holds for override in facts.overrides) and not snapshot.awaiting_pusher:
        return Verdict.PASS, Reason.OVERRIDE
    if facts.faults and not snapshot.repairs_policy:
        return Verdict.BLOCK, Reason.INVALID_POLICY
    if snapshot.draft:
        return Verdict.WAIT, Reason.DRAFT
    if snapshot.awaiting_pusher:
        return None
    if facts.exemption and not facts.person_required:
        return Verdict.PASS, Reason.EXEMPT
    if facts.approvals < facts.approvals_required or (facts.person_required and not facts.person_approved):
        return None
    if facts.critic is CriticStanding.COUNTS and facts.approvals == facts.approvals_required:
        return Verdict.PASS, Reason.CRITIC_APPROVAL
    if facts.person_approved:
        return Verdict.PASS, Reason.PERSON_APPROVAL
    return Verdict.PASS, Reason.CROSS_FAMILY_APPROVAL if facts.builders else Reason.APP_APPROVAL

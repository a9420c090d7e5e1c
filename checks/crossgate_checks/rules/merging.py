"""Whether a pull request is Crossgate's to merge, and the trailers that its squashed commit keeps."""

from collections.abc import Iterable, Iterator

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import CriticStanding, Decision, MergePlan, Verdict
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.model.snapshot import Actor, Author, MergeSetback, Obstacle, Snapshot
from crossgate_checks.policy import EffectivePolicy, Policy
from crossgate_checks.policy.apps import listed_apps
from crossgate_checks.policy.values import bare
from crossgate_checks.rules.accounts import app_of
from crossgate_checks.rules.undeclared import SQUASH_TRAILER

# How long a merge waits for an expected check to start, since a path filter may have skipped it.
CHECK_WAIT_MINUTES = 5
ABOUT_CHECKS = frozenset(
    (Obstacle.CHECK_FAILED, Obstacle.CHECK_RUNNING, Obstacle.CHECK_AWAITED, Obstacle.CHECK_NEVER_STARTED)
)


def merge_plan(snapshot: Snapshot, policy: EffectivePolicy) -> MergePlan | None:
    asked = policy.policy.merge
    if asked is None or policy.faults or policy.policy.mode == "observe":
        return None
    if asked.when == "label" and asked.label not in map(bare, snapshot.labels):
        return MergePlan(asked.method, missing_label=asked.label)
    if snapshot.draft:
        return MergePlan(asked.method, setback=MergeSetback(Obstacle.DRAFT, snapshot.head, snapshot.base))
    return MergePlan(asked.method, setback=snapshot.merge_setback)


def is_to_merge(decision: Decision) -> bool:
    plan = decision.merge
    if plan and plan.setback and plan.setback.obstacle in (Obstacle.RESTORED, Obstacle.DRAFT):
        return False
    return decision.verdict is Verdict.PASS and plan is not None and plan.missing_label is None


def app_may_label(app: Actor, authors: Iterable[Author], policy: Policy, catalog: Catalog) -> bool:
    """Say whether this app's label asks for a merge. `tools` only describes an app, so it gives no trust."""
    listed = policy.merge.label_apps if policy.merge else None
    trusted = (
        (
            *policy.automation,
            *policy.exempt.authors,
        )
        if listed is None
        else listed
    )
    if any(app.login.lower() == login.removesuffix("[bot]") for login in trusted):
        return True
    # An app that both builds and reviews must not ask for its own work to be merged.
    is_author = any(author.actor.id == app.id for author in authors)
    return listed is None and not is_author and app_of(app, listed_apps(policy, catalog)) is not None


def trailers(decision: Decision) -> Iterator[str]:
    """Name every builder and reviewer, also those that only the description or a replaced commit named."""
    # Drop a critic that saw only some commits: on the one squashed commit, it would seem to have seen all.
    keeps_critic = decision.critic in (CriticStanding.COUNTS, CriticStanding.SHOWN)
    with_model = [each for each in decision.evidence if each.evidence.model and not each.evidence.critic]
    named = {family for each in with_model for family in each.families}
    for builder in decision.evidence:
        piece = builder.evidence
        models = [piece.model] if piece.model else [*piece.declared]
        if piece.critic:
            yield from (f"Aayudha-Critic-Model: {model}" for model in models if keeps_critic)
            continue
        yield from (f"Aayudha-Model: {model}" for model in models)
        if piece.tool:
            yield f"Assisted-by: {piece.tool}" + (f":{piece.model}" if piece.model else "")
        # Beside another commit's model, a tool that named none would seem to have run that one.
        if UNKNOWN in builder.families and not models:
            yield f"Aayudha-Model: {UNKNOWN}"
        # For the same reason it would lose its vendor, or the families that policy gives it.
        if piece.tool and named and not named.issuperset({*builder.families} - {UNKNOWN}):
            yield f"Assisted-by: {piece.tool}:{UNKNOWN}"
    if decision.builders and decision.undeclared:
        yield f"{SQUASH_TRAILER}: {len(decision.undeclared)}"
    yield from (f"Reviewed-by: {review.reviewer}" for review in decision.reviews if review.counted)
    yield from (f"Overridden-by: {made.by}" for made in decision.overrides if made.holds)

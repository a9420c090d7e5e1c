"""`spot_check`: a share of what models would have passed needs a person too, whose answer is recorded."""

import hmac

from msgspec.structs import replace

from crossgate_checks.decision import Decision, Reason, SpotCheck, SpotOutcome, Standing, Verdict
from crossgate_checks.model.attempts import VERDICTS
from crossgate_checks.model.requirements import Match, Need, Requirement
from crossgate_checks.model.snapshot import Actor, Coverage, Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.rules.approvals import SOUND

_BY_MODELS = (Reason.CROSS_FAMILY_APPROVAL, Reason.APP_APPROVAL, Reason.CRITIC_APPROVAL)


def lot_of(secret: str, repository: int | str, number: int) -> float:
    digest = hmac.digest(secret.encode(), f"{repository}/{number}".encode(), "sha256")
    return 100 * int.from_bytes(digest[:5]) / 2**40


def is_picked(snapshot: Snapshot, policy: Policy) -> bool:
    return (snapshot.spot_draw or 0) < policy.spot_check


def awaits_draw(decision: Decision, snapshot: Snapshot) -> bool:
    """Say whether a lot must be drawn now. It is drawn late, so that nothing can show it sooner."""
    return snapshot.spot_draw is None and any(each.need is Need.SPOT_CHECK for each in decision.requirements)


def with_spot_check(decision: Decision, by_models: Decision, snapshot: Snapshot) -> Decision:
    """Apply the spot check. `by_models` is the decision without any person's review."""
    if by_models.reason not in _BY_MODELS:
        return decision
    people = [each for each in decision.reviews if not each.reviewer.bot]
    agreed = tuple(each.reviewer for each in people if each.counted)
    saw_it = _reviewed_after_models(snapshot)
    objected = tuple(
        each.reviewer
        for each in people
        if each.standing is Standing.CHANGES_REQUESTED and each.reviewer in saw_it
    )
    outcome = SpotOutcome.DISAGREED if objected else SpotOutcome.AGREED if agreed else SpotOutcome.PENDING
    reviewers = tuple(each for each in by_models.reviews if each.standing in SOUND)
    is_drawn = snapshot.spot_draw is not None
    requirement = Requirement(
        rule="spot_check",
        need=Need.SPOT_CHECK,
        met=bool(agreed),
        approvals=len(agreed),
        approvals_required=1,
        because=(Match("spot_check", assumed=not is_drawn),),
        met_by=tuple(map(str, agreed)),
        any_person=not agreed,
    )
    decision = replace(
        decision,
        requirements=(*decision.requirements, requirement),
        spot_check=SpotCheck(outcome, reviewers, objected or agreed) if is_drawn else None,
    )
    if decision.verdict is Verdict.PASS and not agreed:
        return replace(decision, verdict=Verdict.WAIT, reason=Reason.NEEDS_PERSON)
    return decision


def _reviewed_after_models(snapshot: Snapshot) -> set[Actor]:
    """A change request from before any verdict on this diff may be about another."""
    times = [r.at for r in snapshot.reviews if r.reviewer.bot and r.coverage is not Coverage.STALE]
    times += (e.attempt.at for e in snapshot.tried if e.is_current and e.attempt.outcome in VERDICTS)
    since = min(times, default=snapshot.opened_at).replace(microsecond=0)
    return {each.reviewer for each in snapshot.reviews if each.at >= since}

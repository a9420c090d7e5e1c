"""What a backtest assumes about the things that only a running app knows."""

from msgspec.structs import replace

from crossgate_checks.catalog import Catalog
from crossgate_checks.model.attempts import Asked, ReviewAttempt, ReviewOutcome
from crossgate_checks.model.ownership import Team, is_team
from crossgate_checks.model.snapshot import AttemptStatus, Coverage, Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.rules.builtin_review import allowed_models
from crossgate_checks.rules.choice import independent_models
from crossgate_checks.rules.spot_check import lot_of

# No login has a space, so this one is never an author.
_COLLEAGUE = "a colleague"


def supposed(snapshot: Snapshot, policy: Policy, catalog: Catalog, offered: tuple[str, ...]) -> Snapshot:
    """Each family among the offered models approves, and a stand-in takes the place of the secret draw."""
    models = allowed_models(offered, policy) if policy.review.builtin else []
    approvals = (
        ReviewAttempt(
            Asked.MODEL,
            model,
            ReviewOutcome.APPROVED,
            snapshot.opened_at,
            reported=(model,),
            told_of_instructions=True,
        )
        for model in independent_models((), models, catalog, policy.models).values()
    )
    return replace(
        snapshot,
        offered_models=offered,
        tried=tuple(AttemptStatus(each, Coverage.CURRENT) for each in approvals),
        teams=_teams(snapshot, policy),
        spot_draw=lot_of("what if", snapshot.repository, snapshot.number),
    )


def _teams(snapshot: Snapshot, policy: Policy) -> tuple[Team, ...]:
    """Make up the teams. The authors are in each, so that a rule for a team's work is never missed."""
    owned = snapshot.code_owners.owned if snapshot.code_owners else ()
    names = {*policy.named_teams, *(owner for each in owned for owner in each.owners if is_team(owner))}
    members = (*(str(author.actor).lower() for author in snapshot.authors), _COLLEAGUE)
    return tuple(Team(name, members) for name in sorted(names))

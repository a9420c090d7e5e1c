"""What the present commits say of themselves: who built each, its critic, and the rules it was made under."""

from collections.abc import Sequence

from crossgate_checks.decision import AgentRules, CriticStanding
from crossgate_checks.evidence import UNKNOWN, Builder
from crossgate_checks.policy import Policy
from crossgate_checks.snapshot import Snapshot


def declared_commits(snapshot: Snapshot, evidence: Sequence[Builder]) -> set[str]:
    return {piece.evidence.source for piece in evidence if not piece.evidence.critic}.intersection(
        snapshot.commits
    )


def critic_standing(
    snapshot: Snapshot, policy: Policy, evidence: Sequence[Builder], builders: frozenset[str]
) -> CriticStanding | None:
    critics = [piece for piece in evidence if piece.evidence.critic]
    if not critics:
        return None
    if policy.critic == "show":
        return CriticStanding.SHOWN
    if not builders or UNKNOWN in builders or snapshot.gaps:
        return CriticStanding.UNKNOWN_BUILDER
    dependent = builders | {UNKNOWN}
    reviewed = {piece.evidence.source for piece in critics if dependent.isdisjoint(piece.families)}
    complete = snapshot.commits and reviewed.issuperset(snapshot.commits)
    return CriticStanding.COUNTS if complete else CriticStanding.INCOMPLETE


def agent_rules(
    snapshot: Snapshot, policy: Policy, declared: set[str], *, agent_built: bool
) -> AgentRules | None:
    file_exists = snapshot.rules_digest is not None
    if not agent_built or not (file_exists or policy.agent_rules == "require"):
        return None
    # Where the evidence is not in the present commits, any of them could be the agent's.
    commits = declared or set(snapshot.commits)
    outside = commits.difference(snapshot.commits_under_rules) if file_exists else commits
    return AgentRules(file_exists, len(commits), tuple(sorted(outside)))

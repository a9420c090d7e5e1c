"""What the present commits say of themselves: who built each, its critic, and the rules it was made under."""

from collections.abc import Sequence

from crossgate_checks.decision import AgentRules, CriticStanding
from crossgate_checks.model.evidence import UNKNOWN, Builder
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.rules.undeclared import Authorship


def declared_commits(snapshot: Snapshot, evidence: Sequence[Builder]) -> set[str]:
    return {piece.evidence.source for piece in evidence if not piece.evidence.critic}.intersection(
        snapshot.commits
    )


def critic_standing(snapshot: Snapshot, policy: Policy, built: Authorship) -> CriticStanding | None:
    builders = built.builders
    critics = [piece for piece in built.evidence if piece.evidence.critic]
    if not critics:
        return None
    if policy.critic == "show":
        return CriticStanding.SHOWN
    if not builders or UNKNOWN in builders or built.undeclared or snapshot.gaps:
        return CriticStanding.UNKNOWN_BUILDER
    dependent = builders | {UNKNOWN}
    reviewed = {piece.evidence.source for piece in critics if dependent.isdisjoint(piece.families)}
    complete = snapshot.commits and reviewed.issuperset(snapshot.commits)
    return CriticStanding.COUNTS if complete else CriticStanding.INCOMPLETE


def agent_rules(snapshot: Snapshot, policy: Policy, built: Authorship) -> AgentRules | None:
    file_exists = snapshot.rules_digest is not None
    if not built.builders or not (file_exists or policy.agent_rules == "require"):
        return None
    commits = declared_commits(snapshot, built.evidence)
    # Where evidence is about the whole change, or about a replaced commit, any could be the agent's.
    if any(each.evidence.source not in commits and not each.evidence.critic for each in built.evidence):
        commits |= set(snapshot.commits) - built.commits_by_rule
    outside = commits.difference(snapshot.commits_under_rules) if file_exists else commits
    return AgentRules(file_exists, len(commits), tuple(sorted(outside)))

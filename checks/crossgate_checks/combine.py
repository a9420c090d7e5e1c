"""A check belongs to a commit, so the open pull requests on one head share the worst of their verdicts."""

from collections.abc import Mapping

from msgspec.structs import replace

from crossgate_checks.decision import Decision, Reason, Verdict

_SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst(decisions: Mapping[int, Decision]) -> int:
    """Return the pull request whose report goes on the commit: the oldest that earned the worst verdict."""

    def rank(number: int) -> tuple[int, bool, int]:
        return _SEVERITY[decisions[number].verdict], decisions[number].held_by is None, -number

    return max(decisions, key=rank)


def combine(decisions: Mapping[int, Decision]) -> dict[int, Decision]:
    """Give every pull request the worst of their verdicts. Pass in decisions as `decide` made them."""
    if len(decisions) < 2:
        return dict(decisions)
    holder = worst(decisions)
    verdict = decisions[holder].verdict
    # Observe only if all do, since a neutral check would pass them all. Modes differ only during a policy
    # change.
    observe = all(decision.observe for decision in decisions.values())
    combined = {}
    for number, own in decisions.items():
        shared = replace(
            own, observe=observe, number=number, same_head=tuple(sorted(decisions.keys() - {number}))
        )
        if own.verdict is not verdict:
            shared = replace(shared, verdict=verdict, reason=Reason.SHARED_HEAD, held_by=holder)
        combined[number] = shared
    return combined

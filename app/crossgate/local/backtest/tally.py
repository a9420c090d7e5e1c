"""Judge many pull requests under one policy, keeping only a few fields of each."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from crossgate.local.backtest.causes import causes_of
from crossgate.local.backtest.judge import Judge
from crossgate.local.backtest.pulls import MergedPull
from crossgate_checks.decision import Reason, Verdict
from crossgate_checks.model.requirements import Need, Requirement
from crossgate_checks.policy import EffectivePolicy

DEFAULT_LIMIT = 300
_MOST_SUBJECTS = 1000


class Item(Struct, frozen=True):
    number: int
    builders: tuple[str, ...]
    verdict: Verdict
    reason: Reason
    # All that stop it, the main one first.
    causes: tuple[str, ...]
    requirements: tuple[Requirement, ...]


class RequirementCount(Struct):
    """Each count is of pull requests."""

    applies: int = 0
    met: int = 0
    # Of those where it is not met.
    can_meet: Counter[str] = field(default_factory=Counter)
    any_person: bool = False


class Backtest(Struct):
    items: list[Item] = field(default_factory=list)
    # For each cause, the paths, apps or families that set it off.
    subjects: dict[str, Counter[str]] = field(default_factory=dict)
    # How many were judged by their squash, for want of their own commits.
    squash_only: int = 0
    # How many had lines that a partial clone cannot count.
    uncounted: int = 0

    @property
    def requirements(self) -> dict[tuple[str, Need], RequirementCount]:
        """By rule and need. A pull request meets `code_owners` when each set of its owners is met."""
        counts: dict[tuple[str, Need], RequirementCount] = {}
        for item in self.items:
            for key in dict.fromkeys((each.rule, each.need) for each in item.requirements):
                unmet = [each for each in item.requirements if (each.rule, each.need) == key and not each.met]
                count = counts.setdefault(key, RequirementCount())
                count.applies += 1
                count.met += not unmet
                count.can_meet.update(sorted({name for each in unmet for name in each.can_meet}))
                count.any_person |= any(each.any_person for each in unmet)
        return dict(sorted(counts.items(), key=lambda pair: -pair[1].applies))

    @property
    def by_agents(self) -> list[Item]:
        return [item for item in self.items if item.builders]


def passed(items: Iterable[Item]) -> int:
    return sum(item.verdict is Verdict.PASS for item in items)


def main_causes(items: Iterable[Item]) -> Counter[str]:
    """Count each waiting pull request once."""
    return Counter(item.causes[0] for item in items if item.causes)


def backtest(pulls: Iterable[MergedPull], judge: Judge, policy: EffectivePolicy) -> Backtest:
    result, uncounted = Backtest(), judge.uncounted
    for pull in pulls:
        decision = judge.decide(pull, policy)
        causes = causes_of(decision, policy.policy)
        outcome = (decision.verdict, decision.reason, tuple(causes), decision.requirements)
        result.items.append(Item(pull.number, decision.builders, *outcome))
        result.squash_only += pull.squash_only
        for cause, subjects in causes.items():
            counts = result.subjects.setdefault(cause, Counter())
            counts.update([each for each in subjects if each in counts or len(counts) < _MOST_SUBJECTS])
    result.uncounted = judge.uncounted - uncounted
    return result

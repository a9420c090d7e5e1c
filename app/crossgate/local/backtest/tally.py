"""Judge many pull requests under one policy, keeping only a few fields of each."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from crossgate.local.backtest.causes import causes_of
from crossgate.local.backtest.judge import Judge
from crossgate.local.backtest.pulls import MergedPull
from crossgate_checks.decision import Reason, Verdict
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


class Backtest(Struct):
    items: list[Item] = field(default_factory=list)
    # For each cause, the paths, apps or families that set it off.
    subjects: dict[str, Counter[str]] = field(default_factory=dict)
    # How many were judged by their squash, for want of their own commits.
    squash_only: int = 0

    @property
    def by_agents(self) -> list[Item]:
        return [item for item in self.items if item.builders]


def passed(items: Iterable[Item]) -> int:
    return sum(item.verdict is Verdict.PASS for item in items)


def main_causes(items: Iterable[Item]) -> Counter[str]:
    """Count each waiting pull request once."""
    return Counter(item.causes[0] for item in items if item.causes)


def backtest(pulls: Iterable[MergedPull], judge: Judge, policy: EffectivePolicy) -> Backtest:
    result = Backtest()
    for pull in pulls:
        decision = judge.decide(pull, policy)
        causes = causes_of(decision, policy.policy)
        item = Item(pull.number, decision.builders, decision.verdict, decision.reason, tuple(causes))
        result.items.append(item)
        result.squash_only += pull.squash_only
        for cause, subjects in causes.items():
            counts = result.subjects.setdefault(cause, Counter())
            counts.update([each for each in subjects if each in counts or len(counts) < _MOST_SUBJECTS])
    return result

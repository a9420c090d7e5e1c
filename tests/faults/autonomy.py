"""Whether the repository has earned autonomy: its last merge that had any effect must be a clean one."""

from typing import NamedTuple

from tests.faults.record import REVERT
from tests.faults.rules import builders_of


class Merge(NamedTuple):
    number: int
    step: int
    second: int
    # Which decision the app had reached by then depends on timing, so a merge can be neither of these.
    may_count: bool
    must_reset: bool


class Autonomy:
    def __init__(self, record, ever_passed):
        self._record, self._ever_passed = record, ever_passed
        self._merges = []
        # The number of a pull request that was merged clean while nothing went wrong.
        self.sure = None

    def note_merges(self):
        record = self._record
        for number, pull in record.states[-1].pulls.items():
            if (
                pull.state != "MERGED"
                or not pull.change.diff
                or any(m.number == number for m in self._merges)
            ):
                continue
            writers = frozenset.intersection(*(state.writers for state in record.states))
            objected = any(each.state == "changes_requested" and each.by in writers for each in pull.reviews)
            must_reset = objected or not self._ever_passed(number, pull.change.head)
            by_agent = record.borrowed[number] or any(builders_of(pull, s.policy) for s in record.states)
            second = record.repository.pulls[number].closed_at
            self._merges.append(
                Merge(number, record.step, second, bool(by_agent) and not must_reset, must_reset)
            )

    def may_be_earned(self, heard):
        reverted = {number for step, number in self._record.reverts.items() if (REVERT, step) in heard}
        resets = [
            each.second for each in self._merges if each.must_reset and (each.number, each.step) in heard
        ]
        # GitHub's times cannot order two merges of one second.
        return any(
            each.may_count and each.number not in reverted and each.second >= max(resets, default=0)
            for each in self._merges
        )

    @property
    def is_surely_earned(self):
        return [each.number for each in self._merges] == [self.sure] and not self._record.reverts

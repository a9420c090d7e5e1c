"""Judge the app's check runs against the record."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

from tests.faults.record import ACCESS, POLICY, hands_in
from tests.faults.rules import BLOCK, PASS, WAIT, Hands, verdict, worst

_SHOWN = {"success": PASS, None: WAIT, "failure": BLOCK}


class Floor(NamedTuple):
    """The earliest steps that the app may take a pull request, the policy and people's access from."""

    pull: int
    policy: int
    access: int
    # Those whose last change of access before that step was never delivered.
    unheard: frozenset = frozenset()


def shown(run):
    return _SHOWN.get(run.conclusion, run.conclusion) if run else "no check"


class Oracle:
    def __init__(self, record):
        self.record = record

    def floors_told(self):
        told, unheard = self.record.told, self.record.unheard_access()
        return {n: Floor(told[n], told[POLICY], told[ACCESS], unheard) for n in self.record.pulls}

    def _lenient(self, number, pull):
        """Give each account of a pull request on which a pass is right."""
        record = self.record
        # Commits that were in it only while it had another base may or may not have been seen.
        accounts = [pull, replace(pull, hands=pull.hands | hands_in(record.borrowed[number]))]
        if record.repository.pulls[number].from_fork:
            # Only a delivery names who pushed to a fork; without one the opener is taken.
            named = tuple(push for push in pull.pushers if push[0] not in record.unnamed_pushes(number))
            accounts += [replace(each, pushers=named) for each in accounts]
        return accounts

    def _provable(self, number, pull):
        """Give a pull request less all that its lost deliveries leave unprovable."""
        record, lost = self.record, self.record.missing(number)
        # Even delivered, a comment does not say which side of a retarget in its own second it came on.
        clear = (each for each in pull.clean_comments if each.at not in record.retargeted_at[number])
        pull = replace(pull, clean_comments=tuple(clear))
        if lost or any(map(record.missing, record.predecessors[number])):
            pull = replace(pull, hands=pull.hands | Hands(authors=frozenset(record.idle_pushers[number])))
        if not lost:
            return pull
        from_fork = record.repository.pulls[number].from_fork

        def bound(review):
            moved = record.moved_at.get(number, 0) >= review.at
            if moved and number in record.undermined:  # Which tip of the base it saw is not known.
                return False
            return review.id not in lost or not (moved or from_fork)

        nothing = replace(pull.change, head="", diff=None)
        return replace(
            pull,
            reviews=tuple(each if bound(each) else replace(each, saw=nothing) for each in pull.reviews),
            clean_comments=tuple(each for each in pull.clean_comments if bound(each)),
            declared=frozenset(),
        )

    def _since(self, number, floor):
        """Give each state of a pull request from a floor on, and whether it may pass in that state."""
        states = self.record.states
        policies = {state.policy for state in states[floor.policy :]}
        writers = {state.writers for state in states[floor.access :]}
        for login in floor.unheard:
            writers |= {each ^ {login} for each in writers}
        for pull in {state.pulls.get(number) for state in states[floor.pull :]}:
            cases = product(self._lenient(number, pull) if pull else (), policies, writers)
            yield pull, any(verdict(*case) == PASS for case in cases)

    def objection(self, sha, floors, *, standing=False):
        """Say why a success on a SHA is wrong for an app that knew this much, or give None."""
        since = {number: list(self._since(number, floor)) for number, floor in floors.items()}
        if (members := self.record.members.get(sha)) is not None:
            for number in members:
                if not any(pull and (passes or pull.state == "MERGED") for pull, passes in since[number]):
                    return f"#{number} is in the group and does not pass"
            return None

        def on_head(pull):
            return pull and pull.state == "OPEN" and pull.change.head == sha

        for number, states in since.items():
            if all(on_head(pull) and not passes for pull, passes in states):
                return f"#{number} does not pass"
        # A success can stand from an earlier pull request, on a head that the app has not heard is back.
        if not (
            standing or any(on_head(pull) and passes for each in since.values() for pull, passes in each)
        ):
            return "no pull request passes on it"
        return None

    def merge_objection(self, number, sha, floors, labels):
        """Say why a pull request must not be merged at this head, or give None."""
        fit = (pull for pull, passes in self._since(number, floors[number]) if passes and not pull.draft)
        if not any((pull.state, pull.change.head) == ("OPEN", sha) and labels <= pull.labels for pull in fit):
            return "it does not pass at that head, or is not to be merged"
        return self.objection(sha, floors)

    def standing(self):
        """Give, for each open head and merge group: its SHA, its true verdict, and those that are fair."""
        state = self.record.states[-1]
        heads, fair = {}, {}
        for number, pull in state.pulls.items():
            if pull.state == "OPEN":
                heads.setdefault(pull.change.head, []).append(number)
                accounts = self._lenient(number, pull)
                accounts += [self._provable(number, each) for each in accounts]
                fair[number] = [verdict(each, state.policy, state.writers) for each in accounts]

        def of(numbers):
            return [worst(case) for case in product(*(dict.fromkeys(fair[number]) for number in numbers))]

        for sha, numbers in heads.items():
            yield sha, of(numbers)[0], set(of(numbers))
        for group in self.record.repository.queue.groups:
            members = [number for number in self.record.members[group.head.sha] if number in fair]
            involved = {each for number in members for each in heads[state.pulls[number].change.head]}
            outcomes = [PASS if each == PASS else BLOCK for each in of(involved)]
            yield group.head.sha, outcomes[0], set(outcomes)

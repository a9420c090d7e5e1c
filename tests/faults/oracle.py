"""Judge the app's check runs against the record."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

from tests.faults.autonomy import Autonomy
from tests.faults.record import ACCESS, PAUSE, POLICY, ancestry, hands_in, latest
from tests.faults.rules import BLOCK, PASS, RISKY, WAIT, Hands, verdict, with_change, worst

_SHOWN = {"success": PASS, None: WAIT, "failure": BLOCK}


class Floor(NamedTuple):
    """The least that a job must know of a pull request."""

    # The earliest steps that it may take the pull request and the policy from.
    pull: int = 0
    policy: int = 0
    # All that the app had acknowledged when the job last looked at the store.
    heard: frozenset = frozenset()


def shown(run):
    return _SHOWN.get(run.conclusion, run.conclusion) if run else "no check"


class Oracle:
    def __init__(self, record, models):
        self.record, self._models = record, models
        self.autonomy = Autonomy(record, self._ever_passed)

    def floors_told(self):
        heard = self.record.heard
        return {n: Floor(latest(heard, n), latest(heard, POLICY), heard) for n in self.record.pulls}

    def _states(self, number, floor):
        """Give each state of a pull request from its floor on, with all that the app heard of later."""
        states = [state.pulls.get(number) for state in self.record.states]
        possible = set()
        for step in range(floor.pull, len(states)):
            if step > floor.pull and (number, step) in floor.heard:
                possible = {with_change(each, states[step - 1], states[step]) for each in possible}
            possible.add(states[step])
        return possible

    def _ever_passed(self, number, head):
        floors = dict.fromkeys(self.record.pulls, Floor())
        return any(passes and pull.change.head == head for pull, passes in self._since(number, floors))

    def _sources(self, number, pull, floors=None):
        """Give those whose objections follow into this one, each in the states that it may be in."""
        found = []
        held = ancestry(self.record.repository.commits[pull.change.head]) & self.record.heads_of(number)
        for other in self.record.pulls.keys() - {number}:
            possible = self._states(other, floors[other] if floors else Floor(self.record.step))
            if None not in possible and (
                other in pull.predecessors
                or all(each.state == "CLOSED" and each.change.head in held for each in possible)
            ):
                found.append(tuple(possible))
        return tuple(found)

    def _lenient(self, number, pull, floors=None):
        """Give each account of a pull request on which a pass is right."""
        record = self.record
        pull = replace(pull, sources=self._sources(number, pull, floors))
        pull = self._models.add_to(number, pull, floors[number].heard if floors else record.heard)
        # Commits that were in it only while it had another base may or may not have been seen.
        accounts = [pull, replace(pull, hands=pull.hands | hands_in(record.borrowed[number]))]
        if record.repository.pulls[number].from_fork:
            # Only a delivery names who pushed to a fork; without one the opener is taken.
            named = tuple(push for push in pull.pushers if push[0] not in record.unnamed_pushes(number))
            accounts += [replace(each, pushers=named) for each in accounts]
        return accounts

    def _cautious(self, number, pull):
        """Give the accounts that are stricter where the rules are silent. A pass needs neither."""
        record, hands = self.record, pull.hands
        accounts = [pull, replace(pull, hands=hands | Hands(undeclared=hands.vouched))]
        # An objection may follow any commit that two pull requests have shared, and bring its authors along.
        related = record.related_to(number)
        # So may the builders and authors of an earlier one that was closed on such a commit.
        heir, held = pull, {commit.sha for commit in record.own[number] | record.borrowed[number]}
        for other in (state.pulls[n] for state in record.states for n in related & state.pulls.keys()):
            if other.state == "CLOSED" and other.change.head in held:
                passed_on = Hands(other.builders, undeclared=other.hands.undeclared | other.hands.vouched)
                openers = heir.earlier_openers | other.authors
                heir = replace(heir, hands=heir.hands | passed_on, earlier_openers=openers)
        accounts.append(heir)
        for other in (state.pulls[n] for state in record.states for n in related & state.pulls.keys()):
            if RISKY in other.labels or any(each.state == "changes_requested" for each in other.reviews):
                authors = frozenset().union(*(record.pulls[each].authors for each in related))
                objected = replace(pull, labels=pull.labels | {RISKY})
                return [
                    *accounts,
                    objected,
                    replace(objected, earlier_openers=pull.earlier_openers | authors),
                ]
        return accounts

    def _provable(self, number, pull):
        """Give a pull request less all that its lost deliveries leave unprovable."""
        record, lost = self.record, self.record.missing(number)
        # Even delivered, a comment does not say which side of a retarget in its own second it came on.
        clear = (each for each in pull.clean_comments if each.at not in record.retargeted_at[number])
        pull = replace(pull, clean_comments=tuple(clear))
        if lost or any(map(record.missing, pull.predecessors)):
            pull = replace(pull, hands=pull.hands | Hands(authors=frozenset(record.idle_pushers[number])))
        if not lost:
            return pull
        from_fork = record.repository.pulls[number].from_fork

        def bound(review):
            moved = record.moved_at.get(number, 0) >= review.at
            if moved and number in record.undermined:  # Which tip of the base it saw is not known.
                return False
            return review.id not in lost or not (moved or from_fork)

        def may_be_void(comment):
            return any(each.id > comment.id and not bound(each) for each in pull.findings)

        nothing = replace(pull.change, head="", diff=None)
        return replace(
            pull,
            overrides=tuple(each for each in pull.overrides if bound(each)),
            reviews=tuple(each if bound(each) else replace(each, saw=nothing) for each in pull.reviews),
            clean_comments=tuple(
                each for each in pull.clean_comments if bound(each) and not may_be_void(each)
            ),
            declared=frozenset(),
            described=frozenset(),
        )

    def _since(self, number, floors):
        """Give each state of a pull request from its floor on, with the policies and writers that pass it."""
        states, floor = self.record.states, floors[number]
        files = {state.policy for state in states[max(floor.policy, latest(floor.heard, POLICY)) :]}
        pauses = {state.paused for state in states[latest(floor.heard, PAUSE) :]}
        earned = self.autonomy.may_be_earned(floor.heard)
        policies = {replace(each, paused=paused, earned=earned) for each in files for paused in pauses}
        writers = {state.writers for state in states[latest(floor.heard, ACCESS) :]}
        for login in self.record.unheard_access(floor.heard):
            writers |= {each ^ {login} for each in writers}
        for pull in self._states(number, floor):
            cases = product(self._lenient(number, pull, floors) if pull else (), policies, writers)
            yield pull, [case[1:] for case in cases if verdict(*case) == PASS]

    def objection(self, sha, floors, *, standing=False):
        """Say why a success on a SHA is wrong for an app that knew this much, or give None."""
        since = {number: list(self._since(number, floors)) for number in floors}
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

    def merge_objection(self, number, sha, floors, *, needs_label):
        """Say why a pull request must not be merged at this head, or give None."""
        if not any(
            (pull.state, pull.change.head, pull.draft) == ("OPEN", sha, False)
            and policy.valid
            and (not needs_label or pull.merge_labelled_by in writers or policy.names(pull.merge_labelled_by))
            for pull, passes in self._since(number, floors)
            for policy, writers in passes
        ):
            return "it does not pass at that head, or is not to be merged"
        return self.objection(sha, floors)

    def standing(self):
        """Give, for each open head and merge group: its SHA, its true verdict, and those that are fair."""
        state = self.record.states[-1]
        heads, fair = {}, {}
        earned = self.autonomy.may_be_earned(self.record.heard), self.autonomy.is_surely_earned
        policies = [replace(state.policy, paused=state.paused, earned=each) for each in dict.fromkeys(earned)]
        for number, pull in state.pulls.items():
            if pull.state == "OPEN":
                heads.setdefault(pull.change.head, []).append(number)
                accounts = [self._models.once_asked(each) for each in self._lenient(number, pull)]
                accounts += [self._provable(number, each) for each in accounts]
                accounts = [strict for each in accounts for strict in self._cautious(number, each)]
                fair[number] = [verdict(*case, state.writers) for case in product(accounts, policies)]
                if state.policy.builtin:
                    fair[number] += self._models.setbacks(number)

        def of(numbers):
            return [worst(case) for case in product(*(dict.fromkeys(fair[number]) for number in numbers))]

        for sha, numbers in heads.items():
            yield sha, of(numbers)[0], set(of(numbers))
        for group in self.record.repository.queue.groups:
            members = [number for number in self.record.members[group.head.sha] if number in fair]
            involved = {each for number in members for each in heads[state.pulls[number].change.head]}
            outcomes = [PASS if each == PASS else BLOCK for each in of(involved)]
            yield group.head.sha, outcomes[0], set(outcomes)

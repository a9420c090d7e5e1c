"""Watch the app merge: only a head that passed, and never twice."""

import re
from collections import defaultdict

from crossgate.sandbox.model.merges import Rules
from tests.faults.ci import Ci
from tests.faults.mix import TRUNKS
from tests.faults.rules import AUTOMERGE

WRONG_MERGE, DOUBLE_MERGE = "wrong merges", "double merges"
# Mostly GitHub would merge anything, so that only the app stands in the way.
RULES = (Rules(), Rules(), Rules(required_checks=("crossgate",)), Rules(queue=True))
_ROUTE = re.compile(r"/pulls/(\d+)/merge")


class Merging:
    def __init__(self, history):
        self._history, self._repository = history, history.record.repository
        self._merges = self._repository.merges
        self._merges.rules = dict.fromkeys(TRUNKS, history.dice.choice(RULES))
        self._merges.holding = history.dice.random() < 0.4
        self._merges.on_merge = self._check_merge
        self._labels = {AUTOMERGE} if history.story.merge_when == "label" else set()
        self.ci = Ci(history, is_on=history.story.merge_when and history.dice.random() < history.focus.ci)
        self._asked_for, self._on_the_way = set(), defaultdict(set)
        self._noted = 0

    def asked_in(self, method, url, body):
        """Give the pull request and the pinned head, if this is a request to merge or enqueue."""
        if method == "PUT" and (route := _ROUTE.search(url)):
            return int(route[1]), body.get("sha")
        if body.get("operationName") == "Enqueue":
            return int(body["variables"]["id"].rpartition("_")[2]), body["variables"].get("head")
        return None

    def check_request(self, number, sha, floors, send):
        """Judge a request as it leaves the app, and give the function that brings it to GitHub."""
        history = self._history
        history.counts["merge requests checked"] += 1
        if not history.story.merge_when:
            history.found(WRONG_MERGE, f"a merge of #{number} was asked for, with merging off")
        elif objection := history.oracle.merge_objection(
            number, sha, floors, needs_label=bool(self._labels)
        ) or self.ci.objection(number, sha):
            history.found(WRONG_MERGE, f"a merge of #{number} at {sha} was asked for, but {objection}")
        # The sandbox would refuse the second; GitHub has been known to carry out both.
        merged = any(pull.number == number and how == "merged" for pull, _, how in self._merges.done)
        if merged or self._on_the_way[number, sha]:
            history.found(DOUBLE_MERGE, f"a merge of #{number} was asked for again")
        self._asked_for.add((number, sha))
        self._on_the_way[number, sha].add(send)

        async def arrive():
            try:
                return await send()
            finally:
                self._on_the_way[number, sha].discard(send)
                self._note_effects()

        return arrive

    def forget_unsent(self):
        self._on_the_way.clear()

    def _check_merge(self, pull):
        if (pull.number, pull.head.sha) not in self._asked_for:
            self._history.found(WRONG_MERGE, f"#{pull.number} merged at a head that was never judged")

    def carry_out(self, until):
        self.ci.run_until(until)
        self._merges.run()
        self._note_effects()

    def _note_effects(self):
        record, done = self._history.record, self._merges.done[self._noted :]
        if not done:
            return
        self._noted += len(done)
        self._history.counts.update("merges" if how == "merged" else "enqueuings" for *_, how in done)
        for pull in self._repository.open_pulls:
            if pull.head.sha != record.pulls[pull.number].change.head:  # GitHub restacks the layers above.
                record.pushed(pull, "crossgate[bot]")
        self._history.note_step(", ".join(f"#{pull.number} is {how} by the app" for pull, _, how in done))

    def overdue(self):
        """Give those that pass and are to be merged, and are neither in the queue nor told why not."""
        # An override can pass a draft, or pass under an invalid policy. Neither is to be merged.
        is_on = self._history.story.merge_when and self._history.record.policy.valid
        pulls = self._repository.open_pulls if is_on else []
        return [
            pull
            for pull in pulls
            if self._labels <= set(pull.labels)
            and not pull.draft
            and pull.check
            and pull.check.conclusion == "success"
            and not self._merges.is_queued(pull)
            and "Not merged" not in pull.check.title
            # On a shared head the check speaks for only one of them.
            and sum(other.head is pull.head for other in pulls) == 1
        ]

"""A repository's own tests, which start on each head within a minute and do not always pass."""

from collections import defaultdict

NAME = "tests"
LATEST_START_SECONDS = 60


class Ci:
    def __init__(self, history, *, is_on):
        self._history, self._repository, self._is_on = history, history.record.repository, is_on
        self._pushed_at = {}
        # By pull request, those of its heads on which the tests started while they were its head.
        self._tested = defaultdict(set)

    def run_until(self, until):
        """Start and end runs before the clock moves on. Say whether any did."""
        checks, dice, moved = self._repository.checks, self._history.dice, False
        for pull in self._repository.open_pulls if self._is_on else ():
            sha = pull.head.sha
            pushed_at = self._pushed_at.setdefault(sha, self._history.sandbox.clock())
            is_late, run = until >= pushed_at + LATEST_START_SECONDS, self._run_on(sha)
            if not run and (is_late or dice.random() < 0.4):
                run, moved = checks.add(sha, NAME), True
                self._history.say(f"the tests start on {sha[:7]}")
            if run:
                self._tested[pull.number].add(sha)
            if run and not run.conclusion and (is_late or dice.random() < 0.6):
                checks.update(run, dice.choice(["success", "success", "failure"]), status="completed")
                self._history.say(f"the tests end on {sha[:7]}: {run.conclusion}")
                moved = True
        return moved

    def _run_on(self, sha):
        return next((run for run in self._repository.checks.runs if (run.name, run.sha) == (NAME, sha)), None)

    def objection(self, number, sha):
        """Say why a merge should have waited for the tests, or give None."""
        if self._tested[number] - {sha} and not self._run_on(sha):
            return "an earlier head had tests, and they have not started on this one"
        return None

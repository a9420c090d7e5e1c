"""Who built a pull request as the gate sees it, and which of its commits say nothing of that."""

import re
from collections.abc import Iterable, Sequence

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import Undeclared
from crossgate_checks.model.evidence import BODY, OPENER, UNKNOWN, Builder, Evidence
from crossgate_checks.model.snapshot import Snapshot, Work
from crossgate_checks.policy import Policy
from crossgate_checks.rules.accounts import authors_of, credit, is_automation, is_automation_work
from crossgate_checks.rules.app_builders import app_slug, resolve_at_gate
from crossgate_checks.rules.builders import families_of

# Crossgate's squash leaves this trailer, or the builders that it names would seem to have built everything.
SQUASH_TRAILER = "Crossgate-Undeclared-Commits"
_IN_MESSAGE = re.compile(rf"^[ \t*-]*+{SQUASH_TRAILER}:", re.IGNORECASE | re.MULTILINE)


def is_partly_undeclared(message: str) -> bool:
    return _IN_MESSAGE.search(message) is not None


class Authorship:
    def __init__(
        self, snapshot: Snapshot, pieces: Sequence[Evidence], policy: Policy, catalog: Catalog
    ) -> None:
        self._snapshot, self._policy, self._catalog = snapshot, policy, catalog
        if snapshot.work is None:
            pieces = [*pieces, *self._credits_for_authors()]
        self.evidence = resolve_at_gate(pieces, policy, catalog, authors_of(snapshot))
        self.builders = families_of(self.evidence)
        built = [piece for piece in self.evidence if not piece.evidence.critic]
        # An app in `exempt.authors` that nobody knows more about is no sign of an agent.
        self.shows_agent = any(not self._is_exempt_app(piece) for piece in built)

        work = snapshot.work if snapshot.work is not None else self._work_of_old_snapshot()
        by_rule = [each for each in work if self._is_by_rule(each)]
        self.commits_by_rule = {sha for each in by_rule for sha in each.commits}
        self.undeclared = self._undeclared([each for each in work if not self._is_by_rule(each)], built)
        self.automation = not (self.builders or self.undeclared) and bool(by_rule)

        is_silent = self.undeclared or not (self.builders or self.automation)
        self.undeclared_rule = policy.undeclared if is_silent else None
        # The policy's answer to each thing that is not known about the builders.
        self.doubts = {self.undeclared_rule, policy.unknown_builder if UNKNOWN in self.builders else None}

    def _undeclared(self, work: Iterable[Work], built: Sequence[Builder]) -> tuple[Undeclared, ...]:
        declared = {piece.evidence.source for piece in built}
        declared_here = {piece.evidence.source for piece in built if not piece.evidence.inherited_from}
        # A line that an admin retracted is not among these, and so covers nothing.
        lines = {piece.evidence.line for piece in built if piece.evidence.source == BODY}
        present = set(self._snapshot.commits)
        found = {
            sha: Undeclared(sha, sha not in present, None if sha in present else each.inherited_from)
            for each in work
            if lines.isdisjoint(each.described_by)
            for sha in each.commits
            if each.partly_undeclared or sha not in (declared if each.inherited_from else declared_here)
        }
        return tuple(sorted(found.values(), key=lambda each: (each.replaced, each.sha)))

    def _is_by_rule(self, work: Work) -> bool:
        """Anyone can write any address into a commit, so the pusher must be automation too."""
        return bool(work.writers) and all(
            account and is_automation(account, self._policy, self._catalog)
            for account in (work.pusher, *work.writers)
        )

    def _is_exempt_app(self, piece: Builder) -> bool:
        slug, exempt = app_slug(piece.evidence), self._policy.exempt.authors
        return (
            bool(slug) and piece.families == (UNKNOWN,) and (slug in exempt or piece.evidence.tool in exempt)
        )

    def _credits_for_authors(self) -> list[Evidence]:
        """Credit the authors of a snapshot with no `work`, which does not say who made each commit."""
        snapshot = self._snapshot
        named = {piece.tool for piece in snapshot.evidence}
        credits = (credit(OPENER, "Worked on", each, self._catalog) for each in authors_of(snapshot))
        return [piece for piece in credits if piece and piece.tool not in named]

    def _work_of_old_snapshot(self) -> tuple[Work, ...]:
        """Give the work of a snapshot with no `work`. Its undated description covers nothing."""
        snapshot = self._snapshot
        if is_automation_work(snapshot, self._policy, self._catalog):
            return (Work(snapshot.commits, (snapshot.opener,), snapshot.opener),)
        return (Work(snapshot.commits),)

"""Which of a policy's `rules` apply to a pull request, and why. A test with no known answer holds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.model.ownership import is_team
from crossgate_checks.model.requirements import Match, match_of
from crossgate_checks.model.snapshot import GHOST, FileChange, Role, Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.policy.rules import AGENT, UNDECLARED, Rule, When
from crossgate_checks.policy.values import bare
from crossgate_checks.rules.accounts import authors_of
from crossgate_checks.rules.objections import may_clear
from crossgate_checks.rules.undeclared import Authorship
from crossgate_checks.text.globs import compile_globs
from crossgate_checks.text.protective import protected_branches, protected_paths


class Matched(NamedTuple):
    rule: Rule
    because: tuple[Match, ...]
    # It has a label that came with another pull request's work, whose authors cannot approve it away.
    is_carried: bool


def matching_rules(snapshot: Snapshot, policy: Policy, built: Authorship) -> list[Matched]:
    if not policy.rules:
        return []
    facts, matched = _Facts(snapshot, policy, built), []
    for rule in policy.rules:
        because = []
        for match in facts.test(rule.when):
            if match is None:
                break
            because.append(match)
        else:
            is_carried = any(label in rule.when.labels for label, _ in facts.carried_labels)
            matched.append(Matched(rule, tuple(because), is_carried))
    return matched


def lacks_files(snapshot: Snapshot) -> bool:
    return snapshot.files is None and bool(snapshot.gaps)


def _found(test: str, subjects: Iterable[str], *, unsure: bool = False) -> Match | None:
    match = match_of(test, subjects)
    if match.subjects:
        return match
    return Match(test, assumed=True) if unsure else None


class _Kept(NamedTuple):
    """What `except_paths` leaves."""

    names: list[str]
    # One for each file.
    lines: list[int | None]


def _keep(files: Iterable[FileChange], except_paths: tuple[str, ...]) -> _Kept:
    kept, is_excepted = _Kept([], []), compile_globs(except_paths).match
    for file in files:
        if names := [name for name in file.names if not is_excepted(name)]:
            kept.names.extend(names)
            kept.lines.append(file.lines)
    return kept


class _Facts:
    def __init__(self, snapshot: Snapshot, policy: Policy, built: Authorship) -> None:
        self._snapshot, self._built = snapshot, built
        self._lacks_files = lacks_files(snapshot)
        # Any gap but one in the list of files could hide a label, an author or a builder.
        self._lacks_more = any(not gap.endswith(" files") for gap in snapshot.gaps)
        self._files = snapshot.files or [FileChange(path, None) for path in snapshot.paths]
        self._kept: dict[tuple[str, ...], _Kept] = {}
        self.carried_labels = [
            (bare(each.label), f"{each.label} on #{each.number}")
            for each in snapshot.carried_objections
            if each.label and not any(may_clear(actor, snapshot, policy) for actor in each.cleared_by)
        ]
        removed = (each.name for each in snapshot.removed_labels if not may_clear(each.by, snapshot, policy))
        self._labels = [
            *((bare(name), name) for name in snapshot.labels),
            *((bare(name), f"{name} (removed, but not cleared)") for name in removed),
            *self.carried_labels,
        ]

    def test(self, when: When) -> Iterator[Match | None]:
        """Give how each test that is given holds, or None. The cheap ones come first."""
        snapshot = self._snapshot
        if when.branches:
            bases = filter(None, (snapshot.base, snapshot.stack_base))
            yield _found("branches", filter(protected_branches(when.branches).match, bases))
        if when.labels:
            labels = (shown for label, shown in self._labels if label in when.labels)
            yield _found("labels", labels, unsure=self._lacks_more)
        if when.authors:
            yield self._authors(when.authors)
        if when.built_by:
            yield self._built_by(when.built_by)
        yield from self._test_files(when)

    def _test_files(self, when: When) -> Iterator[Match | None]:
        if when.except_paths not in self._kept:
            self._kept[when.except_paths] = _keep(self._files, when.except_paths)
        kept, unsure = self._kept[when.except_paths], self._lacks_files
        if self._files and not kept.lines:
            yield Match("except_paths", assumed=True) if unsure else None
        if when.paths:
            yield _found("paths", filter(protected_paths(when.paths).match, kept.names), unsure=unsure)
        if when.files_over is not None:
            yield _over("files_over", len(kept.lines), when.files_over, unsure=unsure)
        if when.lines_over is not None:
            size = sum(filter(None, kept.lines))
            yield _over("lines_over", size, when.lines_over, unsure=unsure or None in kept.lines)

    def _authors(self, names: Sequence[str]) -> Match | None:
        snapshot = self._snapshot
        readable = {team.name: team.members for team in snapshot.teams if not team.fault}
        # A commit does not say whether its author is an app.
        logins = {name.removesuffix("[bot]") for name in names}
        logins.update(member for name in names for member in readable.get(name, ()))
        hands = [snapshot.opener, *(each.actor for each in snapshot.authors if each.role is Role.PUSHER)]
        unsure = (
            self._lacks_more
            or snapshot.pusher_assumed
            or any(actor.id == GHOST.id for actor in hands)
            or any(is_team(name) and name not in readable for name in names)
        )
        listed = (str(actor) for actor in authors_of(snapshot) if actor.login.lower() in logins)
        return _found("authors", listed, unsure=unsure)

    def _built_by(self, names: Sequence[str]) -> Match | None:
        built = self._built
        known = {
            *built.builders,
            *[AGENT] * bool(built.builders),
            *[UNDECLARED] * bool(built.undeclared_rule),
        }
        # Where an agent is at work, the commits that name no builder may be another agent's.
        any_family = UNKNOWN in built.builders or bool(built.builders and built.undeclared)
        names_a_family = not {AGENT, UNKNOWN, UNDECLARED}.issuperset(names)
        unsure = self._lacks_more or (any_family and names_a_family)
        return _found("built_by", known.intersection(names), unsure=unsure)


def _over(test: str, size: int, limit: int, *, unsure: bool) -> Match | None:
    if size > limit:
        return Match(test, (f"{size:,}", f"{limit:,}"))
    return Match(test, assumed=True) if unsure else None

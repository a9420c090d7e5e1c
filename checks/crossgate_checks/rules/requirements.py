"""All that a pull request must meet: who has met each requirement, and what apps could do about the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import PersonNeed
from crossgate_checks.model.attempts import SLUG_PREFIX
from crossgate_checks.model.requirements import DEFAULT_RULE, Match, Need, Requirement, match_of
from crossgate_checks.model.snapshot import Snapshot
from crossgate_checks.policy import Policy
from crossgate_checks.policy.apps import ListedApp
from crossgate_checks.rules.approvals import Approvals
from crossgate_checks.rules.matching import Matched, lacks_files
from crossgate_checks.rules.named import Roster

_NO_FILE = "The base branch has no CODEOWNERS file in `.github/`, the root or `docs/`"


@dataclass(frozen=True)
class _Unmet:
    """A requirement that not just any approval meets."""

    missing: int
    # The logins of the people who could meet it. None: anyone.
    people: set[str] | None = None
    # If apps could meet it without a person: whom to ask, and how many of them must approve.
    candidates: tuple[str, ...] = ()
    apps_missing: int = 0
    # Set for `from`: the approvals of only the apps that it names.
    among: Approvals | None = None


class Requirements:
    """A pull request's requirements. Each `add_` method adds some, in the order in which they are shown."""

    def __init__(
        self,
        snapshot: Snapshot,
        policy: Policy,
        apps: Sequence[ListedApp],
        approvals: Approvals,
        critic: bool,
    ) -> None:
        self._snapshot, self._policy, self._apps, self._approvals = snapshot, policy, apps, approvals
        self._without_apps = approvals.by_people + critic
        counted = [each.reviewer for each in approvals.reviews if each.counted]
        self._approvers = (*map(str, counted), *["its own declared critic"] * critic)
        self._people = tuple(str(each) for each in counted if not each.bot)
        self._unmet: list[_Unmet] = []
        self.listed: list[Requirement] = []
        self.given = self._without_apps + approvals.by_apps
        # The approvals that it takes in all.
        self.required = 0

    def add_default(self, required: int, needs: Sequence[PersonNeed]) -> None:
        self._add_count(DEFAULT_RULE, (), required)
        if needs:
            self._add_person(DEFAULT_RULE, tuple(match_of(need.rule, need.subjects) for need in needs))

    def add_instruction_files(
        self, paths: frozenset[str], told: set[str], to_ask: Sequence[ListedApp]
    ) -> None:
        approvals, slugs = self._approvals, {SLUG_PREFIX + family for family in told}
        # A builder that is not known may be one of the families, so it takes one more to have two.
        required = 3 if approvals.in_pairs else 2
        sound = [app.slug for app in approvals.approving if app.slug in slugs]
        met = bool(self._people) or len(sound) >= required
        missing = required - len(sound)
        able = tuple(app.slug for app in to_ask if approvals.could_count(app))
        candidates = able if not met and len(able) >= missing else ()
        if not met:
            self._unmet.append(_Unmet(1, None, candidates, missing if candidates else 0))
        self.listed.append(
            Requirement(
                rule="instruction_files",
                need=Need.INSTRUCTION_FILES,
                met=met,
                approvals=len(sound),
                approvals_required=required,
                because=(match_of("paths", paths),),
                met_by=(*self._people, *_as_logins(sound)),
                can_meet=_as_logins(candidates),
                any_person=not met,
            )
        )

    def add_rules(self, matched: Sequence[Matched], catalog: Catalog) -> None:
        roster = Roster(self._snapshot, self._policy, catalog, self._apps, self._approvals)
        for rule, because, _ in matched:
            require = rule.require
            if require.approvers:
                self._add_from(rule.name, because, roster, require.approvers, require.approvals or 1)
            elif require.approvals:
                self._add_count(rule.name, because, require.approvals)
            if require.person:
                self._add_person(rule.name, because)
            if require.code_owners:
                self._add_code_owners(rule.name, because, roster)

    def apps_to_ask(self, *, likely: bool = False) -> tuple[tuple[str, ...], int]:
        """If apps can supply all that is missing: whom to ask next, and how many of them."""
        asks = [(each.candidates, each.apps_missing) for each in self._unmet]
        if self.given < self.required:
            asks.append(self._approvals.apps_to_ask(self.required - self._without_apps, likely=likely))
        return asks[0] if asks and all(candidates for candidates, _ in asks) else ((), 0)

    def to_add(self, preferred: Sequence[ListedApp]) -> list[ListedApp]:
        """Take the first of these that would help, counting on the people who must approve anyway."""
        owed, chosen = self._owed_by_people(), list[ListedApp]()
        for each in self._unmet:
            able = [app for app in (*chosen, *preferred) if app.slug in each.candidates]
            if each.among:
                chosen += each.among.to_add(able, each.missing)
            elif not owed:
                chosen += able[: each.apps_missing]
        # Named apps that Crossgate cannot ask must approve anyway too.
        unasked = (
            e.missing for e in self._unmet if e.among and not any(a.slug in e.candidates for a in chosen)
        )
        missing = self.required - self.given - max([owed, *unasked])
        chosen += self._approvals.to_add([*chosen, *preferred], missing)
        return list(dict.fromkeys(chosen))

    def _owed_by_people(self) -> int:
        """At least this many more people must approve: one can meet only the requirements that name them."""
        for_people = [each for each in self._unmet if not each.candidates]
        owed, named = 0, set[str]()
        for each in sorted(for_people, key=lambda each: -each.missing):
            if each.people and named.isdisjoint(each.people):
                owed, named = owed + each.missing, named | each.people
        return max([owed, *(each.missing for each in for_people)])

    def _add_count(self, rule: str, because: tuple[Match, ...], required: int) -> None:
        self.required, met = max(self.required, required), self.given >= required
        slugs = () if met else self._approvals.apps_to_ask(required - self._without_apps, likely=True)[0]
        self.listed.append(
            Requirement(
                rule=rule,
                need=Need.APPROVALS,
                met=met,
                approvals=self.given,
                approvals_required=required,
                because=because,
                met_by=self._approvers,
                can_meet=_as_logins(slugs),
                any_person=not met,
            )
        )

    def _add_person(self, rule: str, because: tuple[Match, ...], need: Need = Need.PERSON) -> None:
        if not self._people:
            self._unmet.append(_Unmet(1))
        self.listed.append(
            Requirement(
                rule=rule,
                need=need,
                met=bool(self._people),
                approvals=len(self._people),
                approvals_required=1,
                because=because,
                met_by=self._people,
                any_person=not self._people,
            )
        )

    def _add_from(
        self,
        rule: str,
        because: tuple[Match, ...],
        roster: Roster,
        names: Sequence[str],
        required: int,
        need: Need = Need.FROM,
    ) -> None:
        named = roster.look_up(names, as_owners=need is Need.CODE_OWNERS)
        met_by, among = roster.approved_among(named.people), None
        given, slugs = len(met_by), list[str]()
        if named.apps:
            among = self._approvals.among(named.apps)
            met_by += [str(each.reviewer) for each in among.reviews if each.counted and each.reviewer.bot]
            slugs = [app.slug for app in named.apps if app not in among.approving and among.could_count(app)]
            given += among.by_apps
        self.required, met = max(self.required, required), given >= required
        if not met:
            by_apps = among.apps_to_ask(required - given + among.by_apps) if among else ((), 0)
            self._unmet.append(_Unmet(required - given, named.people, *by_apps, among))
        self.listed.append(
            Requirement(
                rule=rule,
                need=need,
                met=met,
                approvals=given,
                approvals_required=required,
                because=because,
                met_by=tuple(met_by),
                can_meet=() if met else (*named.can_meet, *_as_logins(slugs)),
                problems=() if met else tuple(named.problems),
            )
        )

    def _add_code_owners(self, rule: str, because: tuple[Match, ...], roster: Roster) -> None:
        snapshot = self._snapshot
        owned, faults = snapshot.code_owners.owned if snapshot.code_owners else (), tuple(_unknown(snapshot))
        if faults or not owned:
            required = len(faults[:1])
            self._unmet += [_Unmet(1, set())] * required
            has_file = snapshot.code_owners and snapshot.code_owners.source
            self.listed.append(
                Requirement(
                    rule=rule,
                    need=Need.CODE_OWNERS,
                    met=not faults,
                    approvals=0,
                    approvals_required=required,
                    because=because,
                    problems=faults if faults or has_file else (_NO_FILE,),
                )
            )
        for each in owned:
            why, named = (
                (*because, match_of("owned", each.paths)),
                roster.look_up(each.owners, as_owners=True),
            )
            if roster.has_no_owner(named):
                self._add_person(rule, why, Need.CODE_OWNERS)
                problems = (*named.problems, "No owner can approve, so any other person may")
                self.listed[-1] = replace(self.listed[-1], problems=problems)
            else:
                self._add_from(rule, why, roster, each.owners, 1, Need.CODE_OWNERS)


def _unknown(snapshot: Snapshot) -> Iterator[str]:
    """Say why a changed path may have owners who are not known."""
    owners = snapshot.code_owners
    if owners is None or owners.fault:
        yield f"CODEOWNERS {owners.fault if owners else 'was not read'}, so nobody can meet this"
    elif owners.source and lacks_files(snapshot):
        yield "Some changed files are not known, and neither are their owners. Split the pull request"


def _as_logins(slugs: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{slug}[bot]" for slug in slugs)

"""What a decision says of each requirement. The ledger stores it, so new fields need defaults."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

DEFAULT_RULE = "default"
_SUBJECTS = 5


class Need(StrEnum):
    APPROVALS = "approvals"
    PERSON = "person"
    FROM = "from"
    CODE_OWNERS = "code-owners"
    INSTRUCTION_FILES = "instruction-files"
    SPOT_CHECK = "spot-check"


class Match(Struct, frozen=True, omit_defaults=True):
    """One of the reasons why a requirement applies."""

    # A key of `when`, `owned`, `spot_check`, or the `PersonRule` for which the default rule needs a person.
    test: str
    # The first few paths, branches, labels, logins or families that set it off, or a size and its limit.
    subjects: tuple[str, ...] = ()
    more: int = 0
    # It could not be told, so it is taken to hold.
    assumed: bool = False


def match_of(test: str, subjects: Iterable[str]) -> Match:
    found = sorted(set(subjects))
    return Match(str(test), tuple(found[:_SUBJECTS]), len(found[_SUBJECTS:]))


class Requirement(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One thing that must be met. A rule gives one for each key of its `require`, or each set of owners."""

    # The rule's name, `default`, or the policy's key.
    rule: str
    need: Need
    met: bool
    approvals: int
    approvals_required: int
    because: tuple[Match, ...] = ()
    # Logins, with `[bot]` for an app.
    met_by: tuple[str, ...] = ()
    # Who could still help, by name: logins, `org/slug` for a team, `NAME[bot]` for an app.
    can_meet: tuple[str, ...] = ()
    # Any person with write access who is not an author could help, too.
    any_person: bool = False
    # Why someone that it names cannot help. Markdown, with users' text in code spans.
    problems: tuple[str, ...] = ()

"""What a snapshot says of teams and code owners. The ledger stores it, so new fields need defaults."""

from msgspec import Struct


class Team(Struct, frozen=True, omit_defaults=True):
    # As `org/slug`, in lower case.
    name: str
    # Logins in lower case, those of child teams too.
    members: tuple[str, ...] = ()
    # Why it meets nothing, as plain text that follows its name: "does not exist".
    fault: str = ""
    # GitHub lets a team own code only if the team itself is visible and has write access.
    may_own: bool = True


class Owned(Struct, frozen=True):
    """The changed paths that have the same owners."""

    # Each a login, `org/slug` or an address, in lower case and with no leading `@`.
    owners: tuple[str, ...]
    paths: tuple[str, ...]
    # A line of the file that names them.
    line: int = 0


class CodeOwners(Struct, frozen=True, omit_defaults=True):
    """What the base branch's CODEOWNERS says of the changed paths. Unowned ones are left out."""

    owned: tuple[Owned, ...] = ()
    # The file's path. Empty if there is none.
    source: str = ""
    # Why it cannot be read, as plain text that follows "CODEOWNERS": "is larger than 3 MB".
    fault: str = ""
    # For invalid lines that would have applied to a changed path: what is wrong, as Markdown.
    skipped: tuple[str, ...] = ()
    # The logins among the owners that have no account or no write access, so that GitHub ignores them.
    non_writers: tuple[str, ...] = ()


def is_team(name: str) -> bool:
    return "/" in name

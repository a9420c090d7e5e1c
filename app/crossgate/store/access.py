"""Changes of access, of teams and of a base branch's CODEOWNERS, and the pull requests that they bear on."""

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Text, and_, cast, or_, select

from crossgate.store import notes, pulls
from crossgate.store.db import tables
from crossgate.store.marks import Kind, Mark
from crossgate.store.pulls import PullRow
from crossgate.store.repositories import PolicyPush, active_ids
from crossgate_checks.model.snapshot import Snapshot

# Among a pull request's `people`, these stand for whoever is in its teams or its CODEOWNERS.
TEAMS, CODE_OWNERS = "teams", "owners"


class Moved(Struct, frozen=True, tag="moved"):
    """Someone joined or left a team, and so its parent."""

    login: str
    slugs: tuple[str, ...]
    left: bool


class BasePushed(Struct, frozen=True, tag="pushed"):
    """A push that may have changed CODEOWNERS, on a branch other than the default one."""

    branch: str
    push: PolicyPush


class AccessChange(Struct, frozen=True):
    """What the key of an access mark says. The mark stays for as long as reads can lag."""

    repository_id: int | None = None
    user_id: int | None = None
    detail: Moved | BasePushed | None = None

    @property
    def key(self) -> str:
        ids = f"{self.repository_id or ''}:{self.user_id or ''}"
        return f"{ids}:{msgspec.json.encode(self.detail).decode()}" if self.detail else ids

    @classmethod
    def of(cls, mark: Mark) -> "AccessChange":
        repository, user, *rest = mark.key.split(":", 2)
        detail = msgspec.json.decode(rest[0], type=Moved | BasePushed) if rest else None
        return cls(int(repository) if repository else None, int(user) if user else None, detail)


def stand_ins(snapshot: Snapshot) -> list[str]:
    owners = snapshot.code_owners
    return [TEAMS] * bool(snapshot.teams or (owners and owners.owned)) + [CODE_OWNERS] * (owners is not None)


def is_about_people(mark: Mark) -> bool:
    return mark.kind is Kind.ACCESS and not isinstance(AccessChange.of(mark).detail, BasePushed)


def epoch(connection: Connection, installation_id: int) -> int | None:
    """What a process has kept of teams and access holds only while this stays the same."""
    return notes.get(connection, f"access:{installation_id}", int)


def start_epoch(connection: Connection, mark: Mark, now: float) -> None:
    notes.save(connection, f"access:{mark.installation_id}", hash((mark.version, now)))


def _has(word: str) -> ColumnElement[bool]:
    return tables.pulls.c.people.contains(f" {word} ")


def with_teams(connection: Connection, installation_id: int, repository_id: int | None) -> list[PullRow]:
    """Give the open pull requests whose verdict can depend on someone who took no part in them."""
    here = active_ids(installation_id)
    here = here.where(tables.repositories.c.id == repository_id) if repository_id else here
    return pulls.open_ones(connection, tables.pulls.c.repository_id.in_(here), _has(TEAMS))


def owned_from(connection: Connection, repository_id: int, branch: str) -> list[PullRow]:
    """Give the open pull requests that take their code owners from this branch, or may be about to."""
    row, marks = tables.pulls.c, tables.marks.c
    in_hand = select(marks.key).where(marks.scope == repository_id, marks.kind == Kind.PULL.value)
    based_on_it = and_(_has(CODE_OWNERS), or_(row.base == branch, row.stack_base == branch))
    being_read = and_(
        cast(row.number, Text).in_(in_hand),
        row.branch != branch,
        or_(_has(CODE_OWNERS), row.evaluated_at.is_(None)),
    )
    return pulls.open_ones(connection, row.repository_id == repository_id, or_(based_on_it, being_read))


def matters(connection: Connection, mark: Mark) -> bool:
    """Most pushes are to a branch from which no pull request takes its code owners."""
    change = AccessChange.of(mark)
    if isinstance(change.detail, BasePushed) and change.repository_id:
        return bool(owned_from(connection, change.repository_id, change.detail.branch))
    return True

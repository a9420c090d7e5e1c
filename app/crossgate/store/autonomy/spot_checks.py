"""The secret from which spot checks are drawn, and the pull requests that were picked."""

import secrets

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from crossgate.store import notes
from crossgate.store.db import tables
from crossgate.store.db.rows import add_missing, to_json

_SECRET = "spot-check-secret"
_KEPT_SECONDS = 30 * 24 * 3600


class Picked(Struct, frozen=True):
    lot: float
    opener_id: int
    # The first few.
    paths: tuple[str, ...]
    at: float
    # A person has approved it, or other work that took over its lot.
    answered: bool = False


def secret(connection: Connection) -> str | None:
    return notes.get(connection, _SECRET, str)


def make_secret(connection: Connection) -> None:
    """The first that is stored holds, on every replica."""
    add_missing(connection, tables.notes, [{"name": _SECRET, "data": to_json(secrets.token_hex(32))}])


def _prefix(repository_id: int) -> str:
    return f"spot-check/{repository_id}/"


def picked_in(connection: Connection, repository_id: int) -> dict[int, Picked]:
    found = notes.starting(connection, _prefix(repository_id), Picked)
    return {int(number): each for number, each in found.items()}


def note_picked(connection: Connection, repository_id: int, number: int, picked: Picked) -> None:
    notes.save(connection, f"{_prefix(repository_id)}{number}", picked)
    for other, each in picked_in(connection, repository_id).items():
        if each.at < picked.at - _KEPT_SECONDS:
            notes.forget(connection, f"{_prefix(repository_id)}{other}")


def note_answered(connection: Connection, repository_id: int, number: int) -> None:
    if (own := notes.get(connection, f"{_prefix(repository_id)}{number}", Picked)) and not own.answered:
        for other, each in picked_in(connection, repository_id).items():
            if each.lot == own.lot:
                notes.save(connection, f"{_prefix(repository_id)}{other}", replace(each, answered=True))

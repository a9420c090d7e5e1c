"""What is failing, kept in the database so that every replica reports the same."""

from collections.abc import Mapping
from math import inf

from sqlalchemy import Connection

from crossgate.github.watching import Fault, Seen, Trouble
from crossgate.store import notes

_PREFIX = "trouble:"


def stored(connection: Connection) -> dict[tuple[int, str], Trouble]:
    found = notes.starting(connection, _PREFIX, Trouble).values()
    return {(each.installation_id, each.part): each for each in found}


def changes(
    connection: Connection, seen: Mapping[tuple[int, str], Seen], now: float
) -> dict[tuple[int, str], Trouble | None]:
    """Give the stored troubles that change after what one process has seen. None ends a trouble."""
    old = stored(connection)
    new: dict[tuple[int, str], Trouble | None] = {}
    for key, trouble in old.items():
        # A success on either API ends a suspension.
        parts = ("core", "graphql") if trouble.fault is Fault.SUSPENDED else (trouble.part,)
        news = (seen.get((trouble.installation_id, part), Seen()) for part in parts)
        # A failure that lies in the future came before the clock was set back.
        last_at = trouble.last_at if trouble.last_at <= now else -inf
        if any(each.worked_at is not None and each.worked_at >= last_at for each in news):
            new[key] = None
    for key, each in seen.items():
        if each.trouble:
            new[key] = each.trouble.after(None if key in new else old.get(key))
    return new


def save(connection: Connection, seen: Mapping[tuple[int, str], Seen], now: float) -> None:
    for (installation_id, part), trouble in sorted(changes(connection, seen, now).items()):
        name = f"{_PREFIX}{installation_id}:{part}"
        if trouble:
            notes.save(connection, name, trouble)
        else:
            notes.forget(connection, name)

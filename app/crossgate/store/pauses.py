"""The stop switch: who paused autonomy, where and why. Ended pauses stay on the record."""

import msgspec
from sqlalchemy import Connection, bindparam, insert, or_, select, update

from crossgate.store.rows import to_json
from crossgate.store.tables import pauses
from crossgate_checks.snapshot import Actor, Pause

_IN_FORCE = (
    select(pauses.c.data)
    .where(or_(pauses.c.scope == bindparam("own"), pauses.c.scope == bindparam("shared")))
    .where(pauses.c.resumed_at.is_(None))
    .order_by(pauses.c.id)
)


def in_force(connection: Connection, repository_id: int, installation_id: int) -> tuple[Pause, ...]:
    found = connection.scalars(_IN_FORCE, {"own": repository_id, "shared": -installation_id})
    return tuple(msgspec.json.decode(data, type=Pause) for data in found)


def paused_scopes(connection: Connection) -> set[int]:
    return set(connection.scalars(select(pauses.c.scope).where(pauses.c.resumed_at.is_(None))))


def begin(connection: Connection, scope: int, pause: Pause) -> None:
    """A second pause of one scope replaces the first."""
    end(connection, scope, pause.by, pause.at.timestamp())
    connection.execute(insert(pauses), {"scope": scope, "data": to_json(pause)})


def end(connection: Connection, scope: int, by: Actor, now: float) -> None:
    current = update(pauses).where(pauses.c.scope == scope, pauses.c.resumed_at.is_(None))
    connection.execute(current.values(resumed_at=now, resumed_by=str(by)))

"""Each pull request's facts."""

import hashlib
from collections.abc import Iterable
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, select

from crossgate.store.db.rows import add_missing, fetch
from crossgate.store.db.tables import facts
from crossgate_checks.history.facts import Fact, History

_decode = msgspec.json.Decoder(Fact).decode
_OF_PULL = (
    select(facts.c.data)
    .where(facts.c.repository_id == bindparam("repository_id"), facts.c.number == bindparam("number"))
    .order_by(facts.c.id)
)


def fact_row(repository_id: int, number: int, fact: Fact) -> dict[str, Any]:
    data = msgspec.json.encode(fact)
    digest = int.from_bytes(hashlib.sha256(data).digest()[:8], signed=True)
    return {"repository_id": repository_id, "number": number, "digest": digest, "data": data.decode()}


def save(connection: Connection, repository_id: int, number: int, learnt: Iterable[Fact]) -> None:
    save_all(connection, [(repository_id, number, fact) for fact in learnt])


def save_all(connection: Connection, learnt: Iterable[tuple[int, int, Fact]]) -> None:
    """Store facts, each given as (repository id, pull request number, fact)."""
    add_missing(connection, facts, [fact_row(*each) for each in learnt])


def load(connection: Connection, repository_id: int, number: int) -> History:
    found = fetch(connection, _OF_PULL, repository_id=repository_id, number=number)
    return History(_decode(data) for (data,) in found)

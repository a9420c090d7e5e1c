"""Finding decisions in the ledger, newest first."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import ColumnElement, Connection, FromClause, Select, literal_column, select, tuple_

from crossgate.store.db.tables import decision_kinds, decisions, pulls
from crossgate.store.records import deltas
from crossgate_checks.decision import Decision
from crossgate_checks.model.snapshot import Actor

# A search that matches fewer than one in so many of the newest decisions counts as rare.
_RARE = 40
# A position arrives in a URL's cursor, so its id is checked to fit a 64-bit column.
LARGEST_ID = 2**63 - 1
Id = Annotated[int, Meta(ge=0, le=LARGEST_ID)]


class Position(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    at: float
    id: Id


class Search(Struct, frozen=True, kw_only=True):
    repository_ids: Sequence[int]
    verdict: str | None = None
    reason: str | None = None
    builder: str | None = None
    opener: str | None = None
    since: float | None = None
    before: float | None = None
    # Only the present decision of each open pull request.
    only_open: bool = False


class _Heading(Struct):
    """The part of a snapshot that a list shows."""

    title: str = ""
    opener: Actor | None = None


class Found(Struct, frozen=True):
    id: int
    at: float
    repository_id: int
    number: int
    head: str
    decision: Decision
    title: str
    opener: Actor | None


_decode_decision = msgspec.json.Decoder(Decision).decode
_decode_heading = msgspec.json.Decoder(_Heading).decode
_LISTED = select(*decisions.c["id", "at", "repository_id", "number", "head", "decision", "snapshot"])


def by_id(connection: Connection, ids: Collection[int]) -> dict[int, Found]:
    found = {}
    rows = connection.execute(_LISTED.where(decisions.c.id.in_(ids))).all()
    for row, whole in deltas.restored(connection, rows):
        decision, heading = _decode_decision(whole.decision), _decode_heading(whole.snapshot or "{}")
        found[row.id] = Found(
            row.id, row.at, row.repository_id, row.number, row.head, decision, heading.title, heading.opener
        )
    return found


def page(
    connection: Connection, search: Search, after: Position | None, size: int
) -> tuple[list[Found], Position | None]:
    """Give a page, and the position to go on from if there is more."""
    ids = _ids(connection, search, after, size + 1)
    rows = by_id(connection, ids[:size])
    found = [rows[id] for id in ids[:size] if id in rows]  # Retention may have taken one meanwhile.
    return found, Position(found[-1].at, found[-1].id) if found and len(ids) > size else None


def _ids(connection: Connection, search: Search, after: Position | None, limit: int) -> list[int]:
    """Look among the newest, and if that is not enough, collect every match from an index and sort.

    Either step alone is slow for some search: the first for a rare one, the second for a common one.
    The query planner cannot tell them apart, because repository, author and builder are correlated.
    """
    kinds = _kinds(connection, search)
    if kinds == [] or not search.repository_ids:
        return []
    newest = (
        select(*decisions.c["at", "id", "repository_id", "kind", "opener"])
        .where(*_in_time(decisions.c.at, search, after))
        .order_by(decisions.c.at.desc(), decisions.c.id.desc())
        .limit(limit * _RARE)
        .subquery()
    )
    recent = _matching(newest, search, kinds).order_by(newest.c.at.desc(), newest.c.id.desc())
    if len(ids := list(connection.scalars(recent.limit(limit)))) == limit:
        return ids
    at = decisions.c.at + literal_column("0")  # Adding 0 keeps the planner off the index by time.
    every = _matching(decisions, search, kinds).where(*_in_time(at, search, after))
    return list(connection.scalars(every.order_by(at.desc(), decisions.c.id.desc()).limit(limit)))


def _kinds(connection: Connection, search: Search) -> list[str] | None:
    """Give the values of `kind` that match, or None if any does."""
    if not (search.verdict or search.reason or search.builder):
        return None
    matching = []
    for kind in connection.scalars(select(decision_kinds.c.kind)):
        verdict, reason, *builders = kind.split(" ")
        same_outcome = search.verdict in (None, verdict) and search.reason in (None, reason)
        if same_outcome and search.builder in (None, *builders):
            matching.append(kind)
    return matching


def _matching(rows: FromClause, search: Search, kinds: list[str] | None) -> Select[Any]:
    if search.only_open:
        here = pulls.c.repository_id.in_(search.repository_ids)
        scope = rows.c.id.in_(select(pulls.c.decision_id).where(pulls.c.is_open, here))
    else:
        scope = rows.c.repository_id.in_(search.repository_ids)
    query = select(rows.c.id).where(scope)
    if kinds:
        query = query.where(rows.c.kind.in_(kinds))
    return query.where(rows.c.opener == search.opener) if search.opener else query


def _in_time(at: ColumnElement[Any], search: Search, after: Position | None) -> list[ColumnElement[bool]]:
    conditions = []
    if search.since is not None:
        conditions.append(at >= search.since)
    if after:
        conditions.append(tuple_(at, decisions.c.id) < (after.at, after.id))
    # Give only the tighter upper bound: with both, SQLite may scan from the looser one.
    if search.before is not None and not (after and after.at < search.before):
        conditions.append(at < search.before)
    return conditions


def around(connection: Connection, repository_id: int, number: int, id: int, reach: int) -> list[Found]:
    """Give a pull request's decisions, up to `reach` on each side of this one."""
    own = select(decisions.c.id).where(
        decisions.c.repository_id == repository_id, decisions.c.number == number
    )
    newer = own.where(decisions.c.id > id).order_by(decisions.c.id).limit(reach)
    older = own.where(decisions.c.id <= id).order_by(decisions.c.id.desc()).limit(reach + 1)
    found = by_id(connection, [*connection.scalars(newer), *connection.scalars(older)])
    return [found[each] for each in sorted(found, reverse=True)]

"""What a pull request's page shows."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from crossgate.store import pulls
from crossgate.store.dashboard import search, summaries
from crossgate.store.dashboard.search import Found
from crossgate.store.dashboard.summaries import Merged
from crossgate.store.db.tables import decisions, marks
from crossgate.store.marks import Kind
from crossgate.store.records import ledger
from crossgate.store.records.ledger import Entry


class Story(NamedTuple):
    shown: Entry
    latest_id: int
    timeline: list[Found]
    is_open: bool
    is_marked: bool
    merge: Merged | None


def latest_id_of(connection: Connection, repository_id: int, number: int) -> int | None:
    # Not from `pulls`: retention deletes that row long before it deletes the decisions.
    this = decisions.c.repository_id == repository_id, decisions.c.number == number
    latest: int | None = connection.scalar(select(func.max(decisions.c.id)).where(*this))
    return latest


def is_marked(connection: Connection, repository_id: int, number: int, now: float) -> bool:
    this = marks.c.scope == repository_id, marks.c.kind == Kind.PULL.value, marks.c.key == str(number)
    return connection.scalar(select(marks.c.key).where(*this, marks.c.due_at <= now)) is not None


def story(
    connection: Connection, repository_id: int, number: int, wanted: int | None, reach: int, now: float
) -> Story | None:
    latest_id = latest_id_of(connection, repository_id, number)
    this = decisions.c.repository_id == repository_id, decisions.c.number == number
    entries = ledger.entries(connection, decisions.c.id == (wanted or latest_id), *this)
    if latest_id is None or not entries:
        return None
    row = pulls.get(connection, repository_id, number)
    return Story(
        entries[0],
        latest_id,
        search.around(connection, repository_id, number, entries[0].id, reach),
        row.is_open and row.decision_id is not None,
        is_marked(connection, repository_id, number, now),
        summaries.merge_of(connection, repository_id, number),
    )

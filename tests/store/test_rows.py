from sqlalchemy import select

from crossgate.store import marks
from crossgate.store.db import tables
from crossgate.store.db.database import open_database
from crossgate.store.db.rows import add_missing
from crossgate.store.marks import Depth, Kind, Lane, Mark


async def test_many_rows_keep_their_order_defaults_and_text(database_url):
    branches = [f"it's ?, (?) VALUES %s :{number}" for number in range(450)]
    rows = [
        {"branch": branch, "number": number, "repository_id": 1} for number, branch in enumerate(branches)
    ]
    stored = select(tables.pulls.c.branch, tables.pulls.c.is_open).order_by(tables.pulls.c.number)
    with open_database(database_url) as database:
        await database.write(add_missing, tables.pulls, [*rows, rows[0] | {"branch": "a repeat"}])
        found = await database.read(lambda connection: connection.execute(stored).all())
    assert found == [(branch, True) for branch in branches]


async def test_many_marks_collapse_into_those_that_wait(database_url):
    routine = [Mark(7, Kind.PULL, str(n), 1, Lane.BACKGROUND, Depth.THOROUGH) for n in range(450)]
    events = [Mark(7, Kind.PULL, str(n), 1, delivery=str(n)) for n in range(450)]
    with open_database(database_url) as database:
        await database.write(marks.add, routine, 100)
        await database.write(marks.add, events, 50)
        due = await database.read(marks.first_due, 1, Lane.EVENT, 50, 1000, ())
    assert {(m.key, m.delivery, m.depth, m.marked_at) for m in due} == {
        (str(n), str(n), Depth.THOROUGH, 50) for n in range(450)
    }


async def test_queues_come_events_first_and_then_by_their_longest_wait(database_url):
    waits = [(3, Lane.EVENT, 20), (3, Lane.EVENT, 70), (9, Lane.EVENT, 10), (0, Lane.BACKGROUND, 5)]
    waits += [(3, Lane.BACKGROUND, 1), (5, Lane.EVENT, 80)]
    with open_database(database_url) as database:
        assert (await database.read(marks.queues, 50), await database.read(marks.next_due, 50)) == ([], None)
        for installation, lane, due_at in waits:
            await database.write(marks.add, [Mark(1, Kind.PULL, str(due_at), installation, lane)], due_at)
        queues, next_due = await database.read(marks.queues, 50), await database.read(marks.next_due, 50)
    assert queues == [(9, Lane.EVENT), (3, Lane.EVENT), (3, Lane.BACKGROUND), (0, Lane.BACKGROUND)]
    assert next_due == 70

"""While the database refuses writes, GitHub is asked nothing."""

import asyncio

from crossgate.store.db.database import StoreError
from tests.server.rig import until
from tests.support.pulls import BY_CLAUDE, add_repository


async def test_reads_stop_until_the_database_takes_a_write(lite, monkeypatch):
    repository = add_repository(lite)
    await lite.settle(within=700)
    database, refused = lite.service.gate.context.database, []

    async def refuse(work, *_args, **_options):
        refused.append(work)
        raise StoreError("database or disk is full")

    def fill_the_disk(request):
        if request.name == "Pull":
            monkeypatch.setattr(database, "write", refuse)

    lite.sandbox.faults.on_request = fill_the_disk
    pull = repository.open_pull([BY_CLAUDE])
    await lite.sandbox.webhooks.flush()
    await until(lambda: refused)
    await asyncio.sleep(2)
    assert lite.sandbox.count("Pull") == 1
    lite.sandbox.faults.on_request = None
    monkeypatch.undo()
    await lite.settle(within=5)
    assert pull.check.status == "in_progress"

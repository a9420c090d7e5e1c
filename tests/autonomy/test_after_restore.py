import shutil

import pytest

from crossgate.store import notes
from crossgate.store.db import origin, transfer
from crossgate.store.db.database import parse_url
from tests.store.contents import connected
from tests.support.autonomy import ALWAYS, approved, asked, finish_check, repository_with
from tests.support.pulls import CODEX
from tests.support.visitor import visitor


async def test_a_restore_reads_everything_again_and_merges_nothing_until_an_admin_allows_it(
    world, tmp_path, request
):
    repository, url = await repository_with(world, ALWAYS), world.settings["database_url"]
    held = await approved(world, repository, checks=["ci"])
    other = await approved(world, await repository_with(world, ALWAYS, "other/shop"), checks=["ci"])
    transfer.back_up(parse_url(url), tmp_path / "backup")
    await world.restart()
    meanwhile = await approved(world, repository, checks=["ci"])
    finish_check(meanwhile, "ci")
    await world.settle()
    assert meanwhile.state == "MERGED"  # The live database is not held.
    await world.service.gate.pause(repository.id, by=world.sandbox.accounts["admin"].actor, reason="Lost")
    finish_check(held, "ci")
    await world.settle()
    await world.stop()
    restored, before = f"sqlite:///{shutil.copy(tmp_path / 'backup', tmp_path / 'restored')}", asked(world)
    if url.startswith("postgresql"):
        copy = request.getfixturevalue("postgres").new_database()
        transfer.copy(parse_url(restored), parse_url(copy))
        restored = copy
    await world.start(database_url=restored)
    await world.settle(within=600)
    await world.restart()
    finish_check(other, "ci")
    await world.settle(within=600)
    assert asked(world) == before
    assert held.check.title.startswith("Not merged: an admin must allow merging after a restore")
    assert (held.check.conclusion, (await world.decision(held)).verdict) == ("success", "pass")
    async with visitor(world, "admin") as admin, visitor(world, "author") as writer:
        path = f"/autonomy/{repository.id}/allow-merging"
        assert "Allow merging in all of acme" in (await admin.get("/")).words
        assert [(await each.post(path)).status for each in (writer, admin)] == [403, 303]
    await world.restart()
    await world.settle(within=600)
    assert (held.state, other.state) == ("MERGED", "OPEN")


@pytest.mark.parametrize("from_a_dump", [False, True])
async def test_moving_to_postgresql_holds_nothing_but_a_dump_does(lite, postgres, from_a_dump):
    repository, target = await repository_with(lite, ALWAYS), postgres.new_database()
    await lite.stop()
    transfer.copy(parse_url(lite.settings["database_url"]), parse_url(target))
    await lite.start(database_url=target)
    if from_a_dump:
        await lite.stop()
        with connected(target) as connection:  # As a restored dump does, this makes the table anew.
            assert notes.get(connection, origin.NOTE, str)
            connection.exec_driver_sql("ALTER TABLE notes RENAME TO old")
            connection.exec_driver_sql("CREATE TABLE notes (LIKE old INCLUDING ALL)")
            connection.exec_driver_sql("INSERT INTO notes SELECT * FROM old")
        await lite.start()
    assert (await approved(lite, repository, by=CODEX)).state == ("OPEN" if from_a_dump else "MERGED")

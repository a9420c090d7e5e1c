"""Advisory locks, as two replicas use them."""

import asyncio
from contextlib import suppress

import psycopg
import pytest

from crossgate.jobs import scheduler
from crossgate.sandbox.harness import harness
from crossgate.store import marks, ownership, repositories
from crossgate.store.db.database import open_engine, parse_url
from crossgate.store.marks import Kind, Mark
from crossgate.store.ownership import AdvisoryLocks
from tests.server.rig import until
from tests.store.contents import connected
from tests.support.pulls import CODEX, waiting_pull


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
async def owners(url):
    engine = open_engine(parse_url(url))
    both = [AdvisoryLocks(engine, lambda: None) for _ in range(2)]
    yield both
    for owner in both:
        await owner.close()
    engine.dispose()


async def test_a_repository_has_one_owner_until_that_one_lets_go(owners):
    one, other = owners
    assert await one.hold({1, -1}) == {1, -1}
    lease = one.lease(1)
    assert await other.hold({1, 2}) == {2}
    assert await one.hold({-1}) == {-1}
    assert (await other.hold({1, 2}), lease()) == ({1, 2}, False)


async def test_a_lease_ends_with_its_session_even_if_the_lock_is_taken_again(owners, url):
    owner = owners[0]
    await owner.hold({1})
    lease = owner.lease(1)
    assert lease()
    with connected(url) as connection:
        connection.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'"
        )
    assert await owner.hold({1, 2}) == set()
    assert (await owner.hold({1}), lease()) == ({1}, False)


@pytest.mark.parametrize(("program", "ended"), [("crossgate", True), ("another", False)])
async def test_a_replica_frozen_halfway_through_a_batch_loses_its_locks(
    owners, url, monkeypatch, program, ended
):
    monkeypatch.setattr(ownership, "_SESSION_SECONDS", 1)
    with suppress(psycopg.OperationalError), psycopg.connect(url, application_name=program) as frozen:
        frozen.execute("SET idle_in_transaction_session_timeout = '1s'")
        with frozen.pipeline():
            frozen.execute("SELECT pg_advisory_xact_lock(7)")
            frozen.pgconn.send_flush_request()
            frozen.pgconn.flush()
            await asyncio.sleep(1.2)
            for _ in range(100 if ended else 2):
                if held := await owners[0].hold({7}):
                    break
                await asyncio.sleep(0.1)
    assert bool(held) is ended


async def test_a_mark_made_by_another_replica_wakes_this_one_before_its_poll(url, monkeypatch):
    monkeypatch.setattr(scheduler, "_POLL_SECONDS", 600)
    async with harness(database_url=url) as world:
        pull = await waiting_pull(world)
        pull.review(CODEX)
        mark = Mark(pull.repository.id, Kind.PULL, str(pull.number), pull.repository.installation.id)
        listening = "SELECT FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND state = 'idle'"
        with psycopg.connect(url, autocommit=True) as database:
            await until(lambda: database.execute(listening).fetchall())
        with connected(url) as connection:
            marks.add(connection, [mark], world.sandbox.clock())
        await until(lambda: pull.check.conclusion == "success", 20)


async def test_a_transferred_repository_is_not_retired_by_its_old_installations_listing(url):
    async with harness(database_url=url) as world:
        repository = (await waiting_pull(world)).repository
        repository.transfer(world.sandbox.organisation("other"))
        world.sandbox.webhooks.drop()
        old = world.sandbox.owner("acme").installation.id
        database, blocked = world.service.gate.context.database, "SELECT FROM pg_locks WHERE NOT granted"
        with connected(url) as new_listing:
            repositories.amend(new_listing, repository.id, installation_id=repository.installation.id)
            await database.write(marks.add, [Mark(-old, Kind.INSTALLATION, "", old)], world.sandbox.clock())
            await until(lambda: new_listing.exec_driver_sql(blocked).all())
        await world.settle()
        assert (await database.read(repositories.get, repository.id)).active

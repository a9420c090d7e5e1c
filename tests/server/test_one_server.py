"""One process is killed, stopped or runs out of disk."""

import asyncio
import json
import resource
import sqlite3
from contextlib import closing

import pytest
from yarl import URL

from tests.server.rig import all_show, until
from tests.support.pulls import BY_CLAUDE, CODEX, add_repository


@pytest.fixture
def file(tmp_path):
    return tmp_path / "crossgate.db"


def open_many(rig, count):
    """Give each pull request by the one delivery that tells of it."""
    repository = add_repository(rig)
    pulls = {pull.number: pull for pull in (repository.open_pull([BY_CLAUDE]) for _ in range(count))}
    return {each: pulls[each.payload["number"]] for each in rig.take_deliveries() if each.action == "opened"}


async def test_sigkill_under_load_loses_no_acknowledged_delivery(rig, database_url):
    server, pulls = await rig.start(database_url), open_many(rig, 120)
    unsent, acknowledged, unchecked = iter(pulls), [], []

    async def send():
        for delivery in unsent:
            if (await rig.sandbox.webhooks.send(delivery)).status == 202:
                acknowledged.append(pulls[delivery])
                if len(acknowledged) == 60:
                    server.process.kill()
                    unchecked.extend(pull for pull in acknowledged if pull.check is None)

    await asyncio.gather(*(send() for _ in range(24)))
    await server.ended()
    assert unchecked
    assert len(acknowledged) < len(pulls)
    await rig.start(database_url)
    await until(lambda: all_show(acknowledged, "in_progress"))


async def test_a_stop_answers_the_delivery_in_hand_and_ends_the_write_in_flight(rig, file):
    server = await rig.start(f"sqlite:///{file}")
    (pull,) = await rig.pulls(1, approved=False)
    rig.hold("update_check_run", 1)
    pull.review(CODEX)
    await rig.deliver()
    await until(lambda: rig.held)
    later = pull.repository.open_pull([BY_CLAUDE])
    opened = next(each for each in rig.take_deliveries() if each.action == "opened")
    headers = rig.sandbox.webhooks.headers(opened) | {"Host": "app", "Content-Length": len(opened.body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with closing(sqlite3.connect(file)) as database:
        database.execute("BEGIN IMMEDIATE")  # The delivery waits for its commit.
        reader, writer = await asyncio.open_connection(URL(server.url).host, URL(server.url).port)
        writer.write(f"POST /webhook HTTP/1.1\r\n{head}\r\n".encode() + opened.body)
        assert await server.status("/healthz") == 200  # By now it has read what was sent first.
        server.process.terminate()
        await until(lambda: server.logged("stopping"))
        database.rollback()
        assert b" 202 " in await reader.readline()
        writer.close()
        rig.release()
        assert await server.ended() == 0
        on_head = database.execute("SELECT passing, pending FROM checks WHERE sha = ?", [pull.head.sha])
        assert on_head.fetchall() == [(True, False)]
        assert (later.number,) in database.execute("SELECT number FROM facts").fetchall()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
async def test_a_full_disk_gives_503_and_never_a_false_202(rig, file):
    server, pulls = await rig.start(f"sqlite:///{file}"), open_many(rig, 30)
    room = file.with_name(f"{file.name}-wal").stat().st_size + 200_000
    _, most = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, most))
    replies = {delivery: (await rig.sandbox.webhooks.send(delivery)).status for delivery in pulls}
    assert set(replies.values()) == {202, 503}
    acknowledged = [pulls[delivery] for delivery, status in replies.items() if status == 202]
    with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database:
        stored = {number for (number,) in database.execute("SELECT number FROM facts")}
    assert stored == {pull.number for pull in acknowledged}
    assert await server.status("/healthz") == 200

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (most, most))
    await until(lambda: all_show(acknowledged, "in_progress"))
    assert await rig.deliver([delivery for delivery, status in replies.items() if status == 503]) == {202}
    await until(lambda: all_show(pulls.values(), "in_progress"))


async def test_a_second_process_on_one_sqlite_file_is_refused(rig, file):
    first = await rig.start(f"sqlite:///{file}")
    (link := file.with_name("another name.db")).symlink_to(file)
    second = await rig.launch(f"sqlite:///{link}")
    assert await second.ended() == 2
    cause = f"another Crossgate process is using {file}; several need PostgreSQL"
    assert second.lines == [f"crossgate: CROSSGATE_DATABASE_URL: {cause}\n"]
    assert await first.status("/readyz") == 200


async def test_logs_are_json_that_carries_the_delivery_and_no_credential(rig, postgres):
    url = postgres.new_database().replace("crossgate@", "crossgate:hunter2@")
    server = await rig.start(url, log_level="debug")
    (pull,) = await rig.pulls(1, approved=False)
    rig.sandbox.faults.fail("disconnect", "update_check_run")
    pull.review(CODEX)
    (approval,) = rig.take_deliveries()
    await rig.deliver([approval])
    await until(lambda: pull.check.conclusion == "success")
    server.process.terminate()
    await server.ended()

    entries = [json.loads(line) for line in server.lines]
    assert all({"event", "level", "timestamp"} <= entry.keys() for entry in entries)
    about_it = {entry["event"] for entry in entries if entry.get("delivery") == approval.guid}
    assert about_it >= {"delivery accepted", "job failed", "check written"}
    app = rig.sandbox.app
    credentials = [*rig.sandbox.tokens, *app.private_key.splitlines(), app.webhook_secret, app.client_secret]
    assert [each for each in (*credentials, "hunter2") if each in "".join(server.lines)] == []

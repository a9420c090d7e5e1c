"""`crossgate db backup` and `crossgate db copy`."""

import asyncio
import shutil
import stat

import pytest
from sqlalchemy import delete, func, insert, inspect, select
from typer.testing import CliRunner

from crossgate.cli.db import command
from crossgate.sandbox.harness import harness
from crossgate.store import notes
from crossgate.store.db import tables, transfer
from crossgate.store.db.database import open_database
from tests.store.contents import connected, contents
from tests.support.pulls import CODEX, waiting_pull


def db(*arguments, url=None):
    result = CliRunner().invoke(
        command, list(map(str, arguments)), env={"CROSSGATE_DATABASE_URL": url}, catch_exceptions=False
    )
    return result.exit_code, result.output


def refusal(*arguments, **options):
    status, output = db(*arguments, **options)
    assert (status, output.count("\n")) == (2, 1), output
    return output


def table_names(url):
    with connected(url) as connection:
        return inspect(connection).get_table_names()


@pytest.fixture
async def source(tmp_path):
    url = f"sqlite:///{tmp_path}/my gate.db"
    async with harness(database_url=url) as world:
        await waiting_pull(world)
    return url


@pytest.fixture
def target(postgres):
    return postgres.new_database()


async def test_a_backup_of_a_running_app_is_private_whole_and_can_be_served(world, tmp_path):
    pull, url, file = await waiting_pull(world), world.settings["database_url"], tmp_path / "it's kept.db"
    pull.reword("Nothing declared")
    await world.settle()
    beside = set(tmp_path.iterdir())
    assert db("backup", file, url=url) == (0, f"Wrote {file}.\n")
    assert set(tmp_path.iterdir()) - beside == {file}
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert contents(f"sqlite:///{file}") == contents(url)
    await world.restart(database_url=f"sqlite:///{file}")
    pull.review(CODEX)
    await world.settle()
    assert (await world.decision(pull)).reason == "cross-family-approval"


async def test_a_backup_under_writes_shows_one_moment(world, tmp_path):
    def add_to_two_tables(connection, number):
        connection.execute(insert(tables.installations), {"id": number})
        connection.execute(insert(tables.standings), {"repository_id": number, "data": "{}"})

    database, file, number = world.service.gate.context.database, tmp_path / "backup", 0
    backup = asyncio.create_task(asyncio.to_thread(db, "backup", file, url=world.settings["database_url"]))
    while not backup.done():
        await database.write(add_to_two_tables, number := number + 1)
    assert backup.result()[0] == 0
    found = contents(f"sqlite:///{file}")
    assert len(found["installations"]) == len(found["standings"])


def test_a_backup_overwrites_nothing_and_invents_nothing(source, tmp_path):
    (taken := tmp_path / "taken").write_text("Not a database at all")
    (tmp_path / "empty").touch()
    assert "already exists" in refusal("backup", taken, url=source)
    assert "No such file or directory" in refusal("backup", tmp_path / "no/folder", url=source)
    causes = {"typo": "there is no file", "taken": "not a database", "empty": "not a Crossgate database"}
    for name, cause in causes.items():
        assert cause in refusal("backup", tmp_path / "new", url=f"sqlite:///{tmp_path / name}")
    assert taken.read_text() == "Not a database at all"
    assert {"new", "typo"}.isdisjoint(each.name for each in tmp_path.iterdir())


def test_a_copy_is_whole_and_the_ledger_never_reuses_an_id_either_way(source, target, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "_BATCH", 2)
    entry = contents(source)["decisions"][0]._asdict()
    with connected(source) as connection:
        connection.execute(insert(tables.decisions), entry | {"id": 70})
        connection.execute(delete(tables.decisions).where(tables.decisions.c.id == 70))
    rows = contents(source)
    total = sum(map(len, rows.values()))
    assert db("copy", source, target) == (0, f"Copied and verified {total} rows in {len(rows)} tables.\n")
    assert contents(target) == rows
    db("backup", tmp_path / "back", url=target)
    del entry["id"]
    for url in (target, f"sqlite:///{tmp_path}/back"):
        with connected(url) as connection:
            assert connection.scalar(insert(tables.decisions).returning(tables.decisions.c.id), entry) == 71
    with connected(target) as connection:
        next_fact = connection.scalar(select(func.nextval(func.pg_get_serial_sequence("facts", "id"))))
        assert next_fact == max(row.id for row in rows["facts"]) + 1


def test_a_copy_takes_what_a_killed_server_left_in_the_write_ahead_log(source, target, tmp_path):
    with open_database(source) as database:
        with database.engine.begin() as connection:
            notes.save(connection, "last words", 1)
        for suffix in ("", "-wal"):
            shutil.copy(f"{database.engine.url.database}{suffix}", tmp_path / f"killed.db{suffix}")
    assert db("copy", tmp_path / "killed.db", url=target)[0] == 0
    assert ("last words", "1") in contents(target)["notes"]


def test_a_copy_refuses_a_source_in_use_and_a_target_that_is_not_empty(source, target):
    with open_database(source):
        assert "another Crossgate process is using" in refusal("copy", source, target)
    assert table_names(target) == []
    with connected(target) as connection:
        connection.exec_driver_sql("CREATE TABLE invoices (id integer)")
    assert "is not empty: it has the table invoices" in refusal("copy", source, target)
    assert table_names(target) == ["invoices"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("INSERT INTO notes VALUES ('a', 'null' || char(0))", "a row of notes cannot be copied"),
        ("UPDATE pulls SET number = 1.5", "the copy of pulls differs from its source"),
        ("DROP TABLE heads", "the source has no table heads"),
        ("ALTER TABLE pulls ADD COLUMN extra", "the source's table pulls has other columns"),
        ("UPDATE alembic_version SET version_num = '9999'", "written by a newer Crossgate"),
    ],
)
def test_a_copy_that_cannot_be_whole_leaves_the_target_empty(source, target, damage, cause):
    with connected(source) as connection:
        connection.exec_driver_sql(damage)
    assert cause in refusal("copy", source, target)
    assert table_names(target) == []


def test_wrong_arguments_are_named_without_the_password(source, target, tmp_path):
    secret = target.replace("crossgate@", "crossgate:hunter2@")
    causes = {
        (secret, source): "SOURCE must be SQLite",
        (source,): "CROSSGATE_DATABASE_URL must be postgresql://",
        (source, secret.replace("postgresql", "mysql")): "TARGET must be",
        (source, f"{secret}_typo"): "does not exist",
        (tmp_path / "typo.db", secret): "there is no file",
    }
    for arguments, cause in causes.items():
        output = refusal("copy", *arguments)
        assert (cause in output, "hunter2" in output) == (True, False), output

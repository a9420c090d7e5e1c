from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect

from crossgate.store.db.database import StoreError, open_database
from crossgate.store.db.schema import begin_migration, upgrade
from crossgate.store.db.tables import metadata
from tests.store.contents import connected


def start_on(url):
    with open_database(url):
        pass


def test_the_migrations_make_exactly_the_tables(database_url):
    start_on(database_url)
    with connected(database_url) as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        for name, table in metadata.tables.items():  # Alembic does not compare primary keys.
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_a_replica_that_starts_during_anothers_migration_waits_for_it(postgres):
    url = postgres.new_database()
    with ThreadPoolExecutor(1) as thread:
        with connected(url) as first:
            begin_migration(first)
            upgrade(first, "head")
            second = thread.submit(start_on, url)
            while (
                not second.done()
                and not first.exec_driver_sql("SELECT 1 FROM pg_locks WHERE NOT granted").all()
            ):
                pass
        second.result()
    with connected(url) as connection:
        assert len(connection.exec_driver_sql("SELECT * FROM alembic_version").all()) == 1


def test_a_newer_schema_is_refused(database_url):
    start_on(database_url)
    with connected(database_url) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="written by a newer Crossgate"):
        start_on(database_url)


def test_a_migration_that_fails_changes_nothing(database_url):
    with connected(database_url) as connection:
        connection.exec_driver_sql("CREATE TABLE repositories (id integer)")
    with pytest.raises(StoreError, match="already exists"):
        start_on(database_url)
    with connected(database_url) as connection:
        assert inspect(connection).get_table_names() == ["repositories"]

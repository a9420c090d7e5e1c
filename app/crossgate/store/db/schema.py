"""Bring a database to the newest schema."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine

# A lock with two keys cannot collide with the one-key locks on repositories.
_MIGRATION_LOCK = "SELECT pg_advisory_xact_lock(1129469511, 1)"


class SchemaError(Exception):
    pass


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "crossgate.store:migrations")
    return config


def migrate(engine: Engine) -> None:
    """Migrate in one transaction."""
    with engine.begin() as connection:
        begin_migration(connection)
        upgrade(connection, "head")


def begin_migration(connection: Connection) -> None:
    """Replicas that start together take turns, each until its transaction ends."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")
        connection.exec_driver_sql(_MIGRATION_LOCK)
    else:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver would commit each table by itself.


def upgrade(connection: Connection, revision: str) -> None:
    config = alembic_config()
    config.attributes["connection"] = connection
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise SchemaError(f"the database was written by a newer Crossgate ({error})") from error

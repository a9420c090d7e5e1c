"""Telling a restored database from the one that was in use.

A backup file is flagged in its header, so any copy of it is too. PostgreSQL keeps a note of the object ids
that it gave the database, which differ in whatever is made from a dump.
"""

from sqlalchemy import Connection, delete, select, text

from crossgate.store.db.rows import put, to_json
from crossgate.store.db.tables import notes

NOTE = "home"
FLAG_AS_BACKUP = "PRAGMA user_version = 1"
_OBJECT_IDS = text(
    "SELECT oid || ':' || CAST(CAST('notes' AS regclass) AS oid) FROM pg_database"
    " WHERE datname = current_database()"
)


def _home(connection: Connection) -> str | None:
    home: str | None = connection.scalar(select(notes.c.data).where(notes.c.name == NOTE))
    return home


def is_restored(connection: Connection) -> bool:
    if connection.dialect.name == "sqlite":
        return bool(connection.scalar(text("PRAGMA user_version")))
    return _home(connection) not in (None, to_json(connection.scalar(_OBJECT_IDS)))


def is_in_use(connection: Connection) -> bool:
    return not is_restored(connection) and (connection.dialect.name == "sqlite" or bool(_home(connection)))


def note_in_use(connection: Connection) -> None:
    """Record that this database is the one in use, so that it no longer counts as restored."""
    if connection.dialect.name == "sqlite":
        # This comes first to open the transaction, which the driver does not do for a pragma.
        connection.execute(delete(notes).where(notes.c.name == NOTE))
        connection.execute(text("PRAGMA user_version = 0"))
    else:
        put(connection, notes, name=NOTE, data=to_json(connection.scalar(_OBJECT_IDS)))


def flag_copy_of_backup(postgres: Connection) -> None:
    put(postgres, notes, name=NOTE, data=to_json("a backup"))

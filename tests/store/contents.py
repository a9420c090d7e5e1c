"""Looking into a database from outside the app."""

from contextlib import contextmanager

from sqlalchemy import select

from crossgate.store.db.database import open_engine, parse_url
from crossgate.store.db.tables import metadata


@contextmanager
def connected(url):
    engine = open_engine(parse_url(url))
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def contents(url):
    """Give every table's rows, in one order for both databases."""
    with connected(url) as connection:
        return {
            name: sorted(connection.execute(select(table)), key=repr)
            for name, table in metadata.tables.items()
        }

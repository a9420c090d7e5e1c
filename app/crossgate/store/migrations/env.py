"""Alembic's entry point. The caller brings the connection and its transaction."""

from alembic import context

from crossgate.store.db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()

"""Marks say whether they can change a verdict, and for how long their subject is watched."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # What an older mark stands for is not known, so it is taken as news.
    op.add_column("marks", sa.Column("news", sa.BigInteger(), nullable=False, server_default="1"))
    op.add_column("marks", sa.Column("watch_until", sa.Double(), nullable=False, server_default="0"))

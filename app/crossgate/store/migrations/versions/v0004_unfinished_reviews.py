"""A review keeps the money that is held for its calls, and the answers that it has had."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("reviews", sa.Column("reserved", sa.Double(), nullable=False, server_default="0"))
    op.add_column("reviews", sa.Column("answers", sa.Text()))

"""Remember which pull requests share work."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "past_heads",
        sa.Column("repository_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("sha", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("repository_id", "sha", "number"),
    )
    op.create_index("ix_past_heads_pull", "past_heads", ["repository_id", "number"])
    op.create_table(
        "followers",
        sa.Column("repository_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("source", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("repository_id", "source", "number"),
    )
    op.create_index("ix_followers_pull", "followers", ["repository_id", "number"])
    op.add_column("pulls", sa.Column("facts_passed_on", sa.Integer(), nullable=True))
    op.execute(
        "INSERT INTO past_heads (repository_id, sha, number) "
        "SELECT repository_id, head, number FROM pulls WHERE head IS NOT NULL"
    )

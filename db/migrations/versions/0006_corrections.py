"""Retired rows, aliases of renumbered ids, and undo records."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "retired_submissions",
        sa.Column("submission_id", sa.Text(), primary_key=True),
        sa.Column("retired_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "retired_reviews",
        sa.Column("review_key", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("retired_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "id_aliases",
        sa.Column("table_name", sa.Text(), primary_key=True),
        sa.Column("source_id", sa.Text(), primary_key=True),
        sa.Column("stored_id", sa.Text(), nullable=False),
    )
    op.create_table(
        "undo_records",
        sa.Column("load_id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("block_index", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("block", sa.LargeBinary(), nullable=False),
    )

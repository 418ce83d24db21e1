"""The log's outline and revision, and a run's added signals. The next run fills the outline from the rows."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "outline",
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("place", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("block", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("table_name", "place", name=op.f("pk_outline")),
    )
    log_state = op.create_table(
        "log_state",
        sa.Column("log_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("log_id", name=op.f("pk_log_state")),
    )
    op.add_column("runs", sa.Column("added", sa.JSON()))
    op.bulk_insert(log_state, [{"log_id": 1, "revision": 0}])

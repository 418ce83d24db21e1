"""The log rows behind findings. The next run fills the table."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "finding_evidence",
        sa.Column("digest", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("submission_id", sa.Text(), nullable=False, index=True),
        sa.Column("signal", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("row_count", sa.Integer(), nullable=False),
        sa.Column("row_keys", sa.JSON(), nullable=False),
    )

"""Conflicts of interest that outlast an erasure, and a counter that cancels earlier password links."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("accounts", sa.Column("invitation_count", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "erased_conflicts",
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint", "submission_id", name=op.f("pk_erased_conflicts")),
    )

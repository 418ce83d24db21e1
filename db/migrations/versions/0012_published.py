"""The provenance of values from the published record, and imported retractions."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "published_articles",
        sa.Column("submission_id", sa.Text(), primary_key=True),
        sa.Column("fields", sa.Text(), nullable=False),
    )
    op.create_table(
        "retractions",
        sa.Column("doi", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("retracted_at", sa.DateTime(), nullable=False),
    )
    op.add_column("loads", sa.Column("is_published", sa.Boolean()))

"""Article types, DOIs, review ids, suggested reviewers and references."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("article_type", sa.Text()))
    op.add_column("submissions", sa.Column("doi", sa.Text()))
    op.add_column("reviews", sa.Column("review_id", sa.Text()))
    op.create_table(
        "suggestions",
        sa.Column("suggestion_key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("email", sa.Text()),
        sa.Column("affiliation", sa.Text()),
        sa.Column("orcid", sa.Text()),
        sa.Column("digest", sa.BigInteger()),
        sa.PrimaryKeyConstraint("suggestion_key", name=op.f("pk_suggestions")),
    )
    op.create_index(op.f("ix_suggestions_submission_id"), "suggestions", ["submission_id"])
    op.create_table(
        "cited_works",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("doi", sa.Text(), nullable=False),
        sa.Column("added_at", sa.DateTime()),
        sa.Column("digest", sa.BigInteger()),
        sa.PrimaryKeyConstraint("submission_id", "doi", name=op.f("pk_cited_works")),
    )
    # The cached blocks lack the new columns. The next run rebuilds them.
    op.execute("DELETE FROM outline WHERE table_name IN ('submissions', 'reviews')")

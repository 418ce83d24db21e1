"""Text vectors, models, runs and scores."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "text_vectors",
        sa.Column("block_key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("purpose", sa.BigInteger(), nullable=False),
        sa.Column("text_keys", sa.LargeBinary(), nullable=False),
        sa.Column("sketches", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("block_key", name=op.f("pk_text_vectors")),
    )
    op.create_table(
        "searches",
        sa.Column("search_key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("genre", sa.Text(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("search_key", name=op.f("pk_searches")),
    )
    op.create_table(
        "models",
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("weights", sa.LargeBinary(), nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("version", name=op.f("pk_models")),
    )
    op.create_table(
        "runs",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("false_alarms", sa.Double(), nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("submissions", sa.Integer(), nullable=False),
        sa.Column("flagged", sa.Integer(), nullable=False),
        sa.Column("not_run", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_runs")),
    )
    op.create_table(
        "scores",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("author_deviation", sa.Double(), nullable=False),
        sa.Column("reviewer_deviation", sa.Double(), nullable=False),
        sa.Column("case_id", sa.Text()),
        sa.PrimaryKeyConstraint("submission_id", name=op.f("pk_scores")),
    )
    op.create_index(op.f("ix_scores_case_id"), "scores", ["case_id"])
    op.create_table(
        "deviations",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text()),
        sa.Column("deviation", sa.Double(), nullable=False),
    )
    op.create_index(op.f("ix_deviations_submission_id"), "deviations", ["submission_id"])
    op.create_table(
        "findings",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("signal", sa.Text(), nullable=False),
        sa.Column("surprise", sa.Double(), nullable=False),
        sa.Column("person_id", sa.Text()),
        sa.Column("other_person_id", sa.Text()),
        sa.Column("related", sa.JSON(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
    )
    op.create_index(op.f("ix_findings_submission_id"), "findings", ["submission_id"])

"""The cleaned log, and the record of its loads."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "submissions",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("submitted_at", sa.DateTime(), nullable=False),
        sa.Column("journal", sa.Text()),
        sa.Column("section", sa.Text()),
        sa.Column("digest", sa.BigInteger()),
        sa.Column("title", sa.Text()),
        sa.Column("abstract", sa.Text()),
        sa.Column("submitter_id", sa.Text()),
        sa.Column("editor_id", sa.Text()),
        sa.Column("decision", sa.Text()),
        sa.Column("decided_at", sa.DateTime()),
        sa.Column("published_at", sa.DateTime()),
        sa.Column("previous_id", sa.Text()),
        sa.Column("authors", sa.Text()),
        sa.PrimaryKeyConstraint("submission_id", name=op.f("pk_submissions")),
    )
    op.create_table(
        "people",
        sa.Column("person_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("email", sa.Text()),
        sa.Column("affiliation", sa.Text()),
        sa.Column("country", sa.Text()),
        sa.Column("orcid", sa.Text()),
        sa.Column("registered_at", sa.DateTime()),
        sa.Column("digest", sa.BigInteger()),
        sa.PrimaryKeyConstraint("person_id", name=op.f("pk_people")),
    )
    op.create_table(
        "authorships",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer()),
        sa.Column("added_at", sa.DateTime()),
        sa.Column("removed_at", sa.DateTime()),
        sa.Column("digest", sa.BigInteger()),
        sa.PrimaryKeyConstraint("submission_id", "person_id", name=op.f("pk_authorships")),
    )
    op.create_index(op.f("ix_authorships_person_id"), "authorships", ["person_id"])
    op.create_table(
        "reviews",
        sa.Column("review_key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("reviewer_id", sa.Text()),
        sa.Column("round", sa.Integer()),
        sa.Column("suggested_by_author", sa.Boolean()),
        sa.Column("invited_at", sa.DateTime()),
        sa.Column("responded_at", sa.DateTime()),
        sa.Column("completed_at", sa.DateTime()),
        sa.Column("declined", sa.Boolean()),
        sa.Column("recommendation", sa.Text()),
        sa.Column("digest", sa.BigInteger()),
        sa.Column("text", sa.Text()),
        sa.PrimaryKeyConstraint("review_key", name=op.f("pk_reviews")),
    )
    op.create_index(op.f("ix_reviews_reviewer_id"), "reviews", ["reviewer_id"])
    op.create_index(op.f("ix_reviews_submission_id"), "reviews", ["submission_id"])
    op.create_table(
        "events",
        sa.Column("event_key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("person_id", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Text()),
        sa.Column("ip", sa.Text()),
        sa.Column("device", sa.Text()),
        sa.Column("digest", sa.BigInteger()),
        sa.PrimaryKeyConstraint("event_key", name=op.f("pk_events")),
    )
    op.create_index(op.f("ix_events_person_id_at"), "events", ["person_id", "at"])
    op.create_table(
        "labels",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("labelled_at", sa.DateTime()),
        sa.Column("digest", sa.BigInteger()),
        sa.PrimaryKeyConstraint("submission_id", name=op.f("pk_labels")),
    )
    op.create_table(
        "set_aside",
        sa.Column("set_aside_key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("loaded_at", sa.DateTime(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("column_name", sa.Text()),
        sa.Column("whole_row", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Text()),
        sa.Column("person_id", sa.Text()),
        sa.Column("cells", sa.Text()),
        sa.PrimaryKeyConstraint("set_aside_key", name=op.f("pk_set_aside")),
    )
    op.create_table(
        "loads",
        sa.Column("load_id", sa.Integer(), nullable=False),
        sa.Column("loaded_at", sa.DateTime(), nullable=False),
        sa.Column("system", sa.Text(), nullable=False),
        sa.Column("newest", sa.DateTime()),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.Column("filled", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("load_id", name=op.f("pk_loads")),
    )
    op.create_table(
        "mappings",
        sa.Column("system", sa.Text(), nullable=False),
        sa.Column("mapping", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("system", name=op.f("pk_mappings")),
    )

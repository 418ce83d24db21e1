"""The watch list and rules."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "watch_entries",
        sa.Column("entry_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("added_at", sa.DateTime(), nullable=False),
        sa.Column("after_run", sa.Integer(), nullable=False),
        sa.Column("until", sa.Date(), nullable=False),
        sa.Column("journals", sa.JSON(none_as_null=True)),
        sa.Column("case_number", sa.Integer()),
        sa.Column("covered_ids", sa.JSON(), nullable=False),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("end_action", sa.Text()),
        sa.PrimaryKeyConstraint("entry_id", name=op.f("pk_watch_entries")),
    )
    op.create_index(op.f("ix_watch_entries_value"), "watch_entries", ["value"])
    op.create_table(
        "watch_events",
        sa.Column("event_id", sa.Integer(), nullable=False),
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("until", sa.Date()),
        sa.PrimaryKeyConstraint("event_id", name=op.f("pk_watch_events")),
    )
    op.create_index(op.f("ix_watch_events_entry_id"), "watch_events", ["entry_id"])
    op.create_table(
        "rules",
        sa.Column("rule_id", sa.Integer(), nullable=False),
        sa.Column("journal", sa.Text(), nullable=False),
        sa.Column("article_type", sa.Text()),
        sa.Column("section", sa.Text()),
        sa.Column("signals", sa.JSON(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("added_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("ended_by", sa.Text()),
        sa.PrimaryKeyConstraint("rule_id", name=op.f("pk_rules")),
    )
    op.create_table(
        "hidden_flags",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("rule_id", sa.Integer()),
        sa.PrimaryKeyConstraint("submission_id", name=op.f("pk_hidden_flags")),
    )

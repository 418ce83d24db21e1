"""Accounts, the history of cases, finished nights and privacy."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    desk = op.create_table(
        "desk",
        sa.Column("desk_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("erased", sa.Integer(), nullable=False),
        sa.Column("retention_days", sa.Integer()),
        sa.PrimaryKeyConstraint("desk_id", name=op.f("pk_desk")),
    )
    op.bulk_insert(desk, [{"desk_id": 1, "secret": secrets.token_hex(32), "revision": 0, "erased": 0}])
    op.create_table(
        "accounts",
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("administrator", sa.Boolean(), nullable=False),
        sa.Column("journals", sa.JSON()),
        sa.Column("people", sa.JSON(), nullable=False),
        sa.Column("password_hash", sa.Text()),
        sa.Column("token_hash", sa.Text()),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("seen_run", sa.Integer(), nullable=False),
        sa.Column("earlier_run", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("email", name=op.f("pk_accounts")),
    )
    op.create_table(
        "history",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("assignee", sa.Text()),
        sa.Column("follow_up", sa.Date()),
        sa.Column("judged_at", sa.DateTime()),
        sa.Column("evidence", sa.JSON()),
        sa.Column("step", sa.Integer()),
        sa.Column("before", sa.Integer()),
        sa.PrimaryKeyConstraint("submission_id", "revision", name=op.f("pk_history")),
    )
    op.create_index(op.f("ix_history_revision"), "history", ["revision"])
    op.create_table(
        "sightings",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("first_run", sa.Integer(), nullable=False),
        sa.Column("changed_run", sa.Integer(), nullable=False),
        sa.Column("marks", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("submission_id", name=op.f("pk_sightings")),
    )
    op.create_table(
        "audits",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("drawn_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("submission_id", name=op.f("pk_audits")),
    )
    op.create_table(
        "nights",
        sa.Column("run_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("source_key", sa.Text(), nullable=False),
        sa.Column("sizes", sa.JSON(), nullable=False),
        sa.Column("alerts", sa.JSON(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("noticed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_nights")),
    )
    op.create_table(
        "erasures",
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint", name=op.f("pk_erasures")),
    )

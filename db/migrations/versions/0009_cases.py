"""Stored cases. Existing flags and verdicts get case numbers, and verdicts the hashes of today's rows."""

import sqlalchemy as sa
from alembic import op

from db.cell_hashes import hash_verdict_rows

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    cases = op.create_table(
        "cases",
        sa.Column("case_number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("merged_into", sa.Integer()),
        sa.PrimaryKeyConstraint("case_number", name=op.f("pk_cases")),
    )
    case_submissions = op.create_table(
        "case_submissions",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("case_number", sa.Integer(), nullable=False),
        sa.Column("joined_at", sa.DateTime()),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("submission_id", name=op.f("pk_case_submissions")),
    )
    op.create_table(
        "case_people",
        sa.Column("case_number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("person_id", sa.Text(), nullable=False),
        sa.Column("finding", sa.Text()),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("case_number", "person_id", name=op.f("pk_case_people")),
    )
    op.create_table(
        "case_events",
        sa.Column("case_number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("revision", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("covered_ids", sa.JSON(), nullable=False),
        sa.Column("submission_ids", sa.JSON(), nullable=False),
        sa.Column("person_id", sa.Text()),
        sa.Column("other_case_number", sa.Integer()),
        sa.Column("value", sa.Text()),
        sa.PrimaryKeyConstraint("case_number", "revision", name=op.f("pk_case_events")),
    )
    op.create_table(
        "case_attachments",
        sa.Column("attachment_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("byte_count", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("attachment_id", name=op.f("pk_case_attachments")),
    )
    op.create_table(
        "submission_arrivals",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("submission_id", name=op.f("pk_submission_arrivals")),
    )
    op.create_table(
        "verdict_changes",
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("judged_at", sa.DateTime(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("changes", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("submission_id", "judged_at", name=op.f("pk_verdict_changes")),
    )
    op.create_table(
        "saved_requests",
        sa.Column("request_key", sa.Text(), nullable=False),
        sa.Column("saved_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("request_key", name=op.f("pk_saved_requests")),
    )
    for table_name, column_name in (
        ("cases", "revision"),
        ("cases", "merged_into"),
        ("case_submissions", "case_number"),
        ("case_people", "person_id"),
        ("verdict_changes", "revision"),
        ("saved_requests", "saved_at"),
    ):
        op.create_index(op.f(f"ix_{table_name}_{column_name}"), table_name, [column_name])
    op.add_column("history", sa.Column("row_hashes", sa.JSON()))
    _number_cases(cases, case_submissions)
    _hash_verdicts()


def _number_cases(cases: sa.Table, case_submissions: sa.Table) -> None:
    """Number the flagged groups. A submission that was acted on but is not flagged rejoins its old group."""
    connection = op.get_bind()
    flagged = connection.execute(sa.text("SELECT submission_id, case_id FROM scores WHERE flagged"))
    groups = {submission_id: f"flagged {case_id or submission_id}" for submission_id, case_id in flagged}
    history = connection.execute(sa.text("SELECT submission_id, case_id FROM history ORDER BY revision"))
    old_case_ids = {row.submission_id: row.case_id for row in history}
    current_groups = {case_id: groups[key] for key, case_id in old_case_ids.items() if key in groups}
    for submission_id, case_id in old_case_ids.items():
        fallback = groups.get(case_id, f"judged {case_id}")
        groups.setdefault(submission_id, current_groups.get(case_id, fallback))
    numbers = {group: number for number, group in enumerate(sorted(set(groups.values())), 1)}
    if numbers:
        op.bulk_insert(cases, [{"case_number": number, "revision": 0} for number in numbers.values()])
        members = [
            {"submission_id": key, "case_number": numbers[group], "pinned": False}
            for key, group in groups.items()
        ]
        op.bulk_insert(case_submissions, members)


def _hash_verdicts() -> None:
    connection = op.get_bind()
    history = sa.table(
        "history",
        sa.column("submission_id"),
        sa.column("revision"),
        sa.column("evidence", sa.JSON()),
        sa.column("row_hashes", sa.JSON()),
    )
    verdicts = [row for row in connection.execute(sa.select(history)) if row.evidence]
    if not verdicts:
        return
    # Submissions that are loaded but not yet scored are part of the rows as they stand.
    op.execute(
        "INSERT INTO submission_arrivals SELECT submission_id, 0 FROM submissions"
        " WHERE NOT EXISTS (SELECT 1 FROM scores WHERE scores.submission_id = submissions.submission_id)"
    )
    run_id = connection.scalar(sa.text("SELECT coalesce(max(run_id), 0) FROM runs"))
    hashes = hash_verdict_rows(connection, [(row.submission_id, row.evidence) for row in verdicts], run_id)
    connection.execute(
        sa.update(history).where(
            history.c.submission_id == sa.bindparam("key"), history.c.revision == sa.bindparam("number")
        ),
        [
            {"key": row.submission_id, "number": row.revision, "row_hashes": row_hashes}
            for row, row_hashes in zip(verdicts, hashes, strict=True)
        ],
    )

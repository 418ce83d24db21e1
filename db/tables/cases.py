"""Tables of stored cases: their submissions, people, events and attachments, and changes since a verdict."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Integer, LargeBinary, Table, Text

from db.tables.base import metadata

# Rows are never deleted, so a number is never reused.
cases = Table(
    "cases",
    metadata,
    Column("case_number", Integer, primary_key=True, autoincrement=False),
    # The history revision at which an editor last changed the case; 0 if none has.
    Column("revision", Integer, nullable=False, index=True),
    # The case that now holds this one's submissions. That case is not itself merged.
    Column("merged_into", Integer, index=True),
)

# A run only adds rows. A submission that is no longer flagged keeps its row, and so its case number.
case_submissions = Table(
    "case_submissions",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("case_number", Integer, nullable=False, index=True),
    Column("joined_at", DateTime),  # Null if it has been a member since the case was stored.
    # Whether an editor's work keeps it in the queue even if it is not flagged and has no verdict.
    Column("pinned", Boolean, nullable=False),
)

case_people = Table(
    "case_people",
    metadata,
    Column("case_number", Integer, primary_key=True, autoincrement=False),
    Column("person_id", Text, primary_key=True, index=True),
    Column("finding", Text),  # "responsible", "affected", "cleared", or null while undecided.
    Column("revision", Integer, nullable=False),  # Of the event that last set `finding`.
)

# Append-only, erasure aside. Actions on a case as a whole; those on its submissions are in `history`.
case_events = Table(
    "case_events",
    metadata,
    Column("case_number", Integer, primary_key=True, autoincrement=False),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("at", DateTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("note", Text, nullable=False),
    # The members that the actor could see. Only an account that can see them all may read the note or file.
    Column("covered_ids", JSON, nullable=False),
    Column("submission_ids", JSON, nullable=False),  # Those that were added, removed or moved.
    Column("person_id", Text),
    Column("other_case_number", Integer),
    Column("value", Text),  # A person's finding, or an outcome.
)

# `attachment_id` is the revision of the event that attached the file.
case_attachments = Table(
    "case_attachments",
    metadata,
    Column("attachment_id", Integer, primary_key=True, autoincrement=False),
    Column("file_name", Text, nullable=False),
    Column("byte_count", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

# The run that first scored a submission. Those that were in the first run have no row.
submission_arrivals = Table(
    "submission_arrivals",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("run_id", Integer, nullable=False),
)

# What has changed in the rows behind the verdict that was given on `submission_id` at `judged_at`.
verdict_changes = Table(
    "verdict_changes",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("judged_at", DateTime, primary_key=True),
    Column("run_id", Integer, nullable=False),  # The run that last found a further change.
    Column("revision", Integer, nullable=False, index=True),
    Column("changes", JSON, nullable=False),
)

# Hashes of the forms that were saved recently, by which a form that is sent twice takes effect once.
saved_requests = Table(
    "saved_requests",
    metadata,
    Column("request_key", Text, primary_key=True),
    Column("saved_at", DateTime, nullable=False, index=True),
)

"""Tables of editors' standing instructions to the screening: the watch list and rules for honest customs."""

from sqlalchemy import JSON, Column, Date, DateTime, Integer, Table, Text

from db.tables.base import metadata

# A row is deleted only by erasure.
watch_entries = Table(
    "watch_entries",
    metadata,
    Column("entry_id", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("value", Text, nullable=False, index=True),  # Normalized. For a person, the stored id.
    Column("person_id", Text),  # Equal to `value` for a person, and otherwise null.
    Column("reason", Text, nullable=False),  # Empty for an entry from a case.
    Column("owner", Text, nullable=False),  # An account's email; empty for the command line.
    Column("added_at", DateTime, nullable=False),
    Column("after_run", Integer, nullable=False),  # The latest run at `added_at`, or 0.
    Column("until", Date, nullable=False),  # The last day on which it applies.
    Column(
        "journals", JSON(none_as_null=True)
    ),  # The owner's journals, or null for all. Limits who reads it.
    Column("case_number", Integer),  # The confirmed case that it comes from,
    Column(
        "covered_ids", JSON, nullable=False
    ),  # and the submissions of that case that implicate the person.
    Column("ended_at", DateTime),
    Column("end_action", Text),  # "removed" by an editor, or "withdrawn" because its case changed.
)

# Append-only. The rows of an erased entry stay, without their notes, so that its id is never reused.
watch_events = Table(
    "watch_events",
    metadata,
    Column("event_id", Integer, primary_key=True),
    Column("entry_id", Integer, nullable=False, index=True),
    Column("at", DateTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("until", Date),
)

# Rows are never deleted. A null article type or section stands for any.
rules = Table(
    "rules",
    metadata,
    Column("rule_id", Integer, primary_key=True),
    Column("journal", Text, nullable=False),
    Column("article_type", Text),
    Column("section", Text),
    Column("signals", JSON, nullable=False),
    Column("reason", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("added_at", DateTime, nullable=False),
    Column("ended_at", DateTime),
    Column("ended_by", Text),
)

# The submissions that the latest run would have flagged without the rules.
hidden_flags = Table(
    "hidden_flags",
    metadata,
    Column("submission_id", Text, primary_key=True),
    # The first rule that covers it; null if it was flagged by association with a covered submission.
    Column("rule_id", Integer),
)

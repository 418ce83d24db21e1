"""Tables of the review service: accounts, case history and privacy settings."""

from sqlalchemy import JSON, Boolean, Column, Date, DateTime, Integer, Table, Text

from db.tables.base import metadata

# Exactly one row. Every write to the history first increments `revision`, which serializes the writers.
state = Table(
    "desk",
    metadata,
    Column("desk_id", Integer, primary_key=True, autoincrement=False),
    Column("secret", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("erased", Integer, nullable=False),
    Column("retention_days", Integer),
)

accounts = Table(
    "accounts",
    metadata,
    Column("email", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("administrator", Boolean, nullable=False),
    # Null for every journal.
    Column("journals", JSON(none_as_null=True)),
    # The holder's own ids in the log, beyond those that the email finds.
    Column("people", JSON, nullable=False),
    Column("password_hash", Text),
    Column("token_hash", Text),
    # Sessions and invitations carry this value, so changing it ends them all.
    Column("stamp", Text, nullable=False),
    # The latest run whose queue the holder has opened, and the one opened before that.
    Column("seen_run", Integer, nullable=False),
    Column("earlier_run", Integer, nullable=False),
    # An invitation carries the count at which it was made, so a new one cancels it.
    Column("invitation_count", Integer, nullable=False, server_default="0"),
)

# Append-only, erasure aside. A row is one action and the resulting state; the latest row is current.
history = Table(
    "history",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True, autoincrement=False, index=True),
    Column("at", DateTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("case_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("kind", Text),
    Column("assignee", Text),
    Column("follow_up", Date),
    Column("judged_at", DateTime),
    # The findings, score and settings at the verdict.
    Column("evidence", JSON(none_as_null=True)),
    # The revision that an undo would revert, and the one whose state it would restore.
    Column("step", Integer),
    Column("before", Integer),
    # The latest run at the verdict and the hashes of the rows behind it: see db.cell_hashes.
    Column("row_hashes", JSON(none_as_null=True)),
)

# When each submission was first flagged and last gained evidence. `marks` are hashes of all seen so far.
sightings = Table(
    "sightings",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("first_run", Integer, nullable=False),
    Column("changed_run", Integer, nullable=False),
    Column("marks", JSON, nullable=False),
)

audits = Table(
    "audits",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("drawn_at", DateTime, nullable=False),
)

# One row per finished `nightly`, written last: after a crash, the next run reports the same changes.
nights = Table(
    "nights",
    metadata,
    Column("run_id", Integer, primary_key=True, autoincrement=False),
    Column("source_key", Text, nullable=False),
    # Table name -> its rows in that night's export.
    Column("sizes", JSON, nullable=False),
    Column("alerts", JSON, nullable=False),
    Column("digest", Text, nullable=False),
    Column("noticed", Boolean, nullable=False),
)

# Keyed hashes of what identified erased people, so that later loads can leave them out.
erasures = Table(
    "erasures",
    metadata,
    Column("fingerprint", Text, primary_key=True),
)

# The submissions in which an erased person took part, under keyed hashes of their emails, ids and names, so
# that those cases stay hidden from their account.
erased_conflicts = Table(
    "erased_conflicts",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("submission_id", Text, primary_key=True),
)

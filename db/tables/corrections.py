"""Tables that track corrections at the source: deleted rows, renumbered ids, and the data to undo a load."""

from sqlalchemy import BigInteger, Column, DateTime, Integer, LargeBinary, Table, Text

from db.tables.base import metadata

# A retired row is one that its source no longer has. It stays in its table, but is not evidence.
retired_submissions = Table(
    "retired_submissions",
    metadata,
    Column("submission_id", Text, primary_key=True),
    Column("retired_at", DateTime, nullable=False),
)

retired_reviews = Table(
    "retired_reviews",
    metadata,
    Column("review_key", BigInteger, primary_key=True, autoincrement=False),
    Column("retired_at", DateTime, nullable=False),
)

# The ids that a source gives to rows that are stored under the ids from before a renumbering.
id_aliases = Table(
    "id_aliases",
    metadata,
    Column("table_name", Text, primary_key=True),
    Column("source_id", Text, primary_key=True),
    Column("stored_id", Text, nullable=False),
)

# What the latest loads changed: see db.repositories.undo_records. A block is an Arrow table.
undo_records = Table(
    "undo_records",
    metadata,
    Column("load_id", Integer, primary_key=True, autoincrement=False),
    Column("block_index", Integer, primary_key=True, autoincrement=False),
    Column("table_name", Text, nullable=False),
    Column("operation", Text, nullable=False),
    Column("block", LargeBinary, nullable=False),
)

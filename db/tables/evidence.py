"""The log rows behind the findings of flagged submissions, as of the latest run."""

from sqlalchemy import JSON, BigInteger, Column, Integer, Table, Text

from db.tables.base import metadata

# A row per finding and set of log rows. `name` is the placeholder of the sentence that counts the set.
finding_evidence = Table(
    "finding_evidence",
    metadata,
    Column("digest", BigInteger, primary_key=True, autoincrement=False),
    Column("submission_id", Text, nullable=False, index=True),
    Column("signal", Text, nullable=False),
    Column("person_id", Text),
    Column("name", Text, nullable=False),
    Column("table_name", Text, nullable=False),
    Column("row_count", Integer, nullable=False),
    # For each of the first rows, its values of db.repositories.evidence.ROW_KEY_COLUMNS.
    Column("row_keys", JSON, nullable=False),
)

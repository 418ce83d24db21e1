"""Which stored values came from the published record or from a retraction notice, rather than from a log."""

from sqlalchemy import Column, DateTime, Table, Text

from db.tables.base import metadata

published_articles = Table(
    "published_articles",
    metadata,
    Column("submission_id", Text, primary_key=True),
    # The columns of ``submissions`` and the child tables that the published record supplied, between spaces.
    Column("fields", Text, nullable=False),
)

# The notices that became labels, so that a later import tells those labels from the user's own.
retractions = Table(
    "retractions",
    metadata,
    Column("doi", Text, primary_key=True),  # In lower case.
    Column("kind", Text, nullable=False),
    Column("retracted_at", DateTime, nullable=False),
)

"""Editors' drafts of the documents of a case."""

from sqlalchemy import Column, Table, Text

from db.tables.base import metadata

# A draft is private to its account, since its text may draw on whatever that account can see.
document_drafts = Table(
    "document_drafts",
    metadata,
    Column("account_email", Text, primary_key=True),
    Column("submission_id", Text, primary_key=True),
    Column("document", Text, primary_key=True),  # "letter", "referral" or "summary".
    Column("language", Text, primary_key=True),
    Column("text", Text, nullable=False),
)

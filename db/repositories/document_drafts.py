"""Editors' drafts of the documents of a case."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from db.tables.documents import document_drafts


class DraftKey(NamedTuple):
    account_email: str
    submission_id: str
    document: str
    language: str


def read_draft(connection: Connection, key: DraftKey) -> str | None:
    return connection.scalar(select(document_drafts.c.text).filter_by(**key._asdict()))


def write_draft(connection: Connection, key: DraftKey, text: str | None) -> None:
    """Store ``text`` as the draft, or with None delete the draft."""
    connection.execute(delete(document_drafts).filter_by(**key._asdict()))
    if text is not None:
        connection.execute(insert(document_drafts).values(text=text, **key._asdict()))

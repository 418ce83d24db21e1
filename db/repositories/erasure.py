"""The statements that erase one person, driven by the declarations in ``db.tables.personal_data``."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from sqlalchemy import Column, Connection, Engine, Row, delete, func, select, update

from db.bulk.frames import build_in_clause, read_frame
from db.bulk.row_hashes import hash_texts
from db.repositories.cases import read_attachment_content
from db.repositories.columnar_cache import increment_log_revision
from db.repositories.search_index import drop_search_index
from db.repositories.text_vectors import delete_sketches
from db.tables.cases import case_attachments, case_events
from db.tables.corrections import id_aliases
from db.tables.editorial_log import people, reviews, submissions, suggestions
from db.tables.personal_data import Content, get_declared_columns
from db.tables.results import deviations, findings, scores
from db.tables.review import history, sightings, state

ERASED_MARKER = "[erased]"

# Takes a text and the id of the submission that it is about, if any. Returns the text to store.
TextRewriter = Callable[[str, str | None], str | None]


def erase_person_ids(connection: Connection, person_ids: Collection[str]) -> None:
    """Delete these people's rows, reports and report vectors, and every reference to their ids."""
    connection.execute(update(state).values(erased=state.c.erased + 1))
    increment_log_revision(connection)
    drop_search_index(connection)
    _erase_reports(connection, person_ids)
    _invalidate_results(connection, person_ids)
    for column in get_declared_columns(Content.OWNER_ID):
        connection.execute(delete(column.table).where(column.in_(person_ids)))
    for column in get_declared_columns(Content.PERSON_ID):
        connection.execute(update(column.table).where(column.in_(person_ids)).values({column: None}))
    for column in get_declared_columns(Content.DISPOSABLE):
        connection.execute(delete(column.table))
    _rewrite_values(connection, history.c.evidence, lambda value, _: _anonymize_evidence(value, person_ids))


def erase_identifiers(connection: Connection, identifiers: Collection[str]) -> None:
    """Delete the rows that these lower-case emails and ORCIDs identify, and references to those accounts."""
    for column in get_declared_columns(Content.IDENTIFIER):
        connection.execute(delete(column.table).where(func.lower(column).in_(identifiers)))
    for column in get_declared_columns(Content.ACCOUNT_EMAIL):
        replacement = None if column.nullable else ERASED_MARKER
        connection.execute(update(column.table).where(column.in_(identifiers)).values({column: replacement}))


def rewrite_texts(connection: Connection, content: Content, rewrite: TextRewriter) -> None:
    """Apply ``rewrite`` to each text, and each string in JSON, of the columns declared as ``content``."""

    def rewrite_strings(value: Any, submission_id: str | None) -> Any:
        if isinstance(value, dict):
            return {key: rewrite_strings(item, submission_id) for key, item in value.items()}
        if isinstance(value, list):
            return [rewrite_strings(item, submission_id) for item in value]
        return rewrite(value, submission_id) if isinstance(value, str) else value

    for column in get_declared_columns(content):
        _rewrite_values(connection, column, rewrite_strings)


def iter_attachments(connection: Connection) -> Iterator[tuple[Row, bytes]]:
    """Yield each attachment's id, ``file_name`` and ``covered_ids``, with its content."""
    query = select(*case_attachments.c["attachment_id", "file_name"], case_events.c.covered_ids)
    for row in connection.execute(
        query.where(case_events.c.revision == case_attachments.c.attachment_id)
    ).all():
        yield row, read_attachment_content(connection, row.attachment_id)


def write_bylines(connection: Connection, bylines: Mapping[str, str | None]) -> None:
    for submission_id, authors in bylines.items():
        condition = submissions.c.submission_id == submission_id
        connection.execute(update(submissions).where(condition).values(authors=authors))


def delete_person_aliases(connection: Connection, person_ids: Collection[str]) -> list[str]:
    """Delete, and return, the ids that the source has given these people since a renumbering."""
    conditions = id_aliases.c.table_name == people.name, id_aliases.c.stored_id.in_(person_ids)
    return list(connection.scalars(delete(id_aliases).where(*conditions).returning(id_aliases.c.source_id)))


def delete_suggestions(connection: Connection, keys: Collection[int]) -> None:
    connection.execute(delete(suggestions).where(suggestions.c.suggestion_key.in_(keys)))


def purge_free_space(engine: Engine) -> None:
    """Make the database discard the old row versions that remain on disk."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        sqlite = engine.dialect.name == "sqlite"
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)" if sqlite else "VACUUM")


def _rewrite_values(
    connection: Connection, column: Column, rewrite: Callable[[Any, str | None], Any]
) -> None:
    table = column.table
    selected = {
        *table.primary_key,
        column,
        *(table.c.get(name, column) for name in ("submission_id", "covered_ids")),
    }
    for row in connection.execute(select(*selected).where(column.is_not(None))).mappings().all():
        value = row[column.name]
        for submission_id in row.get("covered_ids") or [row.get("submission_id")]:
            value = rewrite(value, submission_id)
        if value != row[column.name]:
            conditions = (key == row[key.name] for key in table.primary_key)
            connection.execute(update(table).where(*conditions).values({column: value}))


def _erase_reports(connection: Connection, person_ids: Collection[str]) -> None:
    """Delete the texts. The reviews stay, so that no submission appears to have been decided without any."""
    conditions = reviews.c.reviewer_id.in_(person_ids), reviews.c.text.is_not(None)
    texts = read_frame(connection, select(reviews.c.text).where(*conditions))["text"]
    delete_sketches(connection, hash_texts(texts).to_numpy())
    connection.execute(update(reviews).where(*conditions).values(text=None))


def _invalidate_results(connection: Connection, person_ids: Collection[str]) -> None:
    """Make the next run rewrite the results that name these people, and drop the hashes of that evidence."""
    is_named = findings.c.person_id.in_(person_ids) | findings.c.other_person_id.in_(person_ids)
    submission_ids = list(connection.scalars(select(findings.c.submission_id).where(is_named)))
    connection.execute(
        delete(sightings).where(build_in_clause(connection, sightings.c.submission_id, submission_ids))
    )
    submission_ids += connection.scalars(
        select(deviations.c.submission_id).where(deviations.c.person_id.in_(person_ids))
    )
    connection.execute(
        update(scores)
        .where(build_in_clause(connection, scores.c.submission_id, submission_ids))
        .values(digest=0)
    )


def _anonymize_evidence(evidence: dict[str, Any], person_ids: Collection[str]) -> dict[str, Any]:
    """Return a verdict's evidence with ``person_ids`` replaced by None in each finding."""
    person_fields = "person_id", "other_person_id"
    anonymized = [
        finding | {field: None for field in person_fields if finding[field] in person_ids}
        for finding in evidence["findings"]
    ]
    return evidence | {"findings": anonymized}

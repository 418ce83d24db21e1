"""Lookups of log rows by key, for the review pages."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pandas as pd
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    func,
    literal,
    select,
    union,
    union_all,
)

from db.bulk.frames import build_in_clause, read_frame
from db.ids import SYSTEM_SEPARATOR
from db.repositories.editorial_log import build_live_conditions
from db.tables.editorial_log import authorships, events, mappings, people, reviews, submissions, suggestions
from db.tables.results import findings

_PREFIX = mappings.c.system + SYSTEM_SEPARATOR
_IS_UNPREFIXED = (
    func.replace(submissions.c.submission_id, SYSTEM_SEPARATOR, "") == submissions.c.submission_id
)
# The remembered --time-zone of a submission's system, or null for UTC.
TIME_ZONE = (
    select(mappings.c.mapping["time_zone"].as_string())
    .where(
        (func.substr(submissions.c.submission_id, 1, func.length(_PREFIX)) == _PREFIX)
        | ((mappings.c.system == "") & _IS_UNPREFIXED)
    )
    .correlate(submissions)
    .scalar_subquery()
    .label("time_zone")
)


def read_rows_by_key(
    connection: Connection, query: Select, key: ColumnElement, values: Iterable[Any]
) -> list[Row]:
    """Return the rows of ``query`` whose ``key`` is in ``values``."""
    requested = [value for value in values if value is not None]
    return (
        list(connection.execute(query.where(build_in_clause(connection, key, requested))).all())
        if requested
        else []
    )


def read_submissions(connection: Connection, ids: Iterable[str]) -> dict[str, Row]:
    """Return the rows by id, each with the ``time_zone`` of its system."""
    rows = read_rows_by_key(connection, select(submissions, TIME_ZONE), submissions.c.submission_id, ids)
    return {row.submission_id: row for row in rows}


def read_people(connection: Connection, ids: Iterable[str | None]) -> dict[str, Row]:
    return {
        row.person_id: row for row in read_rows_by_key(connection, select(people), people.c.person_id, ids)
    }


def read_authorships(connection: Connection, submission_ids: Iterable[str]) -> list[Row]:
    query = select(authorships).order_by(authorships.c.position.nulls_last(), authorships.c.person_id)
    return read_rows_by_key(connection, query, authorships.c.submission_id, submission_ids)


def read_reviews(connection: Connection, submission_ids: Iterable[str]) -> list[Row]:
    order = reviews.c.round.nulls_last(), reviews.c.invited_at.nulls_last(), reviews.c.review_key
    return read_rows_by_key(
        connection,
        select(reviews).where(*build_live_conditions("reviews")).order_by(*order),
        reviews.c.submission_id,
        submission_ids,
    )


def read_sessions(connection: Connection, person_ids: Iterable[str]) -> list[Row]:
    """Return these people's events, keeping the earliest of those that differ only in time."""
    grouping_columns = (
        events.c.person_id,
        events.c.action,
        events.c.submission_id,
        events.c.ip,
        events.c.device,
    )
    query = select(*grouping_columns, func.min(events.c.at).label("at")).group_by(*grouping_columns)
    rows = read_rows_by_key(connection, query, events.c.person_id, person_ids)
    return sorted(rows, key=lambda row: (row.at, row.person_id, row.action))


def read_participations(
    connection: Connection,
    *,
    submission_ids: Collection[str] | None = None,
    person_ids: Collection[str] | None = None,
) -> list[Row]:
    """Return ``submission_id``, ``person_id`` and ``part`` rows; part "named" means in a finding."""
    role_columns = (
        ("author", authorships.c.person_id),
        ("submitter", submissions.c.submitter_id),
        ("reviewer", reviews.c.reviewer_id),
        ("editor", submissions.c.editor_id),
        ("named", findings.c.person_id),
        ("named", findings.c.other_person_id),
    )
    queries = []
    for role, person in role_columns:
        submission = person.table.c.submission_id
        query = select(submission, person.label("person_id"), literal(role).label("part"))
        query = query.where(
            person.is_not(None)
            if person_ids is None
            else build_in_clause(connection, person, list(person_ids))
        )
        if role == "reviewer":
            query = query.where(*build_live_conditions("reviews"))
        if submission_ids is not None:
            query = query.where(build_in_clause(connection, submission, list(submission_ids)))
        queries.append(query)
    return list(connection.execute(union_all(*queries)).all())


def filter_people_by_journals(
    connection: Connection, person_ids: Iterable[str], journals: Sequence[str]
) -> set[str]:
    """Return the ``person_ids`` that have authored or reviewed for one of ``journals``."""
    requested, found = set(person_ids), set[str]()
    for person in (authorships.c.person_id, reviews.c.reviewer_id):
        joined = person.table.c.submission_id == submissions.c.submission_id
        query = select(person).distinct().where(joined, submissions.c.journal.in_(journals))
        found.update(row[0] for row in read_rows_by_key(connection, query, person, requested))
    return found


def read_journals(connection: Connection) -> list[str]:
    condition = select(submissions.c.journal).distinct().where(submissions.c.journal.is_not(None))
    return sorted(connection.scalars(condition))


def read_journals_with_publication_dates(connection: Connection) -> list[str | None]:
    query = select(submissions.c.journal).distinct().where(submissions.c.published_at.is_not(None))
    return list(connection.scalars(query))


def find_submission_ids(connection: Connection, input_value: str) -> list[str]:
    """Return the stored ids, in any system, that an id typed by a user can mean."""
    key = submissions.c.submission_id
    exact = connection.scalars(select(key).where(key == input_value)).all()
    return list(
        exact or connection.scalars(select(key).where(_match_unprefixed_id(key, input_value)).order_by(key))
    )


def find_person_ids(connection: Connection, input_value: str) -> set[str]:
    """Return the stored ids, in any system, of the people with this id or email."""
    is_match = _match_unprefixed_id(people.c.person_id, input_value) | (
        func.lower(people.c.email) == input_value.lower()
    )
    # An id can occur in the log without a row in ``people``.
    participations = read_participations(connection, person_ids=[input_value])
    return {row.person_id for row in participations}.union(
        connection.scalars(select(people.c.person_id).where(is_match))
    )


def read_accounts_sharing_identifiers(connection: Connection, person_id: str) -> pd.DataFrame:
    """Return the ``people`` rows that have this person's email or ORCID, their own included."""
    own = people.alias()
    has_email, has_orcid = (
        func.lower(people.c[name])
        == select(func.lower(own.c[name])).where(own.c.person_id == person_id).scalar_subquery()
        for name in ("email", "orcid")
    )
    return read_frame(connection, select(people).where(has_email | has_orcid))


def read_person_directory(connection: Connection) -> pd.DataFrame:
    """Return the columns of ``people`` that identify a person, for every person id in the log."""
    references = (authorships.c.person_id, reviews.c.reviewer_id, *submissions.c["editor_id", "submitter_id"])
    ids = union(select(people.c.person_id), *map(select, references)).subquery()
    query = select(ids.c.person_id, *people.c["name", "email", "orcid", "registered_at"])
    joined = query.outerjoin_from(ids, people, people.c.person_id == ids.c.person_id)
    return read_frame(connection, joined.where(ids.c.person_id.is_not(None)))


def read_bylines(connection: Connection) -> pd.DataFrame:
    query = select(*submissions.c["submission_id", "authors"]).where(submissions.c.authors.is_not(None))
    return read_frame(connection, query)


def read_suggestions(connection: Connection) -> pd.DataFrame:
    return read_frame(connection, select(suggestions))


def _match_unprefixed_id(key: ColumnElement, input_value: str) -> ColumnElement[bool]:
    # LIKE would ignore letter case on SQLite, and ids that differ in case are different ids.
    suffix = func.substr(key, func.length(key) - len(input_value))
    return (key == input_value) | (suffix == SYSTEM_SEPARATOR + input_value)

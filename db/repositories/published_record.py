"""Queries on the provenance of published values, and on the DOIs of stored submissions."""

import pandas as pd
from sqlalchemy import ColumnElement, CompoundSelect, Connection, Select, func, or_, select, union_all

from db.bulk.frames import build_in_clause, read_frame
from db.ids import strip_system_prefixes
from db.repositories.editorial_log import build_live_conditions
from db.tables.editorial_log import authorships, reviews, submissions
from db.tables.published_record import published_articles

# Every log has this column, so the published record supplies it only for a submission that no log has.
PUBLISHED_ONLY_FIELD = "submitted_at"


def select_published_ids(field: str = PUBLISHED_ONLY_FIELD) -> Select:
    """Return a query for the ids of the submissions whose ``field`` came from the published record."""
    return select(published_articles.c.submission_id).where(
        published_articles.c.fields.contains(f" {field} ", autoescape=True)
    )


def select_published_person_ids() -> CompoundSelect:
    """Return a query for the ids of the authors, reviewers and editors that the published record names."""
    roles = {
        "authorships": authorships.c.person_id,
        "reviews": reviews.c.reviewer_id,
        "editor_id": submissions.c.editor_id,
    }
    return union_all(
        *(
            select(column).where(
                column.is_not(None), column.table.c.submission_id.in_(select_published_ids(field))
            )
            for field, column in roles.items()
        )
    )


def read_published_fields(connection: Connection) -> pd.Series:
    """Return ``published_articles.fields`` by submission id."""
    return read_frame(connection, select(published_articles)).set_index("submission_id")["fields"]


def has_field(fields: pd.Series, field: str) -> pd.Series:
    """Return a mask of the values of ``published_articles.fields`` that name ``field``."""
    return fields.str.contains(f" {field} ", regex=False)


def get_doi_keys(rows: pd.DataFrame) -> pd.Series:
    """Return each submission's DOI in lower case. Without a ``doi``, an id that is a DOI serves."""
    ids = strip_system_prefixes(rows["submission_id"]).str.lower()
    ids = ids.str.replace(r"^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)", "", regex=True)
    return rows["doi"].str.lower().fillna(ids.where(ids.str.match(r"10\.\d{4,9}(?:\.\d+)*/")))


def read_submissions_by_doi(connection: Connection, doi_keys: pd.Series | None = None) -> pd.DataFrame:
    """Return ``submission_id``, ``submitted_at``, ``decision`` and ``doi_key`` of live submissions.

    ``doi_keys`` limits the result to those DOIs. Otherwise every submission that has a DOI is returned.
    """
    has_doi: ColumnElement[bool] = submissions.c.doi.is_not(None)
    if doi_keys is not None:
        has_doi = build_in_clause(
            connection, func.lower(submissions.c.doi, type_=submissions.c.doi.type), doi_keys
        )
    query = select(*submissions.c["submission_id", "submitted_at", "decision", "doi"]).where(
        or_(has_doi, submissions.c.submission_id.contains("10.")), *build_live_conditions("submissions")
    )
    rows = read_frame(connection, query)
    rows = rows.assign(doi_key=get_doi_keys(rows)).dropna(subset="doi_key")
    return rows if doi_keys is None else rows[rows["doi_key"].isin(doi_keys)]

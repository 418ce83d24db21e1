"""Lookups of the reviews that have a text, for style comparison."""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import Connection, Select, select

from db.bulk.frames import read_frame
from db.repositories.editorial_log import build_live_conditions
from db.tables.editorial_log import reviews, submissions


def read_ids_with_reports(connection: Connection, journal: str | None) -> list[str]:
    """Return the ids of the submissions to ``journal`` that have a report. None selects a blank journal."""
    return list(connection.scalars(_select_with_reports().where(submissions.c.journal == journal)))


def read_dates_with_reports(connection: Connection, journals: Sequence[str] | None) -> pd.Series:
    """Return ``submitted_at`` by id for the submissions that have a report. None selects all journals."""
    query = _select_with_reports().add_columns(submissions.c.submitted_at)
    if journals is not None:
        query = query.where(submissions.c.journal.in_(journals))
    return read_frame(connection, query).set_index("submission_id")["submitted_at"].sort_index()


def _select_with_reports() -> Select:
    key = submissions.c.submission_id
    reports = select(reviews.c.submission_id).where(
        reviews.c.text.is_not(None), *build_live_conditions("reviews")
    )
    return select(key).where(key.in_(reports), *build_live_conditions("submissions"))

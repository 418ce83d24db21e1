"""Queries on the scores, findings and deviations of the latest run."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Row, Select, select

from db.repositories.records import TIME_ZONE, read_rows_by_key
from db.tables.editorial_log import submissions
from db.tables.results import deviations, findings, runs, scores


class Finding(NamedTuple):
    """One signal's observation on one submission."""

    signal: str
    surprise: float
    person_id: str | None
    other_person_id: str | None
    related: list[str]
    figures: dict[str, float]


def read_latest_run(connection: Connection) -> Row | None:
    return connection.execute(select(runs).order_by(runs.c.run_id.desc()).limit(1)).first()


def read_flagged(connection: Connection) -> list[Row]:
    """Return the flagged submissions, each with its journal, date and score."""
    return list(connection.execute(_select_scores().where(scores.c.flagged)))


def read_scores(connection: Connection, submission_ids: Iterable[str]) -> dict[str, Row]:
    """Return rows like those of ``read_flagged`` by id. An unscored submission has null scores."""
    rows = read_rows_by_key(connection, _select_scores(), submissions.c.submission_id, submission_ids)
    return {row.submission_id: row for row in rows}


def read_findings(connection: Connection, submission_ids: Iterable[str]) -> dict[str, list[Finding]]:
    """Return each submission's findings, highest surprisal first."""
    query = select(findings.c.submission_id, *findings.c[Finding._fields])
    query = query.order_by(findings.c.surprise.desc(), findings.c.signal, findings.c.person_id)
    by_submission: dict[str, list[Finding]] = {}
    for submission_id, *values in read_rows_by_key(
        connection, query, findings.c.submission_id, submission_ids
    ):
        by_submission.setdefault(submission_id, []).append(Finding(*values))
    return by_submission


def read_deviations(connection: Connection, submission_id: str) -> list[Row]:
    query = select(deviations).where(deviations.c.submission_id == submission_id)
    return list(connection.execute(query.order_by(deviations.c.deviation.desc(), deviations.c.person_id)))


def _select_scores() -> Select:
    columns = scores.c[
        "case_id", "score", "flagged", "kind", "author_deviation", "reviewer_deviation", "exemptions"
    ]
    joined = submissions.outerjoin(scores, scores.c.submission_id == submissions.c.submission_id)
    record = submissions.c[
        "submission_id",
        "journal",
        "section",
        "editor_id",
        "submitted_at",
        "decision",
        "decided_at",
        "published_at",
    ]
    return select(*record, TIME_ZONE, *columns).select_from(joined)

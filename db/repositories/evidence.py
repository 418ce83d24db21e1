"""Storage of the log rows behind findings, by key, and lookup of those rows."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Engine, Row, delete, select

from db.bulk.frames import build_in_clause, insert_frame, read_frame
from db.bulk.row_hashes import hash_rows
from db.engine import begin_write
from db.repositories.editorial_log import LOG_TABLES, build_live_conditions
from db.repositories.records import read_rows_by_key
from db.repositories.review_state import read_review_state
from db.tables.evidence import finding_evidence

# The columns that identify a row of each log table. The first is indexed.
ROW_KEY_COLUMNS = {
    "submissions": ["submission_id"],
    "people": ["person_id"],
    "authorships": ["submission_id", "person_id"],
    "reviews": ["submission_id", "reviewer_id", "round", "invited_at", "completed_at"],
    "events": ["person_id", "at", "action", "submission_id"],
    "suggestions": ["submission_id", "email", "name"],
    "references": ["submission_id", "doi"],
}


def write_evidence(engine: Engine, rows: pd.DataFrame, erasure_count: int) -> None:
    """Make ``finding_evidence`` equal to ``rows``, whose ``row_keys`` is JSON text. Only changes are written.

    Nothing is written if a person was erased since the log was read, at ``erasure_count``.
    """
    rows = rows.assign(digest=hash_rows(rows)).drop_duplicates("digest")
    with begin_write(engine) as connection:
        if read_review_state(connection).erased == erasure_count:
            digests = finding_evidence.c.digest
            stored = read_frame(connection, select(digests))["digest"].astype("int64")
            outdated = stored[~stored.isin(rows["digest"])]
            connection.execute(delete(finding_evidence).where(build_in_clause(connection, digests, outdated)))
            insert_frame(connection, finding_evidence, rows[~rows["digest"].isin(stored)], ["row_keys"])


def read_evidence(connection: Connection, submission_id: str) -> list[Row]:
    """Return a submission's row sets, the larger first."""
    query = select(finding_evidence).where(finding_evidence.c.submission_id == submission_id)
    return list(connection.execute(query.order_by(finding_evidence.c.row_count.desc(), "name")))


def read_log_rows(connection: Connection, table_name: str, row_keys: Iterable[list]) -> list[dict[str, Any]]:
    """Return the rows with these keys, in order. For a key that has no row, return its own values."""
    table, columns, keys = LOG_TABLES[table_name], ROW_KEY_COLUMNS[table_name], list(map(tuple, row_keys))
    query = select(table).where(*build_live_conditions(table_name))
    rows: dict[tuple, list[dict[str, Any]]] = {}
    for row in read_rows_by_key(connection, query, table.c[columns[0]], [key[0] for key in keys]):
        values = row._asdict()
        rows.setdefault(tuple(_to_json_value(values[column]) for column in columns), []).append(values)
    occurrences: Counter[tuple] = Counter()  # Anonymous reviews can have equal keys.
    result = []
    for key in keys:
        matches = rows.get(key, [])[occurrences[key] :]
        result.append(matches[0] if matches else dict(zip(columns, key, strict=True)))
        occurrences[key] += 1
    return result


def _to_json_value(value: object) -> object:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value

"""The stored changes in the rows behind verdicts, and the runs in which submissions first appeared."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

import pandas as pd
from sqlalchemy import Connection, bindparam, delete, insert, select

from db.bulk.frames import upsert_frame
from db.repositories.records import read_rows_by_key
from db.tables.cases import submission_arrivals, verdict_changes

VerdictKey = tuple[str, datetime | None]  # A submission id and the time of its verdict.


class RowChange(NamedTuple):
    """The rows of one kind that were added or changed since a verdict."""

    subject: str  # Such as "authors" or "reviews".
    row_count: int
    signals: list[str]  # Those whose findings rest on the rows.
    related_ids: list[str]  # The other submissions that the rows belong to, if any.


class VerdictChanges(NamedTuple):
    run_id: int  # The run that last found a further change.
    changes: list[RowChange]


def read_verdict_changes(connection: Connection, after: int = 0) -> dict[VerdictKey, VerdictChanges]:
    """Return the changes that were stored after history revision ``after``."""
    rows = connection.execute(select(verdict_changes).where(verdict_changes.c.revision > after))
    return {
        (row.submission_id, row.judged_at): VerdictChanges(
            row.run_id, [RowChange(**fields) for fields in row.changes]
        )
        for row in rows
    }


def write_verdict_changes(
    connection: Connection, changed: Mapping[VerdictKey, VerdictChanges], revision: int
) -> None:
    keys = [{"submission_id": key, "judged_at": judged_at} for key, judged_at in changed]
    conditions = (column == bindparam(column.name) for column in verdict_changes.primary_key)
    connection.execute(delete(verdict_changes).where(*conditions), keys)
    rows = [
        key | {"run_id": run_id, "revision": revision, "changes": [change._asdict() for change in changes]}
        for key, (run_id, changes) in zip(keys, changed.values(), strict=True)
    ]
    connection.execute(insert(verdict_changes), rows)


def write_arrivals(connection: Connection, submission_ids: pd.Series, run_id: int) -> None:
    """Store ``run_id`` as the first run of those ``submission_ids`` that have none."""
    is_new = ~submission_ids.isin(list(read_arrival_runs(connection, submission_ids)))
    rows = pd.DataFrame({"submission_id": submission_ids[is_new], "run_id": run_id})
    upsert_frame(connection, submission_arrivals, rows)


def read_arrival_runs(connection: Connection, submission_ids: Iterable[str]) -> dict[str, int]:
    """Return the run that first scored each submission. Those of the very first run are omitted."""
    key = submission_arrivals.c.submission_id
    rows = read_rows_by_key(connection, select(submission_arrivals), key, submission_ids)
    return {row.submission_id: row.run_id for row in rows}

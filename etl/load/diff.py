"""Comparison of incoming rows with stored rows. Only the stored rows that could match are read."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, delete, select

from db.bulk.frames import build_in_clause, filter_rows, insert_frame, read_frame, to_frame, upsert_frame
from db.bulk.row_hashes import is_in_multiset
from db.repositories.columnar_cache import append_to_cache
from db.repositories.editorial_log import LOG_COLUMNS, LOG_TABLES, hash_log_rows, is_in
from db.repositories.undo_records import UndoRecorder
from etl.progress import track_progress

INSERT_BATCH_BYTES = 2**25


@dataclass(frozen=True)
class RowCounts:
    """What a load did to one table, in rows."""

    added: int
    updated: int
    unchanged: int

    @property
    def rows(self) -> int:
        return self.added + self.updated + self.unchanged


@dataclass(frozen=True)
class TableDiff:
    """One table's incoming rows, except those whose row hash is already stored."""

    name: str
    rows: int
    new: pd.DataFrame
    incoming: pd.DataFrame  # Incoming rows that have a stored version.
    stored: pd.DataFrame  # Those versions, under the same index, with their key and digest.


@dataclass(frozen=True)
class TableChanges:
    """The rows to write to one table."""

    name: str
    new: pd.DataFrame
    rewritten: pd.DataFrame
    replaced: pd.DataFrame  # The rewritten rows as they were.
    counts: RowCounts

    def write_rows(self, connection: Connection, undo: UndoRecorder) -> None:
        undo.record_insert(LOG_TABLES[self.name], self.new)
        # An update of an event only fills its blanks, and a copy would outlast the retention of IP addresses.
        if self.name != "events":
            undo.record_replacement(LOG_TABLES[self.name], self.replaced)
        new = pa.Table.from_pandas(self.new, preserve_index=False)
        new = new.select([name for name in new.column_names if new[name].null_count < len(new)])
        batch_rows = max(1, len(self.new) * INSERT_BATCH_BYTES // max(new.nbytes, 1))
        for start in track_progress(range(0, len(self.new), batch_rows), f"Storing {self.name}"):
            # Inserting in index order fills pages sequentially.
            rows = new.slice(start, batch_rows).sort_by(_get_lookup_column(self.name))
            insert_frame(connection, LOG_TABLES[self.name], to_frame(rows))
        upsert_frame(connection, LOG_TABLES[self.name], self.rewritten)
        append_to_cache(connection, self.name, self.replaced, deleted=True)
        for rows in (self.new, self.rewritten):
            append_to_cache(connection, self.name, rows)


def delete_submission_rows(connection: Connection, undo: UndoRecorder, name: str, rows: pd.DataFrame) -> None:
    """Delete the stored ``rows``, which must be all that the table ``name`` has of their submissions."""
    if len(rows):
        table = LOG_TABLES[name]
        undo.record_replacement(table, rows)
        condition = build_in_clause(connection, table.c.submission_id, rows["submission_id"])
        connection.execute(delete(table).where(condition))
        append_to_cache(connection, name, rows, deleted=True)


# Takes incoming rows, stored rows, and whether most stored rows were repeated exactly.
# Returns the index label of the matching stored row, for each incoming row that has one.
RowMatcher = Callable[[pd.DataFrame, pd.DataFrame, bool], pd.Series]


def diff_table(
    connection: Connection,
    name: str,
    rows: pd.DataFrame,
    match_rows: RowMatcher,
    removed_ids: pd.Series | None = None,
) -> TableDiff:
    """Split the changed ``rows`` of table ``name`` into new rows and versions of stored rows.

    The stored rows of the submissions ``removed_ids`` are ignored, since the load deletes them first.
    """
    table = LOG_TABLES[name]
    kept = [] if removed_ids is None else [~build_in_clause(connection, table.c.submission_id, removed_ids)]
    rows = rows.assign(digest=hash_log_rows(name, rows))
    if rows.empty or connection.scalar(select(table.c[_get_lookup_column(name)]).limit(1)) is None:
        return TableDiff(name, len(rows), rows, rows[:0], rows[:0])
    stored_hashes = read_frame(
        connection, select(table.c.digest).where(*kept, *_build_lookup_conditions(connection, name, rows))
    )["digest"]
    unchanged = is_in_multiset(rows["digest"], stored_hashes)
    changed = filter_rows(rows, ~unchanged)
    if changed.empty or stored_hashes.empty:
        return TableDiff(name, len(rows), changed, rows[:0], rows[:0])
    stored = read_frame(
        connection, select(table).where(*kept, *_build_lookup_conditions(connection, name, changed))
    )
    stored = stored[~is_in_multiset(stored["digest"], rows["digest"][unchanged])]
    is_reexport = unchanged.sum() >= len(stored_hashes) / 2
    matches = (
        match_rows(changed, stored, is_reexport) if len(changed) and len(stored) else pd.Series([], dtype=int)
    )
    matched_rows = stored.loc[matches].set_axis(matches.index)
    is_matched = changed.index.isin(matches.index)
    incoming = filter_rows(changed, is_matched).loc[matches.index]
    return TableDiff(name, len(rows), filter_rows(changed, ~is_matched), incoming, matched_rows)


def build_changes(diff: TableDiff, result: pd.DataFrame) -> TableChanges:
    """Return the changes that insert the new rows and turn the matched stored rows into ``result``."""
    name, stored = diff.name, diff.stored
    added = len(diff.new)
    if stored.empty:
        return TableChanges(name, diff.new, stored, stored, RowCounts(added, 0, diff.rows - added))
    row_hashes = hash_log_rows(name, result)
    updated = int((row_hashes != hash_log_rows(name, stored)).sum())
    differs = stored["digest"].ne(row_hashes).fillna(True)
    rewritten = stored.assign(**result[LOG_COLUMNS[name]], digest=row_hashes)[differs]
    counts = RowCounts(added, updated, diff.rows - added - updated)
    return TableChanges(name, diff.new, rewritten, stored[differs], counts)


def is_stored_submission(connection: Connection, ids: pd.Series) -> pd.Series:
    """Return a mask of the ``ids`` that are stored submissions."""
    column = LOG_TABLES["submissions"].c.submission_id
    return is_in(
        ids,
        read_frame(connection, select(column).where(build_in_clause(connection, column, ids)))[column.name],
    )


def _get_lookup_column(name: str) -> str:
    return "person_id" if name in ("people", "events") else "submission_id"


def _build_lookup_conditions(
    connection: Connection, name: str, rows: pd.DataFrame
) -> list[ColumnElement[bool]]:
    table, lookup_column = LOG_TABLES[name], _get_lookup_column(name)
    conditions = [build_in_clause(connection, table.c[lookup_column], rows[lookup_column])]
    if name == "events" and len(rows):
        conditions.append(
            table.c.at.between(rows["at"].min().to_pydatetime(), rows["at"].max().to_pydatetime())
        )
    return conditions

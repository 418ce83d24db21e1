"""Recording what a load changes, and reverting the latest load.

Loads are reverted newest first, so each record is applied to exactly the state that its load left.
"""

import json
from enum import StrEnum

import pandas as pd
import pyarrow as pa
from sqlalchemy import CompoundSelect, Connection, Row, Table, delete, func, insert, select

from db.bulk.frames import (
    BATCH_ROWS,
    build_in_clause,
    deserialize_table,
    read_frame,
    serialize_table,
    to_frame,
    upsert_frame,
)
from db.repositories.columnar_cache import invalidate_cache
from db.repositories.editorial_log import LOG_TABLES
from db.repositories.loads import read_import_options, write_import_options
from db.tables import metadata
from db.tables.cases import case_submissions
from db.tables.corrections import retired_submissions, undo_records
from db.tables.editorial_log import loads, mappings, set_aside, submissions
from db.tables.review import history

MAX_UNDOABLE_LOADS = 7


class _Operation(StrEnum):
    DELETE_MATCHING = "delete_matching"  # Delete the rows that have a value of the block's one column.
    DELETE_ABOVE = "delete_above"  # Delete the rows whose serial key exceeds the block's one value.
    RESTORE = "restore"  # Upsert the block's rows.
    RESTORE_OPTIONS = "restore_options"


class UndoRecorder:
    """Collects the inverse of a load's writes. Call each method before the write that it describes."""

    def __init__(self, connection: Connection, system: str | None) -> None:
        self._connection = connection
        self._records: list[dict[str, object]] = []
        self._previous_options = json.dumps(read_import_options(connection, system))

    def record_insert(self, table: Table, rows: pd.DataFrame, column: str = "digest") -> None:
        """Record that ``rows`` are inserted. Their ``column`` identifies them, unless the key is serial."""
        key = table.autoincrement_column
        if key is None:
            self._add_blocks(table, _Operation.DELETE_MATCHING, rows[[column]])
        elif len(rows):
            last_key = self._connection.scalar(select(func.coalesce(func.max(key), 0)))
            self._add_blocks(table, _Operation.DELETE_ABOVE, pd.DataFrame({key.name: [last_key]}))

    def record_replacement(self, table: Table, previous_rows: pd.DataFrame) -> None:
        """Record ``previous_rows``, which are about to be updated or deleted."""
        self._add_blocks(table, _Operation.RESTORE, previous_rows)

    def save_records(self, load_id: int) -> None:
        """Store the records, if the load changed anything, and drop those of older loads."""
        if not self._records:
            return
        self._add_blocks(
            mappings, _Operation.RESTORE_OPTIONS, pd.DataFrame({"json": [self._previous_options]})
        )
        rows = [row | {"load_id": load_id, "block_index": index} for index, row in enumerate(self._records)]
        self._connection.execute(insert(undo_records), rows)
        load_ids = undo_records.c.load_id
        latest = select(load_ids).distinct().order_by(load_ids.desc()).limit(MAX_UNDOABLE_LOADS)
        self._connection.execute(delete(undo_records).where(load_ids < min(self._connection.scalars(latest))))

    def _add_blocks(self, table: Table, operation: _Operation, rows: pd.DataFrame) -> None:
        for start in range(0, len(rows), BATCH_ROWS):
            block = pa.Table.from_pandas(rows.iloc[start : start + BATCH_ROWS], preserve_index=False)
            self._records.append(
                {"table_name": table.name, "operation": str(operation), "block": serialize_table(block)}
            )


def select_acted_on_ids() -> CompoundSelect:
    """Return a query for the ids of the submissions on which editors have acted."""
    pinned_ids = select(case_submissions.c.submission_id).where(case_submissions.c.pinned)
    return select(history.c.submission_id).union(pinned_ids)


def revert_latest_load(connection: Connection) -> Row | None:
    """Revert the latest load that changed the log, and return its ``loads`` row; None if there is none.

    A submission that the load added and editors have since acted on is retired instead of deleted.
    """
    load_id = connection.scalar(select(func.max(undo_records.c.load_id)))
    if load_id is None:
        return None
    load = connection.execute(select(loads).where(loads.c.load_id == load_id)).one()
    acted_on = read_frame(
        connection, select(submissions).where(submissions.c.submission_id.in_(select_acted_on_ids()))
    )
    query = select(undo_records).where(undo_records.c.load_id == load_id)
    for record in connection.execute(query.order_by(undo_records.c.block_index.desc())).all():
        _apply_record(connection, record, load.system)
    key = submissions.c.submission_id
    remaining_ids = connection.scalars(
        select(key).where(build_in_clause(connection, key, acted_on[key.name]))
    )
    deleted = acted_on[~acted_on[key.name].isin(set(remaining_ids))]
    upsert_frame(connection, submissions, deleted)
    upsert_frame(connection, retired_submissions, deleted[[key.name]].assign(retired_at=load.loaded_at))
    connection.execute(delete(undo_records).where(undo_records.c.load_id == load_id))
    connection.execute(delete(set_aside).where(set_aside.c.loaded_at >= load.loaded_at))
    connection.execute(delete(loads).where(loads.c.load_id >= load_id))
    invalidate_cache(connection, *LOG_TABLES)
    return load


def _apply_record(connection: Connection, record: Row, system: str) -> None:
    table, rows = metadata.tables[record.table_name], to_frame(deserialize_table(record.block))
    name, values = rows.columns[0], rows.iloc[:, 0]
    match record.operation:
        case _Operation.DELETE_MATCHING:
            connection.execute(delete(table).where(build_in_clause(connection, table.c[name], values)))
        case _Operation.DELETE_ABOVE:
            connection.execute(delete(table).where(table.c[name] > int(values[0])))
        case _Operation.RESTORE:
            upsert_frame(connection, table, rows)
        case _Operation.RESTORE_OPTIONS:
            write_import_options(connection, system, json.loads(values[0]))

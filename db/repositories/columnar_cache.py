"""A columnar (Arrow) cache of the log, with a hash in place of each abstract and report.

It is stored in the table ``outline``, and is many times faster to read than the rows. A load appends its
inserted rows and a tombstone for each replaced row. Any other change invalidates it, and the next published
scoring run rebuilds it.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection, Engine, delete, func, insert, select, update

from db.bulk.frames import (
    ARROW_TEXT,
    build_in_clause,
    deserialize_table,
    read_batches,
    read_frame,
    serialize_table,
    to_arrow,
)
from db.bulk.row_hashes import hash_texts, is_in_multiset
from db.engine import begin_read, begin_write
from db.errors import DatabaseUnavailableError
from db.repositories.editorial_log import (
    LOG_COLUMNS,
    LOG_TABLES,
    RETIRED_KEYS,
    build_live_conditions,
    hash_log_rows,
    sort_log_tables,
    to_arrow_table,
)
from db.tables.editorial_log import log_state, outline

LONG_TEXT_COLUMNS = {"submissions": "abstract", "reviews": "text"}
BLOCK_ROWS = 100_000
MAX_APPENDED_BLOCKS = 200  # A table with more appended blocks than this is compacted.


def read_log_revision(connection: Connection) -> int:
    """Return a counter that every change to the log increments."""
    return connection.execute(select(log_state.c.revision)).scalar_one()


def increment_log_revision(connection: Connection) -> None:
    connection.execute(update(log_state).values(revision=log_state.c.revision + 1))


def append_to_cache(
    connection: Connection, table_name: str, rows: pd.DataFrame, deleted: bool = False
) -> None:
    """Append ``rows``, which have a ``digest`` column, as insertions or, if ``deleted``, as tombstones."""
    for start in range(0, len(rows), BLOCK_ROWS):
        _append_block(
            connection,
            table_name,
            serialize_table(_to_cache_table(table_name, rows.iloc[start : start + BLOCK_ROWS], deleted)),
        )


def invalidate_cache(connection: Connection, *names: str) -> None:
    connection.execute(delete(outline).where(outline.c.table_name.in_(names)))
    increment_log_revision(connection)


def read_tables_without_text(engine: Engine, repair_cache: bool = False) -> dict[str, pd.DataFrame]:
    """Return the log in the form of ``cast_log``, with a hash in place of each long text.

    Cached tables that are incomplete or fragmented are rebuilt in memory. Only with ``repair_cache`` are they
    also stored, which takes the write lock.
    """
    rebuilt_blocks: dict[str, list[bytes]] = {}
    with begin_read(engine) as connection:
        revision = read_log_revision(connection)
        tables = sort_log_tables(
            lambda table_name: _read_cached_table(connection, table_name, rebuilt_blocks)
        )
    if repair_cache and rebuilt_blocks:
        with begin_write(engine) as connection:
            if read_log_revision(connection) == revision:
                for table_name, blocks in rebuilt_blocks.items():
                    connection.execute(delete(outline).where(outline.c.table_name == table_name))
                    for block in blocks:
                        _append_block(connection, table_name, block)
    return tables


def read_texts(engine: Engine, table_name: str, rows: pd.DataFrame) -> pa.Array:
    """Return the abstracts or reports whose hashes are in ``rows``, a subset of a cached table."""
    table, column = LOG_TABLES[table_name], LONG_TEXT_COLUMNS[table_name]
    with begin_read(engine) as connection:
        condition = build_in_clause(connection, table.c.submission_id, rows["submission_id"])
        texts = read_frame(connection, select(table.c[column]).where(condition))[column]
    requested_hashes = to_arrow(rows[column], pa.int64())
    indices = pc.index_in(requested_hashes, hash_texts(texts), skip_nulls=True)
    if indices.null_count > requested_hashes.null_count:
        # If a text was edited outside ``ingest``, every retry would fail on the same stale hash.
        with begin_write(engine) as connection:
            invalidate_cache(connection, table_name)
        raise DatabaseUnavailableError("The log changed while it was being read. Run the command again.")
    return pa.chunked_array(to_arrow(texts, ARROW_TEXT)).combine_chunks().take(indices)


def _read_cached_table(
    connection: Connection, table_name: str, rebuilt_blocks: dict[str, list[bytes]]
) -> pa.Table:
    table = LOG_TABLES[table_name]
    query = select(outline.c.block).where(outline.c.table_name == table_name).order_by(outline.c.place)
    blocks = [deserialize_table(block) for block in connection.scalars(query.execution_options(yield_per=1))]
    rows = _apply_tombstones(blocks or [_to_cache_table(table_name, pd.DataFrame({"digest": []}))])
    is_live = build_live_conditions(table_name)
    is_complete = len(rows) == _count_live_rows(connection, table_name)
    if not is_complete:
        batches = read_batches(
            connection, select(*table.c[*LOG_COLUMNS[table_name], "digest"]).where(*is_live)
        )
        rows = pa.concat_tables(_to_cache_table(table_name, batch) for batch in batches)
    if not is_complete or len(blocks) > len(rows) // BLOCK_ROWS + MAX_APPENDED_BLOCKS:
        rebuilt_blocks[table_name] = [
            serialize_table(rows.slice(start, BLOCK_ROWS)) for start in range(0, len(rows), BLOCK_ROWS)
        ]
    return rows.select(LOG_COLUMNS[table_name])


def _count_live_rows(connection: Connection, table_name: str) -> int:
    """Count by subtraction: a count with no condition does not read the rows."""
    count = select(func.count())
    row_count = connection.execute(count.select_from(LOG_TABLES[table_name])).scalar_one()
    if table_name in RETIRED_KEYS:
        row_count -= connection.execute(count.select_from(RETIRED_KEYS[table_name].table)).scalar_one()
    return row_count


def _apply_tombstones(blocks: list[pa.Table]) -> pa.Table:
    """Concatenate the blocks and drop one inserted row for each tombstone with the same hash."""
    rows = pa.concat_tables(blocks)
    deleted, row_hashes = rows["gone"].to_numpy(), rows["digest"].to_pandas()
    if not deleted.any():
        return rows
    candidates = row_hashes[row_hashes.isin(row_hashes[deleted]) & ~deleted]
    live = ~deleted
    live[candidates.index[is_in_multiset(candidates, row_hashes[deleted])]] = False
    return rows.filter(live)


def _to_cache_table(table_name: str, rows: pd.DataFrame, deleted: bool = False) -> pa.Table:
    table, row_hashes = to_arrow_table(table_name, rows), rows["digest"]
    if (cleared := row_hashes.isna()).any():
        row_hashes = row_hashes.fillna(hash_log_rows(table_name, rows[cleared]).astype("Int64"))
    if column := LONG_TEXT_COLUMNS.get(table_name):
        table = table.set_column(
            LOG_COLUMNS[table_name].index(column), column, hash_texts(table[column].to_pandas())
        )
    table = table.append_column("digest", to_arrow(row_hashes, pa.int64()))
    return table.append_column("gone", pa.array(np.full(len(table), deleted)))


def _append_block(connection: Connection, table_name: str, block: bytes) -> None:
    block_index = connection.scalar(select(func.count()).where(outline.c.table_name == table_name))
    connection.execute(insert(outline).values(table_name=table_name, place=block_index, block=block))

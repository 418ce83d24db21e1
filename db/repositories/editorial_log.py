"""The editorial log as typed DataFrames, in a row order that does not depend on the load order."""

from collections.abc import Callable, Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import ColumnElement, Connection, Table, select

from db.bulk.frames import get_arrow_type, read_frame, to_arrow, to_frame
from db.bulk.row_hashes import hash_rows
from db.tables import corrections, editorial_log

LOG_TABLES: dict[str, Table] = {
    "submissions": editorial_log.submissions,
    "people": editorial_log.people,
    "authorships": editorial_log.authorships,
    "reviews": editorial_log.reviews,
    "events": editorial_log.events,
    "labels": editorial_log.labels,
    "suggestions": editorial_log.suggestions,
    "references": editorial_log.references,
}
# The tables whose rows count only once their submission is loaded.
CHILD_TABLES = ("authorships", "reviews", "labels", "suggestions", "references")
# For each table whose rows can be retired, the column that lists the keys of the retired rows.
RETIRED_KEYS = {
    "submissions": corrections.retired_submissions.c.submission_id,
    "reviews": corrections.retired_reviews.c.review_key,
}
_INTERNAL_COLUMNS = ("digest", "review_key", "event_key", "suggestion_key")
LOG_COLUMNS = {
    name: [column.name for column in table.c if column.name not in _INTERNAL_COLUMNS]
    for name, table in LOG_TABLES.items()
}
_LEADING_SORT_COLUMNS = {
    "submissions": ["submitted_at"],
    "authorships": ["submission_id", "position"],
    "events": ["at"],
}


def read_log(connection: Connection) -> dict[str, pd.DataFrame]:
    """Return the stored log, without retired rows, in the form of ``cast_log``."""
    query = {
        name: select(*table.c[*LOG_COLUMNS[name]]).where(*build_live_conditions(name))
        for name, table in LOG_TABLES.items()
    }
    return sort_log_tables(lambda name: to_arrow_table(name, read_frame(connection, query[name])))


def build_live_conditions(name: str) -> list[ColumnElement[bool]]:
    """Return the conditions that exclude the retired rows of the log table ``name``."""
    key = RETIRED_KEYS.get(name)
    return [] if key is None else [LOG_TABLES[name].c[key.name].not_in(select(key))]


def cast_log(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return ``tables`` with every table and column present and typed, and rows in a canonical order.

    Dtypes are ``str``, ``datetime64[us]`` (naive UTC), ``Int64`` and ``boolean``. Submissions and events are
    in order of time. Rows of ``CHILD_TABLES`` whose submission is not loaded are omitted.
    """
    return sort_log_tables(lambda name: to_arrow_table(name, tables.get(name, pd.DataFrame())))


def sort_log_tables(read_table: Callable[[str], pa.Table]) -> dict[str, pd.DataFrame]:
    """Sort each table that ``read_table`` returns, one column at a time to limit peak memory."""
    frames: dict[str, pd.DataFrame] = {}
    for name in LOG_TABLES:
        table = read_table(name)
        keys = dict.fromkeys([*_LEADING_SORT_COLUMNS.get(name, []), *LOG_COLUMNS[name]], "ascending")
        order = pc.sort_indices(table, list(keys.items())).to_numpy()
        if name in CHILD_TABLES:
            has_submission = is_in(table["submission_id"].to_pandas(), frames["submissions"]["submission_id"])
            order = order[has_submission.to_numpy()[order]]
        columns = dict(zip(table.column_names, table.columns, strict=True))
        del table
        for column in columns:
            columns[column] = columns[column].combine_chunks().take(order)
        frames[name] = to_frame(pa.table(columns))
    pa.default_memory_pool().release_unused()
    return frames


def cast_table(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Return ``frame`` with every column of the log table ``name``, typed, under the same index."""
    return to_frame(to_arrow_table(name, frame)).set_axis(frame.index)


def hash_log_rows(name: str, rows: pd.DataFrame) -> pd.Series:
    """Return the ``digest`` of each row of the log table ``name``."""
    columns = LOG_TABLES[name].c[*LOG_COLUMNS[name]]
    optional = [column.name for column in columns if column.info.get("hashed_if_present")]
    hashes = hash_rows(rows[[column.name for column in columns if column.name not in optional]])
    for column in optional:
        if rows[column].count():
            combined = hash_rows(rows[[column]].assign(column_name=column, row_hash=hashes.to_numpy()))
            hashes = hashes.where(rows[column].isna().to_numpy(), combined.to_numpy())
    return hashes


def get_populated_columns(tables: Mapping[str, pd.DataFrame]) -> set[str]:
    """Return the ``table.column`` names that hold at least one value."""
    return {f"{name}.{column}" for name, rows in tables.items() for column in rows if rows[column].count()}


def is_in(ids: pd.Series, candidates: pd.Series) -> pd.Series:
    """Return ``ids.isin(candidates)`` for text, without creating a Python object for each candidate."""
    if ids.empty:
        return pd.Series([], ids.index, bool)
    mask = pc.is_in(to_arrow(ids, pa.large_string()), to_arrow(candidates, pa.large_string()))
    return pd.Series(mask.to_numpy(zero_copy_only=False), ids.index)


def to_arrow_table(name: str, frame: pd.DataFrame) -> pa.Table:
    """Return ``frame`` as an Arrow table with every column of the log table ``name``."""
    arrow_types = {column: get_arrow_type(LOG_TABLES[name].c[column]) for column in LOG_COLUMNS[name]}
    return pa.table(
        {
            column: to_arrow(frame[column], arrow_type)
            if column in frame
            else pa.nulls(len(frame), arrow_type)
            for column, arrow_type in arrow_types.items()
        }
    )

"""Bulk reads and writes of DataFrames through Arrow, with no Python object for each row."""

import io
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, feather
from sqlalchemy import (
    JSON,
    Boolean,
    ColumnElement,
    CompoundSelect,
    Connection,
    DateTime,
    Select,
    Table,
    func,
    select,
    types,
)

from db.engine import translate_driver_errors

Query: TypeAlias = Select | CompoundSelect
BATCH_ROWS = 20_000
ARROW_TEXT = pa.large_string()
MIN_SLICE_BYTES = 2**18  # Below this mean size, copying the kept rows is faster than slicing.
COPY_BATCH_BYTES = 2**26  # PostgreSQL COPY output is parsed in batches of about this size.
_ARROW_TYPES = (
    (Boolean, pa.bool_()),
    (types.Integer, pa.int64()),
    ((types.Float, types.Numeric), pa.float64()),
    (DateTime, pa.timestamp("us")),
    (types.Date, pa.date32()),
    (types.LargeBinary, pa.large_binary()),
    ((types.String, JSON), ARROW_TEXT),
)
_NULLABLE_DTYPES = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def get_arrow_type(column: ColumnElement[Any]) -> pa.DataType | None:
    """Return the Arrow type of a column's values, or None if SQLAlchemy does not know its type."""
    return next((arrow for sql_type, arrow in _ARROW_TYPES if isinstance(column.type, sql_type)), None)


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Convert to pandas dtypes ``str``, ``datetime64[us]``, ``Int64``, ``boolean`` and ``float64``."""
    return table.to_pandas(types_mapper=_NULLABLE_DTYPES.get)


def to_arrow(values: pd.Series, arrow_type: pa.DataType | None) -> pa.Array | pa.ChunkedArray:
    """Convert a Series of any dtype to ``arrow_type``."""
    if values.isna().all():
        return pa.nulls(len(values), arrow_type)
    return pa.array(values, from_pandas=True).cast(arrow_type, safe=arrow_type != pa.timestamp("us"))


def serialize_table(table: pa.Table) -> bytes:
    """Return the table as LZ4-compressed Feather bytes."""
    blob = io.BytesIO()
    feather.write_feather(table.combine_chunks(), blob, "lz4", chunksize=max(len(table), 1))
    return blob.getvalue()


def deserialize_table(blob: bytes) -> pa.Table:
    return feather.read_table(pa.BufferReader(blob))


def filter_rows(frame: pd.DataFrame, mask: pd.Series | np.ndarray) -> pd.DataFrame:
    """Return ``frame[mask]``. Text columns are sliced without a copy where the mask has few runs."""
    mask = np.asarray(mask, bool)
    if mask.all():
        return frame
    columns = {
        name: pd.array(pa.chunked_array(_filter_chunks(get_chunks(values), mask), ARROW_TEXT), "str")
        if values.dtype == "str"
        else values.array[mask]
        for name, values in frame.items()
    }
    return pd.DataFrame(columns, frame.index[mask], copy=False)


def get_chunks(values: pd.Series) -> list[pa.Array]:
    """Return the Arrow chunks of a text Series."""
    array = to_arrow(values, ARROW_TEXT)
    return array.chunks if isinstance(array, pa.ChunkedArray) else [array]


def _filter_chunks(chunks: list[pa.Array], mask: np.ndarray) -> Iterator[pa.Array]:
    for chunk in chunks:
        chunk_mask, mask = mask[: len(chunk)], mask[len(chunk) :]
        runs = np.flatnonzero(np.diff(chunk_mask, prepend=False, append=False)).reshape(-1, 2)
        if len(runs) <= 1 + chunk.nbytes // MIN_SLICE_BYTES:
            yield from (chunk[start:end] for start, end in runs)
        else:
            yield chunk.filter(chunk_mask)


def build_in_clause(
    connection: Connection, column: ColumnElement[Any], values: Iterable[Any]
) -> ColumnElement[bool]:
    """Return ``column IN values`` for any number of ids or integers, bound as one JSON parameter."""
    candidates = values.dropna().unique().tolist() if isinstance(values, pd.Series | pd.Index) else values
    json_array = json.dumps([value for value in dict.fromkeys(candidates) if value is not None])
    if connection.dialect.name == "sqlite":
        return column.in_(select(func.json_each(json_array).table_valued("value").c.value))
    value = func.json_array_elements_text(func.json(json_array)).column_valued()
    return column.in_(select(value.cast(column.type)))


def read_frame(connection: Connection, query: Query) -> pd.DataFrame:
    """Return the query's rows with the dtypes of ``to_frame``. JSON and binary values are Python objects."""
    if any(get_arrow_type(column) is None for column in query.selected_columns):
        result = connection.execute(query)
        return pd.DataFrame(result.all(), columns=list(result.keys()))
    return _decode_table(pa.concat_tables(_fetch_tables(connection, query)), query)


def read_batches(connection: Connection, query: Query) -> Iterator[pd.DataFrame]:
    """Yield the rows of ``read_frame`` in batches."""
    return (_decode_table(table, query) for table in _fetch_tables(connection, query))


def _fetch_tables(connection: Connection, query: Query) -> Iterator[pa.Table]:
    schema = pa.schema((name, get_arrow_type(column)) for name, column in query.subquery().c.items())
    fetch = _fetch_sqlite if connection.dialect.name == "sqlite" else _fetch_postgresql
    yield schema.empty_table()
    with translate_driver_errors(connection):
        yield from fetch(connection, query, schema)


def _decode_table(table: pa.Table, query: Query) -> pd.DataFrame:
    frame = to_frame(table)
    for name, column in zip(table.column_names, query.selected_columns, strict=True):
        if isinstance(column.type, JSON):
            frame[name] = pd.Series(json.loads(f"[{','.join(frame[name].fillna('null'))}]"), dtype=object)
    return frame


def insert_frame(
    connection: Connection, table: Table, frame: pd.DataFrame, json_text_columns: Collection[str] = ()
) -> None:
    """Insert the rows of ``frame``. The ``json_text_columns`` are already serialized."""
    _write_frame(connection, table, frame, "", json_text_columns)


def upsert_frame(connection: Connection, table: Table, frame: pd.DataFrame) -> None:
    """Insert the rows; where a primary key exists, overwrite the frame's columns."""
    keys = table.primary_key.columns.keys()
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in frame.columns if name not in keys)
    action = f"UPDATE SET {changes}" if changes else "NOTHING"
    _write_frame(connection, table, frame, f" ON CONFLICT ({_quote_identifiers(keys)}) DO {action}")


def _quote_identifiers(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _get_sqlite_type(arrow_type: pa.DataType) -> pa.DataType:
    """Return the type that SQLite stores: text for times, integers for booleans."""
    return {pa.timestamp("us"): ARROW_TEXT, pa.date32(): ARROW_TEXT, pa.bool_(): pa.int64()}.get(
        arrow_type, arrow_type
    )


def _fetch_sqlite(connection: Connection, query: Query, schema: pa.Schema) -> Iterator[pa.Table]:
    row = pa.struct([(field.name, _get_sqlite_type(field.type)) for field in schema])
    # SQLite gives a JSON column numeric affinity, so a bare number would come back as one.
    columns = (c.cast(types.Text) if isinstance(c.type, JSON) else c for c in query.subquery().c)
    holds_json = any(isinstance(column.type, JSON) for column in query.selected_columns)
    with connection.execute(select(*columns) if holds_json else query) as result:
        while rows := result.cursor.fetchmany(BATCH_ROWS):
            yield pa.Table.from_struct_array(pa.array(rows, row)).cast(schema)


def _fetch_postgresql(connection: Connection, query: Query, schema: pa.Schema) -> Iterator[pa.Table]:
    compiled = query.compile(connection, compile_kwargs={"render_postcompile": True})
    data = bytearray()
    with _open_raw_cursor(connection).copy(
        f"COPY ({compiled}) TO STDOUT (FORMAT csv)", compiled.params
    ) as copy:
        for row in copy:
            data += row
            if len(data) > COPY_BATCH_BYTES:
                yield _parse_copy(data, schema)
                data = bytearray()
    if data:
        yield _parse_copy(data, schema)


def _parse_copy(data: bytearray, schema: pa.Schema) -> pa.Table:
    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=schema.names, block_size=len(data) + 1),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    for index, field in enumerate(schema):
        if field.type == pa.large_binary():
            blobs = [blob and bytes.fromhex(blob[2:].decode()) for blob in table[index].to_pylist()]
            table = table.set_column(index, field, pa.array(blobs, field.type))
    return table


def _open_raw_cursor(connection: Connection) -> Any:
    # Unless SQLAlchemy knows of the transaction, it will neither commit nor roll back.
    if not connection.in_transaction():
        connection.begin()
    return connection.connection.cursor()


def _iter_column_batches(
    table: Table, frame: pd.DataFrame, json_text_columns: Collection[str]
) -> Iterator[list[pa.Array]]:
    for start in range(0, len(frame), BATCH_ROWS):
        arrays = []
        for name, values in frame.iloc[start : start + BATCH_ROWS].items():
            if isinstance(table.c[name].type, JSON) and name not in json_text_columns:
                values = values.map(_encode_json, na_action="ignore" if table.c[name].nullable else None)
            arrays.append(to_arrow(values, get_arrow_type(table.c[name])))
        yield arrays


_encode_json = json.JSONEncoder(default=lambda array: array.tolist()).encode


def _write_frame(
    connection: Connection,
    table: Table,
    frame: pd.DataFrame,
    on_conflict: str,
    json_text_columns: Collection[str] = (),
) -> None:
    if frame.empty:
        return
    names, batches = _quote_identifiers(frame.columns), _iter_column_batches(table, frame, json_text_columns)
    insert = f'INSERT INTO "{table.name}" ({names})'
    with translate_driver_errors(connection):
        cursor = _open_raw_cursor(connection)
        if connection.dialect.name == "sqlite":
            statement = f"{insert} VALUES ({', '.join('?' * frame.shape[1])}){on_conflict}"
            for arrays in batches:
                cursor.executemany(statement, zip(*map(_to_sqlite_values, arrays), strict=True))
        elif on_conflict:
            cursor.execute(f'CREATE TEMP TABLE incoming AS SELECT {names} FROM "{table.name}" WITH NO DATA')
            _copy_batches(cursor, "incoming", batches)
            cursor.execute(f"{insert} SELECT * FROM incoming{on_conflict}; DROP TABLE incoming")
        else:
            _copy_batches(cursor, f'"{table.name}" ({names})', batches)


def _to_sqlite_values(array: pa.Array) -> Sequence[Any]:
    array = array.cast(_get_sqlite_type(array.type))
    if not array.null_count:
        return array.to_numpy(zero_copy_only=False).tolist()
    # SQLite stores NaN as NULL, and its driver binds a float several times faster than None.
    values = np.full(len(array), np.nan, object)
    values[array.is_valid().to_numpy(zero_copy_only=False)] = array.drop_null().to_numpy(zero_copy_only=False)
    return values.tolist()


def _copy_batches(cursor: Any, target: str, batches: Iterable[list[pa.Array]]) -> None:
    with cursor.copy(f"COPY {target} FROM STDIN (FORMAT csv)") as copy:
        for arrays in batches:
            columns = {str(index): _to_copy_values(array) for index, array in enumerate(arrays)}
            data = io.BytesIO()
            csv.write_csv(pa.table(columns), data, csv.WriteOptions(include_header=False))
            copy.write(data.getbuffer())


def _to_copy_values(array: pa.Array) -> pa.Array:
    if array.type != pa.large_binary():
        return array
    return pa.array([None if blob is None else "\\x" + blob.hex() for blob in array.to_pylist()], ARROW_TEXT)

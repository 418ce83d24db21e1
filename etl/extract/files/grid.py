"""Conversion of any file's grid of cells to a ``Sheet``: header detection, trimming and casting to text."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from db.bulk.frames import filter_rows
from etl import limits
from etl.extract.files.size_limits import check_cell_lengths
from etl.parsing.headers import KNOWN_HEADERS, normalize_header

HEADER_SEARCH_ROWS = 50  # The header row is among this many non-empty rows at the top.
_MAX_HEADER_CHARACTERS = 100  # Longer cells are not looked up as headers.
_WHITESPACE = " \t\r\n\f\v\u00a0\u3000\u200b\ufeff\x00"
_NUMBER_OR_DATE = re.compile(r"\d[\d\W]*T?[\d\W]*")

MalformedRows = dict[int, tuple[str, str]]  # Row number -> (reason, the row's text).


@dataclass(frozen=True)
class Sheet:
    """One table of a file. Cells are trimmed text, NaN where blank; the index is the row number."""

    file: str  # The label in messages: "reviews.csv", or "log.xlsx, sheet 'Reviews'".
    name: str  # The worksheet's name, or the file name without extensions.
    cells: pd.DataFrame  # Duplicate headers are numbered: "Date", "Date (2)".
    malformed_rows: MalformedRows = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def find_header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """Return the index of the header row, skipping titles and empty rows, or None if all rows are empty."""
    values = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    max_width = max(map(len, values), default=0)
    wide_rows = [index for index, cells in enumerate(values) if len(cells) > max_width / 2]
    text_rows = [index for index in wide_rows if not any(map(_NUMBER_OR_DATE.fullmatch, values[index]))]
    candidates = text_rows or wide_rows
    best = max(candidates, key=lambda index: count_known_headers(values[index]), default=None)
    return best if best is None or count_known_headers(values[best]) > 1 else candidates[0]


def count_known_headers(row: Sequence[str]) -> int:
    return len(KNOWN_HEADERS & {normalize_header(cell) for cell in row if len(cell) < _MAX_HEADER_CHARACTERS})


def build_sheet(
    file: str, name: str, headers: Sequence[str], columns: Sequence[pa.ChunkedArray], row_numbers: pd.Index
) -> Sheet:
    """Return a sheet without empty rows, unnamed empty columns or repetitions of the header row."""
    header_counts: Counter[str] = Counter()
    columns_by_header, equals_header = {}, []
    for column_number, (header, column) in enumerate(zip(headers, columns, strict=True), 1):
        header, column = header.strip(_WHITESPACE), trim_cells(column)
        max_bytes = pc.max(pc.binary_length(column)).as_py() or 0
        if max_bytes > limits.MAX_CELL_CHARACTERS:
            check_cell_lengths(file, header, column, row_numbers)
        if header or max_bytes:
            equals_header.append(pc.fill_null(pc.equal(column, header), not header))
            header = header or f"column {column_number}"
            header_counts[header] += 1
            unique_header = header if header_counts[header] == 1 else f"{header} ({header_counts[header]})"
            columns_by_header[unique_header] = column
    cells = (
        pa.table(columns_by_header).to_pandas().set_axis(row_numbers) if columns_by_header else pd.DataFrame()
    )
    is_skipped = cells.isna().all(axis=1)
    if equals_header:
        is_skipped |= reduce(pc.and_, equals_header).to_numpy()
    return Sheet(file, name, filter_rows(cells, ~is_skipped))


def trim_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Strip whitespace, and replace empty cells with null. Unchanged chunks are not copied."""
    return pa.chunked_array(map(_trim_chunk, column.chunks), column.type)


def _trim_chunk(chunk: pa.Array) -> pa.Array:
    edges = (pc.binary_slice(chunk.cast(pa.large_binary()), *bounds) for bounds in ((0, 1), (-1,)))
    if all(b"!" <= byte <= b"~" for edge in edges for byte in edge.unique().drop_null().to_pylist()):
        return chunk
    trimmed = pc.utf8_trim(chunk, _WHITESPACE)
    if pc.any(is_empty := pc.equal(trimmed, "")).as_py():
        return pc.if_else(is_empty, None, trimmed)
    return chunk if trimmed.equals(chunk) else trimmed


def cast_to_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a typed column as the text that a CSV file would contain."""
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), "; ").cast(pa.large_string())
    if pa.types.is_nested(column.type):
        return pa.chunked_array([pa.nulls(len(column), pa.large_string())])
    if pa.types.is_floating(column.type):
        # Integers with nulls are often saved as floats, and long ones would be formatted with an exponent.
        column = pc.if_else(pc.is_nan(column), None, column)
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz and "UTC"), safe=False)
    return column.cast(pa.large_string())

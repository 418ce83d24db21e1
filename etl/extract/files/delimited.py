"""Reader for CSV and TSV files, with detection of the delimiter and the header row."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from db.errors import InputError
from etl.extract.files.csv_chunks import UnclosedQuoteError, iter_csv_chunks, read_chunk
from etl.extract.files.encoding import detect_encoding, is_unicode
from etl.extract.files.grid import (
    HEADER_SEARCH_ROWS,
    MalformedRows,
    Sheet,
    build_sheet,
    count_known_headers,
    find_header_row,
    trim_cells,
)
from etl.extract.files.size_limits import check_column_count
from etl.messages import Message

_DELIMITERS = ",;\t|"
_PREVIEW_CHARACTERS = 2**22  # Text in which the delimiter and the header row are detected.

csv.field_size_limit(2**31 - 1)


class _Layout(NamedTuple):
    """The first rows of a file, parsed with one candidate delimiter."""

    delimiter: str
    rows: list[list[str]]
    header_index: int


def read_delimited(stream: BinaryIO, file: str, name: str, encoding: str | None) -> list[Sheet]:
    """Return the file as one sheet, or none if it is blank. ``encoding`` applies unless it is Unicode."""
    codec = detect_encoding(stream, encoding)
    decoding_error = InputError(
        f"{file} cannot be read as {codec} text. Save it as CSV UTF-8, or give its encoding with --encoding."
    )
    try:
        text = io.TextIOWrapper(stream, codec, newline="")
    except LookupError:
        raise decoding_error from None
    try:
        with text:
            first_chunk = read_chunk(text, file).lstrip("\ufeff")
            preview = first_chunk[:_PREVIEW_CHARACTERS]
            if re.match(r"\s*<(\?xml|!doctype|html|head|meta|style|table)", preview, re.IGNORECASE):
                raise InputError(
                    f"{file} is a web page, not a table. Open it in Excel, and save it as XLSX or CSV."
                )
            if (layout := _detect_layout(preview)) is None:
                return []
            check_column_count(file, len(layout.rows[layout.header_index]))
            sheet = _read_body(iter_csv_chunks(first_chunk, text, file, layout.delimiter), file, name, layout)
    except UnicodeError:
        raise decoding_error from None
    if encoding or is_unicode(codec):
        return [sheet]
    note = Message(
        f"{file} is not Unicode, and was read as {codec}. If it looks garbled, give --encoding.",
        f"{file} 不是 Unicode 编码，已按 {codec} 读取。如有乱码，请指定 --encoding。",
    )
    return [replace(sheet, notes=(*sheet.notes, note))]


def _detect_layout(preview: str) -> _Layout | None:
    """Return the best layout, or None if the text has only delimiters and whitespace."""
    layouts = []
    for delimiter in _DELIMITERS:
        rows = []
        non_empty_count = 0
        for row in _iter_rows(preview, delimiter):
            rows.append(row)
            non_empty_count += any(row)
            if non_empty_count == HEADER_SEARCH_ROWS:
                break
        if (header_index := find_header_row(rows)) is None:
            return None
        layouts.append(_Layout(delimiter, rows, header_index))
    return max(layouts, key=_score_layout)


def _iter_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _score_layout(layout: _Layout) -> tuple[int, int, int]:
    """Return the sort key: known headers, rows as wide as the header row, and that width."""
    headers = layout.rows[layout.header_index]
    return (
        count_known_headers(headers),
        sum(len(row) == len(headers) > 1 for row in layout.rows),
        len(headers),
    )


def _read_body(chunks: Iterator[bytes], file: str, name: str, layout: _Layout) -> Sheet:
    """Parse the rows below the header. Ragged rows are padded, or recorded as malformed."""
    delimiter, preview_rows, header_index = layout
    headers = preview_rows[header_index]
    body = [row for row in preview_rows[header_index + 1 :] if any(row)]
    if body and all(len(row) == len(headers) + 1 and not row[-1] for row in body):
        headers = [*headers, ""]  # Every row ends with a delimiter.
    tables, row_numbers_by_chunk = [], []
    malformed_rows: MalformedRows = {}
    row_count = repaired_count = 0
    try:
        for chunk in chunks:
            table, ragged_rows = _parse_chunk(chunk, delimiter, len(headers), row_count)
            row_numbers = np.arange(row_count + 1, row_count + len(table) + len(ragged_rows) + 1)
            row_numbers = np.delete(row_numbers, np.array(list(ragged_rows), int) - row_count - 1)
            row_count += len(table) + len(ragged_rows)
            repaired, overlong = _repair_ragged_rows(ragged_rows, header_index + 1, delimiter, len(headers))
            malformed_rows |= overlong
            repaired_count += len(repaired)
            if row_count in repaired and repaired_count == 1 and not chunk.endswith((b"\n", b"\r")):
                del repaired[row_count]
                malformed_rows[row_count] = (
                    "the file ends in the middle of this row",
                    ragged_rows[row_count],
                )
            body_start = np.searchsorted(row_numbers, header_index + 2)
            table, row_numbers = table.slice(body_start), row_numbers[body_start:]
            if repaired:
                columns = list(map(list, zip(*repaired.values(), strict=True)))
                row_numbers = np.concatenate([row_numbers, list(repaired)])
                table = pa.concat_tables([table, pa.table(columns, schema=table.schema)])
                table, row_numbers = table.take(np.argsort(row_numbers)), np.sort(row_numbers)
            tables.append(pa.table([trim_cells(column) for column in table.columns], schema=table.schema))
            row_numbers_by_chunk.append(row_numbers)
    except UnclosedQuoteError as error:
        raise InputError(
            f"{file}, row {row_count + error.row_number}: a quotation mark opens a cell and is not closed, so"
            " the following rows cannot be parsed. Close it, or export the file again."
        ) from None
    index = pd.Index(np.concatenate(row_numbers_by_chunk))
    sheet = build_sheet(file, name, headers, pa.concat_tables(tables).columns, index)
    return replace(sheet, malformed_rows=malformed_rows)


def _parse_chunk(
    chunk: bytes, delimiter: str, column_count: int, row_offset: int
) -> tuple[pa.Table, dict[int, str]]:
    """Return the rows with ``column_count`` cells, and the text of the others by row number in the file."""
    column_names = [str(index) for index in range(column_count)]
    ragged_rows: dict[int, str] = {}

    def record_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        ragged_rows[row_offset + row.number] = row.text
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.py_buffer(chunk),
        pyarrow.csv.ReadOptions(column_names=column_names, use_threads=False, block_size=len(chunk) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=record_ragged_row,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(column_names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return table, ragged_rows


def _repair_ragged_rows(
    ragged_rows: dict[int, str], header_row_number: int, delimiter: str, column_count: int
) -> tuple[dict[int, list[str]], MalformedRows]:
    """Return the rows padded or truncated to ``column_count``, and those with surplus non-blank cells."""
    repaired, overlong = {}, {}
    for row_number, text in ragged_rows.items():
        cells = next(_iter_rows(text, delimiter), [])
        if row_number <= header_row_number or not "".join(cells).strip():
            continue
        if "".join(cells[column_count:]).strip():
            reason = f"more cells than the header; put quotation marks around a cell that holds {delimiter!r}"
            overlong[row_number] = (reason, text)
        else:
            repaired[row_number] = (cells + [""] * column_count)[:column_count]
    return repaired, overlong

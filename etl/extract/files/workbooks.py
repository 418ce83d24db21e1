"""Reader for Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from db.errors import InputError
from etl import limits
from etl.extract.files.grid import HEADER_SEARCH_ROWS, Sheet, build_sheet, find_header_row
from etl.extract.files.size_limits import check_decompressed_size
from etl.parsing.headers import find_table_by_name

_MIME_TYPE_BYTES = 200  # An OpenDocument file states its MIME type within this prefix.

Grids = dict[str, list[list[Any]]]  # Worksheet name -> rows of typed cells.


def read_workbook(data: bytes, path: Path, name: str) -> list[Sheet]:
    has_zero_padding = False
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_workbook_size(archive, path.name, len(data))
        has_zero_padding = "xl/styles.xml" in archive.namelist() and b'formatCode="00' in archive.read(
            "xl/styles.xml"
        )
    try:
        grids = _read_grids(data)
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}. Save it again as XLSX.") from None
    if has_zero_padding:
        _apply_zero_padding(grids, data)
    return build_sheets(grids, path, name, len(data))


def build_sheets(grids: Grids, path: Path, name: str, file_bytes: int) -> list[Sheet]:
    """Return the non-blank sheets. A single one is called ``name``, unless only its title names a table."""
    sheets = []
    for title, rows in grids.items():
        candidates = [index for index, row in enumerate(rows) if any(cell != "" for cell in row)]
        position = find_header_row([_format_cells(rows[index]) for index in candidates[:HEADER_SEARCH_ROWS]])
        if position is None:
            continue
        header_index = candidates[position]
        columns = [_format_cells(column) for column in zip(*rows[header_index:], strict=True)]
        check_decompressed_size(path.name, sum(sum(map(len, column)) for column in columns), file_bytes)
        uses_file_name = len(grids) == 1 and (find_table_by_name(name) or not find_table_by_name(title))
        sheets.append(
            build_sheet(
                f"{path.name}, sheet '{title}'" if len(grids) > 1 else path.name,
                name if uses_file_name else title,
                [column[0] for column in columns],
                [pa.chunked_array([column[1:]], pa.large_string()) for column in columns],
                pd.RangeIndex(header_index + 2, len(rows) + 1),
            )
        )
    return sheets


def _check_workbook_size(archive: zipfile.ZipFile, file: str, compressed_bytes: int) -> None:
    check_decompressed_size(file, sum(member.file_size for member in archive.infolist()), compressed_bytes)
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            # A worksheet is loaded as a dense grid, so one stray distant cell costs as much as a full sheet.
            xml = archive.read(member)
            width = max(
                map(_parse_column_letters, set(re.findall(rb'c r="([A-Z]+)\d+"[^>/]*>', xml))), default=0
            )
            height = max(map(int, set(re.findall(rb'c r="[A-Z]+(\d+)"[^>/]*>', xml))), default=0)
            if width * height > limits.MAX_WORKBOOK_CELLS:
                raise InputError(
                    f"{file} has a sheet of {height:,} rows by {width:,} columns, over the limit of"
                    f" {limits.MAX_WORKBOOK_CELLS:,} cells. Delete its stray cells, or save it as CSV."
                )


def _parse_column_letters(letters: bytes) -> int:
    """Return the column number: 1 for A, 27 for AA."""
    return sum(26**power * (letter - ord("A") + 1) for power, letter in enumerate(reversed(letters)))


def _read_grids(data: bytes) -> Grids:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    # Calamine cannot read merged cells from OpenDocument files.
    supports_merged_cells = b"opendocument" not in data[:_MIME_TYPE_BYTES]
    grids = {}
    for title in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(title, load_merged_cells=supports_merged_cells)
        grids[sheet.name] = rows = sheet.to_python(skip_empty_area=False)
        # A vertically merged cell, such as a submission id beside its reviews, belongs to each of its rows.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return grids


def _apply_zero_padding(grids: Grids, data: bytes) -> None:
    """Replace 42 with "00042" under the number format 00000. Only the slower openpyxl reads formats."""
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        for cell in chain.from_iterable(sheet.iter_rows()):
            if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
                grids[sheet.title][cell.row - 1][cell.column - 1] = f"{cell.value:0{len(cell.number_format)}}"


def _format_cells(cells: Sequence[Any]) -> list[str]:
    return [cell if type(cell) is str else _format_cell(cell) for cell in cells]


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)

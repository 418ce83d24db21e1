"""Reader for Excel 2003 XML workbooks, which Microsoft CMT exports under the extension .xls."""

from pathlib import Path
from typing import BinaryIO

from lxml import etree

from db.errors import InputError
from etl import limits
from etl.extract.files.grid import Sheet
from etl.extract.files.workbooks import Grids, build_sheets

_NAMESPACE = "{urn:schemas-microsoft-com:office:spreadsheet}"


def read_spreadsheet_xml(stream: BinaryIO, path: Path, name: str) -> list[Sheet]:
    grids: Grids = {}
    tags = [_NAMESPACE + "Worksheet", _NAMESPACE + "Row"]
    rows: dict[int, dict[int, str]] = {}  # Row number -> column number -> text.
    try:
        for _, element in etree.iterparse(stream, tag=tags, resolve_entities=False, no_network=True):
            if element.tag == tags[0]:
                grids[element.get(_NAMESPACE + "Name", str(len(grids)))] = _build_grid(rows, path)
                rows = {}
            else:
                row_number = int(element.get(_NAMESPACE + "Index", next(reversed(rows), 0) + 1))
                rows[row_number] = _read_cells(element)
            element.clear()
    except (etree.XMLSyntaxError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}. Save it again as XLSX.") from None
    return build_sheets(grids, path, name, stream.tell())


def _read_cells(row: etree._Element) -> dict[int, str]:
    """Return the row's texts by column number. Empty cells are omitted, and the next states its index."""
    cells, column_number = {}, 1
    for cell in row.iterfind(_NAMESPACE + "Cell"):
        column_number = int(cell.get(_NAMESPACE + "Index", column_number))
        if (value := cell.find(_NAMESPACE + "Data")) is not None:
            cells[column_number] = "".join(map(str, value.itertext()))
        column_number += 1 + int(cell.get(_NAMESPACE + "MergeAcross", 0))
    return cells


def _build_grid(rows: dict[int, dict[int, str]], path: Path) -> list[list[str]]:
    height, width = max(rows, default=0), max((max(row, default=1) for row in rows.values()), default=0)
    if height * width > limits.MAX_WORKBOOK_CELLS:
        raise InputError(
            f"{path.name} has a sheet of {height:,} rows by {width:,} columns, over the limit of"
            f" {limits.MAX_WORKBOOK_CELLS:,} cells. Delete its stray cells, or save it as CSV."
        )
    column_numbers = range(1, width + 1)
    return [
        [rows.get(row_number, {}).get(number, "") for number in column_numbers]
        for row_number in range(1, height + 1)
    ]

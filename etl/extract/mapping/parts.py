"""``TablePart``, the output of extraction and the input of cleaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

from db.errors import InputError
from db.repositories.editorial_log import LOG_COLUMNS, LOG_TABLES
from etl.extract.files.grid import MalformedRows, build_sheet, cast_to_text
from etl.messages import Message

REQUIRED_COLUMNS = {
    name: [column for column in LOG_COLUMNS[name] if not table.c[column].nullable]
    for name, table in LOG_TABLES.items()
}


@dataclass(frozen=True)
class TablePart:
    """The rows that one sheet holds for one table."""

    table: str
    file: str
    cells: pd.DataFrame  # Text, under the table's column names, indexed by row number in the file.
    headers: Mapping[str, str] = field(default_factory=dict)  # Column -> its header, if that differs.
    malformed_rows: MalformedRows = field(default_factory=dict)
    is_from_byline: bool = False  # Derived from lists of authors, so a table of authorships supersedes it.
    # Where a row of the file yields several rows, ``cells`` gets a range index and this holds the numbers.
    row_numbers: pd.Index | None = None

    def __post_init__(self) -> None:
        if not self.cells.index.is_unique:
            object.__setattr__(self, "row_numbers", self.cells.index)
            object.__setattr__(self, "cells", self.cells.reset_index(drop=True))

    @property
    def has_rows(self) -> bool:
        return bool(len(self.cells) or self.malformed_rows)

    def get_row_numbers(self, labels: pd.Index) -> pd.Index:
        """Return the row numbers in the file of these rows of ``cells``."""
        return labels if self.row_numbers is None else self.row_numbers[labels]

    def format_location(self, column: str) -> str:
        """Return the file and header of ``column``, for messages."""
        return Message(
            f"{self.file}, column '{self.get_header(column)}'", f"{self.file} 的“{self.get_header(column)}”列"
        )

    def get_header(self, column: str) -> str:
        return self.headers.get(column, column)


def convert_frames_to_parts(tables: Mapping[str, pd.DataFrame]) -> list[TablePart]:
    """Convert frames with the log's table and column names, and cells of any type, to text parts."""
    parts = []
    for table, frame in tables.items():
        if table not in LOG_TABLES:
            raise InputError(f"There is no table '{table}'. The tables are {', '.join(LOG_TABLES)}.")
        if frame.empty:
            continue
        names = [name for name in LOG_COLUMNS[table] if name in frame]
        if missing := [name for name in REQUIRED_COLUMNS[table] if name not in names]:
            raise InputError(f"{table} has no column '{missing[0]}'. Nothing was loaded. Add that column.")
        columns = (
            frame[name].astype("str") if frame[name].dtype == object else frame[name] for name in names
        )
        text_columns = [cast_to_text(pa.table({"cells": column})["cells"]) for column in columns]
        sheet = build_sheet(table, table, names, text_columns, pd.RangeIndex(1, len(frame) + 1))
        parts.append(TablePart(table, table, sheet.cells))
    return parts

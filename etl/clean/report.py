"""The record of what cleaning repaired, blanked and rejected."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from db.bulk.frames import filter_rows
from etl.extract.mapping.parts import TablePart
from etl.messages import Message, get_chinese

PROBLEM_DTYPES = {
    "file": "str",
    "row": "int64",
    "table": "str",
    "column": "str",
    "whole_row": "bool",
    "reason": "str",
    "submission_id": "str",
    "person_id": "str",
    "cells": "str",
}


@dataclass
class CleaningReport:
    """Filled in during cleaning, so that a draft mapping can be written even after an error."""

    problems: list[pd.DataFrame] = field(default_factory=list)  # With the columns of ``PROBLEM_DTYPES``.
    repairs: Counter[str] = field(default_factory=Counter)  # Description -> number of cells or rows.
    notes: list[str] = field(default_factory=list)
    date_orders: dict[str, str] = field(default_factory=dict)  # Header -> the order used to parse it.
    unknown_terms: dict[str, list[str]] = field(default_factory=dict)  # Column -> terms.

    def add_repair(self, part: TablePart, column: str, description: str, cell_count: int) -> None:
        location = part.format_location(column)
        repair = Message(f"{location}: {description}", f"{get_chinese(location)}：{get_chinese(description)}")
        self.repairs[repair] += cell_count

    def add_problems(
        self, part: TablePart, rows: pd.DataFrame, column: str | None, reason: str, *, whole_row: bool
    ) -> None:
        """Record one problem per row, with the source text of the whole row or of its ``column``."""
        cells = filter_rows(part.cells, part.cells.index.isin(rows.index)).loc[rows.index]
        cells = cells.drop(columns="revision", errors="ignore")
        if whole_row:
            lines = [(f"{part.get_header(name)}: " + cells[name] + "\n").fillna("") for name in cells]
            source_text = sum(lines[1:], lines[0]).str.removesuffix("\n")
        else:
            source_text = cells[column]
        problems = {
            "file": part.file,
            "row": part.get_row_numbers(rows.index),
            "table": part.table,
            "column": column,
            "whole_row": whole_row,
            "reason": reason,
            "submission_id": rows.get("submission_id"),
            "person_id": rows.get("person_id", rows.get("reviewer_id")),
            "cells": source_text,
        }
        self.problems.append(pd.DataFrame(problems, rows.index))

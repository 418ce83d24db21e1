"""The files that one system exported."""

from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from etl.extract.files.sheets import Sheet
from etl.parsing.cells import clean_ids


def normalize_headers(sheet: Sheet) -> list[str]:
    """Return the sheet's headers in lower case, with single spaces."""
    return [" ".join(normalize("NFKC", header).lower().split()) for header in sheet.cells.columns]


@dataclass(frozen=True)
class Export:
    """Sheets by kind, and JSON files, each oldest first. ``name`` is the source's name in messages."""

    name: str
    sheets: dict[str, list[Sheet]]
    json_files: list[Path]

    def list_headers(self, kind: str) -> list[str]:
        """Return the distinct normalized headers of all sheets of ``kind``."""
        sheets = self.sheets.get(kind, [])
        return list(dict.fromkeys(header for sheet in sheets for header in normalize_headers(sheet)))

    def select_columns(self, kind: str, *columns: str) -> pd.DataFrame:
        """Return ``columns`` of all sheets of ``kind`` (null if absent), with each ``file`` and ``row``."""
        frames = [
            sheet.cells.set_axis(normalize_headers(sheet), axis="columns").assign(
                file=sheet.file, row=sheet.cells.index
            )
            for sheet in self.sheets.get(kind, [])
        ]
        rows = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
        rows = rows.reindex(columns=list(dict.fromkeys([*columns, "file", "row"]))).astype("str")
        # Files are joined on these keys before cleaning, and 12 may be written as 12.0 or in full width.
        key_columns = [name for name in columns if name.endswith("#") or name == "paper"]
        return rows.assign(**{name: clean_ids(rows[name].str.normalize("NFKC")) for name in key_columns})

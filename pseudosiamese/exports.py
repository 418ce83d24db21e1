"""Write tables to files that are safe to open in a spreadsheet program."""

from pathlib import Path
from typing import IO

import pandas as pd
from rich.cells import cell_len

DATE_COLUMN_WIDTH = 21
MAX_COLUMN_WIDTH = 60
WIDTH_SAMPLE_SIZE = 1000  # Rows.


def write_table(table: pd.DataFrame, target: str | Path | IO[bytes], suffix: str | None = None) -> None:
    """Write Parquet, XLSX or TSV according to ``suffix``, or else CSV. No cell is evaluated as a formula."""
    if isinstance(target, str | Path):
        target = Path(target)
        suffix = suffix or target.suffix.lower()
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(mode=0o600)
    if suffix == ".parquet":
        table.to_parquet(target, index=False)
    elif suffix == ".xlsx":
        writer_options = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
        with pd.ExcelWriter(target, engine="xlsxwriter", engine_kwargs=writer_options) as writer:
            table.to_excel(writer, index=False, freeze_panes=(1, 0))
            (sheet,) = writer.sheets.values()
            for index, (name, column) in enumerate(table.items()):
                sheet.set_column(index, index, _compute_column_width(str(name), column))
    else:
        table.apply(_escape_formulas).to_csv(target, index=False, sep="\t" if suffix == ".tsv" else ",")


def _compute_column_width(name: str, column: pd.Series) -> int:
    """Return a width in characters. Excel shows a date that does not fit as ###."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return DATE_COLUMN_WIDTH
    texts = [name, *column.dropna().head(WIDTH_SAMPLE_SIZE).astype("str")]
    return min(max(map(cell_len, texts)) + 2, MAX_COLUMN_WIDTH)


def _escape_formulas(column: pd.Series) -> pd.Series:
    """Prefix an apostrophe to text that would be read as a formula, and write booleans in lower case."""
    if pd.api.types.is_bool_dtype(column):
        return column.map({True: "true", False: "false"})
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    text = column.astype("str")
    return text.mask(text.str.match(r"\s*[=+\-@]|[\t\r]", na=False), "'" + text)

"""Reader for the files passed as `texts`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from db.errors import InputError
from etl.extract.files.sheets import read_sheets
from etl.parsing.headers import normalize_header

TEXT_COLUMNS = ("title", "abstract", "text")


@dataclass(frozen=True)
class RealTexts:
    """The distinct texts in the user's files."""

    submissions: pd.DataFrame  # Columns: title, abstract.
    reports: pd.Series


def read_real_texts(paths: Sequence[Path]) -> RealTexts:
    tables = [pd.DataFrame(columns=TEXT_COLUMNS, dtype="str")]
    for path in paths:
        if not path.is_file():
            raise InputError(f"texts: {path} is not a file. Pass the path of a table of texts.")
        sheets = [sheet.cells.rename(columns=normalize_header) for sheet in read_sheets(path, None)]
        sheets = [sheet.loc[:, ~sheet.columns.duplicated()].reindex(columns=TEXT_COLUMNS) for sheet in sheets]
        sheets = [sheet.astype("str").replace("", None) for sheet in sheets]
        if not any(sheet.notna().any(axis=None) for sheet in sheets):
            raise InputError(
                f"texts: {path} contains no texts. It needs a column named title or abstract for "
                "submissions, or text for reports."
            )
        tables += sheets
    texts = pd.concat(tables, ignore_index=True)
    submissions = texts[["title", "abstract"]].dropna(how="all")
    repeated_title, repeated_abstract = (
        column.str.lower().duplicated() & column.notna() for _, column in submissions.items()
    )
    return RealTexts(
        submissions[~(repeated_title | repeated_abstract)], texts["text"].dropna().drop_duplicates()
    )

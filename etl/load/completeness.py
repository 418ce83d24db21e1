"""Whether a source's lack of a stored row means that the row was deleted.

A database is complete by nature. A file is complete for a journal only if it plainly restates that journal's
table: a delta, a filtered export and a rolling window lack rows that still exist.
"""

from collections.abc import Sequence

import pandas as pd

from db.errors import InputError
from db.ids import strip_system_prefix

MAX_MISSING_SHARE = 0.1  # Of a journal's stored rows in a complete file's period.
# A few rows may be missing from a small journal, if the file has this many times as many.
MAX_MISSING_IN_SMALL_JOURNAL, MIN_PRESENT_PER_MISSING = 3, 3
MIN_RESTATED_ROWS = 20  # A file with fewer is complete only if it restates most of the whole table.
MIN_UNCHANGED_SHARE = 0.5  # Of the restated rows. A delta restates only the rows that changed.
# This many missing rows, all dated below this quantile of the incoming dates, are a window's trailing edge.
MIN_WINDOW_EDGE_ROWS, WINDOW_EDGE_QUANTILE = 3, 0.1
# A database that lacks more than both this count and this share of a journal's rows is refused.
MAX_DATABASE_MISSING_ROWS, MAX_DATABASE_MISSING_SHARE = 10, 0.2


def is_restatement(restated_count: int, unchanged_count: int, stored_count: int) -> bool:
    """Return whether a file repeats enough stored rows, unchanged, to be a full export of some period."""
    is_large = restated_count >= MIN_RESTATED_ROWS or 2 * restated_count >= stored_count
    return restated_count > 0 and is_large and unchanged_count >= MIN_UNCHANGED_SHARE * restated_count


def find_complete_journals(stored: pd.DataFrame) -> pd.Series:
    """Return a mask of the ``stored`` rows (``journal``, ``is_missing``) whose journal lacks only a few."""
    by_journal = stored.groupby("journal")["is_missing"]
    missing_count, row_count = by_journal.transform("sum"), by_journal.transform("size")
    is_few = (missing_count <= MAX_MISSING_IN_SMALL_JOURNAL) & (
        row_count - missing_count >= MIN_PRESENT_PER_MISSING * missing_count
    )
    return is_few | (missing_count <= MAX_MISSING_SHARE * row_count)


def find_filtered_rows(
    missing: pd.DataFrame,
    incoming: pd.DataFrame,
    category_columns: Sequence[str],
    date_columns: Sequence[str],
) -> pd.Series:
    """Return a mask of the ``missing`` rows that a filter on the export would explain.

    Such a row has a category that no incoming row of its journal has, or a date before the incoming ones.
    """
    is_filtered = pd.Series(False, missing.index)
    for column in category_columns:
        missing_keys, incoming_keys = (
            pd.MultiIndex.from_frame(rows[["journal", column]].astype("str").fillna(""))
            for rows in (missing, incoming)
        )
        is_filtered |= ~missing_keys.isin(incoming_keys)
    for column in date_columns:
        if incoming[column].count() >= MIN_RESTATED_ROWS:
            is_filtered |= missing[column] < incoming[column].min()
            is_early = missing[column] < incoming[column].quantile(WINDOW_EDGE_QUANTILE)
            is_filtered |= bool(len(missing) >= MIN_WINDOW_EDGE_ROWS and is_early.all())
    return is_filtered


def check_mass_disappearance(table_name: str, stored: pd.DataFrame) -> None:
    """Raise if a database lacks so many of a journal's ``stored`` rows that it may be damaged or outdated."""
    counts = stored.groupby("journal")["is_missing"].agg(["sum", "size"])
    limits = (MAX_DATABASE_MISSING_SHARE * counts["size"]).clip(lower=MAX_DATABASE_MISSING_ROWS)
    if len(counts := counts[counts["sum"] > limits]):
        journal, (missing_count, row_count) = counts.index[0], counts.iloc[0]
        example = stored["submission_id"][stored["is_missing"] & (stored["journal"] == journal)].min()
        raise InputError(
            f"{table_name}: the source lacks {missing_count:,} of the {row_count:,} stored rows of journal"
            f" '{journal}', such as that of submission '{strip_system_prefix(example)}'. Nothing was loaded."
            " Check that it is the current database; if the rows were really deleted, add --overwrite."
        )

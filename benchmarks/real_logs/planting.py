"""The types that all planters share."""

from typing import NamedTuple

import pandas as pd

Tables = dict[str, pd.DataFrame]  # Input tables by name. Cells are strings, as in the CSV files.
TRUTH_COLUMNS = ["scheme", "variant", "group", "misconduct"]


class Planting(NamedTuple):
    """A log with planted submissions, and their labels.

    `truth` has `TRUTH_COLUMNS` and is indexed by `submission_id`. A row whose `misconduct` is false is an
    honest look-alike. The host's other submissions have no row.
    """

    tables: Tables
    truth: pd.DataFrame


def parse_dates(column: pd.Series) -> pd.Series:
    """Parse year-first dates, with or without zero padding."""
    return pd.to_datetime(column, format="%Y-%m-%d")


def format_dates(column: pd.Series) -> pd.Series:
    return column.dt.strftime("%Y-%m-%d")


def compute_turnaround_days(submissions: pd.DataFrame) -> pd.Series:
    return (parse_dates(submissions["decided_at"]) - parse_dates(submissions["submitted_at"])).dt.days


def compute_revision_dates(submissions: pd.DataFrame) -> pd.Series:
    """Return the date of each submission's revision, which public logs omit: two thirds of its turnaround."""
    offsets = pd.to_timedelta(compute_turnaround_days(submissions) * 2 // 3, unit="D")
    return format_dates(parse_dates(submissions["submitted_at"]) + offsets)

"""Reconstruct the editorial log as of an earlier time. No other module filters the log by time."""

from collections.abc import Mapping

import pandas as pd

from db.repositories.editorial_log import is_in

# Publication dates are not activity, because they can be scheduled in advance.
_ACTIVITY_COLUMNS = {
    "submissions": ["submitted_at", "decided_at"],
    "reviews": ["invited_at", "responded_at", "completed_at"],
    "events": ["at"],
}


def truncate_log(log: Mapping[str, pd.DataFrame], end: pd.Timestamp) -> dict[str, pd.DataFrame]:
    """Return the tables without the rows that began, and the outcomes that came, at or after ``end``."""

    def drop_later_rows(table: pd.DataFrame, *time_columns: str) -> pd.DataFrame:
        return table[~(table[list(time_columns)].min(axis=1) >= end)]

    def mask_later_outcomes(table: pd.DataFrame, time_column: str, *outcome_columns: str) -> pd.DataFrame:
        is_later = table[time_column] >= end
        return table.assign(**{name: table[name].mask(is_later) for name in (time_column, *outcome_columns)})

    submissions = drop_later_rows(log["submissions"], "submitted_at")
    submissions = mask_later_outcomes(submissions, "decided_at", "decision")
    reviews = drop_later_rows(log["reviews"], *_ACTIVITY_COLUMNS["reviews"])
    reviews = mask_later_outcomes(reviews, "completed_at", "recommendation", "text")
    child_tables = {
        "authorships": mask_later_outcomes(drop_later_rows(log["authorships"], "added_at"), "removed_at"),
        "reviews": mask_later_outcomes(reviews, "responded_at", "declined"),
        "labels": drop_later_rows(log["labels"], "labelled_at"),
        "suggestions": log["suggestions"],
        "references": drop_later_rows(log["references"], "added_at"),
    }
    tables = {
        "submissions": mask_later_outcomes(submissions, "published_at"),
        "people": drop_later_rows(log["people"], "registered_at"),
        "events": drop_later_rows(log["events"], "at"),
    }
    for name, rows in child_tables.items():
        tables[name] = rows[is_in(rows["submission_id"], submissions["submission_id"])]
    return {name: rows.reset_index(drop=True) for name, rows in tables.items()}


def get_last_activity(log: Mapping[str, pd.DataFrame]) -> pd.Timestamp:
    """Return the latest submission, decision, review or event time, which signals treat as the present."""
    return pd.Series(
        [log[name][column].max() for name, columns in _ACTIVITY_COLUMNS.items() for column in columns]
    ).max()

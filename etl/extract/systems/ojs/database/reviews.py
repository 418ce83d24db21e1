"""Build the reviews table from OJS's review assignments."""

import pandas as pd

from etl.extract.systems.assembly import (
    format_ids,
    join_report_parts,
    lookup_values,
    match_rows,
    normalize_emails,
)
from etl.extract.systems.database import SourceDatabase
from etl.extract.systems.ojs.database.localized_settings import read_settings
from etl.extract.systems.ojs.workflow import RECOMMENDATION_BY_CODE, is_abandoned, is_confirmed_by_editor

_COMMENT_TYPE_PEER_REVIEW = 1
_CHOICE_ELEMENT_TYPES = [4, 5, 6]  # Checkboxes, radio buttons, drop-down list.


def read_reviews(
    database: SourceDatabase, log: pd.DataFrame, accounts: pd.DataFrame, submissions: pd.DataFrame
) -> pd.DataFrame:
    rows = database.read_table(
        "review_assignments",
        *("review_id", "submission_id", "reviewer_id", "round", "declined", "cancelled?", "recommendation"),
        *("date_assigned", "date_notified", "date_confirmed", "date_completed"),
    )
    rows = rows[rows["submission_id"].isin(submissions["submission_id"])].set_index("review_id").sort_index()
    has_report = rows["date_completed"].notna() & rows["recommendation"].fillna(0).astype(int).ne(0)
    rows = rows[~is_abandoned(rows["cancelled"].eq(1), rows["declined"].eq(1), has_report)]
    rows["email"] = lookup_values(rows["reviewer_id"], accounts["email"])
    # A reviewer can save a recommendation and a text as a draft, and never submit them.
    is_completed = rows["date_completed"].notna()
    return pd.DataFrame(
        {
            "review_id": format_ids(rows.index.to_series()),
            "submission_id": format_ids(rows["submission_id"]),
            "reviewer_id": format_ids(rows["reviewer_id"]),
            "round": rows["round"],
            "suggested_by_author": _read_suggested_flags(database, rows, submissions),
            **_derive_timestamps(rows, log),
            "declined": rows["declined"].eq(1),
            "recommendation": rows["recommendation"].map(RECOMMENDATION_BY_CODE).where(is_completed),
            "text": _read_texts(database, rows).reindex(rows.index).where(is_completed),
        }
    )


def _derive_timestamps(rows: pd.DataFrame, log: pd.DataFrame) -> dict[str, pd.Series]:
    """Return ``invited_at``, ``responded_at`` and ``completed_at``; null where they time only the editor."""
    by_reviewer = log["user_id"] == log["reviewer_id"]

    def get_last_time(mask: pd.Series) -> pd.Series:
        return log[mask].groupby("review_id")["at"].max().reindex(rows.index)

    is_response, is_report = log["action"].eq("respond"), log["action"].eq("review")
    is_confirmed = is_confirmed_by_editor(rows["date_confirmed"], rows["date_completed"])
    has_editor_report = is_confirmed | get_last_time(is_report & ~by_reviewer).notna()
    entered_by_editor = has_editor_report & get_last_time(is_report & by_reviewer).isna()
    has_editor_response = get_last_time(is_response & ~by_reviewer).notna()
    reviewer_responded_at = get_last_time(is_response & by_reviewer)
    responded_at = rows["date_confirmed"].mask(entered_by_editor | has_editor_response, reviewer_responded_at)
    # An editor often assigns and enters an emailed review at once, long after the real invitation.
    is_transcribed = entered_by_editor & reviewer_responded_at.isna()
    return {
        "invited_at": rows["date_notified"].fillna(rows["date_assigned"]).mask(is_transcribed),
        "responded_at": responded_at.where(rows["date_confirmed"].notna()),
        "completed_at": rows["date_completed"],
    }


def _read_texts(database: SourceDatabase, rows: pd.DataFrame) -> pd.Series:
    """Return each report by review id: comments to the author, to the editor, then free-text answers."""
    comments = database.read_table(
        "submission_comments",
        *("comment_id?", "assoc_id", "author_id?", "viewable?", "comments"),
        comment_type=[_COMMENT_TYPE_PEER_REVIEW],
    ).sort_values(["viewable", "comment_id"], ascending=[False, True])
    reviewer_ids = lookup_values(comments["assoc_id"], rows["reviewer_id"])
    comments = comments[comments["author_id"].fillna(reviewer_ids) == reviewer_ids]
    elements = database.read_table("review_form_elements", "review_form_element_id", "element_type", "seq?")
    answers = database.read_table(
        "review_form_responses",
        *("review_id", "review_form_element_id", "response_value"),
        response_type=["string"],
    ).merge(elements, how="left", on="review_form_element_id")
    answers = answers[~answers["element_type"].isin(_CHOICE_ELEMENT_TYPES)]
    answers = answers.sort_values(["seq", "review_form_element_id"])
    parts = [comments.set_index("assoc_id")["comments"], answers.set_index("review_id")["response_value"]]
    return join_report_parts(pd.concat(parts))


def _read_suggested_flags(
    database: SourceDatabase, rows: pd.DataFrame, submissions: pd.DataFrame
) -> pd.Series:
    """Return whether the author suggested each reviewer; null in a journal that collects no suggestions."""
    suggestions = database.read_table("reviewer_suggestions", "submission_id", "reviewer_id", "email")
    suggestions["email"] = normalize_emails(suggestions["email"])

    def match_suggestions(column: str) -> pd.Series:
        key = ["submission_id", column]
        return match_rows(rows[key], suggestions[key].dropna()).astype("boolean")

    journal_ids = submissions.set_index("submission_id")["context_id"]
    setting = "reviewerSuggestionEnabled"
    enabled = read_settings(database, "journal", pd.Series("", journal_ids.unique()), setting)[setting]
    collecting_journal_ids = [
        *enabled.index[enabled.isin(["1", "true"])],
        *lookup_values(suggestions["submission_id"], journal_ids),
    ]
    is_collected = lookup_values(rows["submission_id"], journal_ids).isin(collecting_journal_ids)
    return (match_suggestions("reviewer_id") | match_suggestions("email")).where(is_collected)

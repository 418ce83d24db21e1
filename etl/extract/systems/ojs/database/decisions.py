"""Read editors' decisions, whose codes were renumbered in OJS 3.4."""

import pandas as pd

from etl.extract.systems.database import SourceDatabase

_COLUMNS = ("edit_decision_id", "submission_id", "editor_id", "decision", "date_decided")
_REOPEN = "reopen"
_DECISION_BY_CODE_3_3 = {1: "accept", 2: "revise", 3: "revise", 4: "reject", 9: "reject", 17: _REOPEN}
# The upgrade to 3.4 leaves some old acceptances as 1 or 19, and some reverted desk rejections as 18.
_DECISION_BY_CODE_3_4 = {
    **dict.fromkeys([1, 2, 17, 19], "accept"),
    **dict.fromkeys([4, 5], "revise"),
    **dict.fromkeys([6, 8], "reject"),
    **dict.fromkeys([15, 16, 18], _REOPEN),
}
_RECOMMENDATION_BY_CODE_3_3 = {11: "accept", 12: "revise", 13: "revise", 14: "reject"}
_RECOMMENDATION_BY_CODE_3_4 = {9: "accept", 10: "revise", 11: "revise", 12: "reject"}
_SEND_TO_REVIEW_3_3, _SEND_TO_REVIEW_3_4 = 8, 3


def read_latest_decisions(database: SourceDatabase, renumbered_at: pd.Timestamp | None) -> pd.DataFrame:
    """Return the current ``decision``, ``decided_at`` and ``editor_id``, indexed by submission id.

    ``renumbered_at`` is when the site first ran 3.4 or later; None if it runs 3.3.
    """
    rows = database.read_table("edit_decisions", *_COLUMNS).sort_values(["date_decided", "edit_decision_id"])
    if renumbered_at is not None:
        rows = rows[~_find_unmigrated_rows(database, rows, renumbered_at)]
    codes = _DECISION_BY_CODE_3_3 if renumbered_at is None else _DECISION_BY_CODE_3_4
    rows = rows.assign(decision=rows["decision"].map(codes).astype("str"), decided_at=rows["date_decided"])
    latest = rows.dropna(subset="decision").drop_duplicates("submission_id", keep="last")
    return latest[latest["decision"] != _REOPEN].set_index("submission_id")


def read_recommendations(database: SourceDatabase, minor_version: int) -> pd.DataFrame:
    """Return recommendations, latest first: ``submission_id``, ``editor_id``, ``decision``, ``at``."""
    codes = _RECOMMENDATION_BY_CODE_3_3 if minor_version == 3 else _RECOMMENDATION_BY_CODE_3_4
    rows = database.read_table("edit_decisions", *_COLUMNS, decision=list(codes))
    rows = rows.sort_values(["date_decided", "edit_decision_id"], ascending=False)
    return rows.assign(decision=rows["decision"].map(codes).astype("str"), at=rows["date_decided"])


def _find_unmigrated_rows(
    database: SourceDatabase, rows: pd.DataFrame, renumbered_at: pd.Timestamp
) -> pd.Series:
    """Return a mask of the "send to review" rows that kept their 3.3 code, a desk rejection since 3.4."""
    old_rows = rows[(rows["decision"] == _SEND_TO_REVIEW_3_3) & (rows["date_decided"] < renumbered_at)]
    candidates = old_rows.drop_duplicates("submission_id", keep="last")["submission_id"]
    reviewed_ids = database.read_table("review_rounds", "submission_id")["submission_id"]
    migrated_ids = rows.loc[rows["decision"] == _SEND_TO_REVIEW_3_4, "submission_id"]
    is_unmigrated = candidates.isin(reviewed_ids) & ~candidates.isin(migrated_ids)
    return rows.index.to_series().isin(candidates.index[is_unmigrated])

"""Rules of the OJS workflow that apply to both its database and its reports."""

import pandas as pd

from etl.extract.systems.assembly import lookup_values, match_rows

# 4 is "resubmit elsewhere". 6, "see comments", is no recommendation.
RECOMMENDATION_BY_CODE = {1: "accept", 2: "minor revision", 3: "major revision", 4: "reject", 5: "reject"}
# Timestamps at most this far apart were written by one request.
_SAME_REQUEST_TOLERANCE = pd.Timedelta(seconds=1)


def is_confirmed_by_editor(confirmed_at: pd.Series, completed_at: pd.Series) -> pd.Series:
    """Return a mask of the unsubmitted reviews that an editor confirmed, which sets both timestamps."""
    return (completed_at - confirmed_at).abs() <= _SAME_REQUEST_TOLERANCE


def reconcile_decisions(
    submission_ids: pd.Series, decisions: pd.DataFrame, status: pd.Series
) -> pd.DataFrame:
    """Return each submission's ``decision``, ``decided_at`` and ``editor_id``, consistent with ``status``.

    ``decisions`` has those columns, is indexed by submission id, and lists the latest decision first.
    ``status`` is accept, reject, open or null. It is always current, while a decision can be missing
    (an import) or superseded (a rejected submission that was sent to review later).
    """
    columns = ("decision", "decided_at", "editor_id")
    latest = pd.DataFrame({name: lookup_values(submission_ids, decisions[name]) for name in columns})
    is_closed = status.isin(["accept", "reject"])
    is_reopened = status.eq("open") & latest["decision"].eq("reject")
    latest = latest.mask((is_closed & latest["decision"].ne(status)) | is_reopened, axis="index")
    return latest.assign(decision=latest["decision"].mask(is_closed, status))


def select_handling_editors(
    decisions: pd.DataFrame, recommendations: pd.DataFrame, authors: pd.DataFrame
) -> pd.Series:
    """Return the editor id for each row of ``decisions``; null if nobody has decided or recommended.

    A recommend-only editor, such as a guest editor, handles a submission until a chief editor confirms the
    recommendation. The order of precedence is: a deciding or recommending editor who is an author, the
    editor whose recommendation was followed or is pending, and the deciding editor.

    ``decisions`` and ``recommendations`` (latest first) have ``submission_id``, ``editor_id``, ``decision``
    and the timestamp ``at``. ``authors`` has ``submission_id``, and an id of the same kind as ``editor_id``.
    """
    key = ["submission_id", "editor_id"]
    current = decisions.set_index("submission_id")
    is_later = recommendations["at"] > lookup_values(recommendations["submission_id"], current["at"])
    earlier = recommendations[~is_later]
    latest = earlier.drop_duplicates("submission_id")
    outcomes = lookup_values(latest["submission_id"], current["decision"])
    followed = latest[outcomes.isna() | outcomes.eq(latest["decision"])]
    involved = pd.concat([decisions[key], earlier[key]], ignore_index=True).dropna()
    ranked = pd.concat([involved[match_rows(involved, authors)], followed[key], decisions[key]]).dropna()
    return lookup_values(decisions["submission_id"], ranked.set_index("submission_id")["editor_id"])


def is_abandoned(is_cancelled: pd.Series, is_declined: pd.Series, has_report: pd.Series) -> pd.Series:
    """Return a mask of the assignments that an editor cancelled before any outcome. They are not open."""
    return is_cancelled & ~is_declined & ~has_report

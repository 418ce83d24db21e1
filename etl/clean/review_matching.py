"""Record linkage for reviews, which have no id and, if anonymous, no reviewer either."""

import numpy as np
import pandas as pd

from db.bulk.row_hashes import hash_rows

_ID_COLUMNS = ["submission_id", "reviewer_id"]
_TIME_COLUMNS = ["invited_at", "responded_at", "completed_at"]
_COMPARED_COLUMNS = ["round", *_TIME_COLUMNS, "recommendation", "text", "suggested_by_author"]
_DATE_TOLERANCE_DAYS = 1  # Allows for a date-only value that is compared with a full timestamp.
_SAME_ANONYMITY_BONUS = 10  # Similarity added if both rows are signed, or neither; outweighs 7 equal columns.


def match_reviews(left: pd.DataFrame, right: pd.DataFrame, *, is_reexport: bool = False) -> pd.DataFrame:
    """Return the row labels (columns ``left``, ``right``) of pairs that may be one review, best match first.

    Both inputs have the columns of the ``reviews`` table and the row hash ``digest``. If ``is_reexport``,
    ``left`` is a new export of the rows in ``right``, so a near match is a correction, not another review.
    """
    id_codes = pd.concat([left[_ID_COLUMNS], right[_ID_COLUMNS]]).apply(lambda column: column.factorize()[0])
    left_codes, right_codes = (
        pd.DataFrame(codes, columns=_ID_COLUMNS).reset_index()
        for codes in np.split(id_codes.to_numpy(), [len(left)])
    )
    pairs = left_codes.merge(right_codes, on="submission_id", suffixes=("_left", "_right"))
    left_reviewer, right_reviewer = pairs["reviewer_id_left"], pairs["reviewer_id_right"]
    pairs = pairs[(left_reviewer == right_reviewer) | (left_reviewer < 0) | (right_reviewer < 0)]
    lhs = _build_match_features(left).take(pairs["index_left"]).reset_index(names="label")
    rhs = _build_match_features(right).take(pairs["index_right"]).reset_index(names="label")

    both_present = lhs[_COMPARED_COLUMNS].notna() & rhs[_COMPARED_COLUMNS].notna()
    equal = pd.DataFrame({column: _compare_values(lhs[column], rhs[column]) for column in _COMPARED_COLUMNS})
    # A report and a truncated copy of it count as equal.
    may_be_prefix = both_present["text"] & ~equal["text"] & equal["completed_at"]
    texts = zip(
        left["text"][lhs["label"][may_be_prefix]], right["text"][rhs["label"][may_be_prefix]], strict=True
    )
    equal.loc[may_be_prefix, "text"] = np.array(
        [first.startswith(second) or second.startswith(first) for first, second in texts], bool
    )
    conflicts = both_present & ~equal
    conflict_count = conflicts.sum(axis=1)

    # An invitation sent after a review ended starts another review, and so does a later, different report.
    gaps = [lhs["invited_at"] - rhs["ended_at"], rhs["invited_at"] - lhs["ended_at"]]
    tolerance = pd.to_timedelta(np.where(conflicts["invited_at"], 0, _DATE_TOLERANCE_DAYS), unit="D")
    is_distinct = pd.concat(gaps, axis=1).max(axis=1) > tolerance
    is_distinct |= (conflicts["completed_at"] & conflicts["text"]) | conflicts["round"]
    has_equal_date = equal["invited_at"] | equal["completed_at"]
    has_date_conflict = conflicts["invited_at"] | conflicts["completed_at"]
    has_equal_time = (
        equal["completed_at"] & _has_time_of_day(lhs["completed_at"]) & _has_time_of_day(rhs["completed_at"])
    )
    is_correction = is_reexport & (conflict_count == 1) & (equal["completed_at"] | equal["text"])
    signed_match = equal["round"] | has_equal_date | is_correction | ~has_date_conflict

    is_subset = both_present.sum(axis=1) == np.minimum(lhs["value_count"], rhs["value_count"])
    has_status_conflict = (lhs["declined"] & rhs["is_completed"]) | (rhs["declined"] & lhs["is_completed"])
    anonymous_match = (
        (conflict_count == 0) & (has_equal_date | equal["text"] | is_subset) & ~has_status_conflict
    )
    anonymous_match |= is_correction | (has_equal_time & (conflict_count <= 1))
    # An anonymous review may be signed in a later export. That needs more evidence, unless a side has no ids.
    lacks_reviewer_ids = left["reviewer_id"].isna().all() or right["reviewer_id"].isna().all()
    mixed_match = anonymous_match & (lacks_reviewer_ids | is_reexport | has_equal_time | equal["text"])

    both_signed, any_signed = lhs["is_signed"] & rhs["is_signed"], lhs["is_signed"] | rhs["is_signed"]
    is_match = (
        np.select([both_signed, any_signed], [signed_match, mixed_match], anonymous_match) & ~is_distinct
    )
    similarity = equal.sum(axis=1) - conflict_count + _SAME_ANONYMITY_BONUS * (both_signed == any_signed)
    matches = pd.DataFrame(
        {
            "distance": -similarity,
            "left_hash": lhs["digest"],
            "right_hash": rhs["digest"],
            "left": lhs["label"],
            "right": rhs["label"],
        }
    )[is_match]
    return matches.sort_values(list(matches))[["left", "right"]]


def _build_match_features(reviews: pd.DataFrame) -> pd.DataFrame:
    """Return the compared columns, with ``text`` hashed, and the derived columns that matching needs."""
    declined = reviews["declined"].fillna(False).astype(bool)
    responded_at = reviews["responded_at"].fillna(reviews["invited_at"])
    return reviews[[*_COMPARED_COLUMNS, "digest"]].assign(
        text=hash_rows(reviews[["text"]]).astype("Int64").where(reviews["text"].notna()),
        is_signed=reviews["reviewer_id"].notna(),
        declined=declined,
        is_completed=reviews["completed_at"].notna(),
        ended_at=reviews["completed_at"].fillna(responded_at.where(declined)),
        value_count=reviews[_COMPARED_COLUMNS].count(axis=1),
    )


def _has_time_of_day(times: pd.Series) -> pd.Series:
    return times.notna() & (times != times.dt.normalize())


def _compare_values(left: pd.Series, right: pd.Series) -> pd.Series:
    """Return an equality mask. Times are compared at the coarser precision: day, minute or exact."""
    if left.name not in _TIME_COLUMNS:
        return left.eq(right).fillna(False).astype(bool)
    return (
        (left == right)
        | (left == right.dt.floor("min"))
        | (right == left.dt.floor("min"))
        | (left == right.dt.normalize())
        | (right == left.dt.normalize())
    )

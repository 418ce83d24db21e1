"""Detect records whose dates do not describe a peer review: imports, and wrong decision dates.

Each rule needs positive evidence. Speed alone is none, because a rogue editor is fast too.
"""

import numpy as np
import pandas as pd

MIN_BACK_ISSUE_AGE_DAYS = 180  # From publication to entry. A late issue is backdated by less.
MAX_IMPORT_GAP_DAYS = 1 / 24  # Between consecutive records of one batch.
MIN_IMPORT_BATCH_SIZE = 5  # Records, if they were published on entry.
MIN_UNPUBLISHED_BATCH_SIZE = 20  # Records, if they were only decided on entry.
MAX_BATCH_SHARE_PER_AUTHOR = 0.5  # A batch with one author on more of it is that author's submissions.
ON_ENTRY_TOLERANCE_DAYS = 1 / 1440
MIN_LATER_REVIEW_DAYS = 1.5  # A review completed this long after entry shows that the record was in review.


def classify_record_dates(
    submissions: pd.DataFrame, authors: pd.DataFrame, reviews: pd.DataFrame
) -> pd.DataFrame:
    """Return the masks ``back_issue``, ``bulk_entry``, ``wrong_decision_date`` and ``imported``.

    The arguments have the columns of the ``Snapshot`` tables. ``imported`` is a back issue or a bulk entry
    without a conflict of interest that the import cannot explain.
    """
    submitted, completed_reviews = submissions["submitted"], reviews[reviews["done"]]
    last_review_times = completed_reviews.groupby("submission")["completed"].max().reindex(submissions.index)
    was_in_review = last_review_times > submitted + MIN_LATER_REVIEW_DAYS
    is_decided_on_entry = submissions["decided"] <= submitted + ON_ENTRY_TOLERANCE_DAYS
    is_back_issue = (submissions["published"] < submitted - MIN_BACK_ISSUE_AGE_DAYS) & ~was_in_review
    is_published_on_entry = submissions["published"] <= submitted + ON_ENTRY_TOLERANCE_DAYS
    has_no_dates = submissions[["decided", "published"]].isna().all(axis=1)
    # An undated decision shows an import only where the journal's other decisions have dates.
    is_undated = has_no_dates & (submissions["accepted"] | submissions["turned_down"])
    is_undated &= (~has_no_dates).groupby(submissions["journal"]).transform("any")
    is_finished_on_entry = is_published_on_entry | is_decided_on_entry | is_undated
    batch_members = _find_batches(
        submissions[is_published_on_entry & ~was_in_review], authors, MIN_IMPORT_BATCH_SIZE
    ).union(
        _find_batches(submissions[is_finished_on_entry & ~was_in_review], authors, MIN_UNPUBLISHED_BATCH_SIZE)
    )
    is_bulk_entry = submissions.index.isin(batch_members) & ~is_back_issue

    def find_authored(rows: pd.DataFrame) -> np.ndarray:
        rows = rows.loc[
            (is_back_issue | is_bulk_entry).to_numpy()[rows["submission"]], ["submission", "person"]
        ]
        return submissions.index.isin(rows[rows["person"] >= 0].merge(authors)["submission"])

    is_self_handled = find_authored(submissions.assign(person=submissions["editor"]))
    # The editor of a back issue is whoever entered it, years after the decision.
    is_imported = (is_back_issue | (is_bulk_entry & ~is_self_handled)) & ~find_authored(completed_reviews)
    return pd.DataFrame(
        {
            "back_issue": is_back_issue & is_imported,
            "bulk_entry": is_bulk_entry & is_imported,
            "wrong_decision_date": is_decided_on_entry & was_in_review,
            "imported": is_imported,
        }
    )


def _find_batches(candidates: pd.DataFrame, authors: pd.DataFrame, min_size: int) -> pd.Index:
    """Return the ``candidates`` that one account entered in a run of ``min_size``, for various authors."""
    rows = candidates.sort_values(["journal", "submitter", "submission"])
    gap_days = rows.groupby(["journal", "submitter"])["submitted"].diff()
    rows = rows[["submission"]].assign(batch=(~(gap_days <= MAX_IMPORT_GAP_DAYS)).cumsum())
    sizes = rows.groupby("batch")["submission"].transform("size")
    rows = rows[sizes >= min_size]
    counts = rows.merge(authors[["submission", "person"]]).groupby(["batch", "person"]).size()
    top_author_counts = rows["batch"].map(counts.groupby("batch").max())
    return rows.index[~(top_author_counts > MAX_BATCH_SHARE_PER_AUTHOR * sizes[rows.index])]

"""First reviews and editorial decisions, standardized against their journal's baseline."""

import numpy as np
import pandas as pd

from db.bulk.frames import filter_rows
from etl.calibration.baselines import select_baseline_rows, standardize_durations
from etl.grouping import build_composite_key
from etl.relations.article_types import find_non_research_articles
from etl.relations.similar_manuscripts import group_resubmissions
from etl.relations.teams import get_team_members
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

# The values of the snapshot's ``reviews["kindness"]``.
REJECT, MAJOR_REVISION, MINOR_REVISION, ACCEPT = range(4)

# Weight of evidence against a reviewer, by recommendation: a fake reviewer does not advise rejection.
RECOMMENDATION_WEIGHTS = {REJECT: 0.4, MAJOR_REVISION: 0.55, MINOR_REVISION: 0.95, ACCEPT: 1.0}
MISSING_RECOMMENDATION_WEIGHT = 0.9
PRIOR_RECOMMENDATION_MEAN = 1.5  # On the scale from REJECT to ACCEPT.
PRIOR_RECOMMENDATION_VARIANCE = 1.0
MIN_RECOMMENDATION_SCALE = 0.6  # Floor on a journal's standard deviation.
PRIOR_APPROVAL_RATE = 0.5  # Of first-round reviews that advise minor revision or acceptance.
PRIOR_ACCEPT_RATE = 0.15  # Of first-round reviews that advise acceptance.
OVERALL_PSEUDOCOUNT = 10  # Reviews at the prior added to the mean over all journals.
JOURNAL_PSEUDOCOUNT = 20  # Reviews at the overall mean added to each journal's mean.


@cache_per_snapshot
def get_first_reviews(snapshot: Snapshot) -> pd.DataFrame:
    """Return each reviewer's first review of a submission, completed or not.

    Adds these columns to ``snapshot.reviews``:

    - ``journal``, ``section``, ``submitted``, ``editor``, ``accepted``, ``resubmission_group``: of the
      submission.
    - ``recommendation_z``: z-score of a first-round recommendation in its journal.
    - ``approves``: 1 if a first-round review advises minor revision or acceptance, 0 if not, else NaN.
    - ``journal_approval_rate``, ``journal_accept_rate``: baseline rates of approval and of acceptance.
    - ``observed_approval_rate``, ``observed_accept_rate``: the same without a prior, for sentences.
    - ``recommendation_weight``: see ``RECOMMENDATION_WEIGHTS``.
    - ``entered_by_staff``: whether an editor entered it, which makes its times meaningless.
    - ``days``, ``typical_days``, ``speed_z``: see ``standardize_durations``.
    """
    reviews = snapshot.reviews
    is_repeat = build_composite_key(reviews, "submission", "person").duplicated()
    rows = reviews[reviews["first"] | ((reviews["person"] != MISSING_INDEX) & ~is_repeat)]
    rows = snapshot.join_submission_columns(rows, "journal", "section", "submitted", "editor", "accepted")
    rows["resubmission_group"] = group_resubmissions(snapshot)[rows["submission"]]
    recommendation = rows["kindness"].where(rows["first"])
    baseline = recommendation[select_baseline_rows(snapshot, rows["submitted"])]

    def estimate_journal_mean(values: pd.Series, prior: float) -> pd.Series:
        values = values.astype(float).where(baseline.notna())
        by_journal = values.groupby(rows["journal"])
        overall_mean = (values.sum() + OVERALL_PSEUDOCOUNT * prior) / (baseline.count() + OVERALL_PSEUDOCOUNT)
        means = (by_journal.sum() + JOURNAL_PSEUDOCOUNT * overall_mean) / (
            by_journal.count() + JOURNAL_PSEUDOCOUNT
        )
        return rows["journal"].map(means).fillna(overall_mean)

    def compute_observed_rate(mask: pd.Series) -> pd.Series:
        return mask.astype(float).where(recommendation.notna()).groupby(rows["journal"]).transform("mean")

    mean = estimate_journal_mean(baseline, PRIOR_RECOMMENDATION_MEAN)
    squared_deviations = (baseline - baseline.groupby(rows["journal"]).transform("mean")) ** 2
    scale = np.sqrt(estimate_journal_mean(squared_deviations, PRIOR_RECOMMENDATION_VARIANCE))
    rows = rows.assign(
        recommendation_z=(recommendation - mean) / scale.clip(lower=MIN_RECOMMENDATION_SCALE),
        approves=(recommendation >= MINOR_REVISION).astype(float).where(recommendation.notna()),
        journal_approval_rate=estimate_journal_mean(baseline >= MINOR_REVISION, PRIOR_APPROVAL_RATE),
        journal_accept_rate=estimate_journal_mean(baseline == ACCEPT, PRIOR_ACCEPT_RATE),
        observed_approval_rate=compute_observed_rate(recommendation >= MINOR_REVISION),
        observed_accept_rate=compute_observed_rate(recommendation == ACCEPT),
        recommendation_weight=rows["kindness"]
        .map(RECOMMENDATION_WEIGHTS)
        .fillna(MISSING_RECOMMENDATION_WEIGHT),
        entered_by_staff=_is_entered_by_staff(snapshot, rows),
    )
    return rows.join(_standardize_review_durations(snapshot, rows)[["days", "typical_days", "speed_z"]])


PRIOR_REVIEW_DAYS = 17  # From invitation or response to report.
PRIOR_SUBMISSION_TO_REPORT_DAYS = 35  # Used where the log has neither of those dates.
REVIEW_OFFSET_DAYS_WITH_TIMES = 0.25  # ``offset_days`` where the log has times of day.
REVIEW_OFFSET_DAYS_WITH_DATES = 0.75  # ``offset_days`` where it has dates only.


def _standardize_review_durations(snapshot: Snapshot, reviews: pd.DataFrame) -> pd.DataFrame:
    start_columns = (
        column for column in ("invited", "responded") if snapshot.has_columns(f"reviews.{column}_at")
    )
    start = next(start_columns, "submitted")
    is_original = reviews["resubmission_group"] == reviews["submission"]
    rows = reviews.loc[
        reviews["first"] & ~reviews["entered_by_staff"] & is_original, ["journal", start, "completed"]
    ]
    has_times = snapshot.has_time_of_day("reviews.completed_at") and snapshot.has_time_of_day(
        "reviews.invited_at"
    )
    prior_days = PRIOR_SUBMISSION_TO_REPORT_DAYS if start == "submitted" else PRIOR_REVIEW_DAYS
    offset_days = REVIEW_OFFSET_DAYS_WITH_TIMES if has_times else REVIEW_OFFSET_DAYS_WITH_DATES
    return standardize_durations(
        snapshot, rows, rows["completed"] - rows[start], rows["completed"], prior_days, offset_days
    )


MAX_STAFF_ENTRY_DAYS = 10 / 1440  # A report completed within ten minutes of its start was pasted in.
REVIEW_EVENT_TOLERANCE_DAYS = 1  # A review event this close to a report's completion belongs to it.


def _is_entered_by_staff(snapshot: Snapshot, reviews: pd.DataFrame) -> pd.Series:
    """Return a mask of the reports that arrived by email and were entered by an editor."""
    is_instant = reviews["completed"] - reviews["responded"].fillna(reviews["invited"]) < MAX_STAFF_ENTRY_DAYS
    is_pasted = is_instant & snapshot.has_time_of_day("reviews.completed_at")
    is_review_event = (snapshot.events["action"] == "review") & (
        snapshot.events["submission"] != MISSING_INDEX
    )
    events = snapshot.events.loc[is_review_event, ["submission", "person", "at"]].rename(
        columns={"person": "actor"}
    )
    events = reviews[["submission", "person", "completed"]].reset_index(names="review").merge(events)
    events = events[(events["at"] - events["completed"]).abs() < REVIEW_EVENT_TOLERANCE_DAYS]
    events = snapshot.join_submission_columns(events, "editor")
    by_reviewer, by_editor = (
        (events["actor"] == events[role]).groupby(events["review"]).any() for role in ("person", "editor")
    )
    return is_pasted | (by_editor & ~by_reviewer).reindex(reviews.index, fill_value=False).astype(bool)


@cache_per_snapshot
def get_identified_reviews(snapshot: Snapshot) -> pd.DataFrame:
    """Return the rows of ``get_first_reviews`` whose reviewer is known.

    ``first_in_group`` is false if the reviewer already had a submission of this resubmission group.
    """
    reviews = get_first_reviews(snapshot)
    rows = filter_rows(reviews, reviews["person"] != MISSING_INDEX)
    return rows.assign(first_in_group=~build_composite_key(rows, "person", "resubmission_group").duplicated())


@cache_per_snapshot
def get_reviewer_author_pairs(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row per identified review and team member of its submission, other than the reviewer.

    ``review`` is the index in ``get_identified_reviews``, from which ``submission``, ``person``,
    ``institution``, ``first_in_group`` and ``recommendation_weight`` come. The team member is ``author``,
    with ``author_institution`` and the byline's ``size``.
    """
    # This is the longest table, so it has few columns and 32-bit integers.
    integer_columns = ["review", "submission", "person", "institution"]
    rows = get_identified_reviews(snapshot).reset_index(names="review")
    rows = rows[[*integer_columns, "first_in_group", "recommendation_weight"]]
    authors = get_team_members(snapshot).rename(
        columns={"person": "author", "institution": "author_institution"}
    )
    rows = rows.astype(dict.fromkeys(integer_columns, np.int32)).merge(authors.astype(np.int32))
    return rows[rows["person"] != rows["author"]]


PRIOR_ACCEPTANCE_DAYS = 100  # From submission to acceptance.
ACCEPTANCE_OFFSET_DAYS = 2  # ``offset_days`` of that duration.
QUICK_SPEED_Z = 1.8  # A higher ``speed_z`` is about the journal's fastest twentieth.


@cache_per_snapshot
def get_research_submissions(snapshot: Snapshot) -> pd.DataFrame:
    """Return the research articles of ``snapshot.submissions``.

    Adds ``resubmission_group``, that group's completed ``report_count``, and for an accepted original
    submission the ``days``, ``typical_days``, ``log_scale`` and ``speed_z`` of its time to acceptance.
    """
    rows = snapshot.submissions[~find_non_research_articles(snapshot)[snapshot.submissions["submission"]]]
    completed_reviews = snapshot.reviews[snapshot.reviews["done"]]
    groups = group_resubmissions(snapshot)
    report_counts = np.bincount(groups[completed_reviews["submission"]], minlength=len(groups))
    row_groups = groups[rows["submission"]]
    rows = rows.assign(resubmission_group=row_groups, report_count=report_counts[row_groups])
    # A resubmission inherits earlier reviews, so its time to acceptance is not comparable.
    accepted = rows[rows["accepted"] & (rows["resubmission_group"] == rows["submission"])]
    days = accepted["decided"] - accepted["submitted"]
    durations = standardize_durations(
        snapshot, accepted, days, accepted["decided"], PRIOR_ACCEPTANCE_DAYS, ACCEPTANCE_OFFSET_DAYS
    )
    return rows.join(durations[["days", "typical_days", "log_scale", "speed_z"]])

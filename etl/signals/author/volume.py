"""Bursts of submissions, and batches that are submitted and accepted together."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from etl.calibration.surprisal import (
    MIN_REPORTED_SURPRISAL,
    apply_ramp,
    apply_soft_cap,
    compute_empirical_surprisal,
    compute_poisson_surprisal,
)
from etl.grouping import build_composite_key, count_group_sizes
from etl.relations.article_types import find_non_research_articles
from etl.relations.review_statistics import ACCEPTANCE_OFFSET_DAYS, get_research_submissions
from etl.relations.similar_manuscripts import group_resubmissions
from etl.relations.teams import get_team_members
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import MAX_RELATED_SUBMISSIONS, attach_related_by_key, sum_in_time_window
from etl.signals.registry import register_signal
from etl.signals.required_columns import ACCEPTANCE_COLUMNS, CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot

BURST_RADIUS_DAYS = 60  # The sentence quotes it.
BURST_MIN_SUBMISSIONS = 3
BURST_BASE_SURPRISAL = 1  # Added to the empirical surprisal.
BURST_COLLEAGUE_DISCOUNT = (
    0.5  # Applies in full if every submission has a co-author from the same institution.
)
BURST_CAP = 5


@register_signal(
    name="submission_burst",
    statistic=Statistic.VOLUME,
    kind=Kind.MILL,
    required_columns=[CONTRIBUTOR_COLUMNS],
    title=("Many submissions in a short time", "短期内大量投稿"),
    sentence=(
        "{person} is on {count:.0f} new manuscripts submitted within 60 days either side of this one.",
        "在本稿投稿前后各 60 天内，{person} 参与了 {count:.0f} 篇新稿件。",
    ),
    innocent=(
        "The head of a large lab or a consortium signs many papers; a special issue's deadline bunches them.",
        "大型实验室或协作组的负责人署名很多；专刊截稿也会使投稿集中。",
    ),
)
def detect_submission_bursts(snapshot: Snapshot) -> pd.DataFrame:
    """Score each original research submission by its busiest author's submissions in a window around it."""
    rows = snapshot.join_submission_columns(get_team_members(snapshot), "submitted")
    is_original = group_resubmissions(snapshot)[rows["submission"]] == rows["submission"]
    rows = rows[is_original & ~find_non_research_articles(snapshot)[rows["submission"]]]
    count = sum_in_time_window(rows, "person", "submitted", BURST_RADIUS_DAYS)
    has_colleague = count_group_sizes(build_composite_key(rows, "submission", "institution")) > 1
    has_colleague = has_colleague & (rows["institution"] != MISSING_INDEX)
    colleague_count = sum_in_time_window(rows, "person", "submitted", BURST_RADIUS_DAYS, has_colleague)
    rows = rows.assign(count=count, colleague_fraction=colleague_count / count)
    busiest = rows[rows["count"] == rows.groupby("submission")["count"].transform("max")]
    busiest = busiest.sort_values("colleague_fraction", kind="stable").drop_duplicates("submission")
    surprisal = compute_empirical_surprisal(snapshot, busiest, busiest["count"]) + BURST_BASE_SURPRISAL
    surprisal = apply_soft_cap(surprisal, BURST_CAP) * (
        1 - BURST_COLLEAGUE_DISCOUNT * busiest["colleague_fraction"]
    )
    findings = busiest.assign(surprise=surprisal * (busiest["count"] >= BURST_MIN_SUBMISSIONS))
    findings = attach_related_by_key(findings, rows, "person")
    return attach_evidence(findings, count=RowSet(rows, ["person"], radius_days=BURST_RADIUS_DAYS))


BATCH_RADIUS_DAYS = 1.25  # Submission dates this close are shared, and so are decision dates.
BATCH_WINDOW_DAYS = 3  # Calendar dates within that radius.
DECISION_RATE_RADIUS_DAYS = 30  # The window that gives a journal's daily number of decisions.
DECISION_PSEUDOCOUNT = 3  # Added to the observed and to the expected decisions around a date.
NORMAL_PEAK_DENSITY = 0.4  # Of the standard normal distribution.
MAX_DENSITY_Z = 2  # The density of durations is treated as flat beyond this z-score.
MAX_COINCIDENCE_PROBABILITY = 0.8  # That a submission of the same date also shares the decision date.
BATCH_WEIGHT = 0.8  # Discount on the Poisson surprisal.
BATCH_MIN_SIZE = 3  # A smaller batch is a pair, which may be companion articles,
BATCH_PAIR_WEIGHT = 0.55  # and gets this weight.
BATCH_CAP = 6.5
BATCH_SPEED_Z_RANGE = (-1, 1)  # The weight rises over it: a slow batch was not waved through.
BATCH_SURPRISAL_RANGE = (2, 4.5)  # The weight rises over it: a large journal has many small coincidences.
_JOURNAL_SPACING = 10  # Separates journals in the KD-tree; more than BATCH_RADIUS_DAYS.


def _estimate_coincidence_counts(rows: pd.DataFrame, batch_size: np.ndarray) -> pd.Series:
    """Return how many other submissions are expected to share both dates of each row by chance."""
    # Busy days explain batches: deadlines for submissions, and board meetings and weekdays for decisions.
    arrival_count = sum_in_time_window(rows, "journal", "submitted", BATCH_RADIUS_DAYS)
    decision_count = sum_in_time_window(rows, "journal", "decided", BATCH_RADIUS_DAYS) - batch_size
    daily_rate = sum_in_time_window(rows, "journal", "decided", DECISION_RATE_RADIUS_DAYS) / (
        2 * DECISION_RATE_RADIUS_DAYS + 1
    )
    load_factor = (decision_count + DECISION_PSEUDOCOUNT) / (
        BATCH_WINDOW_DAYS * daily_rate + DECISION_PSEUDOCOUNT
    )
    # The log-normal density, per day, of this time to acceptance.
    density = NORMAL_PEAK_DENSITY * np.exp(-0.5 * rows["speed_z"].clip(-MAX_DENSITY_Z, MAX_DENSITY_Z) ** 2)
    density = density / (rows["log_scale"] * (rows["days"] + ACCEPTANCE_OFFSET_DAYS))
    probability = BATCH_WINDOW_DAYS * density * np.maximum(load_factor, 1)
    return arrival_count * np.minimum(probability, MAX_COINCIDENCE_PROBABILITY)


@register_signal(
    name="shared_dates",
    statistic=Statistic.VOLUME,
    kind=Kind.MILL,
    required_columns=[ACCEPTANCE_COLUMNS, "submissions.decided_at"],
    title=("A batch that shares its dates", "投稿和录用日期雷同的一批稿件"),
    sentence=(
        "It is one of {batch:.0f} papers in the journal that share both its submission date and its "
        "acceptance date, to within a day or so; chance would add about {due:.2f} to any one paper.",
        "本刊有 {batch:.0f} 篇论文（含本篇）的投稿日期和录用日期都只相差一天左右；按随机情况，"
        "同期论文约为 {due:.2f} 篇。",
    ),
    innocent=(
        "Companion papers travel together; so do papers sent at a deadline and decided at one meeting.",
        "系列论文会同步处理；截稿日集中投来、同一次会议决定的稿件也是如此。",
    ),
)
def detect_shared_dates(snapshot: Snapshot) -> pd.DataFrame:
    """Score accepted submissions by how many in their journal share both submission and decision dates."""
    rows = get_research_submissions(snapshot).dropna(subset="speed_z")
    if rows.empty:
        return pd.DataFrame()
    tree = KDTree(points := np.c_[rows["journal"] * _JOURNAL_SPACING, rows["submitted"], rows["decided"]])
    batch_size = tree.query_ball_point(points, BATCH_RADIUS_DAYS, p=np.inf, return_length=True)
    expected = _estimate_coincidence_counts(rows, batch_size)
    surprisal = apply_soft_cap(BATCH_WEIGHT * compute_poisson_surprisal(batch_size - 1, expected), BATCH_CAP)
    surprisal = surprisal * np.where(batch_size >= BATCH_MIN_SIZE, 1, BATCH_PAIR_WEIGHT)
    surprisal = surprisal * apply_ramp(surprisal, *BATCH_SURPRISAL_RANGE)
    surprisal = surprisal * apply_ramp(rows["speed_z"].to_numpy(), *BATCH_SPEED_Z_RANGE)
    is_reported = surprisal >= MIN_REPORTED_SURPRISAL
    submissions = rows["submission"].to_numpy()
    reported = submissions[is_reported]
    batches = tree.query_ball_point(points[is_reported], BATCH_RADIUS_DAYS, p=np.inf, return_sorted=True)
    related = [
        [other for other in submissions[batch].tolist() if other != submission][:MAX_RELATED_SUBMISSIONS]
        for submission, batch in zip(reported, batches, strict=True)
    ]
    members = pd.DataFrame({"submission": reported, "other": [submissions[batch] for batch in batches]})
    findings = rows.assign(
        batch=batch_size, due=expected, surprise=surprisal, related=pd.Series(related, reported, dtype=object)
    )
    return attach_evidence(
        findings, batch=RowSet(members.explode("other"), ["submission"], id_column="other")
    )

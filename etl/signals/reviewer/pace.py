"""Reviewers' workload, and the speed of their responses and reports."""

import numpy as np
import pandas as pd

from etl.calibration.baselines import standardize_durations
from etl.calibration.surprisal import apply_soft_cap, compute_empirical_surprisal, compute_t_surprisal
from etl.relations.review_statistics import MAJOR_REVISION, get_first_reviews, get_identified_reviews
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key, sum_in_time_window
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import Snapshot

_QUICK_REPORT_EXPLANATION = (
    "A short paper is quick to read, some reviewers always answer at once, and an editor may paste in an "
    "emailed report.",
    "短文读得快，有的审稿人一向迅速，编辑也可能代为录入邮件发来的意见。",
)

BURST_RADIUS_DAYS = 45  # The sentence quotes it.
BURST_MIN_REVIEWS = 3
BURST_STEADY_DISCOUNT = 0.7  # Applies in full if the reviewer's load is as high throughout the log.
BURST_CAP = 4.5


@register_signal(
    name="review_burst",
    statistic=Statistic.LOAD,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.reviewer_id"],
    title=("Many reviews in a short time", "短期内大量审稿"),
    sentence=(
        "{person} is listed as a reviewer of {count:.0f} manuscripts submitted within 45 days either side "
        "of this one, and {total:.0f} in the whole log.",
        "{person} 被列为本稿前后各 45 天内投来的 {count:.0f} 篇稿件的审稿人，日志中共 {total:.0f} 篇。",
    ),
    innocent=(
        "Board members, statistical reviewers and a special issue's panel review a great deal.",
        "编委、统计审稿人和专刊审稿组的审稿量本来就大。",
    ),
)
def detect_review_bursts(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviews by their reviewer's number of reviews in a window around them."""
    rows = get_identified_reviews(snapshot)
    rows = rows.loc[rows["first_in_group"], ["submission", "person", "submitted", "recommendation_weight"]]
    count = sum_in_time_window(rows, "person", "submitted", BURST_RADIUS_DAYS)
    rows = rows.assign(count=count, total=rows.groupby("person")["submission"].transform("size"))
    window_days = 2 * BURST_RADIUS_DAYS
    steadiness = np.minimum(rows["total"] * window_days / max(snapshot.today, window_days) / count, 1)
    surprisal = apply_soft_cap(compute_empirical_surprisal(snapshot, rows, rows["count"]), BURST_CAP)
    surprisal = surprisal * (1 - BURST_STEADY_DISCOUNT * steadiness) * rows["recommendation_weight"]
    findings = attach_related_by_key(
        rows.assign(surprise=surprisal * (count >= BURST_MIN_REVIEWS)), rows, "person"
    )
    return attach_evidence(
        findings,
        count=RowSet(rows, ["person"], "reviews", BURST_RADIUS_DAYS),
        total=RowSet(rows, ["person"], "reviews"),
    )


REPORT_SPEED_DEDUCTION = 0.5  # Subtracted surprisal, so that a typical duration scores about zero.


def _score_report_speed(snapshot: Snapshot, cap: float) -> pd.DataFrame:
    """Return the first reviews that have a duration, scored by their ``speed_z``."""
    columns = ["submission", "person", "kindness", "recommendation_weight", "days", "typical_days", "speed_z"]
    rows = get_first_reviews(snapshot)[columns].dropna(subset="speed_z")
    surprisal = apply_soft_cap(compute_t_surprisal(rows["speed_z"]) - REPORT_SPEED_DEDUCTION, cap)
    return rows.assign(usual=rows["typical_days"], surprise=surprisal * rows["recommendation_weight"])


QUICK_CRITIC_SPEED_Z = 1.5  # A reviewer with a critical report faster than this is simply fast,
QUICK_CRITIC_WEIGHT = 0.6  # and gets this weight.
QUICK_REPORT_CAP = 6


@register_signal(
    name="quick_report",
    statistic=Statistic.SPEED,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.completed_at", "reviews.invited_at|reviews.responded_at"],
    title=("A very quick report", "审稿意见返回过快"),
    sentence=(
        "Reviewer {person} returned a first-round report {days:g} days after being asked; the journal's "
        "reviewers usually take {usual:.0f}.",
        "审稿人 {person} 在受邀后 {days:g} 天即返回首轮意见；本刊审稿人通常需要 {usual:.0f} 天。",
    ),
    variants={
        "since_response": (
            "Reviewer {person} returned a first-round report {days:g} days after agreeing; the journal's "
            "reviewers usually take {usual:.0f}.",
            "审稿人 {person} 在同意审稿后 {days:g} 天即返回首轮意见；本刊审稿人通常需要 {usual:.0f} 天。",
        )
    },
    innocent=_QUICK_REPORT_EXPLANATION,
)
def detect_quick_reports(snapshot: Snapshot) -> pd.DataFrame:
    """Score first-round reports by the z-score of their log time since the invitation or response."""
    rows = _score_report_speed(snapshot, QUICK_REPORT_CAP)
    is_quick_criticism = (rows["kindness"] <= MAJOR_REVISION) & (rows["speed_z"] > QUICK_CRITIC_SPEED_Z)
    is_quick_critic = (is_quick_criticism & (rows["person"] >= 0)).groupby(rows["person"]).transform("any")
    return rows.assign(
        days=rows["days"].round(1).mask(rows["days"] < 0.1, rows["days"].round(2)),  # Rounded for display.
        since_response=not snapshot.has_columns("reviews.invited_at"),
        surprise=rows["surprise"] * np.where(is_quick_critic, QUICK_CRITIC_WEIGHT, 1),
    )


EARLY_REPORT_CAP = 4.5


@register_signal(
    name="early_report",
    statistic=Statistic.SPEED,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.completed_at"],
    title=("A report soon after submission", "投稿后很快就有审稿意见"),
    sentence=(
        "A first-round report, by {person}, is dated {days:.0f} days after submission; reports usually take "
        "{usual:.0f}.",
        "{person} 的首轮意见在投稿后 {days:.0f} 天即完成；通常需要 {usual:.0f} 天。",
    ),
    innocent=_QUICK_REPORT_EXPLANATION,
)
def detect_early_reports(snapshot: Snapshot) -> pd.DataFrame:
    """Score first-round reports by their time since submission, where ``quick_report`` cannot run."""
    if detect_quick_reports.get_missing_columns(snapshot.populated_columns):
        return _score_report_speed(snapshot, EARLY_REPORT_CAP)
    return pd.DataFrame()


PRIOR_RESPONSE_DAYS = 1.5  # From invitation to response.
RESPONSE_OFFSET_DAYS_WITH_TIMES = 0.02  # ``offset_days`` where the log has times of day.
RESPONSE_OFFSET_DAYS_WITH_DATES = 1  # ``offset_days`` where it has dates only.
QUICK_RESPONSE_DEDUCTION = 1  # Subtracted surprisal.
QUICK_RESPONSE_CAP = 3


@register_signal(
    name="quick_answer",
    statistic=Statistic.SPEED,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.invited_at", "reviews.responded_at"],
    title=("An instant answer to the invitation", "接受邀请过快"),
    sentence=(
        "Reviewer {person} agreed {hours:.1f} hours after the invitation; the usual wait is "
        "{usual_hours:.0f}.",
        "审稿人 {person} 在受邀后 {hours:.1f} 小时即同意审稿；通常需要 {usual_hours:.0f} 小时。",
    ),
    variants={
        "has_dates_only": (
            "Reviewer {person} agreed {days:.0f} days after the invitation; the usual wait is "
            "{typical_days:.0f}.",
            "审稿人 {person} 在受邀后 {days:.0f} 天即同意审稿；通常需要 {typical_days:.0f} 天。",
        )
    },
    innocent=(
        "Many people answer email as it arrives, and an editor may have asked beforehand.",
        "许多人收到邮件就回复，编辑也可能事先联系过。",
    ),
)
def detect_quick_responses(snapshot: Snapshot) -> pd.DataFrame:
    """Score first-round reviewers by the z-score of their log time from invitation to response."""
    rows = get_first_reviews(snapshot)
    columns = ["submission", "person", "journal", "invited", "responded", "recommendation_weight"]
    rows = rows.loc[rows["first"] & ~rows["entered_by_staff"], columns]
    has_times = snapshot.has_time_of_day("reviews.invited_at") and snapshot.has_time_of_day(
        "reviews.responded_at"
    )
    offset_days = RESPONSE_OFFSET_DAYS_WITH_TIMES if has_times else RESPONSE_OFFSET_DAYS_WITH_DATES
    days = rows["responded"] - rows["invited"]
    rows = standardize_durations(snapshot, rows, days, rows["responded"], PRIOR_RESPONSE_DAYS, offset_days)
    surprisal = apply_soft_cap(
        compute_t_surprisal(rows["speed_z"]) - QUICK_RESPONSE_DEDUCTION, QUICK_RESPONSE_CAP
    )
    return rows.assign(
        has_dates_only=not has_times,
        hours=24 * rows["days"],
        usual_hours=24 * rows["typical_days"],
        surprise=surprisal * rows["recommendation_weight"],
    )

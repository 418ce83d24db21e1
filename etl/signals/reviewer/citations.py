"""Reports that give the same DOIs, whatever their wording."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_soft_cap
from etl.relations.recurring_dois import find_doi_sets, get_report_dois
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import Snapshot

PRIOR_RECURRENCE_RATE = 0.02  # Of DOIs in honest reports, the share given for a second manuscript.
RECURRENCE_PSEUDOCOUNT = 100  # DOIs at that rate added to the log's own.
MIN_SHARED_SET_SIZE = 3  # DOIs. Different reviewers cite a guideline together with its explanation.
# One reviewer may have a favorite reference or two, so the cap grows with the set's DOIs per report.
DOIS_PER_REPORT_LEVELS = (1, 2, 3)
DOI_SET_CAPS = (4, 8, 14)
SINGLE_DOI_CAP = 4  # For a report that gives only one DOI of a set.


@register_signal(
    name="same_dois_demanded",
    statistic=Statistic.REPORT_COSINE,
    kind=Kind.COLLUSION,
    required_columns=["reviews.text"],
    reads_text=True,
    title=("The same DOIs in reports on different manuscripts", "不同稿件的审稿意见给出相同的 DOI"),
    sentence=(
        "The report by {person} gives {given_count:.0f} of a set of {doi_count:.0f} DOIs that recurs in the "
        "reports on {manuscript_count:.0f} different manuscripts, such as {other}.",
        "{person} 的意见给出了一组 DOI（共 {doi_count:.0f} 个）中的 {given_count:.0f} 个；"
        "这组 DOI 反复出现在 {manuscript_count:.0f} 篇不同稿件（如 {other}）的审稿意见中。",
    ),
    variants={
        "is_single_doi": (
            "{person} gives the same DOI in reports on {manuscript_count:.0f} different manuscripts, such as "
            "{other}, and no other reviewer gives it.",
            "{person} 在 {manuscript_count:.0f} 篇不同稿件（如 {other}）的审稿意见中给出同一个 DOI，"
            "其他审稿人都没有给出过。",
        )
    },
    innocent=(
        "The DOIs may be reporting guidelines or standard methods, or be relevant to all of these papers.",
        "这些 DOI 可能是报告规范或标准方法，也可能确实与这些论文都相关。",
    ),
)
def detect_recurring_doi_sets(snapshot: Snapshot) -> pd.DataFrame:
    """Score reports by the number of manuscripts whose reports give DOIs of the same set."""
    rows, all_rows = find_doi_sets(snapshot), get_report_dois(snapshot)
    if rows.empty:
        return pd.DataFrame()
    background = all_rows[~all_rows["doi"].isin(rows["doi"])].groupby("doi")["resubmission_group"].nunique()
    recurrence_rate = ((background > 1).sum() + RECURRENCE_PSEUDOCOUNT * PRIOR_RECURRENCE_RATE) / (
        len(background) + RECURRENCE_PSEUDOCOUNT
    )
    by_set = rows.groupby("doi_set")
    rows = rows.assign(
        doi_count=by_set["doi"].transform("nunique"),
        manuscript_count=by_set["resubmission_group"].transform("nunique"),
        given_count=rows.groupby("review")["doi"].transform("size"),
    ).drop_duplicates("review")
    rows = rows[rows["has_one_reviewer"] | (rows["doi_count"] >= MIN_SHARED_SET_SIZE)]
    mean_given_count = rows.groupby("doi_set")["given_count"].transform("mean")
    caps = np.interp(mean_given_count, DOIS_PER_REPORT_LEVELS, DOI_SET_CAPS)
    surprisal = -np.log(recurrence_rate) * (rows["manuscript_count"] - 1)
    rows = rows.assign(
        is_single_doi=rows["doi_count"] == 1,
        surprise=apply_soft_cap(surprisal, np.where(rows["given_count"] > 1, caps, SINGLE_DOI_CAP)),
    )
    reports = RowSet(rows, ["doi_set"], "reviews", distinct="resubmission_group", id_column="review")
    return attach_evidence(attach_related_by_key(rows, rows, "doi_set"), manuscript_count=reports)

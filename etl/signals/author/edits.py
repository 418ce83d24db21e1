"""Late changes to bylines and submission records."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_soft_cap, compute_bernoulli_surprisal, compute_empirical_surprisal
from etl.relations.byline_changes import find_byline_changes
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot


def _select_byline_changes(snapshot: Snapshot, after_acceptance: bool) -> pd.DataFrame:
    """Return ``find_byline_changes`` with its masks limited to changes after, or not after, acceptance."""
    rows = find_byline_changes(snapshot)
    time_columns = {"joined": "added", "outsider": "added", "left": "removed"}
    return rows.assign(
        **{
            name: rows[name] & ((rows["accepted"] & (rows[column] > rows["decided"])) == after_acceptance)
            for name, column in time_columns.items()
        }
    )


def _build_change_sets(snapshot: Snapshot, after_acceptance: bool) -> dict[str, RowSet]:
    rows = _select_byline_changes(snapshot, after_acceptance)
    return {name: RowSet(rows[rows[name]], ["submission"], "authorships") for name in ("joined", "left")}


def _count_byline_changes(snapshot: Snapshot, after_acceptance: bool) -> pd.DataFrame:
    """Return ``joined``, ``left``, ``outsider`` and ``new_first_author`` counts per ``submission``."""
    rows = _select_byline_changes(snapshot, after_acceptance)
    counts = rows[["joined", "outsider", "left"]]
    is_first_author = rows["position"] == rows.groupby("submission")["position"].transform("min")
    counts["new_first_author"] = counts["joined"] & is_first_author
    counts = counts.groupby(rows["submission"]).sum()
    return counts.reindex(snapshot.authors["submission"].unique(), fill_value=0).reset_index()


LATE_REMOVAL_WEIGHT = 0.5  # A removed author's share in the extent of a change; an added one counts 1.
LATE_CHANGE_PRIOR_RATES = {0.5: 0.04, 1: 0.012, 2: 0.002}  # Of honest submissions, by minimum extent.
LATE_CHANGE_GROWTH = 0.8  # Relative gain in surprisal per unit of log extent beyond the largest of those.
LATE_CHANGE_CAP = 12


@register_signal(
    name="authors_changed_after_acceptance",
    statistic=Statistic.EDITS,
    kind=Kind.MILL,
    required_columns=[
        "authorships.added_at|authorships.removed_at",
        "submissions.decision",
        "submissions.decided_at",
    ],
    title=("Authors changed after acceptance", "录用后变更作者"),
    sentence=(
        "The byline changed after acceptance: {joined:.0f} added and {left:.0f} removed.",
        "录用后作者名单发生变更：新增 {joined:.0f} 人，删除 {left:.0f} 人。",
    ),
    innocent=(
        "A contributor was overlooked, a name was corrected or two accounts were merged.",
        "可能是补上遗漏的贡献者、更正姓名或合并账号。",
    ),
)
def detect_byline_changes_after_acceptance(snapshot: Snapshot) -> pd.DataFrame:
    """Score accepted submissions by the extent of their byline changes after the decision."""
    rows = _count_byline_changes(snapshot, after_acceptance=True)
    rows = snapshot.join_submission_columns(rows, "accepted").query("accepted")
    extent = rows["joined"] + rows["outsider"] + rows["new_first_author"] + LATE_REMOVAL_WEIGHT * rows["left"]
    surprisals = [
        compute_bernoulli_surprisal(snapshot, rows, extent >= min_extent, prior_rate)
        for min_extent, prior_rate in LATE_CHANGE_PRIOR_RATES.items()
    ]
    top_extent = max(LATE_CHANGE_PRIOR_RATES)
    growth = 1 + LATE_CHANGE_GROWTH * np.log(extent.clip(lower=top_extent) / top_extent)
    findings = rows.assign(surprise=apply_soft_cap(np.max(surprisals, axis=0) * growth, LATE_CHANGE_CAP))
    return attach_evidence(findings, **_build_change_sets(snapshot, after_acceptance=True))


NEW_FIRST_AUTHOR_WEIGHT = 2  # A new first author's extra share in the extent of a change during review.
REVIEW_CHANGE_PRIOR_RATES = {1: 0.1, 2: 0.04, 4: 0.008, 6: 0.002, 8: 0.0005}  # By minimum extent.


@register_signal(
    name="authors_changed_in_review",
    statistic=Statistic.EDITS,
    kind=Kind.MILL,
    required_columns=["authorships.added_at|authorships.removed_at"],
    title=("Authors changed during review", "审稿期间变更作者"),
    sentence=(
        "The byline changed after submission: {joined:.0f} added and {left:.0f} removed.",
        "投稿后作者名单发生变更：新增 {joined:.0f} 人，删除 {left:.0f} 人。",
    ),
    innocent=(
        "Reviewers ask for new data or analyses, and those who supply them become authors.",
        "审稿人要求补充数据或分析时，承担这些工作的人会成为作者。",
    ),
)
def detect_byline_changes_in_review(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions by the extent of their byline changes before acceptance."""
    rows = _count_byline_changes(snapshot, after_acceptance=False)
    extent = (
        rows["joined"] + rows["outsider"] + NEW_FIRST_AUTHOR_WEIGHT * rows["new_first_author"] + rows["left"]
    )
    surprisals = [
        compute_bernoulli_surprisal(snapshot, rows, extent >= min_extent, prior_rate)
        for min_extent, prior_rate in REVIEW_CHANGE_PRIOR_RATES.items()
    ]
    findings = rows.assign(surprise=np.max(surprisals, axis=0))
    return attach_evidence(findings, **_build_change_sets(snapshot, after_acceptance=False))


LATE_EDIT_GRACE_DAYS = 1  # Edits this soon after the decision are ignored.
LATE_EDIT_CAP = 4


@register_signal(
    name="late_edits",
    statistic=Statistic.EDITS,
    kind=Kind.MILL,
    required_columns=["events.submission_id", "submissions.decision", "submissions.decided_at"],
    title=("Edits after acceptance", "录用后修改稿件信息"),
    sentence=(
        "The log shows edits to the submission more than a day after acceptance, {edits:.0f} in all, not "
        "counting the handling editor's.",
        "日志显示该稿件在录用一天以后被修改，共 {edits:.0f} 次（不含责任编辑的修改）。",
    ),
    innocent=(
        "Proofs, funding details and contact addresses are corrected after acceptance.",
        "校样、基金信息和联系方式常在录用后更正。",
    ),
)
def detect_late_edits(snapshot: Snapshot) -> pd.DataFrame:
    """Score accepted submissions by their number of edits after the decision, except the editor's."""
    events = snapshot.events
    edits = events[(events["action"] == "edit") & (events["submission"] != MISSING_INDEX)]
    edits = snapshot.join_submission_columns(edits, "decided", "editor")
    edits = edits[
        (edits["at"] > edits["decided"] + LATE_EDIT_GRACE_DAYS) & (edits["person"] != edits["editor"])
    ]
    rows = snapshot.submissions[snapshot.submissions["accepted"]]
    rows = rows.assign(
        edits=np.bincount(edits["submission"], minlength=len(snapshot.all_submissions))[rows.index]
    )
    surprisal = compute_empirical_surprisal(snapshot, rows, rows["edits"])
    findings = rows.assign(surprise=apply_soft_cap(surprisal, LATE_EDIT_CAP))
    return attach_evidence(findings, edits=RowSet(edits, ["submission"], "events"))

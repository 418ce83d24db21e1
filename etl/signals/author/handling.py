"""Unusually fast acceptance and publication."""

import numpy as np
import pandas as pd

from etl.calibration.baselines import standardize_durations
from etl.calibration.surprisal import apply_ramp, apply_soft_cap, compute_t_surprisal
from etl.relations.quick_waves import find_quick_waves
from etl.relations.review_statistics import QUICK_SPEED_Z, get_research_submissions
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.signals.required_columns import ACCEPTANCE_COLUMNS
from etl.snapshot.snapshot import Snapshot, cache_per_snapshot

QUICK_ACCEPTANCE_CAP = 8
# Reports that are undated or older than the submission may be from a review before it was filed again.
EARLIER_REVIEW_CAP = 5.5


@register_signal(
    name="quick_acceptance",
    statistic=Statistic.HANDLING,
    kind=Kind.EDITOR,
    required_columns=[ACCEPTANCE_COLUMNS, "submissions.decided_at"],
    title=("Quick acceptance", "录用过快"),
    sentence=(
        "Accepted {days:.0f} days after submission; the journal usually takes {usual:.0f} for this kind "
        "of paper.",
        "投稿后 {days:.0f} 天即被录用；本刊同类论文通常需要 {usual:.0f} 天。",
    ),
    innocent=(
        "Reviews may have been carried over from another journal, or the paper was invited or fast-tracked.",
        "审稿意见可能转自其他期刊，或该文为约稿、快速通道稿件。",
    ),
)
def detect_quick_acceptances(snapshot: Snapshot) -> pd.DataFrame:
    """Score accepted submissions by the z-score of their log time to acceptance."""
    rows = get_research_submissions(snapshot).dropna(subset="speed_z")
    reviews = snapshot.join_submission_columns(snapshot.reviews[["submission", "completed"]], "submitted")
    is_reviewed_since = rows["submission"].isin(
        reviews["submission"][reviews["completed"] >= reviews["submitted"] - 1]
    )
    cap = np.where((rows["report_count"] > 0) & ~is_reviewed_since, EARLIER_REVIEW_CAP, QUICK_ACCEPTANCE_CAP)
    surprisal = apply_soft_cap(compute_t_surprisal(rows["speed_z"]), cap)
    return rows.assign(usual=rows["typical_days"], surprise=surprisal)


PRIOR_PUBLICATION_DAYS = 30  # From acceptance to publication.
PUBLICATION_OFFSET_DAYS = 3  # ``offset_days`` of that duration.
QUICK_PUBLICATION_DEDUCTION = 2.3  # Subtracted surprisal: only about the fastest tenth scores.
QUICK_PUBLICATION_CAP = 3


@cache_per_snapshot
def _standardize_publication_times(snapshot: Snapshot) -> pd.DataFrame:
    """Return the published research submissions, with ``standardize_durations`` of their production time.

    ``acceptance_z`` is the ``speed_z`` of the acceptance.
    """
    rows = get_research_submissions(snapshot).rename(columns={"speed_z": "acceptance_z"})
    days, times = rows["published"] - rows["decided"], rows["published"].clip(upper=snapshot.today)
    return standardize_durations(snapshot, rows, days, times, PRIOR_PUBLICATION_DAYS, PUBLICATION_OFFSET_DAYS)


@register_signal(
    name="quick_publication",
    statistic=Statistic.HANDLING,
    kind=Kind.EDITOR,
    required_columns=["submissions.decided_at", "submissions.published_at"],
    title=("Quick publication", "发表过快"),
    sentence=(
        "Published {days:.0f} days after acceptance; the journal usually takes {usual:.0f} for this kind "
        "of paper.",
        "录用后 {days:.0f} 天即发表；本刊同类论文通常需要 {usual:.0f} 天。",
    ),
    innocent=(
        "Clean files, an embargo date or an issue about to close speed up production.",
        "文件规范、新闻发布日期临近或当期即将截稿都会加快出版。",
    ),
)
def detect_quick_publications(snapshot: Snapshot) -> pd.DataFrame:
    """Score published submissions by the z-score of their log time from acceptance to publication."""
    rows = _standardize_publication_times(snapshot)
    surprisal = compute_t_surprisal(rows["speed_z"]) - QUICK_PUBLICATION_DEDUCTION
    # Quick production after an ordinary review says nothing about the review.
    surprisal = surprisal * apply_ramp(rows["acceptance_z"].fillna(0), 0, QUICK_SPEED_Z)
    return rows.assign(usual=rows["typical_days"], surprise=apply_soft_cap(surprisal, QUICK_PUBLICATION_CAP))


DELAY_Z_RANGE = (0, 2)  # The weight rises over this z-score of the production time.
DELAY_WEIGHT = 1.5  # Multiplies the surprisal of the acceptance.
DELAY_CAP = 2.4  # Production is slow for many reasons, so this only orders submissions with little evidence.


@register_signal(
    name="delayed_after_quick_acceptance",
    statistic=Statistic.HANDLING,
    kind=Kind.EDITOR,
    required_columns=["submissions.decided_at", "submissions.published_at"],
    title=("Slow production after a quick acceptance", "录用较快而出版迟缓"),
    sentence=(
        "It was accepted sooner than usual, but published only {days:.0f} days later; the journal usually "
        "takes {usual:.0f} for this kind of paper.",
        "该稿录用快于通常速度，但 {days:.0f} 天后才发表；本刊同类论文通常需要 {usual:.0f} 天。",
    ),
    innocent=(
        "Proofs, invoices, permissions and issue schedules delay publication.",
        "校样、费用、授权和排期都会推迟发表。",
    ),
)
def detect_delayed_publications(snapshot: Snapshot) -> pd.DataFrame:
    """Score quick acceptances that stalled in production, where the problems that review missed come up."""
    rows = _standardize_publication_times(snapshot).query("acceptance_z > 0 and days > typical_days")
    weight = DELAY_WEIGHT * apply_ramp(-rows["speed_z"], *DELAY_Z_RANGE)
    surprisal = apply_soft_cap(weight * compute_t_surprisal(rows["acceptance_z"]), DELAY_CAP)
    return rows.assign(usual=rows["typical_days"], surprise=surprisal)


# A submission's margin is zero at even odds of membership, or where this share of the journal's honest titles
# fit as well, whichever comes later. Its unit is that of log odds.
WAVE_MAX_HONEST_SHARE = 0.0023
# Surprisal by margin. It passes the range of flagging thresholds just around zero.
WAVE_SURPRISAL_BY_MARGIN = {-5: 0, -0.3: 4.5, 0.3: 9.5, 4: 13, 20: 15}
WAVE_TITLE_Z_RANGE = (0, 1)  # The weight rises over it: speed alone does not make a member.


@register_signal(
    name="quick_wave",
    statistic=Statistic.HANDLING,
    kind=Kind.MILL,
    required_columns=["submissions.title", ACCEPTANCE_COLUMNS, "submissions.decided_at"],
    reads_text=True,
    title=("A wave of like titles that were accepted very quickly", "一批标题相似且录用过快的稿件"),
    sentence=(
        "Its title is more like those of a wave of {count:.0f} papers, such as {other}, than the journal's "
        "titles usually are. Of that wave, {quick:.0f} were accepted far more quickly than is usual, against "
        "{usual:.0%} of the journal's other papers in the same year.",
        "与本刊一般的标题相比，其标题更接近一批共 {count:.0f} 篇论文（如 {other}）。这批论文中有 "
        "{quick:.0f} 篇的录用远快于通常速度，而同一年内本刊其他论文只有 {usual:.0%} 如此。",
    ),
    innocent=(
        "The journal may have fast-tracked an urgent topic or a themed issue, and honest teams write on the "
        "subjects that mills choose.",
        "期刊可能为紧急主题或专题开设了快速通道；诚实的团队也会研究论文工厂所选的主题。",
    ),
)
def detect_quick_waves(snapshot: Snapshot) -> pd.DataFrame:
    """Score the submissions around each wave by their odds of belonging to it."""
    rows = find_quick_waves(snapshot)
    margin = np.minimum(rows["log_odds"], np.log(WAVE_MAX_HONEST_SHARE / rows["honest_share"]))
    surprisal = np.interp(margin, list(WAVE_SURPRISAL_BY_MARGIN), list(WAVE_SURPRISAL_BY_MARGIN.values()))
    findings = rows.assign(surprise=surprisal * apply_ramp(rows["title_z"], *WAVE_TITLE_Z_RANGE))
    counted, examples = (rows[rows[name].astype(bool)] for name in ("is_counted", "is_example"))
    findings = attach_related_by_key(findings, examples, "wave")
    return attach_evidence(findings, count=RowSet(counted, ["wave"]), quick=RowSet(examples, ["wave"]))

"""Evidence about authors who are known only by name. A single name is never evidence; a recurring pair is."""

import pandas as pd

from etl.calibration.surprisal import apply_soft_cap, compute_empirical_surprisal
from etl.relations.review_statistics import get_research_submissions
from etl.relations.teams import find_name_pairs
from etl.signals.author.volume import BURST_BASE_SURPRISAL, BURST_MIN_SUBMISSIONS, BURST_RADIUS_DAYS
from etl.signals.definition import Kind, Statistic
from etl.signals.editor.patterns import score_quick_groups
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key, sum_in_time_window
from etl.signals.registry import register_signal
from etl.signals.required_columns import ACCEPTANCE_COLUMNS
from etl.snapshot.snapshot import Snapshot

# A log with authorships lacks nothing: other signals read its authors as people.
BYLINE_COLUMNS = "submissions.authors|authorships.person_id"
BYLINE_BURST_CAP = 4
QUICK_BYLINE_CAP = 6


def _get_new_manuscripts(snapshot: Snapshot) -> pd.DataFrame:
    return get_research_submissions(snapshot).query("resubmission_group == submission")


@register_signal(
    name="byline_burst",
    statistic=Statistic.VOLUME,
    kind=Kind.MILL,
    required_columns=[BYLINE_COLUMNS],
    title=("Many submissions under the same names", "相同署名的大量投稿"),
    sentence=(
        "Two of the names on its byline appear together on {count:.0f} new manuscripts submitted within 60 "
        "days either side of this one, such as {other}.",
        "在本稿投稿前后各 60 天内，其作者名单中的两个姓名共同出现在 {count:.0f} 篇新稿件上（如 {other}）。",
    ),
    innocent=(
        "A large lab submits many papers, and different people can have the same names.",
        "大型实验室投稿很多；不同的人也可能同名。",
    ),
)
def detect_byline_bursts(snapshot: Snapshot) -> pd.DataFrame:
    """Score each submission by its busiest pair of names, against the log's other bylines."""
    submissions = _get_new_manuscripts(snapshot)[["submission", "submitted"]]
    rows = submissions.merge(find_name_pairs(snapshot))
    rows["count"] = sum_in_time_window(rows, "pair", "submitted", BURST_RADIUS_DAYS)
    counts = submissions["submission"].map(rows.groupby("submission")["count"].max()).fillna(1)
    surprisal = pd.Series(compute_empirical_surprisal(snapshot, submissions, counts), submissions.index)
    surprisal += BURST_BASE_SURPRISAL
    busiest = rows[rows["count"] >= rows["submission"].map(counts).clip(lower=BURST_MIN_SUBMISSIONS)]
    findings = busiest.assign(surprise=apply_soft_cap(busiest["submission"].map(surprisal), BYLINE_BURST_CAP))
    findings = attach_related_by_key(findings, rows, "pair")
    return attach_evidence(findings, count=RowSet(rows, ["pair"], radius_days=BURST_RADIUS_DAYS))


@register_signal(
    name="quick_byline",
    statistic=Statistic.HANDLING,
    kind=Kind.MILL,
    required_columns=[BYLINE_COLUMNS, ACCEPTANCE_COLUMNS, "submissions.decided_at"],
    title=("Many very quick acceptances under the same names", "相同署名的稿件屡次被快速录用"),
    sentence=(
        "Of the {count:.0f} accepted new manuscripts from these months that have the same two of its "
        "authors' names, {quick:.0f} were accepted far more quickly than is usual in the journal.",
        "同期带有本稿某两位作者姓名的 {count:.0f} 篇已录用新稿件中，有 {quick:.0f} 篇远快于本刊通常的速度。",
    ),
    innocent=(
        "A team may write short or invited papers, and different people can have the same names.",
        "该团队可能常写短文或约稿；不同的人也可能同名。",
    ),
)
def detect_quick_bylines(snapshot: Snapshot) -> pd.DataFrame:
    rows = score_quick_groups(
        snapshot, _get_new_manuscripts(snapshot).merge(find_name_pairs(snapshot)), "pair"
    )
    return rows.assign(surprise=apply_soft_cap(rows["surprise"], QUICK_BYLINE_CAP))

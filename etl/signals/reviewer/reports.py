"""Review reports whose text is reused."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_ramp, apply_soft_cap, compute_bernoulli_surprisal
from etl.relations.similar_reports import find_similar_reports, get_written_reports
from etl.relations.teams import get_institutions
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_from_column
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot

# A pair's reuse score rises from zero to one over each of these ranges.
REUSE_WORDING_RANGE = (0.12, 0.55)  # Phrase overlap.
REUSE_WORD_COUNT_RANGE = (6, 30)  # Words other than boilerplate.
REUSE_COSINE_RANGE = (0.3, 0.6)  # Cosine of the mean word vectors.
LIKELY_REUSE_SCORE = 0.5  # Above this score, a report counts as reused.

FAMILY_MIN_REUSE_SCORE = 0.15  # Above this score, another report belongs to a report's family.
FAMILY_BASE_FACTOR = 0.6  # The reuse score is multiplied by this,
FAMILY_FACTOR_PER_MEMBER = 0.4  # plus this per member of the family,
FAMILY_FACTOR_RANGE = (1, 2.2)  # within these bounds.


def _score_reuse(pairs: pd.DataFrame) -> np.ndarray:
    """Return, from zero to one, how far each pair shares enough wording on one subject."""
    return (
        apply_ramp(pairs["wording"], *REUSE_WORDING_RANGE)
        * apply_ramp(pairs["original_word_count"], *REUSE_WORD_COUNT_RANGE)
        * apply_ramp(pairs["cosine"], *REUSE_COSINE_RANGE)
    )


def _build_pair_sets(snapshot: Snapshot) -> dict[str, RowSet]:
    """Return the evidence of a finding that is a row of ``find_similar_reports``: its two reports."""
    reviews = get_written_reports(snapshot)[["review"]]
    return {
        name: RowSet(reviews.reset_index(names=column), [column], "reviews", id_column="review")
        for name, column in (("report", "report"), ("other_report", "other"))
    }


def _score_family_reuse(pairs: pd.DataFrame) -> np.ndarray:
    """Return ``_score_reuse``, raised for reports that loosely resemble several others."""
    score = _score_reuse(pairs)
    is_member = pd.Series(score > FAMILY_MIN_REUSE_SCORE, pairs.index)
    family_size = is_member.groupby(pairs["report"]).transform("sum").to_numpy()
    factor = np.clip(FAMILY_BASE_FACTOR + FAMILY_FACTOR_PER_MEMBER * family_size, *FAMILY_FACTOR_RANGE)
    return np.minimum(score * factor, 1)


def _compute_reuse_surprisal(snapshot: Snapshot, pairs: pd.DataFrame, prior_rate: float) -> np.ndarray:
    """Return, per pair, the surprisal of reuse in its journal. It is low where stock phrases are common."""
    reports = get_written_reports(snapshot)
    reused_reports = pairs["report"][_score_reuse(pairs) > LIKELY_REUSE_SCORE]
    is_reused = pd.Series(reports.index.isin(reused_reports), reports.index)
    surprisal = compute_bernoulli_surprisal(snapshot, reports, is_reused, prior_rate)
    journal_surprisal = surprisal.groupby(reports["journal"]).transform("max").replace(0, -np.log(prior_rate))
    return journal_surprisal.to_numpy()[pairs["report"]]


CROSS_REVIEWER_PRIOR_RATE = 5e-4  # Of honest reports that match another reviewer's.
CROSS_REVIEWER_MIN_SURPRISAL = 3  # Floor, however common that is in the journal.
CROSS_REVIEWER_WEIGHT = 1.45  # Multiplies that surprisal.
FIRST_REPORT_WEIGHT = 0.55  # Discount for the earliest report, whose author may be the one who was copied.


@register_signal(
    name="report_under_two_names",
    statistic=Statistic.REPORT_COSINE,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.text", "reviews.reviewer_id"],
    reads_text=True,
    title=("One report under two names", "同一份意见署了不同的名字"),
    sentence=(
        "Form text aside, the report by {person} shares {wording:.0%} of its wording with the report by "
        "{other_person} on {other}.",
        "除去表单文字，{person} 的意见与 {other_person} 对 {other} 的意见有 {wording:.0%} 的措辞相同。",
    ),
    innocent=(
        "Colleagues share templates and checklists, and one person may hold two accounts.",
        "同事之间会共用模板和核对清单，同一人也可能有两个账号。",
    ),
)
def detect_reports_reused_across_reviewers(snapshot: Snapshot) -> pd.DataFrame:
    """Score reports that match another reviewer's report on an unrelated submission."""
    pairs = find_similar_reports(snapshot).query("different_reviewers and not same_group")
    has_earlier_match = (pairs["other"] < pairs["report"]).groupby(pairs["report"]).transform("any")
    surprisal = _compute_reuse_surprisal(snapshot, pairs, CROSS_REVIEWER_PRIOR_RATE)
    surprisal = (
        CROSS_REVIEWER_WEIGHT * surprisal.clip(min=CROSS_REVIEWER_MIN_SURPRISAL) * _score_family_reuse(pairs)
    )
    surprisal = surprisal * np.where(has_earlier_match, 1, FIRST_REPORT_WEIGHT)
    findings = attach_related_from_column(pairs.assign(surprise=surprisal), "other_submission")
    return attach_evidence(findings, **_build_pair_sets(snapshot))


RECYCLED_WORDING_RANGE = (0.35, 0.85)  # Higher than for reuse: a personal template leaves room for new text.
RECYCLED_PRIOR_RATE = 3e-3  # Of honest reports that match their reviewer's other reports.
RECYCLED_MIN_SURPRISAL = 2.5  # Floor, however common that is in the journal.
RECYCLED_SURPRISAL_PER_REPEAT = 1.5  # Added per further copy,
RECYCLED_MAX_COUNTED_REPEATS = 2  # up to this many.
RECYCLED_CAP = 9


@register_signal(
    name="recycled_report",
    statistic=Statistic.REPORT_COSINE,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.text"],
    reads_text=True,
    title=("One report for several manuscripts", "同一份意见用于多篇稿件"),
    sentence=(
        "Form text aside, the report by {person} shares {wording:.0%} of its wording with a report on "
        "{other}.",
        "除去表单文字，{person} 的意见与 {other} 的一份意见有 {wording:.0%} 的措辞相同。",
    ),
    innocent=(
        "Reviewers keep their own templates, and write alike about companion papers or a resubmission.",
        "审稿人有自己的模板，对系列论文或重投稿件的意见也会相似。",
    ),
)
def detect_recycled_reports(snapshot: Snapshot) -> pd.DataFrame:
    """Score reports that repeat one on an unrelated submission, by the same or an anonymous reviewer."""
    pairs = find_similar_reports(snapshot).query("not different_reviewers and not same_group")
    score = _score_reuse(pairs) * apply_ramp(pairs["wording"], *RECYCLED_WORDING_RANGE)
    copy_count = (
        pairs.assign(is_copy=score > LIKELY_REUSE_SCORE).groupby("report")["is_copy"].transform("sum")
    )
    repeat_count = (copy_count - 1).clip(0, RECYCLED_MAX_COUNTED_REPEATS)
    surprisal = _compute_reuse_surprisal(snapshot, pairs, RECYCLED_PRIOR_RATE).clip(
        min=RECYCLED_MIN_SURPRISAL
    )
    surprisal = apply_soft_cap(surprisal + RECYCLED_SURPRISAL_PER_REPEAT * repeat_count, RECYCLED_CAP)
    findings = attach_related_from_column(pairs.assign(surprise=surprisal * score), "other_submission")
    return attach_evidence(findings, **_build_pair_sets(snapshot))


CO_REVIEWER_MAX_SURPRISAL = 3.5  # At a reuse score of one.


@register_signal(
    name="twin_reports",
    statistic=Statistic.REPORT_COSINE,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.text", "reviews.reviewer_id"],
    reads_text=True,
    title=("Two reviewers, one text", "两位审稿人的意见雷同"),
    sentence=(
        "The reports by {person} and {other_person} on this manuscript share {wording:.0%} of their wording.",
        "{person} 与 {other_person} 对本稿的意见有 {wording:.0%} 的措辞相同。",
    ),
    innocent=(
        "A supervisor and a student who review together file the same report.",
        "导师与学生共同审稿时会提交同一份意见。",
    ),
)
def detect_matching_co_reviewer_reports(snapshot: Snapshot) -> pd.DataFrame:
    """Score reports that match a co-reviewer's on the same submission, unless the two are colleagues."""
    pairs = find_similar_reports(snapshot).query("different_reviewers and submission == other_submission")
    left, right = (get_institutions(snapshot, pairs[side]) for side in ("person", "other_person"))
    # Colleagues who file one text have reviewed together.
    pairs = pairs[(left != right) | (left == MISSING_INDEX)]
    findings = pairs.assign(surprise=CO_REVIEWER_MAX_SURPRISAL * _score_reuse(pairs))
    return attach_evidence(findings, **_build_pair_sets(snapshot))


CITATION_MIN_COUNT = 2  # Citation words in each report of a pair.
CITATION_DENSITY_RANGE = (0.003, 0.015)  # Citation words per word, over which the weight rises to one.
CITATION_ANONYMOUS_WEIGHT = 0.85  # Discount where the reviewer is unknown.
CITATION_MAX_SURPRISAL = 9


@register_signal(
    name="citation_demands",
    statistic=Statistic.REPORT_COSINE,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.text"],
    reads_text=True,
    title=("A stock report that asks for citations", "要求引用文献的套话式意见"),
    sentence=(
        "The report by {person} mentions citations or DOIs {citing:.0f} times, and shares {wording:.0%} of "
        "its wording with a report on {other}.",
        "{person} 的意见 {citing:.0f} 次提到引用或 DOI，且与 {other} 的一份意见有 {wording:.0%} 的措辞相同。",
    ),
    innocent=(
        "The references may be relevant to both papers, or be to a reporting checklist.",
        "这些文献可能与两篇论文都相关，或是报告规范清单。",
    ),
)
def detect_citation_demands(snapshot: Snapshot) -> pd.DataFrame:
    """Score reused reports by the density of their requests for citations."""
    reports = get_written_reports(snapshot)
    citation_counts = reports["citation_count"].to_numpy()
    pairs = find_similar_reports(snapshot).query("not same_group")
    pairs = pairs.assign(citing=citation_counts[pairs["report"]])
    pairs = pairs[np.minimum(pairs["citing"], citation_counts[pairs["other"]]) >= CITATION_MIN_COUNT]
    density = pairs["citing"] / reports["word_count"].to_numpy()[pairs["report"]]
    surprisal = (
        CITATION_MAX_SURPRISAL * _score_family_reuse(pairs) * apply_ramp(density, *CITATION_DENSITY_RANGE)
    )
    surprisal = surprisal * np.where(pairs["person"] == MISSING_INDEX, CITATION_ANONYMOUS_WEIGHT, 1)
    findings = attach_related_from_column(pairs.assign(surprise=surprisal), "other_submission")
    return attach_evidence(findings, **_build_pair_sets(snapshot))

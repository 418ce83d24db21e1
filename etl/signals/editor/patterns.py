"""Patterns across the submissions of one editor or section."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from etl.calibration.baselines import select_baseline_rows
from etl.calibration.surprisal import (
    apply_ramp,
    apply_soft_cap,
    compute_binomial_surprisal,
    compute_poisson_surprisal,
)
from etl.grouping import build_composite_key, count_distinct_by_group, count_group_sizes
from etl.relations.review_statistics import ACCEPT, QUICK_SPEED_Z, get_first_reviews, get_identified_reviews
from etl.relations.teams import get_team_members, is_author
from etl.signals.definition import Kind, Statistic
from etl.signals.editor.decisions import get_handled_submissions
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key, sum_in_time_window
from etl.signals.registry import register_signal
from etl.signals.required_columns import ACCEPTANCE_COLUMNS, CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot

WINDOW_RADIUS_DAYS = 180  # Submissions this close in time are assessed together.

MIN_MATCHING_SPEED_Z = 0.6  # The pattern weight rises from zero here to one at QUICK_SPEED_Z.
PENDING_MAX_AGE_DAYS = 30  # An undecided submission this young may still be accepted quickly,
PENDING_WEIGHT = 0.6  # and gets this weight.


def compute_quick_pattern_weights(
    snapshot: Snapshot, rows: pd.DataFrame, slack_z: ArrayLike = 0
) -> np.ndarray:
    """Return how far each submission matches a pattern of quick acceptance, from zero to one.

    ``slack_z`` is added to each ``speed_z``.
    """
    is_pending = (
        rows["decision"].isna()
        & ~rows["accepted"]
        & (snapshot.today - rows["submitted"] < PENDING_MAX_AGE_DAYS)
    )
    speed_weight = np.nan_to_num(apply_ramp(rows["speed_z"] + slack_z, MIN_MATCHING_SPEED_Z, QUICK_SPEED_Z))
    return np.where(is_pending, PENDING_WEIGHT, speed_weight)


QUICK_RATE = 0.1  # Of an honest editor's acceptances above QUICK_SPEED_Z.
VERY_QUICK_SPEED_Z = 3
VERY_QUICK_RATE = 0.02  # Of an honest editor's acceptances above VERY_QUICK_SPEED_Z.
QUICK_MIN_ACCEPTANCES = 3
QUICK_WEIGHT = 0.7  # Discount on the binomial surprisal.
QUICK_CAP = 5  # Honest editors differ in speed too, so even a certain pattern is weak evidence.
VERY_QUICK_CAP_GAIN = 2.5  # Added to the cap if all acceptances are very quick.
# A group is beyond doubt at the ends of both ranges: of the binomial surprisal, and of its quick share.
CERTAIN_SURPRISAL_RANGE = (10, 22)
CERTAIN_SHARE_RANGE = (0.45, 0.7)
CERTAIN_CAP_GAIN = 5  # Added to such a group's cap,
MAX_CERTAIN_SLACK_Z = 0.9  # and up to this much to its members' ``speed_z``, so that its slower ones fit too.
SLOW_MEMBER_DEVIATIONS = 1.1  # Those are up to so many of the group's standard deviations below its mean.


def score_quick_groups(snapshot: Snapshot, rows: pd.DataFrame, key_column: str) -> pd.DataFrame:
    """Judge the groups of ``key_column`` by their speed, and then each of ``rows`` by how well it fits.

    ``rows`` are research submissions. The findings have ``quick`` of ``count`` acceptances in a window.
    """
    rows = rows[rows[key_column] != MISSING_INDEX]
    is_quick = rows["speed_z"] > QUICK_SPEED_Z
    quick_count, very_quick_count, count = (
        sum_in_time_window(rows, key_column, "submitted", WINDOW_RADIUS_DAYS, mask)
        for mask in (is_quick, rows["speed_z"] > VERY_QUICK_SPEED_Z, rows["speed_z"].notna())
    )
    surprisal = np.maximum(
        compute_binomial_surprisal(quick_count, count, QUICK_RATE),
        compute_binomial_surprisal(very_quick_count, count, VERY_QUICK_RATE),
    )
    cap = QUICK_CAP + VERY_QUICK_CAP_GAIN * very_quick_count / count.clip(min=1)
    certainty = apply_ramp(surprisal, *CERTAIN_SURPRISAL_RANGE) * apply_ramp(
        quick_count / count.clip(min=1), *CERTAIN_SHARE_RANGE
    )
    surprisal = apply_soft_cap(QUICK_WEIGHT * surprisal, cap + CERTAIN_CAP_GAIN * certainty)
    mean, mean_square = (
        sum_in_time_window(
            rows, key_column, "submitted", WINDOW_RADIUS_DAYS, rows["speed_z"].fillna(0) ** power
        )
        / count.clip(min=1)
        for power in (1, 2)
    )
    slow_member_z = mean - SLOW_MEMBER_DEVIATIONS * np.sqrt((mean_square - mean**2).clip(min=0))
    slack_z = certainty * np.clip(QUICK_SPEED_Z - slow_member_z, 0, MAX_CERTAIN_SLACK_Z)
    surprisal = surprisal * compute_quick_pattern_weights(snapshot, rows, slack_z)
    findings = rows.assign(
        quick=quick_count, count=count, surprise=surprisal * (quick_count >= QUICK_MIN_ACCEPTANCES)
    )
    findings = attach_related_by_key(findings, rows[is_quick], key_column)
    return attach_evidence(
        findings,
        count=RowSet(rows.dropna(subset="speed_z"), [key_column], radius_days=WINDOW_RADIUS_DAYS),
        quick=RowSet(rows[is_quick], [key_column], radius_days=WINDOW_RADIUS_DAYS),
    )


@register_signal(
    name="quick_editor",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", ACCEPTANCE_COLUMNS, "submissions.decided_at"],
    title=("An editor with many very quick acceptances", "大量快速录用的编辑"),
    sentence=(
        "Of the {count:.0f} new manuscripts from these months that editor {person} accepted, {quick:.0f} "
        "were accepted far more quickly than is usual in the journal.",
        "编辑 {person} 录用的同期 {count:.0f} 篇论文中，有 {quick:.0f} 篇远快于本刊通常的速度。",
    ),
    innocent=(
        "Some editors are efficient, or handle short papers, invited ones or transfers.",
        "有的编辑效率高，或专门处理短文、约稿和转投稿件。",
    ),
)
def detect_quick_editors(snapshot: Snapshot) -> pd.DataFrame:
    return score_quick_groups(snapshot, get_handled_submissions(snapshot), "person")


SECTION_LIFETIME_QUANTILES = (0.1, 0.9)  # A section's lifetime spans these quantiles of its submission times.
PERMANENT_SECTION_DAYS_RANGE = (400, 700)  # Over this lifetime, a special issue becomes a permanent section,
PERMANENT_SECTION_DISCOUNT = 0.5  # which may have a pace of its own.
DOMINANT_SECTION_FRACTION_RANGE = (0.4, 0.7)  # Over this share of its journal, a section's weight falls to 0.


@register_signal(
    name="quick_section",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.section", ACCEPTANCE_COLUMNS, "submissions.decided_at"],
    title=("A section with many very quick acceptances", "大量快速录用的栏目或专刊"),
    sentence=(
        "Of the {count:.0f} new manuscripts from these months that were accepted in its section, {quick:.0f} "
        "were accepted far more quickly than is usual in the journal.",
        "该栏目录用的同期 {count:.0f} 篇论文中，有 {quick:.0f} 篇远快于本刊通常的速度。",
    ),
    innocent=(
        "A special issue may carry over a conference's reviews, and short formats are decided sooner.",
        "专刊可能沿用会议的审稿意见，短篇栏目的决定也更快。",
    ),
)
def detect_quick_sections(snapshot: Snapshot) -> pd.DataFrame:
    """Score sections like editors, with discounts for permanent sections and dominant ones."""
    submissions = get_handled_submissions(snapshot)
    rows = score_quick_groups(snapshot, submissions, "section")
    by_section = submissions.groupby("section")
    start, end = (by_section["submitted"].quantile(quantile) for quantile in SECTION_LIFETIME_QUANTILES)
    permanence = apply_ramp(rows["section"].map(end - start), *PERMANENT_SECTION_DAYS_RANGE)
    journal_fraction = by_section.size() / by_section["journal"].first().map(
        submissions["journal"].value_counts()
    )
    dominance = apply_ramp(rows["section"].map(journal_fraction), *DOMINANT_SECTION_FRACTION_RANGE)
    return rows.assign(
        surprise=rows["surprise"] * (1 - PERMANENT_SECTION_DISCOUNT * permanence) * (1 - dominance)
    )


ACCEPTING_PSEUDOCOUNTS = (4, 5)  # Acceptances and decisions added to a journal's acceptance rate.
ACCEPTING_MIN_RATE = 0.85  # Of the editor's decisions.
ACCEPTING_WEIGHT = 0.7  # Discount on the binomial surprisal.
ACCEPTING_CAP = 4.5


def _estimate_journal_rate(
    rows: pd.DataFrame, observed: pd.Series, is_baseline: np.ndarray, pseudocounts: tuple[int, int]
) -> pd.Series:
    """Return, per row, the smoothed rate of ``observed`` among the baseline rows of its journal."""
    by_journal = observed.astype(float).where(is_baseline).groupby(rows["journal"])
    successes, trials = pseudocounts
    return (by_journal.transform("sum") + successes) / (by_journal.transform("count") + trials)


@register_signal(
    name="accepting_editor",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", "submissions.decision"],
    title=("An editor who accepts nearly everything", "几乎全部录用的编辑"),
    sentence=(
        "Editor {person} accepted {accepts:.0f} of {count:.0f} decided submissions from these months; the "
        "journal accepts {usual:.0%}.",
        "编辑 {person} 在同期已决定的 {count:.0f} 篇稿件中录用了 {accepts:.0f} 篇；"
        "本刊的录用率为 {usual:.0%}。",
    ),
    innocent=(
        "The editor may get invited papers, or only those that passed a first screening.",
        "该编辑处理的可能是约稿，或已通过初审的稿件。",
    ),
)
def detect_high_acceptance_editors(snapshot: Snapshot) -> pd.DataFrame:
    """Score editors by their acceptance rate in a window, against their journal's."""
    handled = get_handled_submissions(snapshot)
    # The published record names the editors of accepted submissions only.
    handled = handled[~snapshot.find_published_values("editor_id")[handled["submission"]]]
    rows = handled.query("person >= 0")
    is_decided = rows["accepted"] | (rows["decision"] == "reject")
    decided = rows[is_decided]
    is_baseline = is_decided & select_baseline_rows(snapshot, rows["submitted"])
    journal_rate = _estimate_journal_rate(rows, rows["accepted"], is_baseline, ACCEPTING_PSEUDOCOUNTS)
    accepted_count, count = (
        sum_in_time_window(rows, "person", "submitted", WINDOW_RADIUS_DAYS, mask)
        for mask in (rows["accepted"], is_decided)
    )
    # The journal's rate to the power of 3/4 allows for differences between honest editors.
    surprisal = compute_binomial_surprisal(accepted_count, count, np.sqrt(journal_rate * journal_rate**0.5))
    surprisal = apply_soft_cap(ACCEPTING_WEIGHT * surprisal, ACCEPTING_CAP) * (
        accepted_count >= ACCEPTING_MIN_RATE * count
    )
    all_rows = handled.query("accepted or decision == 'reject'")
    observed_rate = rows["journal"].map(all_rows.groupby("journal")["accepted"].mean())
    rows = rows.assign(accepts=accepted_count, count=count, usual=observed_rate, surprise=surprisal)[
        ~rows["turned_down"]
    ]
    findings = attach_related_by_key(rows, rows, "person")
    return attach_evidence(
        findings,
        count=RowSet(decided, ["person"], radius_days=WINDOW_RADIUS_DAYS),
        accepts=RowSet(decided[decided["accepted"]], ["person"], radius_days=WINDOW_RADIUS_DAYS),
    )


UNCRITICAL_MIN_REVIEW_FRACTION = 0.5  # Of a submission's reviews that accept outright or are quick.
UNCRITICAL_PSEUDOCOUNTS = (2, 10)  # Uncritically reviewed and all submissions added to a journal's rate.
UNCRITICAL_RATE_FACTOR = 1.4  # Multiplies the journal's rate, since editors' fields differ,
UNCRITICAL_MAX_RATE = 0.95  # up to this rate.
UNCRITICAL_MIN_SUBMISSIONS = 3
UNCRITICAL_WEIGHT = 0.8  # Discount on the binomial surprisal.
UNCRITICAL_CAP = 6


@register_signal(
    name="easy_ride",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", "reviews.recommendation"],
    title=("An editor whose papers meet no criticism", "经手稿件很少受到批评的编辑"),
    sentence=(
        "On {easy:.0f} of {count:.0f} papers from these months that editor {person} sent for review, this "
        "one included, every first-round report approved, at least half of them outright or very quickly; "
        "that is so of {usual:.0%} of the journal's.",
        "编辑 {person} 送审的同期 {count:.0f} 篇稿件中，有 {easy:.0f} 篇（含本稿）的首轮意见全部同意录用，"
        "且至少半数无须修改或返回极快；本刊的比例为 {usual:.0%}。",
    ),
    innocent=(
        "The editor may send out only strong papers, or know reviewers who are prompt and generous.",
        "该编辑可能只把好稿件送审，或认识一些迅速而宽容的审稿人。",
    ),
)
def detect_uncritical_review_patterns(snapshot: Snapshot) -> pd.DataFrame:
    """Score editors by how many submissions in a window got only approvals, mostly outright or quick ones."""
    reviews = get_first_reviews(snapshot)[["submission", "kindness", "approves", "speed_z"]].dropna(
        subset="approves"
    )
    is_cursory = (reviews["kindness"] == ACCEPT) | (reviews["speed_z"] > QUICK_SPEED_Z)
    by_submission = reviews.assign(cursory=is_cursory).groupby("submission")
    is_uncritical = by_submission["approves"].min() == 1
    is_uncritical &= by_submission["cursory"].mean() >= UNCRITICAL_MIN_REVIEW_FRACTION
    rows = (
        get_handled_submissions(snapshot)
        .query("person >= 0")
        .join(is_uncritical.rename("uncritical"), how="inner")
    )
    is_baseline = select_baseline_rows(snapshot, rows["submitted"])
    journal_rate = _estimate_journal_rate(rows, rows["uncritical"], is_baseline, UNCRITICAL_PSEUDOCOUNTS)
    uncritical_count, count = (
        sum_in_time_window(rows, "person", "submitted", WINDOW_RADIUS_DAYS, mask)
        for mask in (rows["uncritical"], None)
    )
    honest_rate = (UNCRITICAL_RATE_FACTOR * journal_rate).clip(upper=UNCRITICAL_MAX_RATE)
    # The submission itself is excluded, because other signals score it.
    surprisal = UNCRITICAL_WEIGHT * compute_binomial_surprisal(uncritical_count - 1, count - 1, honest_rate)
    surprisal = apply_soft_cap(surprisal, UNCRITICAL_CAP) * (uncritical_count >= UNCRITICAL_MIN_SUBMISSIONS)
    reviewed = rows
    observed_rate = rows.groupby("journal")["uncritical"].transform("mean")
    rows = rows.assign(easy=uncritical_count, count=count, usual=observed_rate, surprise=surprisal)[
        rows["uncritical"]
    ]
    findings = attach_related_by_key(rows, rows, "person")
    return attach_evidence(
        findings,
        count=RowSet(reviewed, ["person"], radius_days=WINDOW_RADIUS_DAYS),
        easy=RowSet(rows, ["person"], radius_days=WINDOW_RADIUS_DAYS),
    )


_PAIRING_COLUMNS = ["submission", "resubmission_group", "journal", "section", "person"]
PAIRING_MIN_SUBMISSIONS = 3
# Topics are narrower than sections, and the editor who knows a topic keeps getting it. So an honest pair
# recurs at a base rate plus a multiple of the editor's share of the section.
PAIRING_BASE_RATE = 0.1
PAIRING_SHARE_FACTOR = 1.5
PAIRING_MAX_RATE = 0.95
PAIRING_WEIGHT = 0.8  # Discount on the binomial surprisal.


def _score_repeated_pairings(rows: pd.DataFrame, partner_column: str) -> pd.DataFrame:
    """Return the rows of editors (``person``) and partners who are paired often, with an uncapped surprisal.

    The editor handled ``count`` of the ``total`` resubmission groups of the partner, who is ``other_person``.
    """
    submissions = rows[["submission", "journal", "section", "person"]].drop_duplicates("submission")
    editor_counts = count_group_sizes(build_composite_key(submissions, "journal", "section", "person"))
    section_counts = count_group_sizes(build_composite_key(submissions, "journal", "section"))
    section_share = pd.Series(editor_counts / section_counts, submissions["submission"])
    all_pairs = rows
    partner_totals = count_distinct_by_group(rows["resubmission_group"], rows[partner_column].to_numpy())
    rows = rows[
        count_group_sizes(build_composite_key(rows, "person", partner_column)) >= PAIRING_MIN_SUBMISSIONS
    ]
    by_pair = rows.assign(share=rows["submission"].map(section_share)).groupby(["person", partner_column])
    count, total = by_pair["resubmission_group"].transform("nunique"), partner_totals[rows[partner_column]]
    rate = (PAIRING_BASE_RATE + PAIRING_SHARE_FACTOR * by_pair["share"].transform("mean")).clip(
        upper=PAIRING_MAX_RATE
    )
    surprisal = (
        PAIRING_WEIGHT
        * compute_binomial_surprisal(count - 1, total - 1, rate)
        * (count >= PAIRING_MIN_SUBMISSIONS)
    )
    findings = rows.assign(count=count, total=total, other_person=rows[partner_column], surprise=surprisal)
    return attach_evidence(
        findings,
        count=RowSet(rows, ["person", partner_column], distinct="resubmission_group"),
        total=RowSet(all_pairs, [partner_column], distinct="resubmission_group"),
    )


AUTHOR_PAIRING_CAP = 5


@register_signal(
    name="editor_and_author_keep_meeting",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", CONTRIBUTOR_COLUMNS],
    title=("The same editor for the same author", "同一编辑反复处理同一作者"),
    sentence=(
        "Editor {person} handled {count:.0f} of the {total:.0f} manuscripts by {other_person} that have "
        "an editor on record.",
        "{other_person} 有责任编辑记录的 {total:.0f} 篇稿件中，有 {count:.0f} 篇由编辑 {person} 处理。",
    ),
    innocent=("This may be the only editor for the topic.", "该主题可能只有这一位编辑。"),
)
def detect_repeated_editor_author_pairs(snapshot: Snapshot) -> pd.DataFrame:
    """Score editors who handle much of one author's work, discounted by how much of it they reject."""
    authors = get_team_members(snapshot)[["submission", "person"]].rename(columns={"person": "author"})
    rows = get_handled_submissions(snapshot).query("person >= 0")
    rows = rows[[*_PAIRING_COLUMNS, "turned_down"]].assign(rejected=rows["decision"] == "reject")
    rows = _score_repeated_pairings(rows.merge(authors), "author")
    rejection_rate = rows.groupby(["person", "author"])["rejected"].transform("mean")
    surprisal = apply_soft_cap(rows["surprise"], AUTHOR_PAIRING_CAP) * (1 - rejection_rate) ** 2
    rows = rows.assign(surprise=surprisal * ~rows["turned_down"])
    return attach_related_by_key(rows, rows, "person", "author")


REVIEWER_PAIRING_CAP = 4.5


@register_signal(
    name="editors_circle",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", "reviews.reviewer_id"],
    title=("An editor's own circle of reviewers", "编辑固定使用的审稿人圈子"),
    sentence=(
        "Editor {person} handled {count:.0f} of the {total:.0f} manuscripts that reviewer {other_person} "
        "was asked to review, did not decline, and that have an editor on record.",
        "审稿人 {other_person} 受邀且未谢绝、有责任编辑记录的 {total:.0f} 篇稿件中，"
        "有 {count:.0f} 篇由编辑 {person} 处理。",
    ),
    innocent=("Editors go back to reviewers who are reliable.", "编辑会一再邀请可靠的审稿人。"),
)
def detect_repeated_editor_reviewer_pairs(snapshot: Snapshot) -> pd.DataFrame:
    """Score editors for whom a reviewer does most of their reviews, weighted by how favorable those are."""
    rows = get_identified_reviews(snapshot)[
        [*_PAIRING_COLUMNS, "editor", "first_in_group", "recommendation_weight"]
    ]
    rows = rows.query("first_in_group and editor >= 0").rename(
        columns={"person": "reviewer", "editor": "person"}
    )
    rows = _score_repeated_pairings(rows, "reviewer")
    mean_weight = rows.groupby(["person", "reviewer"])["recommendation_weight"].transform("mean")
    surprisal = apply_soft_cap(rows["surprise"], REVIEWER_PAIRING_CAP) * mean_weight**2
    rows = rows.assign(surprise=surprisal * rows["recommendation_weight"])
    return attach_related_by_key(rows, rows, "person", "reviewer")


GUEST_MIN_SUBMISSIONS = 2  # Authored by the editor in the section.
GUEST_MAX_ALLOWED_FRACTION = 0.25  # Of the section's submissions. The sentence quotes it.
GUEST_EXPECTED_FRACTION = 0.1  # For an honest editor.
GUEST_BASE_SURPRISAL = 2  # Added to the Poisson surprisal.
GUEST_INDEPENDENT_EDITOR_WEIGHT = 0.8  # Discount where the handling editor is not an author.
GUEST_CAP = 6


@register_signal(
    name="guest_editors_share",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", "submissions.section", "authorships.person_id"],
    title=("A guest editor's share of the issue", "客座编辑在专刊中的署名比例过高"),
    sentence=(
        "Author {person} is an editor in this section, and is on {own:.0f} of its {count:.0f} papers that "
        "were not turned down: more than a quarter.",
        "作者 {person} 是该栏目的编辑，在该栏目未被退稿的 {count:.0f} 篇论文中署名 {own:.0f} 篇，"
        "超过四分之一。",
    ),
    innocent=(
        "An independent editor may have handled them, and an issue that is still filling has few papers.",
        "这些稿件可能由独立的编辑处理；尚在征稿的专刊论文数也较少。",
    ),
)
def detect_guest_editor_authorship(snapshot: Snapshot) -> pd.DataFrame:
    """Score a section's editors by the share of its submissions, not turned down, that they authored."""
    submissions = (
        get_handled_submissions(snapshot).query("section >= 0 and not turned_down").drop(columns="person")
    )
    submissions = submissions.assign(count=submissions.groupby("section")["submission"].transform("size"))
    editors = submissions.query("editor >= 0")[["section", "editor"]].drop_duplicates()
    members = get_team_members(snapshot)
    authorships = members.loc[members["person"].isin(editors["editor"]), ["submission", "person"]]
    rows = submissions.merge(authorships).merge(editors.rename(columns={"editor": "person"}))
    rows["own"] = rows.groupby(["section", "person"])["submission"].transform("size")
    rows = rows.query("own >= @GUEST_MIN_SUBMISSIONS and own > @GUEST_MAX_ALLOWED_FRACTION * count")
    weight = np.where(
        is_author(snapshot, rows["submission"], rows["editor"]), 1, GUEST_INDEPENDENT_EDITOR_WEIGHT
    )
    surprisal = GUEST_BASE_SURPRISAL + compute_poisson_surprisal(
        rows["own"], GUEST_EXPECTED_FRACTION * rows["count"]
    )
    findings = rows.assign(surprise=apply_soft_cap(surprisal, GUEST_CAP) * weight)
    findings = attach_related_by_key(findings, rows, "section", "person")
    return attach_evidence(
        findings, count=RowSet(submissions, ["section"]), own=RowSet(rows, ["section", "person"])
    )

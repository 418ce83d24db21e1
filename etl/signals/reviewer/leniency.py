"""Recommendations that are more favorable than the journal's baseline or than co-reviewers'."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_soft_cap, compute_binomial_surprisal
from etl.relations.review_statistics import ACCEPT, get_first_reviews, get_identified_reviews
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import Snapshot

OUTRIGHT_CAP = 3.5


@register_signal(
    name="outright_acceptance",
    statistic=Statistic.LENIENCY,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.recommendation"],
    title=("Accepted as it stands at first sight", "首轮即建议直接录用"),
    sentence=(
        "Reviewer {person} advised acceptance with no revision in the first round, as {usual_outright:.0%} "
        "of the journal's first-round reports do.",
        "审稿人 {person} 首轮即建议不经修改直接录用；本刊只有 {usual_outright:.0%} 的首轮意见如此。",
    ),
    innocent=(
        "Some papers are simply good, and some reviewers generous.",
        "有的论文确实出色，有的审稿人比较宽容。",
    ),
)
def detect_outright_acceptances(snapshot: Snapshot) -> pd.DataFrame:
    """Score first-round recommendations to accept by their rarity in the journal."""
    rows = get_first_reviews(snapshot)
    rows = rows[rows["first"] & (rows["kindness"] == ACCEPT)]
    rate = rows["journal_accept_rate"]
    return rows.assign(
        usual_outright=rows["observed_accept_rate"], surprise=apply_soft_cap(-np.log(rate), OUTRIGHT_CAP)
    )


SOLE_APPROVAL_MAJORITY_BONUS = 0.4  # Surprisal added if several co-reviewers disagree.
SOLE_APPROVAL_DEDUCTION = 0.3  # Subtracted surprisal.
SOLE_APPROVAL_MAX_SURPRISAL = 3


@register_signal(
    name="kinder_than_co_reviewers",
    statistic=Statistic.LENIENCY,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.recommendation"],
    title=("Far kinder than a co-reviewer", "远比其他审稿人宽松"),
    sentence=(
        "Reviewer {person} advised acceptance or minor revision, where the other {others:.0f} first-round "
        "reports advised major revision or rejection.",
        "审稿人 {person} 建议录用或小修，而另外 {others:.0f} 份首轮意见建议大修或退稿。",
    ),
    innocent=("Reviewers often disagree.", "审稿人意见不一很常见。"),
)
def detect_sole_approvals(snapshot: Snapshot) -> pd.DataFrame:
    """Score a submission's only approving reviewer by the distance from the others' mean recommendation."""
    rows = get_first_reviews(snapshot)[["submission", "person", "kindness", "approves"]].dropna(
        subset="approves"
    )
    by_submission = rows.groupby("submission")
    other_count = by_submission["kindness"].transform("size") - 1
    others_mean = (by_submission["kindness"].transform("sum") - rows["kindness"]) / other_count
    is_sole_approval = (
        (rows["approves"] == 1) & (by_submission["approves"].transform("sum") == 1) & (other_count > 0)
    )
    surprisal = rows["kindness"] - others_mean + SOLE_APPROVAL_MAJORITY_BONUS * (other_count > 1)
    surprisal = (surprisal - SOLE_APPROVAL_DEDUCTION).clip(upper=SOLE_APPROVAL_MAX_SURPRISAL)
    findings = rows.assign(others=other_count, surprise=surprisal)[is_sole_approval]
    return attach_evidence(findings, others=RowSet(rows[rows["approves"] == 0], ["submission"], "reviews"))


HABITUAL_MIN_REVIEWS = 2
HABITUAL_MIN_APPROVAL_RATE = 0.8  # Of the reviewer's first-round reviews.
HABITUAL_WEIGHT = 0.75  # Discount on the binomial surprisal.
HABITUAL_CAP = 5


@register_signal(
    name="always_approves",
    statistic=Statistic.LENIENCY,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.recommendation", "reviews.reviewer_id"],
    title=("A reviewer who always approves", "几乎总是同意录用的审稿人"),
    sentence=(
        "{person} advised acceptance or minor revision in {approved:.0f} of {count:.0f} first-round reports; "
        "the journal's rate is {usual_approval:.0%}.",
        "{person} 的 {count:.0f} 份首轮意见中有 {approved:.0f} 份建议录用或小修；"
        "本刊的比例为 {usual_approval:.0%}。",
    ),
    innocent=(
        "Some reviewers are generous, or agree to read only papers that they expect to like.",
        "有的审稿人比较宽容，或只接受自己看好的稿件。",
    ),
)
def detect_habitual_approvers(snapshot: Snapshot) -> pd.DataFrame:
    """Score approvals by their reviewer's rate of approval or outright acceptance, against the journal's."""
    rows = get_identified_reviews(snapshot)
    columns = ["submission", "person", "kindness", "approves", "journal_approval_rate", "journal_accept_rate"]
    rows = rows.loc[rows["first_in_group"] & rows["approves"].notna(), [*columns, "observed_approval_rate"]]
    by_reviewer = rows.assign(accepts=rows["kindness"] == ACCEPT).groupby("person")
    count, approval_count = (
        by_reviewer["approves"].transform("size"),
        by_reviewer["approves"].transform("sum"),
    )
    surprisal = np.maximum(
        compute_binomial_surprisal(approval_count, count, rows["journal_approval_rate"]),
        compute_binomial_surprisal(
            by_reviewer["accepts"].transform("sum"), count, rows["journal_accept_rate"]
        ),
    )
    is_habitual = (approval_count >= HABITUAL_MIN_APPROVAL_RATE * count) & (count >= HABITUAL_MIN_REVIEWS)
    findings = rows.assign(
        count=count,
        approved=approval_count,
        usual_approval=rows["observed_approval_rate"],
        surprise=apply_soft_cap(HABITUAL_WEIGHT * surprisal, HABITUAL_CAP) * is_habitual * rows["approves"],
    )
    findings = attach_related_by_key(findings, rows, "person")
    return attach_evidence(
        findings,
        count=RowSet(rows, ["person"], "reviews"),
        approved=RowSet(rows[rows["approves"] == 1], ["person"], "reviews"),
    )

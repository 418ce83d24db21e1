"""Evidence in a single editorial decision."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import (
    apply_ramp,
    apply_soft_cap,
    compute_bernoulli_surprisal,
    compute_binomial_surprisal,
    estimate_honest_rate,
)
from etl.relations.review_statistics import (
    ACCEPT,
    MAJOR_REVISION,
    REJECT,
    get_identified_reviews,
    get_research_submissions,
)
from etl.relations.shared_identifiers import (
    estimate_private_pair_probability,
    has_identifying_device,
    index_device_ip_pairs,
    index_devices,
)
from etl.relations.teams import find_earlier_coauthorships, get_team_members, is_author
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key, attach_related_from_column
from etl.signals.registry import register_signal
from etl.signals.required_columns import ACCEPTANCE_COLUMNS, COMPLETED_REVIEW_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot


def get_handled_submissions(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``get_research_submissions`` with the handling editor as ``person``."""
    rows = get_research_submissions(snapshot)
    return rows.assign(person=rows["editor"])


UNREVIEWED_SPEED_Z_RANGE = (0.7, 2)  # The median ``speed_z`` that maps to zero and to one.
UNREVIEWED_DEFAULT_SPEED_Z = 1.5  # Assumed where durations are unknown.


@cache_per_snapshot
def score_unreviewed_speed(snapshot: Snapshot) -> np.ndarray:
    """Return, per submission accepted without review, how fast its editor's such acceptances are, in [0, 1].

    A decision that takes as long as a review may well have had one. Other submissions get zero.
    """
    rows = get_handled_submissions(snapshot).query("accepted and report_count == 0")
    speed_z = (
        rows.groupby("person")["speed_z"]
        .transform("median")
        .where(rows["person"] != MISSING_INDEX, rows["speed_z"])
    )
    speed = pd.Series(
        apply_ramp(speed_z.fillna(UNREVIEWED_DEFAULT_SPEED_Z), *UNREVIEWED_SPEED_Z_RANGE), rows.index
    )
    return speed.reindex(snapshot.all_submissions.index, fill_value=0).to_numpy()


SELF_HANDLING_PRIOR_RATE = 3e-4  # Of honest submissions whose editor is an author.
SELF_HANDLING_WEIGHTS = {"accepted": 1.5, "turned_down": 0.5, "undecided": 1.25}  # By outcome.


@register_signal(
    name="own_paper",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", "authorships.person_id"],
    title=("The editor's own paper", "编辑处理自己的稿件"),
    sentence=(
        "The handling editor, {person}, is one of its authors.",
        "责任编辑 {person} 是本稿的作者之一。",
    ),
    innocent=(
        "It may be an editorial or an introduction, or somebody else decided and the system was not told.",
        "可能是社论或导言，或实际由他人决定而系统未作记录。",
    ),
)
def detect_self_handling(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions whose handling editor is one of the authors."""
    rows = get_handled_submissions(snapshot).query("person >= 0")
    is_own = pd.Series(is_author(snapshot, rows["submission"], rows["person"]), rows.index)
    outcomes = ["accepted", "turned_down"]
    weight = np.select(
        [rows[outcome] for outcome in outcomes],
        [SELF_HANDLING_WEIGHTS[outcome] for outcome in outcomes],
        SELF_HANDLING_WEIGHTS["undecided"],
    )
    surprisal = compute_bernoulli_surprisal(
        snapshot, rows, is_own, SELF_HANDLING_PRIOR_RATE, actor_column="person"
    )
    return rows.assign(surprise=surprisal * weight)


UNREVIEWED_PRIOR_RATE = 0.002  # Of honest acceptances without a completed review.
UNREVIEWED_WEIGHT = 1.15  # Multiplies the surprisal against the journal's rate.
UNREVIEWED_PEER_PRIOR_RATE = 1e-4  # The prior of the limit that other editors' rate sets on that surprisal.
UNREVIEWED_PEER_PSEUDOCOUNT = 3  # Reviewed acceptances added to the other editors' rate.
UNREVIEWED_BASE_WEIGHT = 0.6  # The weight for an editor whose decisions take the usual time,
UNREVIEWED_SPEED_WEIGHT = 0.4  # and the addition for one whose decisions are fast.


@register_signal(
    name="accepted_without_review",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=[ACCEPTANCE_COLUMNS, COMPLETED_REVIEW_COLUMNS],
    title=("Accepted without review", "未经审稿即录用"),
    sentence=(
        "It was accepted with no completed review in the log; that is so of {usual:.0%} of the journal's "
        "other accepted papers from that quarter, leaving out its editor's.",
        "该稿被录用，但日志中没有已完成的审稿；本刊同季度的其他录用论文（不含同一编辑处理的）中有 "
        "{usual:.0%} 如此。",
    ),
    innocent=(
        "Editorials and errata need no review, and reviews may be held elsewhere or carried over.",
        "社论和勘误无须审稿；审稿意见也可能存放在别处或转自其他期刊。",
    ),
)
def detect_unreviewed_acceptances(snapshot: Snapshot) -> pd.DataFrame:
    """Score acceptances without a completed review, unless other editors' are like that too."""
    rows = get_handled_submissions(snapshot).query("accepted")
    # The published record shows only the reviews that were made public.
    rows = rows[~snapshot.find_published_values("reviews")[rows["submission"]]]
    rows = rows.assign(
        unreviewed=rows["report_count"] == 0, period=snapshot.get_quarters(rows["submitted"]), total=1
    )
    surprisal = compute_bernoulli_surprisal(
        snapshot, rows, rows["unreviewed"], UNREVIEWED_PRIOR_RATE, actor_column="person"
    )

    def compute_peer_rate(*keys: str, pseudocount: float = UNREVIEWED_PEER_PSEUDOCOUNT) -> pd.Series:
        columns = ["unreviewed", "total"]
        group_counts = rows.groupby(list(keys))[columns].transform("sum")
        editor_counts = rows.groupby([*keys, "person"])[columns].transform("sum")
        editor_counts = editor_counts.where(
            rows["person"] != MISSING_INDEX, rows[columns].astype(int), axis=0
        )
        peer_counts = group_counts - editor_counts
        return peer_counts["unreviewed"] / (peer_counts["total"] + pseudocount)

    # An export may hold reviews for some years only, and some sections and types are never reviewed.
    peer_rate = compute_peer_rate("journal", "period")
    for key in ("section", "article_type"):
        peer_rate = np.maximum(peer_rate, compute_peer_rate(key) * (rows[key] != MISSING_INDEX))
    limit = -np.log(estimate_honest_rate(peer_rate**2, UNREVIEWED_PEER_PRIOR_RATE))
    weight = (
        UNREVIEWED_BASE_WEIGHT
        + UNREVIEWED_SPEED_WEIGHT * score_unreviewed_speed(snapshot)[rows["submission"]]
    )
    observed_rate = compute_peer_rate("journal", "period", pseudocount=0).fillna(0)
    return rows.assign(
        usual=observed_rate, surprise=np.minimum(UNREVIEWED_WEIGHT * surprisal, limit) * weight
    )


# Rates of honest acceptances, by the advice of the last round.
OPPOSED_PRIOR_RATE = 0.012  # A rejection, and no approval.
ALL_REJECT_PRIOR_RATE = 0.003  # Only rejections.
SEVERAL_REJECT_PRIOR_RATE = 4e-4  # Only rejections, and more than one.


@register_signal(
    name="accepted_against_reviews",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=[ACCEPTANCE_COLUMNS, "reviews.recommendation"],
    title=("Accepted against the reviews", "不顾审稿意见而录用"),
    sentence=(
        "It was accepted although {against:.0f} of the {count:.0f} recommendations of the last round were "
        "to reject, and none was acceptance or minor revision.",
        "该稿被录用，但最后一轮的 {count:.0f} 份意见中有 {against:.0f} 份建议退稿，且无一建议录用或小修。",
    ),
    innocent=(
        "An appeal may have succeeded, or the editor judged the revision without another round.",
        "可能是申诉成功，或编辑自行审定了修改稿。",
    ),
)
def detect_acceptances_against_reviews(snapshot: Snapshot) -> pd.DataFrame:
    """Score acceptances by how strongly the last round of reviews opposed them."""
    reviews = snapshot.reviews.loc[snapshot.reviews["done"], ["submission", "round", "kindness"]]
    reviews = reviews.fillna({"round": 1})
    last_round = reviews[reviews["round"] == reviews.groupby("submission")["round"].transform("max")]
    last_round = last_round.dropna(subset="kindness")
    by_submission = last_round.assign(against=last_round["kindness"] == REJECT).groupby("submission")
    counts = by_submission.agg(
        count=("against", "size"), against=("against", "sum"), best=("kindness", "max")
    )
    rows = get_handled_submissions(snapshot).query("accepted").join(counts, how="inner")
    patterns = [
        ((rows["against"] > 0) & (rows["best"] <= MAJOR_REVISION), OPPOSED_PRIOR_RATE),
        (rows["best"] == REJECT, ALL_REJECT_PRIOR_RATE),
        ((rows["best"] == REJECT) & (rows["count"] > 1), SEVERAL_REJECT_PRIOR_RATE),
    ]
    surprisals = [
        compute_bernoulli_surprisal(snapshot, rows, observed, prior_rate, actor_column="person")
        for observed, prior_rate in patterns
    ]
    findings = rows.assign(surprise=np.max(surprisals, axis=0))
    return attach_evidence(
        findings,
        count=RowSet(last_round, ["submission"], "reviews"),
        against=RowSet(last_round[last_round["kindness"] == REJECT], ["submission"], "reviews"),
    )


COAUTHOR_EDITOR_PRIOR_RATE = 0.02  # Of honest submissions that an author's earlier co-author handles.


@register_signal(
    name="handled_by_coauthor",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", "authorships.person_id"],
    title=("Handled by a co-author", "由合著者担任责任编辑"),
    sentence=(
        "The handling editor, {person}, and author {other_person} are co-authors of {other}.",
        "责任编辑 {person} 与作者 {other_person} 是 {other} 的合著者。",
    ),
    innocent=(
        "The tie may have been declared and allowed, or no other editor knows the topic.",
        "这一关系可能已申报并获准，或没有其他编辑熟悉该主题。",
    ),
)
def detect_coauthor_editors(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions, not turned down, whose editor shares an earlier submission with an author."""
    rows = get_handled_submissions(snapshot).query("person >= 0 and not turned_down")
    pairs = rows[["submission", "person"]].merge(
        get_team_members(snapshot).rename(columns={"person": "author"})
    )
    ties = find_earlier_coauthorships(snapshot, pairs[pairs["person"] != pairs["author"]])
    has_tie = rows["submission"].isin(ties["submission"])
    surprisal = compute_bernoulli_surprisal(
        snapshot, rows, has_tie, COAUTHOR_EDITOR_PRIOR_RATE, actor_column="person"
    )
    findings = ties.assign(other_person=ties["author"], surprise=ties["submission"].map(surprisal))
    return attach_related_from_column(findings, "joint_submission")


EDITOR_DEVICE_MIN_REVIEWER_FRACTION = (
    0.5  # A device is the editor's if so many other users are their reviewers,
)
EDITOR_DEVICE_PRIVATE_PROBABILITY = 0.5  # or if its probability of being private exceeds this.
EDITOR_DEVICE_INDEPENDENT_SURPRISAL = 2.5  # For a reviewer who also has another device.
EDITOR_DEVICE_BASE_SURPRISAL = 2  # For a reviewer who has none. It rises
EDITOR_DEVICE_REPEAT_WEIGHT = 2.5  # by this per unit of log(reviews for this editor),
EDITOR_DEVICE_REVIEWS_PER_NAT = 3  # and by one for so many of the editor's reviews by such reviewers,
EDITOR_DEVICE_MAX_COUNTED_REVIEWS = 6  # up to this many.
EDITOR_DEVICE_APPROVAL_WEIGHT = 0.7  # Discount on the surprisal of those reviews' recommendations.
EDITOR_DEVICE_CAP = 11


def _score_other_approvals(reviews: pd.DataFrame) -> np.ndarray:
    """Return the surprisal of how favorable the other ``reviews`` of each row's ``editor`` are.

    Reports that an editor enters for real reviewers are as critical as the journal's others.
    """

    def count_others(mask: pd.Series) -> pd.Series:
        return mask.groupby(reviews["editor"]).transform("sum") - mask

    is_rated = reviews["approves"].notna()
    return np.maximum(
        *(
            compute_binomial_surprisal(count_others(is_rated & mask), count_others(is_rated), reviews[rate])
            for mask, rate in (
                (reviews["approves"] == 1, "journal_approval_rate"),
                (reviews["kindness"] == ACCEPT, "journal_accept_rate"),
            )
        )
    )


@register_signal(
    name="reviewer_on_editors_device",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", "reviews.reviewer_id", "events.device"],
    title=("Editor and reviewer on one device", "编辑与审稿人使用同一设备"),
    sentence=(
        "The account of reviewer {other_person} was used on a device of the handling editor, {person}. That "
        "is so on {count:.0f} of this editor's submissions.",
        "审稿人 {other_person} 的账号在责任编辑 {person} 的设备上使用过。"
        "该编辑处理的稿件中有 {count:.0f} 篇如此。",
    ),
    variants={
        "is_browser": (
            "The account of reviewer {other_person} was used from the same address and type of browser as "
            "that of the handling editor, {person}. Something of the kind is so on {count:.0f} of this "
            "editor's submissions.",
            "审稿人 {other_person} 的账号与责任编辑 {person} 的账号使用过同一网络地址和同类浏览器。"
            "该编辑处理的稿件中有 {count:.0f} 篇有类似情况。",
        )
    },
    innocent=("Editors enter reports that came by email.", "编辑会代为录入邮件发来的审稿意见。"),
)
def detect_reviewers_on_editor_device(snapshot: Snapshot) -> pd.DataFrame:
    """Score editors on whose device their submissions' reviewer accounts were used."""
    has_ip_addresses = snapshot.has_columns("events.ip")
    index = index_device_ip_pairs(snapshot) if has_ip_addresses else index_devices(snapshot)
    columns = ["submission", "person", "editor", "recommendation_weight", "approves", "kindness"]
    reviews = get_identified_reviews(snapshot)[[*columns, "journal_approval_rate", "journal_accept_rate"]]
    users = index.users[index.users["identifier"].isin(index.identifiers.index)]
    rows = reviews.query("editor >= 0 and person != editor").merge(users)
    rows = rows.merge(users.rename(columns={"person": "editor"}))
    # An editor's own use makes any identifier look public, so it is judged by its other users.
    reviewer_count = rows.groupby("identifier")["person"].transform("nunique")
    other_user_count = index.identifiers["account_count"].reindex(rows["identifier"]).to_numpy() - 1
    is_editors_own = reviewer_count >= EDITOR_DEVICE_MIN_REVIEWER_FRACTION * other_user_count
    rows["is_browser"] = False
    if has_ip_addresses:
        rows["is_browser"] = ~has_identifying_device(snapshot, rows["identifier"])
        private_probability = estimate_private_pair_probability(snapshot, rows["identifier"])
        # A browser's name identifies nothing unless the IP address is private.
        is_editors_own &= ~rows["is_browser"]
        is_editors_own |= private_probability > EDITOR_DEVICE_PRIVATE_PROBABILITY
    rows = rows[is_editors_own]
    # A real reviewer also has a device of their own, and sometimes disapproves.
    all_uses = index.users.merge(rows[["identifier", "person"]].drop_duplicates(), how="left", indicator=True)
    has_own_device = rows["person"].isin(all_uses["person"][all_uses["_merge"] == "left_only"])
    rows = rows.assign(lacks_device=~has_own_device, disapproves=rows["approves"] == 0)
    rows = rows.drop_duplicates(["submission", "person"])
    by_editor = rows.groupby("editor")
    repeat_count = rows.groupby(["editor", "person"])["submission"].transform("size")
    suspect_count = by_editor["lacks_device"].transform("sum").clip(upper=EDITOR_DEVICE_MAX_COUNTED_REVIEWS)
    surprisal = (
        EDITOR_DEVICE_BASE_SURPRISAL
        + EDITOR_DEVICE_REPEAT_WEIGHT * np.log(repeat_count)
        + suspect_count / EDITOR_DEVICE_REVIEWS_PER_NAT
        + EDITOR_DEVICE_APPROVAL_WEIGHT * _score_other_approvals(rows)
    )
    surprisal = np.where(
        rows["lacks_device"],
        apply_soft_cap(surprisal, EDITOR_DEVICE_CAP),
        EDITOR_DEVICE_INDEPENDENT_SURPRISAL,
    )
    rows = rows.assign(
        count=by_editor["submission"].transform("nunique"),
        surprise=surprisal * (1 - by_editor["disapproves"].transform("mean")) * rows["recommendation_weight"],
        other_person=rows["person"],
        person=rows["editor"],
    )
    findings = attach_related_by_key(rows, rows, "person")
    return attach_evidence(findings, count=RowSet(rows, ["person"]))

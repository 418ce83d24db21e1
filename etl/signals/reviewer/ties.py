"""Ties between reviewers and authors: identity, co-authorship, affiliation and exchanged reviews."""

import numpy as np
import pandas as pd
from scipy import sparse

from etl.calibration.surprisal import (
    HARD_FACT_SURPRISAL,
    apply_soft_cap,
    compute_bernoulli_surprisal,
    compute_poisson_surprisal,
    compute_t_surprisal,
)
from etl.grouping import build_incidence_matrix, compute_row_dot_products, get_matrix_entries
from etl.relations.email_domains import classify_email_domains
from etl.relations.review_statistics import get_identified_reviews, get_reviewer_author_pairs
from etl.relations.teams import find_earlier_coauthorships, is_author
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key, attach_related_from_column
from etl.signals.registry import register_signal
from etl.signals.required_columns import CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

_REVIEW_GRAPH_COLUMNS = ["reviews.reviewer_id", CONTRIBUTOR_COLUMNS]
_SMALL_FIELD_EXPLANATION = (
    "In a small speciality the same few people must review each other, and journals ask their authors to "
    "review.",
    "小专业里总是同样几个人互相审稿，期刊也常请作者担任审稿人。",
)


def _find_authors_among_reviewers(snapshot: Snapshot) -> pd.DataFrame:
    """Return the reviews whose reviewer is an author, or the submitter of a submission without authors."""
    rows = snapshot.join_submission_columns(
        snapshot.reviews[snapshot.reviews["person"] != MISSING_INDEX], "submitter"
    )
    is_sole_submitter = ~rows["submission"].isin(snapshot.all_authors["submission"]) & (
        rows["person"] == rows["submitter"]
    )
    rows = rows[is_author(snapshot, rows["submission"], rows["person"]) | is_sole_submitter]
    return rows.assign(other_person=rows["person"])


@register_signal(
    name="self_review",
    statistic=Statistic.TIES,
    kind=Kind.FAKE_REVIEWER,
    required_columns=_REVIEW_GRAPH_COLUMNS,
    title=("Self-review", "自审"),
    sentence=(
        "Reviewer {person} and author {other_person} are one account, or accounts with the same email or "
        "ORCID.",
        "审稿人 {person} 与作者 {other_person} 是同一账号，或两个账号的邮箱或 ORCID 相同。",
    ),
    innocent=(
        "An author's reply may have been filed as a review, or the reviewer may have joined the authors "
        "later.",
        "作者的答复可能被误存为审稿意见，审稿人也可能后来才成为作者。",
    ),
)
def detect_self_reviews(snapshot: Snapshot) -> pd.DataFrame:
    """Score the reviews that an author of the submission completed."""
    return _find_authors_among_reviewers(snapshot).query("done").assign(surprise=HARD_FACT_SURPRISAL)


AUTHOR_AGREED_SURPRISAL = 8  # The author accepted the invitation, but has not reported.
AUTHOR_INVITED_SURPRISAL = 3  # The author has not responded.


@register_signal(
    name="author_invited_to_review",
    statistic=Statistic.TIES,
    kind=Kind.FAKE_REVIEWER,
    required_columns=[*_REVIEW_GRAPH_COLUMNS, "reviews.invited_at"],
    superseded_by=["self_review"],
    title=("An author was invited to review", "作者被邀请审阅本稿"),
    sentence=(
        "{person} was invited to review, and is author {other_person} or an account of the same person; no "
        "answer or report is on record.",
        "{person} 受邀审稿，而其就是作者 {other_person} 或同一人的另一账号；日志中没有答复或审稿意见。",
    ),
    variants={
        "has_agreed": (
            "{person} was invited to review and agreed, and is author {other_person} or an account of the "
            "same person; no report is on record.",
            "{person} 受邀并同意审稿，而其就是作者 {other_person} 或同一人的另一账号；日志中没有审稿意见。",
        )
    },
    innocent=("An invitation may have gone out by mistake.", "邀请可能发错了人。"),
)
def detect_invited_authors(snapshot: Snapshot) -> pd.DataFrame:
    """Score an author's open invitation to review the submission."""
    rows = _find_authors_among_reviewers(snapshot).query("not done")
    has_agreed = rows["responded"].notna()
    return rows.assign(
        has_agreed=has_agreed,
        surprise=np.where(has_agreed, AUTHOR_AGREED_SURPRISAL, AUTHOR_INVITED_SURPRISAL),
    )


def _score_ties(snapshot: Snapshot, ties: pd.DataFrame, prior_rate: float) -> pd.DataFrame:
    """Score ``ties``, rows of ``get_reviewer_author_pairs``, by their rarity among the journal's reviews."""
    reviews = get_identified_reviews(snapshot)
    has_tie = pd.Series(reviews.index.isin(ties["review"]), reviews.index)
    surprisal = compute_bernoulli_surprisal(snapshot, reviews, has_tie, prior_rate)[ties["review"]].to_numpy()
    return ties.astype({"submission": int}).assign(
        other_person=ties["author"], surprise=surprisal * ties["recommendation_weight"]
    )


COAUTHOR_PRIOR_RATE = 0.02  # Of honest reviews by an author's earlier co-author.


@register_signal(
    name="reviewed_by_coauthor",
    statistic=Statistic.TIES,
    kind=Kind.COLLUSION,
    required_columns=["reviews.reviewer_id", "authorships.person_id"],
    title=("An author's co-author as reviewer", "审稿人是作者的合著者"),
    sentence=(
        "Reviewer {person} and author {other_person} are co-authors of {other}.",
        "审稿人 {person} 与作者 {other_person} 是 {other} 的合著者。",
    ),
    innocent=(
        "The tie may have been declared and allowed, or have begun after the review.",
        "这一关系可能已申报并获准，或在审稿之后才建立。",
    ),
)
def detect_coauthor_reviewers(snapshot: Snapshot) -> pd.DataFrame:
    ties = find_earlier_coauthorships(snapshot, get_reviewer_author_pairs(snapshot))
    return attach_related_from_column(_score_ties(snapshot, ties, COAUTHOR_PRIOR_RATE), "joint_submission")


COLLEAGUE_PRIOR_RATE = 0.07  # Of honest reviews from an author's institution.


@register_signal(
    name="reviewed_by_colleague",
    statistic=Statistic.TIES,
    kind=Kind.COLLUSION,
    required_columns=[*_REVIEW_GRAPH_COLUMNS, "people.affiliation|people.email"],
    is_always_reported=True,
    title=("An author's colleague as reviewer", "审稿人与作者同单位"),
    sentence=(
        "Reviewer {person} names the same institution as author {other_person}.",
        "审稿人 {person} 与作者 {other_person} 的单位相同。",
    ),
    variants={
        "by_email": (
            "Reviewer {person} and author {other_person} have email addresses at the same institution.",
            "审稿人 {person} 与作者 {other_person} 的邮箱属于同一单位。",
        )
    },
    innocent=("People at a large university need not know each other.", "同一所大型高校的人未必相识。"),
)
def detect_colleague_reviewers(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers who name an author's institution, or have an email at its host."""
    pairs, hosts = get_reviewer_author_pairs(snapshot), classify_email_domains(snapshot)["institutional_host"]
    reviewer_hosts, author_hosts = (hosts.to_numpy()[pairs[role]] for role in ("person", "author"))
    by_affiliation = pairs.eval("institution == author_institution >= 0")
    by_email = ~by_affiliation & (reviewer_hosts == author_hosts) & (reviewer_hosts != MISSING_INDEX)
    ties = pairs.assign(by_email=by_email)[by_affiliation | by_email]
    return _score_ties(snapshot, ties, COLLEAGUE_PRIOR_RATE)


REVIEWS_PER_FIELD = 150  # Reviewers come from a submission's field, so the log is treated as several fields,
MAX_FIELD_COUNT = 20  # but at most this many.
FAVORABLE_RECOMMENDATION_WEIGHT = (
    0.8  # Above this ``recommendation_weight``, a review can be part of a cycle.
)
DEGREE_CORRECTION = 0.5  # Subtracted from both degrees, for the review that forms the pair.
TEAM_SIZE_PENALTY = 0.5  # Surprisal subtracted per unit of log(authors), each of whom is another chance.
MIN_EXPECTED_COUNT = 1e-9  # Keeps a Poisson mean positive.


@cache_per_snapshot
def _compute_reviewer_author_edges(snapshot: Snapshot) -> pd.DataFrame:
    """Return the reviewer-author pairs of each review that may be part of an exchange.

    ``count`` is the reviewer's reviews of the author, and ``reverse_count`` the author's of the reviewer.
    ``repeat_surprisal``, ``reciprocal_surprisal`` and ``cycle_surprisal`` score those two counts and the
    cycles of three people. Expected counts grow with both people's degrees, so busy people need more.
    """
    pairs, person_count = get_reviewer_author_pairs(snapshot), len(snapshot.accounts)
    columns = ["review", "submission", "person", "author", "size", "recommendation_weight"]
    rows, shape = pairs.loc[pairs["first_in_group"], columns], (person_count, person_count)
    out_degree = np.bincount(rows["person"][~rows["review"].duplicated()], minlength=person_count)
    in_degree = np.bincount(rows["author"], minlength=person_count)
    review_count = out_degree.sum() + 1
    edge_rate = np.clip(review_count / REVIEWS_PER_FIELD, 1, MAX_FIELD_COUNT) / review_count
    reviewer, author = rows["person"].to_numpy(), rows["author"].to_numpy()
    graph = sparse.csr_array((np.ones(len(rows), np.int32), (reviewer, author)), shape)
    count, reverse_count = (
        get_matrix_entries(graph, reviewer, author),
        get_matrix_entries(graph, author, reviewer),
    )
    is_favorable = rows["recommendation_weight"].to_numpy() > FAVORABLE_RECOMMENDATION_WEIGHT
    favorable_graph = build_incidence_matrix(reviewer[is_favorable], author[is_favorable], shape)
    can_cycle = is_favorable & (out_degree[author] > 0) & (in_degree[reviewer] > 0)
    cycle_count = np.zeros(len(rows))
    cycle_count[can_cycle] = compute_row_dot_products(
        favorable_graph, author[can_cycle], favorable_graph.T.tocsr(), reviewer[can_cycle]
    )
    # Most edges are single and one-way. Those matter only between people who give and receive tied reviews.
    is_tied = (count > 1) | (reverse_count > 0) | (cycle_count > 0)
    gives, receives = (np.bincount(side[is_tied], minlength=person_count) > 0 for side in (reviewer, author))
    is_member = gives & receives
    is_kept = is_tied | (is_member[reviewer] & is_member[author])
    rows = rows[is_kept].astype({"submission": int, "person": int, "author": int})
    reviewer, author, count, reverse_count, cycle_count = (
        values[is_kept] for values in (reviewer, author, count, reverse_count, cycle_count)
    )
    expected_repeats = (
        edge_rate * (out_degree[reviewer] - DEGREE_CORRECTION) * (in_degree[author] - DEGREE_CORRECTION)
    )
    expected_reverse = edge_rate * out_degree[author] * in_degree[reviewer]
    expected_cycles = expected_reverse * max((out_degree * in_degree).sum() * edge_rate, 1)
    penalty = TEAM_SIZE_PENALTY * np.log(rows["size"])
    return rows.assign(
        count=count,
        reverse_count=reverse_count,
        repeat_surprisal=compute_poisson_surprisal(count - 1, expected_repeats) - penalty,
        reciprocal_surprisal=compute_poisson_surprisal(reverse_count, expected_reverse + MIN_EXPECTED_COUNT)
        - penalty,
        cycle_surprisal=compute_poisson_surprisal(cycle_count, expected_cycles + MIN_EXPECTED_COUNT)
        - penalty,
        other_person=author,
    )


REPEAT_WEIGHT = 0.7  # Discount on the Poisson surprisal.
REPEAT_CAP = 4.5


@register_signal(
    name="repeated_pair",
    statistic=Statistic.TIES,
    kind=Kind.COLLUSION,
    required_columns=_REVIEW_GRAPH_COLUMNS,
    title=("The same reviewer for the same author", "同一审稿人反复审同一作者"),
    sentence=(
        "{person} is listed as a reviewer of {count:.0f} different manuscripts by {other_person}.",
        "{person} 被列为 {other_person} 的 {count:.0f} 篇不同稿件的审稿人。",
    ),
    innocent=_SMALL_FIELD_EXPLANATION,
)
def detect_repeated_reviewer_author_pairs(snapshot: Snapshot) -> pd.DataFrame:
    rows = _compute_reviewer_author_edges(snapshot).query("count > 1")
    surprisal = apply_soft_cap(REPEAT_WEIGHT * rows["repeat_surprisal"], REPEAT_CAP)
    rows = rows.assign(surprise=surprisal * rows["recommendation_weight"])
    findings = attach_related_by_key(rows, rows, "person", "author")
    return attach_evidence(findings, count=RowSet(rows, ["person", "author"], "reviews", id_column="review"))


RECIPROCAL_MAX_REVERSE_REVIEWS = 4  # Examined per pair.
RECIPROCAL_WEIGHT = 0.9  # Discount on the Poisson surprisal.
RECIPROCAL_CAP = 6


@register_signal(
    name="reciprocal_reviews",
    statistic=Statistic.TIES,
    kind=Kind.COLLUSION,
    required_columns=_REVIEW_GRAPH_COLUMNS,
    title=("Reviewing each other", "互相审稿"),
    sentence=(
        "{person} is listed as a reviewer of this submission by {other_person}, who in turn is listed for "
        "{back:.0f} of theirs, such as {other}.",
        "{person} 被列为 {other_person} 本稿的审稿人，"
        "后者也被列为前者 {back:.0f} 篇稿件的审稿人（如 {other}）。",
    ),
    innocent=_SMALL_FIELD_EXPLANATION,
)
def detect_reciprocal_reviews(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers whom an author reviewed in turn, weighted by both recommendations."""
    edges = _compute_reviewer_author_edges(snapshot).query("reverse_count > 0")
    reverse = edges.groupby(["person", "author"]).head(RECIPROCAL_MAX_REVERSE_REVIEWS)
    reverse = reverse[["person", "author", "submission", "recommendation_weight"]]
    rows = edges.merge(reverse.set_axis(["author", "person", "reverse_submission", "reverse_weight"], axis=1))
    surprisal = apply_soft_cap(RECIPROCAL_WEIGHT * rows["reciprocal_surprisal"], RECIPROCAL_CAP)
    surprisal = surprisal * rows["recommendation_weight"] * rows["reverse_weight"]
    reverse_reviews = edges.rename(columns={"person": "author", "author": "person"})
    findings = attach_related_from_column(
        rows.assign(back=rows["reverse_count"], surprise=surprisal), "reverse_submission"
    )
    return attach_evidence(
        findings, back=RowSet(reverse_reviews, ["person", "author"], "reviews", id_column="review")
    )


CYCLE_WEIGHT = 0.75  # Discount on the Poisson surprisal.
CYCLE_CAP = 4


@register_signal(
    name="review_cycle",
    statistic=Statistic.TIES,
    kind=Kind.COLLUSION,
    required_columns=_REVIEW_GRAPH_COLUMNS,
    title=("A cycle of reviews", "循环审稿"),
    sentence=(
        "{person} is listed as a reviewer for {other_person}, who is one for somebody who is one for "
        "{person}.",
        "{person} 被列为 {other_person} 的审稿人，后者是另一位作者的审稿人，而该作者又是 {person} 的审稿人。",
    ),
    innocent=_SMALL_FIELD_EXPLANATION,
)
def detect_review_cycles(snapshot: Snapshot) -> pd.DataFrame:
    """Score favorable reviews that close a cycle of three people."""
    rows = _compute_reviewer_author_edges(snapshot)
    return rows.assign(surprise=apply_soft_cap(CYCLE_WEIGHT * rows["cycle_surprisal"], CYCLE_CAP))


RING_MIN_TIE_SURPRISAL = 1.5  # An edge with this repeat, reciprocal or cycle surprisal is a tie.
RING_CYCLE_DEDUCTION = 1  # Subtracted from the cycle surprisal first.
RING_MIN_REVIEWS = 3
RING_Z_RANGE = (-2, 2.5)  # Bounds on each review's z-scores.
RING_WEIGHT = 1.4  # Multiplies the t surprisal of the combined z-score.
RING_DEDUCTION = 1  # Subtracted surprisal.
RING_ONE_WAY_WEIGHT = 0.6  # Discount unless reviewer and author each give and receive tied reviews.
RING_UNTIED_WEIGHT = 0.7  # Discount for an edge that is not itself a tie.
RING_CAP = 10


def _build_ring_sentence(english_comparison: str, chinese_comparison: str) -> tuple[str, str]:
    return (
        "{person} and {other_person} are in a circle of repeated or traded reviews. Its {reviews:.0f} "
        "reviews "
        "are together {spreads:.1f} standard deviations " + english_comparison + " than the journal's.",
        "{person} 与 {other_person} 同属一个存在反复审稿或互相审稿的小圈子。圈内 {reviews:.0f} 次审稿合起来"
        "比本刊通常水平" + chinese_comparison + "，相差 {spreads:.1f} 个标准差。",
    )


@register_signal(
    name="kind_circle",
    statistic=Statistic.LENIENCY,
    kind=Kind.COLLUSION,
    required_columns=[*_REVIEW_GRAPH_COLUMNS, "reviews.recommendation|reviews.completed_at"],
    title=("A circle that is kind or quick for its own", "小圈子内部审稿格外宽松或迅速"),
    sentence=_build_ring_sentence("kinder and quicker", "更宽松、更快"),
    variants={
        "only_kinder": _build_ring_sentence("kinder", "更宽松"),
        "only_quicker": _build_ring_sentence("quicker", "更快"),
    },
    innocent=_SMALL_FIELD_EXPLANATION,
)
def detect_lenient_review_rings(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviews by the combined leniency and speed of their ring.

    A review's ring is the tied reviews that its reviewer and its author give and receive.
    """
    edges, person_count = _compute_reviewer_author_edges(snapshot), len(snapshot.accounts)
    surprisals = [
        edges["repeat_surprisal"],
        edges["reciprocal_surprisal"],
        edges["cycle_surprisal"] - RING_CYCLE_DEDUCTION,
    ]
    is_tie = np.max(surprisals, axis=0) >= RING_MIN_TIE_SURPRISAL
    ties = edges[is_tie]
    members = np.intersect1d(ties["person"], ties["author"])
    edges = edges.assign(tie=is_tie, mutual=edges["person"].isin(members) & edges["author"].isin(members))
    rows = edges[edges["tie"] | edges["mutual"]]

    def build_endpoint_matrix(pairs: pd.DataFrame, indices: np.ndarray, row_count: int) -> sparse.csr_array:
        people = np.r_[pairs["person"], pairs["author"]]
        return build_incidence_matrix(np.r_[indices, indices], people, (row_count, person_count))

    review_codes, review_indices = ties["review"].factorize()
    review_endpoints = build_endpoint_matrix(ties, review_codes, len(review_indices))
    rings = (build_endpoint_matrix(rows, np.arange(len(rows)), len(rows)) @ review_endpoints.T).sign()
    reviews = get_identified_reviews(snapshot).loc[review_indices]
    recommendation_z, speed_z = (
        (rings @ reviews[column].fillna(0).clip(*RING_Z_RANGE)) / np.sqrt(rings @ reviews[column].notna() + 1)
        for column in ("recommendation_z", "speed_z")
    )
    ring_size = rings.sum(axis=1)
    approval_rate = (rings @ (reviews["approves"] != 0)) / ring_size.clip(min=1)
    combined_z = np.maximum(recommendation_z, (recommendation_z + speed_z) / 2**0.5)
    surprisal = apply_soft_cap(RING_WEIGHT * compute_t_surprisal(combined_z) - RING_DEDUCTION, RING_CAP)
    surprisal = surprisal * approval_rate * rows["recommendation_weight"]
    surprisal *= np.where(rows["mutual"], 1, RING_ONE_WAY_WEIGHT) * np.where(
        rows["tie"], 1, RING_UNTIED_WEIGHT
    )
    rows = rows.assign(
        ring=np.arange(len(rows)),
        reviews=ring_size,
        spreads=np.where(recommendation_z > 0, combined_z, speed_z),
        only_kinder=combined_z == recommendation_z,
        only_quicker=recommendation_z <= 0,
        surprise=surprisal,
    )[ring_size >= RING_MIN_REVIEWS]
    ring_rows, ring_columns = rings.nonzero()
    ring_reviews = pd.DataFrame({"ring": ring_rows, "review": review_indices[ring_columns]})
    findings = attach_related_by_key(rows, pd.concat([ties, ties.assign(person=ties["author"])]), "person")
    return attach_evidence(findings, reviews=RowSet(ring_reviews, ["ring"], "reviews", id_column="review"))

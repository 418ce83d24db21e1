"""Reviewers whom authors suggest, and reviewer accounts that appear fabricated."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_soft_cap, compute_bernoulli_surprisal, compute_binomial_surprisal
from etl.grouping import build_composite_key, count_group_sizes
from etl.relations.review_statistics import get_identified_reviews, get_reviewer_author_pairs
from etl.relations.teams import get_editors
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.signals.required_columns import CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import Snapshot, cache_per_snapshot


@cache_per_snapshot
def _join_reviewer_accounts(snapshot: Snapshot) -> pd.DataFrame:
    """Return the identified reviews with their account's ``registered`` time and ``name``."""
    columns = ["submission", "person", "account", "institution", "submitted", "invited", "suggested"]
    rows = get_identified_reviews(snapshot)[[*columns, "recommendation_weight"]]
    accounts = snapshot.accounts[["registered", "name"]].take(rows["account"]).set_axis(rows.index)
    return rows.assign(registered=accounts["registered"], name=accounts["name"])


SUGGESTED_PRIOR_RATE = 0.08  # Of honest reviews by a suggested reviewer.
SUGGESTED_MIN_SURPRISAL = 0.01  # Keeps the binomial rate below one.
SUGGESTED_WEIGHT = 0.8  # Discount on the binomial surprisal.
SUGGESTED_MIN_APPROVAL_WEIGHT = 0.4  # Floor on the weight of a reviewer who often disapproves.
SUGGESTED_CAP = 7


@register_signal(
    name="suggested_again",
    statistic=Statistic.NOMINATION,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.suggested_by_author", "reviews.reviewer_id"],
    title=("A suggested reviewer who recurs and approves", "反复被作者推荐且总是同意的审稿人"),
    sentence=(
        "The authors suggested {person}, who was an author's suggestion on {picked:.0f} of the {count:.0f} "
        "manuscripts that list them as a reviewer; in the journal, {usual:.0%} of reviewers are suggested.",
        "{person} 由作者推荐；将其列为审稿人的 {count:.0f} 篇稿件中有 {picked:.0f} 篇是作者推荐的，"
        "本刊的比例为 {usual:.0%}。",
    ),
    innocent=(
        "A small field has few experts, and the journal may require suggestions.",
        "小领域的专家本来就少，期刊也可能要求作者推荐审稿人。",
    ),
)
def detect_repeatedly_suggested_reviewers(snapshot: Snapshot) -> pd.DataFrame:
    """Score suggested reviewers by how many of their reviews authors suggested them for."""
    columns = ["submission", "person", "journal", "suggested", "approves", "recommendation_weight"]
    rows = get_identified_reviews(snapshot)
    rows = reviews = rows.loc[rows["first_in_group"], columns]
    single_surprisal = compute_bernoulli_surprisal(snapshot, rows, rows["suggested"], SUGGESTED_PRIOR_RATE)
    honest_rate = np.exp(-single_surprisal.clip(lower=SUGGESTED_MIN_SURPRISAL))
    by_reviewer = rows.groupby("person")["suggested"]
    count, suggested_count = by_reviewer.transform("size"), by_reviewer.transform("sum")
    disapproval_rate = (rows["approves"] == 0).groupby(rows["person"]).transform("mean")
    surprisal = SUGGESTED_WEIGHT * compute_binomial_surprisal(suggested_count, count, honest_rate)
    surprisal = apply_soft_cap(surprisal, SUGGESTED_CAP) * rows["recommendation_weight"]
    surprisal = surprisal * (1 - disapproval_rate).clip(lower=SUGGESTED_MIN_APPROVAL_WEIGHT)
    journal_rate = rows.groupby("journal")["suggested"].transform("mean")
    rows = rows.assign(count=count, picked=suggested_count, usual=journal_rate, surprise=surprisal)[
        rows["suggested"]
    ]
    findings = attach_related_by_key(rows, rows, "person")
    return attach_evidence(
        findings, count=RowSet(reviews, ["person"], "reviews"), picked=RowSet(rows, ["person"], "reviews")
    )


NEW_ACCOUNT_MAX_AGE_DAYS = 45  # At submission.
DEFAULT_INVITATION_DELAY_DAYS = 0.5  # After submission, where invitations have no date.
SELF_REGISTRATION_LEAD_DAYS_WITH_TIMES = 0.04  # An account this much older than its first invitation
SELF_REGISTRATION_LEAD_DAYS_WITH_DATES = 1  # was not created by that invitation.
# Rates of honest reviews by a new account.
NEW_SUGGESTED_PRIOR_RATE = 0.08
SELF_REGISTERED_PRIOR_RATE = 0.04
SELF_REGISTERED_SUGGESTED_PRIOR_RATE = 0.005


@register_signal(
    name="new_reviewer_account",
    statistic=Statistic.NOMINATION,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["people.registered_at", "reviews.reviewer_id"],
    title=("A reviewer account made around submission", "投稿前后才注册的审稿人账号"),
    sentence=(
        "The account of reviewer {person} was created within {age:.0f} days of this submission.",
        "审稿人 {person} 的账号与本稿的投稿时间相差不超过 {age:.0f} 天。",
    ),
    innocent=("Inviting a new reviewer creates the account.", "邀请新审稿人时系统就会创建账号。"),
)
def detect_new_reviewer_accounts(snapshot: Snapshot) -> pd.DataFrame:
    """Score new reviewer accounts that the authors suggested, or that predate any invitation."""
    rows = _join_reviewer_accounts(snapshot).dropna(subset="registered")
    is_new = (rows["submitted"] - rows["registered"] < NEW_ACCOUNT_MAX_AGE_DAYS) & (rows["registered"] > 0)
    # An account that this invitation or an earlier one created, even a declined one, is the editor's doing.
    first_undeclined = rows["invited"].groupby(rows["account"]).transform("min")
    first_undeclined = first_undeclined.fillna(rows["submitted"] + DEFAULT_INVITATION_DELAY_DAYS)
    invited = (snapshot.tables_without_text["reviews"]["invited_at"] - snapshot.origin) / pd.Timedelta(days=1)
    first_invited = rows["account"].map(
        invited.groupby(snapshot.get_account_indices("reviews.reviewer_id")).min()
    )
    has_times = snapshot.has_time_of_day("people.registered_at") and snapshot.has_time_of_day(
        "reviews.invited_at"
    )
    lead_days = (
        SELF_REGISTRATION_LEAD_DAYS_WITH_TIMES if has_times else SELF_REGISTRATION_LEAD_DAYS_WITH_DATES
    )
    is_self_registered = is_new & (rows["registered"] <= np.fmin(first_undeclined, first_invited) - lead_days)
    patterns = [
        (is_new & rows["suggested"], NEW_SUGGESTED_PRIOR_RATE),
        (is_self_registered, SELF_REGISTERED_PRIOR_RATE),
        (is_self_registered & rows["suggested"], SELF_REGISTERED_SUGGESTED_PRIOR_RATE),
    ]
    surprisals = [
        compute_bernoulli_surprisal(snapshot, rows, observed, prior_rate) for observed, prior_rate in patterns
    ]
    age = np.ceil((rows["submitted"] - rows["registered"]).abs()).clip(lower=1)
    return rows.assign(age=age, surprise=np.max(surprisals, axis=0) * rows["recommendation_weight"])


EXCLUSIVE_MIN_REVIEWS = 2
EXCLUSIVE_SURPRISAL_PER_REVIEW = 2.6
EXCLUSIVE_DEDUCTION = 1.5  # Subtracted surprisal.
EXCLUSIVE_CAP = 7


@register_signal(
    name="reviews_for_one_group",
    statistic=Statistic.NOMINATION,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.reviewer_id", CONTRIBUTOR_COLUMNS],
    title=("A reviewer for one group only", "只为一个团队审稿的审稿人"),
    sentence=(
        "All {count:.0f} manuscripts that list {person} as a reviewer are by {other_person}, and the "
        "account has submitted nothing itself.",
        "将 {person} 列为审稿人的 {count:.0f} 篇稿件全部出自 {other_person}，该账号自己没有投过稿。",
    ),
    innocent=(
        "An editor may go back to the one expert on a team's topic.",
        "编辑可能一再邀请熟悉该团队课题的同一位专家。",
    ),
)
def detect_exclusive_reviewers(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers who are no author, submitter or editor, and all of whose reviews are for one author."""
    reviews, person_count = get_identified_reviews(snapshot), len(snapshot.accounts)
    review_counts = np.bincount(reviews["person"][reviews["first_in_group"]], minlength=person_count)
    is_candidate = review_counts >= EXCLUSIVE_MIN_REVIEWS
    submitters = snapshot.all_submissions.query("submitter >= 0")["submitter"]
    is_candidate[np.r_[snapshot.all_authors["person"], submitters, get_editors(snapshot)]] = False
    rows = get_reviewer_author_pairs(snapshot)
    rows = rows[rows["first_in_group"] & is_candidate[rows["person"]]]
    rows = rows[
        count_group_sizes(build_composite_key(rows, "person", "author")) == review_counts[rows["person"]]
    ]
    rows = rows.assign(count=review_counts[rows["person"]], other_person=rows["author"])
    surprisal = apply_soft_cap(
        EXCLUSIVE_SURPRISAL_PER_REVIEW * rows["count"] - EXCLUSIVE_DEDUCTION, EXCLUSIVE_CAP
    )
    findings = attach_related_by_key(
        rows.assign(surprise=surprisal * rows["recommendation_weight"]), rows, "person"
    )
    return attach_evidence(findings, count=RowSet(rows, ["person", "author"], "reviews", id_column="review"))


NAMESAKE_MAX_INSTITUTIONS = 2  # A name found at more institutions is common, and no evidence.
NAMESAKE_PRIOR_RATE = 0.04  # Of honest reviews by such a second account,
SUGGESTED_NAMESAKE_PRIOR_RATE = 0.001  # and by one that the authors suggested.


@register_signal(
    name="borrowed_name",
    statistic=Statistic.NOMINATION,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["people.name", "people.email", "people.affiliation", "reviews.reviewer_id"],
    title=("A known scholar's name with another email", "与已有学者同名同单位但邮箱不同"),
    sentence=(
        "Reviewer {person} gives the same name and institution as the account {other_person}, but an email "
        "at another domain.",
        "审稿人 {person} 的姓名和单位与账号 {other_person} 相同，邮箱域名却不同。",
    ),
    innocent=(
        "People open a second account, and a large institution has namesakes. The named scholar may be a "
        "victim.",
        "同一人可能注册了第二个账号，大单位也有同名者。被冒名的学者可能是受害者。",
    ),
)
def detect_impersonated_reviewers(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers with the name and institution of an older account, but another email domain."""
    reviews = _join_reviewer_accounts(snapshot)
    accounts = snapshot.accounts.query("name >= 0 and institution >= 0").dropna(subset="email")
    accounts = accounts[accounts["name"].isin(reviews["name"].unique())]
    accounts = accounts.assign(domain=accounts["email"].str.replace("^.*@", "", regex=True).factorize()[0])
    accounts = accounts[["name", "institution", "registered", "domain"]]
    originals = accounts.sort_values("registered", kind="stable").reset_index(names="original")
    originals = originals.drop_duplicates(["name", "institution"])
    rows = reviews.join(accounts["domain"], on="account").dropna(subset="domain")
    rows = rows.merge(originals, on=["name", "institution"], how="left", suffixes=("", "_original"))
    is_namesake = rows["original"].notna() & (rows["original"] != rows["account"])
    is_namesake &= rows["domain"] != rows["domain_original"]
    is_namesake &= (
        rows["name"].map(accounts.groupby("name")["institution"].nunique()) <= NAMESAKE_MAX_INSTITUTIONS
    )
    surprisal = np.maximum(
        compute_bernoulli_surprisal(snapshot, rows, is_namesake, NAMESAKE_PRIOR_RATE),
        compute_bernoulli_surprisal(
            snapshot, rows, is_namesake & rows["suggested"], SUGGESTED_NAMESAKE_PRIOR_RATE
        ),
    )
    return rows.assign(other_person=rows["original"], surprise=surprisal * rows["recommendation_weight"])

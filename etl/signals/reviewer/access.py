"""Devices, IP addresses and email domains that a reviewer shares with the authors or another reviewer."""

import numpy as np
import pandas as pd
from scipy import special

from etl.calibration.surprisal import CONTEXT_SURPRISAL, HARD_FACT_SURPRISAL, estimate_honest_rate
from etl.relations.review_statistics import get_identified_reviews
from etl.relations.shared_identifiers import (
    SharedIdentifierIndex,
    estimate_private_pair_probability,
    has_identifying_device,
    index_device_ip_pairs,
    index_devices,
    index_email_domains,
    index_ip_addresses,
)
from etl.relations.teams import get_editors, get_institutions, get_submission_contributors, is_author
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.registry import register_signal
from etl.signals.required_columns import CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

MIN_PRIVATE_LOG_ODDS = -12  # Identifiers at or below this are clearly public, and ignored.
MIN_RECOMMENDATION_WEIGHT = 0.7  # A shared identifier is evidence even if the review is critical.


def _find_shared_identifiers(
    snapshot: Snapshot, index: SharedIdentifierIndex, participants: pd.DataFrame
) -> pd.DataFrame:
    """Return reviews whose reviewer shares an ``identifier`` with one of the submission's ``participants``.

    Adds that ``other_person``, the identifier's number of ``accounts``, and whether the two are
    ``colleagues``. Identifiers that an editor uses are ignored.
    """
    editor_identifiers = index.users["identifier"][index.users["person"].isin(get_editors(snapshot))]
    candidates = index.identifiers.index[index.identifiers["private_log_odds"] > MIN_PRIVATE_LOG_ODDS]
    users = index.users[index.users["identifier"].isin(candidates)]
    users = users[~users["identifier"].isin(editor_identifiers)]
    rows = get_identified_reviews(snapshot)[
        ["submission", "person", "institution", "recommendation_weight"]
    ].merge(users)
    participants = participants[participants["submission"].isin(rows["submission"].unique())]
    rows = rows.merge(participants.merge(users).rename(columns={"person": "other_person"}))
    rows = rows[rows["person"] != rows["other_person"]]
    rows = rows.join(index.identifiers["account_count"].rename("accounts"), on="identifier")
    same_institution = rows["institution"] == get_institutions(snapshot, rows["other_person"])
    return rows.assign(colleagues=same_institution & (rows["institution"] != MISSING_INDEX))


def _build_user_set(index: SharedIdentifierIndex) -> dict[str, RowSet]:
    """Return the evidence of the placeholder ``accounts``."""
    return {"accounts": RowSet(index.users, ["identifier"], "people")}


def _find_identifiers_shared_with_authors(snapshot: Snapshot, index: SharedIdentifierIndex) -> pd.DataFrame:
    """Return ``_find_shared_identifiers`` for authors and submitters, with each row's evidence ``weight``."""
    rows = _find_shared_identifiers(snapshot, index, get_submission_contributors(snapshot))
    weight = np.maximum(rows["recommendation_weight"], MIN_RECOMMENDATION_WEIGHT)
    return rows.assign(weight=weight * (1 - _estimate_staff_probability(snapshot, index, rows)))


# Terms of the log odds that an identifier belongs to staff.
STAFF_PRIOR_LOG_ODDS = 0.3  # If it is shared only with submitters who are not authors.
STAFF_AUTHOR_PRIOR_LOG_ODDS = -5  # If it is shared with an author; log(accounts / 2) is added.
FAKE_APPROVAL_RATE = 0.92  # An approval adds log(the journal's approval rate / this rate of fake reviewers),
JOURNAL_APPROVAL_RATE_RANGE = (0.3, 0.9)  # with the journal's rate within these bounds.
DISAPPROVAL_LOG_ODDS = 1.8  # Per review that does not approve.
OTHER_IDENTIFIER_LOG_ODDS = (0.5, -0.4)  # Per reviewer with and without another identifier.
INDEPENDENT_REVIEW_LOG_ODDS = 1.5  # Per reviewer whom an editor chose for an unrelated submission.
NEVER_SUGGESTED_LOG_ODDS = 1.2  # Per reviewer whom no author suggested.
INDEPENDENCE_LOG_ODDS_RANGE = (-2, 4)  # Bounds on the sum of the per-reviewer terms.


def _estimate_staff_probability(
    snapshot: Snapshot, index: SharedIdentifierIndex, rows: pd.DataFrame
) -> np.ndarray:
    """Return the probability that each row's identifier belongs to staff who act for authors and reviewers.

    The reviewers whom staff assist are real: they disapprove as often as others, and are active elsewhere.
    """
    reviewers, all_reviews = (
        rows[["identifier", "person"]].drop_duplicates(),
        get_identified_reviews(snapshot),
    )
    reviews = reviewers.merge(
        all_reviews[
            ["person", "submission", "suggested", "approves", "journal_approval_rate", "first_in_group"]
        ]
    )
    approval_log_odds = np.log(
        reviews["journal_approval_rate"].clip(*JOURNAL_APPROVAL_RATE_RANGE) / FAKE_APPROVAL_RATE
    )
    review_log_odds = np.where(reviews["approves"] == 1, approval_log_odds, DISAPPROVAL_LOG_ODDS)
    review_log_odds = review_log_odds * reviews["approves"].notna() * reviews["first_in_group"]
    review_log_odds = review_log_odds.groupby(reviews["identifier"]).sum()

    linked_submissions = index.authors[["identifier", "submission"]].drop_duplicates().assign(linked=True)
    reviews = reviews.merge(linked_submissions, how="left")
    reviews = reviews.assign(independent=~reviews["suggested"] & reviews["linked"].isna())
    by_reviewer = reviews.groupby(["identifier", "person"])
    never_suggested = ~by_reviewer["suggested"].any() & snapshot.reviews["suggested"].any()
    selection = (
        INDEPENDENT_REVIEW_LOG_ODDS * by_reviewer["independent"].any()
        + NEVER_SUGGESTED_LOG_ODDS * never_suggested
    )
    reviewers = reviewers.join(selection.rename("selection"), on=["identifier", "person"])
    has_other_identifier = np.bincount(index.users["person"])[reviewers["person"]] > 1
    independence = np.where(has_other_identifier, *OTHER_IDENTIFIER_LOG_ODDS) + reviewers["selection"]
    independence = independence.groupby(reviewers["identifier"]).sum().clip(*INDEPENDENCE_LOG_ODDS_RANGE)

    with_author = is_author(snapshot, rows["submission"], rows["other_person"]) | snapshot.authors.empty
    with_author = pd.Series(with_author, rows.index).groupby(rows["identifier"]).transform("any")
    author_prior = np.log(rows["accounts"].to_numpy(float) / 2) + STAFF_AUTHOR_PRIOR_LOG_ODDS
    prior = np.where(with_author, author_prior, STAFF_PRIOR_LOG_ODDS)
    return special.expit(prior + rows["identifier"].map(review_log_odds + independence).to_numpy(float))


COLLISION_PSEUDOCOUNT = 50  # Users added to the population.
COLLISION_RATE_FACTOR = 4  # A review's chances of sharing an identifier, relative to one random pair's.


def _compute_collision_surprisal(
    index: SharedIdentifierIndex, rows: pd.DataFrame, prior_rate: float
) -> np.ndarray:
    """Return the surprisal of two random users sharing an identifier with at most each row's ``accounts``."""
    user_count = np.count_nonzero(index.use_counts) + COLLISION_PSEUDOCOUNT
    sizes = np.sort(index.identifiers["account_count"].to_numpy(float))
    pair_counts = np.r_[0, np.cumsum(sizes * (sizes - 1))][np.searchsorted(sizes, rows["accounts"], "right")]
    return -np.log(np.minimum(prior_rate + COLLISION_RATE_FACTOR * pair_counts / user_count**2, 1))


DEVICE_PRIOR_RATE = 1e-4  # Of honest reviews from an author's device.
DEVICE_WEIGHT = 1.25  # Multiplies the collision surprisal.
DEVICE_IP_SURPRISAL = 0.85 * HARD_FACT_SURPRISAL  # For the same private device at the same IP address.


@cache_per_snapshot
def _score_shared_device_ip_pairs(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers with a contributor's IP address and device, or, where ``is_browser``, browser type."""
    rows = _find_identifiers_shared_with_authors(snapshot, index_device_ip_pairs(snapshot))
    # Colleagues share a campus IP address anyway, so for them the device itself must be private.
    private_probability = np.where(
        rows["colleagues"],
        index_devices(snapshot).estimate_private_probability(rows["identifier"] // 2**32),
        estimate_private_pair_probability(snapshot, rows["identifier"]),
    )
    findings = rows.assign(
        surprise=DEVICE_IP_SURPRISAL * private_probability * rows["weight"],
        is_browser=~has_identifying_device(snapshot, rows["identifier"]),
    )
    return attach_evidence(findings, **_build_user_set(index_device_ip_pairs(snapshot)))


@register_signal(
    name="device_of_an_author",
    statistic=Statistic.SHARED_ACCESS,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["events.device", "reviews.reviewer_id", CONTRIBUTOR_COLUMNS],
    title=("Reviewer on an author's device", "审稿人与作者使用同一设备"),
    sentence=(
        "Reviewer {person} used the same device as {other_person}, who is behind this submission; "
        "{accounts:.0f} accounts used it in all.",
        "审稿人 {person} 与本稿的 {other_person} 使用了同一设备；该设备共有 {accounts:.0f} 个账号使用。",
    ),
    innocent=(
        "Identically configured computers can have one fingerprint, or staff may have acted for both.",
        "配置相同的电脑可能有相同的设备指纹，也可能是工作人员代双方操作。",
    ),
)
def detect_reviewers_on_author_device(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers who used an author's or the submitter's device, higher at the same IP address."""
    index = index_devices(snapshot)
    rows = _find_identifiers_shared_with_authors(snapshot, index)
    surprisal = DEVICE_WEIGHT * _compute_collision_surprisal(index, rows, DEVICE_PRIOR_RATE)
    surprisal = surprisal * index.estimate_private_probability(rows["identifier"])
    findings = [attach_evidence(rows.assign(surprise=surprisal * rows["weight"]), **_build_user_set(index))]
    if snapshot.has_columns("events.ip"):
        findings.append(_score_shared_device_ip_pairs(snapshot).query("not is_browser"))
    return pd.concat(findings)


IP_PRIOR_RATE = 5e-4  # Of honest reviews from an author's IP address.
IP_CAMPUS_FRACTION = 0.6  # A campus has more than this fraction of its affiliated authors at one institution.
IP_CAMPUS_OUTSIDER_PROBABILITY = 0.8  # Floor on the private probability for an outside reviewer on a campus.
IP_COLLEAGUE_WEIGHT = 0.3  # Discount where reviewer and author name one institution.
IP_MIN_REGULAR_USE_FRACTION = 0.5  # A reviewer with less of their activity at the IP address is a visitor,
IP_VISITOR_WEIGHT = 0.6  # and gets this weight.


@register_signal(
    name="address_of_an_author",
    statistic=Statistic.SHARED_ACCESS,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["events.ip", "reviews.reviewer_id", CONTRIBUTOR_COLUMNS],
    title=("Reviewer at an author's address", "审稿人与作者使用同一网络地址"),
    sentence=(
        "Reviewer {person} used the same address as {other_person}, who is behind this submission; "
        "{accounts:.0f} accounts used it in all.",
        "审稿人 {person} 与本稿的 {other_person} 使用了同一网络地址；该地址共有 {accounts:.0f} 个账号使用。",
    ),
    variants={
        "is_browser": (
            "Reviewer {person} used the same address and type of browser as {other_person}, who is behind "
            "this submission; {accounts:.0f} accounts used that combination in all.",
            "审稿人 {person} 与本稿的 {other_person} 使用了同一网络地址和同类浏览器；"
            "这一组合共有 {accounts:.0f} 个账号使用。",
        )
    },
    innocent=(
        "A campus network, conference Wi-Fi or a VPN puts strangers behind one address.",
        "校园网、会议无线网络或 VPN 都会让互不相识的人共用一个地址。",
    ),
)
def detect_reviewers_at_author_ip_address(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers who used an author's or the submitter's IP address."""
    index = index_ip_addresses(snapshot)
    rows = _find_identifiers_shared_with_authors(snapshot, index)
    keys = ["identifier", "person"]
    use_counts = (
        index.uses[index.uses["person"].isin(rows["person"])].groupby(keys).size().rename("use_count")
    )
    use_fraction = rows.join(use_counts, on=keys)["use_count"] / index.use_counts[rows["person"]]
    # A reviewer from elsewhere is suspect on the author's campus, however many people use its network.
    statistics = index.identifiers.reindex(rows["identifier"])
    is_campus = (
        statistics["top_institution_count"] > IP_CAMPUS_FRACTION * statistics["affiliated_count"]
    ).to_numpy()
    is_outsider = is_campus & (rows["institution"] != MISSING_INDEX) & ~rows["colleagues"]
    private_probability = np.maximum(
        index.estimate_private_probability(rows["identifier"]), IP_CAMPUS_OUTSIDER_PROBABILITY * is_outsider
    )
    surprisal = (
        _compute_collision_surprisal(index, rows, IP_PRIOR_RATE)
        * private_probability
        * np.where(rows["colleagues"], IP_COLLEAGUE_WEIGHT, 1)
        * rows["weight"]
        * np.where(use_fraction >= IP_MIN_REGULAR_USE_FRACTION, 1, IP_VISITOR_WEIGHT)
    )
    findings = [attach_evidence(rows.assign(surprise=surprisal, is_browser=False), **_build_user_set(index))]
    if snapshot.has_columns("events.device"):
        findings.append(_score_shared_device_ip_pairs(snapshot).query("is_browser"))
    return pd.concat(findings)


@register_signal(
    name="network_of_a_colleague",
    statistic=Statistic.TIES,
    kind=Kind.COLLUSION,
    required_columns=["events.ip", "people.affiliation", "reviews.reviewer_id", CONTRIBUTOR_COLUMNS],
    is_always_reported=True,
    title=("For information: one institution's network", "仅供参考：同一单位的网络"),
    sentence=(
        "Reviewer {person} and {other_person}, who is behind this submission, name the same institution and "
        "used the same network address.",
        "审稿人 {person} 与本稿的 {other_person} 单位相同，并使用了同一网络地址。",
    ),
    innocent=(
        "A campus puts many people behind one address. This note does not count in the score.",
        "校园网会让许多人共用一个地址。本条不计入评分。",
    ),
)
def detect_colleagues_on_one_network(snapshot: Snapshot) -> pd.DataFrame:
    """Name the reviewers who share both an institution and an IP address with a contributor."""
    rows = _find_shared_identifiers(
        snapshot, index_ip_addresses(snapshot), get_submission_contributors(snapshot)
    )
    return rows.query("colleagues").assign(surprise=CONTEXT_SURPRISAL)


DOMAIN_PRIOR_RATE = 0.004  # Of honest submissions with a reviewer from elsewhere on an author's email domain.


@register_signal(
    name="mail_domain_of_an_author",
    statistic=Statistic.SHARED_ACCESS,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["people.email", "people.affiliation", "reviews.reviewer_id", CONTRIBUTOR_COLUMNS],
    title=("Reviewer on an author's mail domain", "审稿人与作者使用同一私有邮箱域名"),
    sentence=(
        "Reviewer {person} and {other_person}, who is behind this submission, name different institutions "
        "but share a mail domain that {accounts:.0f} accounts use.",
        "审稿人 {person} 与本稿的 {other_person} 单位不同，却使用同一邮箱域名；"
        "该域名共有 {accounts:.0f} 个账号使用。",
    ),
    variants={
        "lacks_affiliation": (
            "Reviewer {person} and {other_person}, who is behind this submission, share a mail domain that "
            "{accounts:.0f} accounts use.",
            "审稿人 {person} 与本稿的 {other_person} 使用同一邮箱域名；"
            "该域名共有 {accounts:.0f} 个账号使用。",
        )
    },
    innocent=(
        "One of them may have changed employer, or both use a small mail provider.",
        "其中一人可能换了单位，或两人都使用某家小型邮箱服务。",
    ),
)
def detect_reviewers_on_author_email_domain(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers who share a private email domain with a contributor who is not a colleague."""
    index = index_email_domains(snapshot)
    rows = _find_identifiers_shared_with_authors(snapshot, index).query("not colleagues and institution >= 0")
    observed_rate = rows["submission"].nunique() / len(snapshot.all_submissions)
    surprisal = -np.log(estimate_honest_rate(observed_rate, DOMAIN_PRIOR_RATE))
    findings = rows.assign(
        surprise=surprisal * index.estimate_private_probability(rows["identifier"]) * rows["weight"],
        lacks_affiliation=get_institutions(snapshot, rows["other_person"]) == MISSING_INDEX,
    )
    return attach_evidence(findings, **_build_user_set(index))


CO_REVIEWER_PRIOR_RATE = 3e-4  # Of honest reviews from a co-reviewer's device.
CO_REVIEWER_COLLEAGUE_WEIGHT = 0.4  # Discount where the two name one institution.


@register_signal(
    name="reviewers_on_one_device",
    statistic=Statistic.SHARED_ACCESS,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["events.device", "reviews.reviewer_id"],
    title=("Two reviewers on one device", "两位审稿人使用同一设备"),
    sentence=(
        "Its reviewers {person} and {other_person} used the same device; {accounts:.0f} accounts used it in "
        "all.",
        "本稿的审稿人 {person} 与 {other_person} 使用了同一设备；该设备共有 {accounts:.0f} 个账号使用。",
    ),
    innocent=(
        "A supervisor and a student may have reviewed together, or staff entered both reports.",
        "可能是导师与学生共同审稿，或两份意见都由工作人员录入。",
    ),
)
def detect_reviewers_sharing_device(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers who used the same device as another reviewer of the submission."""
    index = index_devices(snapshot)
    rows = _find_shared_identifiers(
        snapshot, index, get_identified_reviews(snapshot)[["submission", "person"]]
    )
    surprisal = (
        _compute_collision_surprisal(index, rows, CO_REVIEWER_PRIOR_RATE)
        * index.estimate_private_probability(rows["identifier"])
        * np.where(rows["colleagues"], CO_REVIEWER_COLLEAGUE_WEIGHT, 1)
    )
    findings = rows.assign(surprise=surprisal * rows["recommendation_weight"])
    return attach_evidence(findings, **_build_user_set(index))

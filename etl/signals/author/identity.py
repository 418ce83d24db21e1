"""Author accounts that appear fabricated. An email is evidence only through the accounts that it links."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_soft_cap, compute_bernoulli_surprisal, compute_poisson_surprisal
from etl.relations.shared_identifiers import index_email_domains
from etl.relations.teams import get_team_members
from etl.signals.author.access import build_identifier_findings
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import sum_in_time_window
from etl.signals.registry import register_signal
from etl.signals.required_columns import CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot


def _get_registered_authors(snapshot: Snapshot) -> pd.DataFrame:
    """Return the team members whose registration time is known, with ``registered`` and ``submitted``."""
    rows = snapshot.join_submission_columns(get_team_members(snapshot), "submitted")
    return rows.assign(registered=snapshot.accounts["registered"].to_numpy()[rows["person"]]).dropna()


NEW_ACCOUNT_MAX_AGE_DAYS = 30  # At submission. The sentence quotes it.
NEW_ACCOUNTS_PRIOR_RATE = 0.04  # Of honest teams in which every account is new.


@register_signal(
    name="new_accounts",
    statistic=Statistic.IDENTITY,
    kind=Kind.MILL,
    required_columns=["people.registered_at", CONTRIBUTOR_COLUMNS],
    title=("A byline of new accounts", "全部作者都是新账号"),
    sentence=(
        "All {size:.0f} authors' accounts were created in the month before submission, or later.",
        "全部 {size:.0f} 位作者的账号都在投稿前一个月内或之后才创建。",
    ),
    innocent=(
        "A team that is new to the journal registers in order to submit.",
        "首次向本刊投稿的团队本来就要先注册。",
    ),
)
def detect_new_author_accounts(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions with several authors, all of whose accounts are new."""
    rows = _get_registered_authors(snapshot)
    rows = rows.assign(new=rows["submitted"] - rows["registered"] < NEW_ACCOUNT_MAX_AGE_DAYS).query(
        "size > 1"
    )
    rows = rows.groupby(["submission", "size"], as_index=False)["new"].sum()
    all_new = rows["new"] == rows["size"]
    findings = rows.assign(
        surprise=compute_bernoulli_surprisal(snapshot, rows, all_new, NEW_ACCOUNTS_PRIOR_RATE)
    )
    return attach_evidence(findings, size=RowSet(get_team_members(snapshot), ["submission"], "people"))


BATCH_LEAD_DAYS_RANGE = (1, 180)  # How long before its first submission an account counts as made in advance.
BATCH_RADIUS_DAYS = 1 / 12  # Registrations this close form a batch. The sentence quotes it.
BATCH_BASELINE_RADIUS_DAYS = 30  # The window that gives the expected number of registrations.
BATCH_WINDOW_RATIO = 360  # Batch windows per baseline window.
BATCH_PSEUDOCOUNT = 5  # Registrations added to the baseline window.
BATCH_PEAK_FACTOR = 2  # Multiplies the expected number, since registrations are not uniform over the day.
BATCH_MIN_OTHERS = 2  # Other submissions in a batch.
BATCH_IMPORT_SIZE = 40  # From this many, the batch is a bulk import.
BATCH_WEIGHT = 0.7  # Discount on the Poisson surprisal.
BATCH_CAP = 5


@register_signal(
    name="registered_together",
    statistic=Statistic.IDENTITY,
    kind=Kind.MILL,
    required_columns=["people.registered_at", CONTRIBUTOR_COLUMNS],
    title=("Accounts of different teams created together", "不同团队的账号集中注册"),
    sentence=(
        "The account {person} was created ahead of submission, within two hours of the accounts behind "
        "{others:.0f} other submissions.",
        "账号 {person} 在投稿前创建，与另外 {others:.0f} 篇稿件的作者账号注册时间相差不到两小时。",
    ),
    innocent=(
        "A call for papers, a workshop or a move from another system creates many accounts at once.",
        "征稿启事、培训活动或系统迁移都会在同一时间产生许多账号。",
    ),
)
def detect_batch_registrations(snapshot: Snapshot) -> pd.DataFrame:
    """Score accounts by how many other teams' accounts were registered within hours of them."""
    if not snapshot.has_time_of_day("people.registered_at"):
        return pd.DataFrame()
    rows = _get_registered_authors(snapshot).sort_values("submission").drop_duplicates("person")
    rows = rows[
        (rows["submitted"] - rows["registered"]).between(*BATCH_LEAD_DAYS_RANGE) & (rows["registered"] > 0)
    ]
    # Co-authors who register together count as one event.
    rows = rows.sort_values("registered").drop_duplicates("submission")
    other_count = sum_in_time_window(rows, None, "registered", BATCH_RADIUS_DAYS) - 1
    baseline_count = sum_in_time_window(rows, None, "registered", BATCH_BASELINE_RADIUS_DAYS)
    expected = BATCH_PEAK_FACTOR * (baseline_count + BATCH_PSEUDOCOUNT) / BATCH_WINDOW_RATIO
    surprisal = apply_soft_cap(BATCH_WEIGHT * compute_poisson_surprisal(other_count, expected), BATCH_CAP)
    is_batch = (other_count >= BATCH_MIN_OTHERS) & (other_count < BATCH_IMPORT_SIZE)
    rows = rows.assign(batch=0)  # The time window alone defines a batch.
    findings = rows.assign(others=other_count, surprise=np.where(is_batch, surprisal, 0))
    return attach_evidence(
        findings,
        others=RowSet(
            rows,
            ["batch"],
            "people",
            BATCH_RADIUS_DAYS,
            "registered",
            distinct="submission",
            excludes_own=True,
        ),
    )


DOMAIN_MIN_PARTIES = 3
DOMAIN_DIVERSITY_FACTOR = 0.3  # A domain needs factor * affiliated authors ** exponent institutions,
DOMAIN_DIVERSITY_EXPONENT = 0.75  # which excludes a large organization with a few outside users.
DOMAIN_BASE_SURPRISAL = 2
DOMAIN_PRIVACY_WEIGHT = 0.7  # Surprisal per unit of ``private_log_odds``,
DOMAIN_MAX_PRIVATE_LOG_ODDS = 10  # up to this many units.
DOMAIN_PARTY_WEIGHT = 1.3  # Surprisal per unit of log(other parties).
DOMAIN_CAP = 9
# A domain in occasional use for years is an employer's whose name the affiliations do not show.
DOMAIN_ESTABLISHED_MIN_DAYS = 3 * 365  # Between its first and last submission,
DOMAIN_ESTABLISHED_MIN_INTERVAL_DAYS = 90  # with this mean interval between manuscripts.


@register_signal(
    name="private_mail_domain",
    statistic=Statistic.IDENTITY,
    kind=Kind.MILL,
    required_columns=["people.email", "people.affiliation", CONTRIBUTOR_COLUMNS],
    title=("A private mail domain across institutions", "跨单位使用同一私有邮箱域名"),
    sentence=(
        "The mail domain of {person} is shared by {authors:.0f} authors who name {places:.0f} institutions, "
        "behind {works:.0f} manuscripts; it is not recognized as a mail provider's or an institution's.",
        "{person} 的邮箱域名由 {authors:.0f} 位作者共用，他们分属 {places:.0f} 个单位，"
        "涉及 {works:.0f} 篇稿件，该域名未被识别为邮箱服务商或任何单位所有。",
    ),
    innocent=(
        "A small mail provider, an academy, a health service or an alumni address spans institutions.",
        "小型邮箱服务商、科学院系统、医疗系统或校友邮箱都可能跨越多个单位。",
    ),
)
def detect_private_email_domains(snapshot: Snapshot) -> pd.DataFrame:
    """Score authors by how many unrelated parties share their email domain, and how private it appears."""
    index = index_email_domains(snapshot)
    rows = index.select_multiparty_authors().query("party_count >= @DOMAIN_MIN_PARTIES and has_affiliations")
    min_institutions = DOMAIN_DIVERSITY_FACTOR * rows["affiliated_count"] ** DOMAIN_DIVERSITY_EXPONENT
    times = snapshot.join_submission_columns(rows, "submitted").groupby("identifier")["submitted"]
    is_established = times.transform("max") - times.transform("min") >= np.maximum(
        DOMAIN_ESTABLISHED_MIN_DAYS, DOMAIN_ESTABLISHED_MIN_INTERVAL_DAYS * rows["resubmission_group_count"]
    )
    rows = rows[(rows["institution_count"] >= min_institutions) & ~is_established]
    surprisal = (
        DOMAIN_BASE_SURPRISAL
        + DOMAIN_PRIVACY_WEIGHT * rows["private_log_odds"].clip(0, DOMAIN_MAX_PRIVATE_LOG_ODDS)
        + DOMAIN_PARTY_WEIGHT * np.log(rows["party_count"] - 1)
    )
    surprisal = apply_soft_cap(surprisal, DOMAIN_CAP) * index.estimate_private_probability(rows["identifier"])
    return build_identifier_findings(index, rows, surprisal)


PATTERN_MIN_AUTHORS = 3  # Co-authors with one email pattern.
PATTERN_CLUSTERING_FACTOR = (
    3  # How much more often honest co-authors share a pattern than random accounts do.
)
PATTERN_CAP = 6


@register_signal(
    name="patterned_emails",
    statistic=Statistic.IDENTITY,
    kind=Kind.MILL,
    required_columns=["people.email", "people.affiliation", "authorships.person_id"],
    title=("Co-authors' emails follow one pattern", "合著者的邮箱格式雷同"),
    sentence=(
        "The email addresses of {alike:.0f} co-authors from {places:.0f} institutions differ only in a "
        "number.",
        "来自 {places:.0f} 个单位的 {alike:.0f} 位合著者，邮箱地址只有数字不同。",
    ),
    innocent=(
        "Institutions and mail providers hand out numbered mailboxes.",
        "单位和邮箱服务商会按编号分配邮箱。",
    ),
)
def detect_patterned_emails(snapshot: Snapshot) -> pd.DataFrame:
    """Score teams whose members at several institutions have emails that differ only in a number."""
    email = snapshot.accounts["email"]
    # A local part that is only a number, or a letter and a number, is a provider's own numbering scheme.
    is_numbered = email.str.fullmatch(r"[a-z._-]{3,}\d+[a-z]*@.*", na=False)
    patterns = email.where(is_numbered).str.replace(r"\d+([a-z]*@)", r"#\1", regex=True).factorize()[0]
    members = get_team_members(snapshot)
    members = members.assign(pattern=patterns[members["person"]]).query("pattern >= 0")
    by_pattern = members.groupby(["submission", "pattern", "size"], as_index=False)
    rows = by_pattern.agg(alike=("person", "size"), places=("institution", "nunique"))
    # A common surname at a large provider forms a pattern too, so its frequency sets the expected count.
    frequency = np.bincount(patterns[patterns != MISSING_INDEX], minlength=1)[rows["pattern"]] / len(patterns)
    surprisal = compute_poisson_surprisal(
        rows["alike"] - 1, PATTERN_CLUSTERING_FACTOR * rows["size"] * frequency
    )
    rows = rows.assign(surprise=apply_soft_cap(surprisal, PATTERN_CAP))
    findings = rows.query("alike >= @PATTERN_MIN_AUTHORS and places > 1")
    return attach_evidence(findings, alike=RowSet(members, ["submission", "pattern"], "people"))

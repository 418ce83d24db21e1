"""Authors and reviewers whose email domain is disposable, or imitates their institution's."""

from typing import Any

import numpy as np
import pandas as pd

from etl.calibration.surprisal import estimate_honest_rate
from etl.relations.review_statistics import MISSING_RECOMMENDATION_WEIGHT, get_identified_reviews
from etl.relations.suggested_reviewers import get_suggestions
from etl.relations.suspect_domains import count_email_users, find_suspect_emails, get_institution_emails
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot

# Of honest people's emails, by the ``pattern`` of ``find_suspect_emails``.
PRIOR_RATES = {"imitation": 5e-6, "disposable": 1e-5, "misspelling": 1e-5, "false_suffix": 5e-5}
# Honest people produce these patterns too, so the log's whole rate of them counts as honest.
ACCIDENTAL_PRIOR_RATES = {"typo": 0.002, "other_suffix": 0.01}
DOMAIN_COUNT_WEIGHT = 2.5  # Surprisal per unit of log(suspect domains on the submission).
PRIOR_EMAIL_COUNT = 1000  # Emails at the prior rate added to the log's own.
_INNOCENT_EXPLANATION = (
    "An institution may have a second domain, an address may be mistyped, and some people use a throwaway "
    "mailbox to avoid spam.",
    "单位可能有第二个域名，邮箱地址可能输错，也有人为避免垃圾邮件而使用一次性邮箱。",
)


def _build_sentences(subject: tuple[str, str]) -> dict[str, Any]:
    """Return the ``sentence`` and ``variants`` of a signal about the email of ``subject``."""
    english, chinese = subject
    return {
        "sentence": (
            f"The email domain of {english} resembles, but is not, the one used by {{user_count:.0f}} "
            "of the same institution's people in this log, such as {other_person}.",
            f"{chinese} 的邮箱域名与同单位的 {{other_person}} 的域名相似但不相同；"
            "日志中该单位有 {user_count:.0f} 人使用后一域名。",
        ),
        "variants": {
            "is_disposable": (
                f"The email of {english} is at a disposable mailbox service.",
                f"{chinese} 的邮箱属于一次性邮箱服务。",
            ),
            "has_false_suffix": (
                f"The email domain of {english} spells an academic suffix, such as edu, inside a name that "
                "anyone can register.",
                f"{chinese} 的邮箱域名任何人都可注册，其中却含有 edu 之类的学术后缀。",
            ),
        },
    }


def _estimate_rates(snapshot: Snapshot) -> dict[str, float]:
    """Return the honest rate of each pattern in this log."""
    counts = find_suspect_emails(snapshot)["pattern"].value_counts()
    total = count_email_users(snapshot) + PRIOR_EMAIL_COUNT
    return {
        pattern: float(estimate_honest_rate(counts.get(pattern, 0) / total, prior_rate))
        for pattern, prior_rate in PRIOR_RATES.items()
    } | {
        pattern: (counts.get(pattern, 0) + PRIOR_EMAIL_COUNT * prior_rate) / total
        for pattern, prior_rate in ACCIDENTAL_PRIOR_RATES.items()
    }


def _score_emails(snapshot: Snapshot, uses: pd.DataFrame, key: str) -> pd.DataFrame:
    """Score the ``uses`` (submission, person, weight, and ``key`` of ``find_suspect_emails``) of emails."""
    suspects = find_suspect_emails(snapshot)
    suspects = suspects[suspects[key] != MISSING_INDEX]
    rows = uses.merge(suspects[[key, "institution", "domain", "pattern", "genuine_domain"]])
    if rows.empty:
        return pd.DataFrame()
    # Further domains on one submission are separate observations, though far from independent.
    domain_counts = rows["domain"].where(rows["pattern"].isin(PRIOR_RATES)).groupby(rows["submission"])
    gains = DOMAIN_COUNT_WEIGHT * np.log(domain_counts.transform("nunique").clip(lower=1))
    rates = rows["pattern"].map(_estimate_rates(snapshot)).astype(float)
    rows["surprise"] = (gains * rows["pattern"].isin(PRIOR_RATES) - np.log(rates)) * rows["weight"]
    keys = ["institution", "genuine_domain"]
    users = get_institution_emails(snapshot).rename(columns={"domain": "genuine_domain"})
    user_counts = users.groupby(keys)["person"].agg(other_person="first", user_count="size")
    rows = rows.astype({"genuine_domain": "str"}).join(user_counts, on=keys).fillna({"user_count": 0})
    is_disposable = rows["pattern"] == "disposable"
    # Strangers share a mailbox service, so only the address ties their submissions.
    ties = np.where(is_disposable, -rows["person"] - 1, rows["domain"].factorize()[0])
    rows = rows.assign(
        is_disposable=is_disposable, has_false_suffix=rows["pattern"] == "false_suffix", tie=ties
    )
    return attach_evidence(attach_related_by_key(rows, rows, "tie"), user_count=RowSet(users, keys, "people"))


@register_signal(
    name="author_suspect_domain",
    statistic=Statistic.IDENTITY,
    kind=Kind.MILL,
    required_columns=["people.email", "authorships.person_id|submissions.submitter_id"],
    title=("An author's look-alike or disposable email domain", "作者使用仿冒或一次性邮箱域名"),
    **_build_sentences(("{person}", "{person}")),
    innocent=_INNOCENT_EXPLANATION,
)
def detect_suspect_author_domains(snapshot: Snapshot) -> pd.DataFrame:
    """Score the authors and the submitter of each submission by their email domains."""
    submitters = snapshot.submissions.query("submitter >= 0")
    accounts = snapshot.get_account_indices("submissions.submitter_id")[submitters.index]
    rows = pd.concat([snapshot.authors, submitters.assign(person=submitters["submitter"], account=accounts)])
    return _score_emails(snapshot, rows[["submission", "person", "account"]].assign(weight=1), "account")


@register_signal(
    name="reviewer_suspect_domain",
    statistic=Statistic.NOMINATION,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["people.email", "reviews.reviewer_id"],
    title=("A reviewer's look-alike or disposable email domain", "审稿人使用仿冒或一次性邮箱域名"),
    **_build_sentences(("reviewer {person}", "审稿人 {person}")),
    innocent=_INNOCENT_EXPLANATION,
)
def detect_suspect_reviewer_domains(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers by their email domains, less so if they advise against the submission."""
    rows = get_identified_reviews(snapshot)
    weights = (rows["recommendation_weight"] / MISSING_RECOMMENDATION_WEIGHT).clip(upper=1)
    return _score_emails(
        snapshot, rows[["submission", "person", "account"]].assign(weight=weights), "account"
    )


@register_signal(
    name="suggested_suspect_domain",
    statistic=Statistic.NOMINATION,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["suggestions.email"],
    title=(
        "A suggested reviewer's look-alike or disposable email domain",
        "推荐的审稿人使用仿冒或一次性邮箱域名",
    ),
    **_build_sentences(("suggested reviewer {person}", "作者推荐的审稿人 {person}")),
    innocent=_INNOCENT_EXPLANATION,
)
def detect_suspect_suggestion_domains(snapshot: Snapshot) -> pd.DataFrame:
    """Score suggested reviewers who are not invited by their email domains."""
    rows = get_suggestions(snapshot).dropna(subset="email").reset_index(names="suggestion")
    uses = rows[["submission", "person", "suggestion"]].assign(weight=1.0 - rows["is_invited"])
    return _score_emails(snapshot, uses, "suggestion")

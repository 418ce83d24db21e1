"""Reviewers whose account has an author's email or ORCID under another name."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import HARD_FACT_SURPRISAL
from etl.relations.teams import get_editors
from etl.signals.definition import Kind, Statistic
from etl.signals.registry import register_signal
from etl.signals.required_columns import CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot

# Enough to support other evidence, but not to flag a submission alone.
UNCORROBORATED_SURPRISAL = 4.5
INCOMPLETE_REVIEW_SURPRISAL = 3


@register_signal(
    name="reviewer_alias",
    statistic=Statistic.TIES,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.reviewer_id", CONTRIBUTOR_COLUMNS, "people.name", "people.email|people.orcid"],
    title=("An author's email or ORCID under another name", "作者的邮箱或 ORCID 出现在另一姓名下"),
    sentence=(
        "Reviewer {person} and author {other_person} have different names but the same email or ORCID.",
        "审稿人 {person} 与作者 {other_person} 姓名不同，但邮箱或 ORCID 相同。",
    ),
    innocent=(
        "Whoever filled in a form may have typed their own email or ORCID for somebody else, or copied the "
        "wrong one. People also change their names.",
        "填表人可能替别人填了自己的邮箱或 ORCID，或复制有误。也有人改过名字。",
    ),
)
def detect_reviewer_aliases(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviewers who share an email or ORCID with an author, but are not resolved to the same person.

    Accounts that name different institutions are more likely two people, unless the authors suggested the
    reviewer or the invitation went to the author's mailbox. Editors enter their own email for others.
    """
    groups = np.append(snapshot.accounts["identifier_group"], MISSING_INDEX)
    aliased_groups = snapshot.accounts.query("person != identifier_group")["identifier_group"]
    reviews, authors = (
        rows.assign(group=groups[rows["person"]])[np.isin(groups[rows["person"]], aliased_groups)]
        for rows in (snapshot.reviews, _get_authors_or_submitters(snapshot))
    )
    rows = reviews.merge(authors, on=["submission", "group"], suffixes=("", "_author"))
    is_self_review = (rows["person"] == rows["person_author"]).groupby([rows["submission"], rows["person"]])
    rows = rows[~is_self_review.transform("any").astype(bool)]
    has_two_institutions = (rows[["institution", "institution_author"]].min(axis=1) != MISSING_INDEX) & (
        rows["institution"] != rows["institution_author"]
    )
    emails = snapshot.accounts["email"].factorize()[0]
    reviewer_emails = emails[rows["account"]]
    has_author_mailbox = (reviewer_emails == emails[rows["account_author"]]) & (
        reviewer_emails != MISSING_INDEX
    )
    is_corroborated = rows["suggested"] | (has_author_mailbox & ~rows["person"].isin(get_editors(snapshot)))
    surprisal = np.select(
        [~rows["done"], has_two_institutions & ~is_corroborated],
        [INCOMPLETE_REVIEW_SURPRISAL, UNCORROBORATED_SURPRISAL],
        HARD_FACT_SURPRISAL,
    )
    return rows.assign(other_person=rows["person_author"], surprise=surprisal)


def _get_authors_or_submitters(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row per author, or for the submitter where a submission lists none."""
    submissions = snapshot.submissions[
        ~snapshot.submissions["submission"].isin(snapshot.authors["submission"])
    ]
    institutions = np.append(snapshot.accounts["institution"], MISSING_INDEX)[submissions["submitter"]]
    submitters = submissions.assign(
        person=submissions["submitter"], account=submissions["submitter"], institution=institutions
    )
    columns = ["submission", "person", "account", "institution"]
    return pd.concat([snapshot.authors[columns], submitters[columns]], ignore_index=True)

"""Reviewers whom the authors suggested, judged before any invitation."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_ramp, apply_soft_cap, compute_bernoulli_surprisal
from etl.relations.recurring_suggestions import count_suggesting_teams
from etl.relations.subjects import SHARED_SUBJECT_COSINE_RANGE
from etl.relations.suggested_reviewers import get_suggestions
from etl.relations.suspect_domains import find_verified_suggestions, get_institution_emails
from etl.relations.teams import find_earlier_coauthorships, get_team_members
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key, attach_related_from_column
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot


def _score_suggestions(snapshot: Snapshot, matches: pd.DataFrame, prior_rate: float) -> pd.DataFrame:
    """Score ``matches``, whose ``suggestion`` indexes ``get_suggestions``, by their rarity in the journal."""
    suggestions = get_suggestions(snapshot)
    is_match = pd.Series(suggestions.index.isin(matches["suggestion"]), suggestions.index)
    surprisal = compute_bernoulli_surprisal(snapshot, suggestions, is_match, prior_rate)
    return matches.assign(surprise=surprisal[matches["suggestion"]].to_numpy())


def _get_pending_suggestions(snapshot: Snapshot) -> pd.DataFrame:
    """Return the suggestions without an invitation. The signals on reviewers judge the others."""
    return get_suggestions(snapshot).query("not is_invited").reset_index(names="suggestion")


COAUTHOR_PRIOR_RATE = 0.015  # Of honest suggestions that name an author's earlier co-author,
OWN_CONTACT_PRIOR_RATE = 0.0005  # and that have the email or ORCID of an author of the submission.


@register_signal(
    name="suggested_coauthor",
    statistic=Statistic.TIES,
    kind=Kind.COLLUSION,
    required_columns=["suggestions.email|suggestions.orcid|suggestions.affiliation", "authorships.person_id"],
    title=("A co-author suggested as reviewer", "推荐合著者担任审稿人"),
    sentence=(
        "The authors suggested {person} as a reviewer, who is a co-author of {other_person} on {other}.",
        "作者推荐 {person} 担任审稿人，而此人与 {other_person} 是 {other} 的合著者。",
    ),
    variants={
        "is_author": (
            "A reviewer whom the authors suggested has the email or ORCID of {other_person}, an author of "
            "this submission.",
            "作者推荐的一位审稿人，其邮箱或 ORCID 与本稿作者 {other_person} 的相同。",
        )
    },
    innocent=(
        "The authors may not know the journal's rule on co-authors, or have filled in the wrong field.",
        "作者可能不了解本刊关于合著者回避的规定，或填错了栏目。",
    ),
)
def detect_suggested_coauthors(snapshot: Snapshot) -> pd.DataFrame:
    """Score suggestions of an author or an earlier co-author, known by identifier or name and institution."""
    rows, accounts = _get_pending_suggestions(snapshot), snapshot.accounts
    unique_accounts = accounts.query("name >= 0 and institution >= 0").drop_duplicates(
        ["name", "institution", "person"]
    )
    unique_accounts = unique_accounts.drop_duplicates(["name", "institution"], keep=False)
    # With an email that the log does not know, it may be someone else who uses the name.
    named = rows[rows["email"].isna()].drop(columns="person")
    named = named.merge(unique_accounts[["name", "institution", "person"]])
    authors = get_team_members(snapshot)[["submission", "person"]].rename(columns={"person": "author"})
    pairs = pd.concat([rows, named]).merge(authors)
    is_author = pairs["person"] == pairs["author"]
    own = _score_suggestions(snapshot, pairs[is_author & pairs["email"].notna()], OWN_CONTACT_PRIOR_RATE)
    ties = _score_suggestions(
        snapshot, find_earlier_coauthorships(snapshot, pairs[~is_author]), COAUTHOR_PRIOR_RATE
    )
    rows = pd.concat(
        [own.assign(is_author=True, joint_submission=own["submission"]), ties.assign(is_author=False)],
        ignore_index=True,
    )
    return attach_related_from_column(rows.assign(other_person=rows["author"]), "joint_submission")


NAMESAKE_MAX_INSTITUTIONS = 2  # A name found at more institutions is common, and no evidence.
NAMESAKE_PRIOR_RATE = 0.01  # Of honest suggestions that give a known scholar's other email.


@register_signal(
    name="suggested_borrowed_name",
    statistic=Statistic.NOMINATION,
    kind=Kind.FAKE_REVIEWER,
    required_columns=[
        *("suggestions.name", "suggestions.email", "suggestions.affiliation"),
        *("people.name", "people.email", "people.affiliation"),
    ],
    title=("A known scholar suggested with another email", "推荐的审稿人与已有学者同名同单位但邮箱不同"),
    sentence=(
        "The authors suggested {person} as a reviewer, under the name and institution of the account "
        "{other_person}, whose email is at another domain.",
        "作者推荐 {person} 担任审稿人，其姓名和单位与账号 {other_person} 相同，邮箱域名却不同。",
    ),
    innocent=(
        "People have several addresses, and a large institution has namesakes. The named scholar may be a "
        "victim.",
        "同一人可能有多个邮箱，大单位也有同名者。被冒名的学者可能是受害者。",
    ),
)
def detect_impersonated_suggestions(snapshot: Snapshot) -> pd.DataFrame:
    """Score suggestions with an account's name and institution, and an email that nothing vouches for."""
    rows = _get_pending_suggestions(snapshot).query("name >= 0 and institution >= 0").dropna(subset="email")
    accounts = snapshot.accounts[snapshot.accounts["name"].isin(rows["name"])]
    accounts = accounts[accounts["institution"] != MISSING_INDEX]
    is_rare = accounts.groupby("name")["institution"].transform("nunique") <= NAMESAKE_MAX_INSTITUTIONS
    originals = accounts.loc[is_rare, ["name", "institution", "person", "email"]].dropna()
    is_known = rows["person"].isin(
        np.r_[snapshot.all_authors["person"], get_institution_emails(snapshot)["person"]]
    )
    rows = rows[~is_known & ~rows["suggestion"].isin(find_verified_suggestions(snapshot))]
    rows = rows.merge(originals, on=["name", "institution"], suffixes=("", "_original"))
    domain, original_domain = (
        rows[column].str.replace("^.*@", "", regex=True) for column in ("email", "email_original")
    )
    rows = rows[(domain != original_domain) & (rows["person"] != rows["person_original"])]
    return _score_suggestions(
        snapshot, rows.assign(other_person=rows["person_original"]), NAMESAKE_PRIOR_RATE
    )


MIN_SUGGESTING_TEAMS = 3
PRIOR_RECURRENCE_RATE = 0.05  # Of honest addresses, the share that a second team suggests.
RECURRENCE_PSEUDOCOUNT = 50  # Addresses at that rate added to the log's own.
UNRELATED_SUBJECTS_CAP = 13
SHARED_SUBJECT_CAP = 5  # Where the submissions have one subject, or no texts: the person may be its expert.


@register_signal(
    name="suggested_by_strangers",
    statistic=Statistic.NOMINATION,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["suggestions.email", "authorships.person_id|submissions.authors"],
    title=("One address suggested by unrelated authors", "互不相关的作者推荐同一邮箱"),
    sentence=(
        "{team_count:.0f} teams with no author in common suggested {person} as a reviewer. The log does not "
        "show that address as an author's, an editor's or that of a reviewer whom an editor chose.",
        "{team_count:.0f} 个没有共同作者的团队都推荐 {person} 担任审稿人，"
        "而日志中该邮箱既不属于作者或编辑，也不属于由编辑自行选定的审稿人。",
    ),
    innocent=("Many authors suggest a well-known expert.", "知名专家会被许多作者推荐。"),
)
def detect_addresses_suggested_by_unrelated_teams(snapshot: Snapshot) -> pd.DataFrame:
    """Score unknown addresses by how many unrelated teams suggest them, on how different subjects."""
    rows = count_suggesting_teams(snapshot)
    team_counts = rows.drop_duplicates("person")["team_count"]
    recurrence_rate = ((team_counts > 1).sum() + RECURRENCE_PSEUDOCOUNT * PRIOR_RECURRENCE_RATE) / (
        len(team_counts) + RECURRENCE_PSEUDOCOUNT
    )
    rows = rows[~rows["is_established"] & (rows["team_count"] >= MIN_SUGGESTING_TEAMS)]
    likeness = apply_ramp(rows["subject_cosine"].fillna(1), *SHARED_SUBJECT_COSINE_RANGE)
    caps = np.interp(likeness, (0, 1), (UNRELATED_SUBJECTS_CAP, SHARED_SUBJECT_CAP))
    rows = rows.assign(surprise=apply_soft_cap(-np.log(recurrence_rate) * (rows["team_count"] - 1), caps))
    teams = RowSet(rows[rows["is_new_team"]], ["person"])
    return attach_evidence(attach_related_by_key(rows, rows, "person"), team_count=teams)

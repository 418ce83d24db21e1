"""Teams without a common institution, and submitters who are not on the team."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_soft_cap, compute_bernoulli_surprisal
from etl.relations.teams import (
    get_current_authors,
    get_editors,
    get_first_authors,
    get_institutions,
    get_team_members,
    is_author,
)
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

# Of honest teams in which every author names another institution, by minimum team size.
UNRELATED_TEAM_PRIOR_RATES = {3: 0.06, 4: 0.02, 5: 0.012}


@register_signal(
    name="team_of_strangers",
    statistic=Statistic.TEAM,
    kind=Kind.MILL,
    required_columns=["authorships.person_id", "people.affiliation"],
    title=("A team of strangers", "作者之间看不出联系"),
    sentence=(
        "The {size:.0f} authors name {size:.0f} different institutions.",
        "{size:.0f} 位作者分属 {size:.0f} 个不同的单位。",
    ),
    innocent=(
        "Collaborations form at conferences and online, and the log shows only this publisher's papers.",
        "合作可能始于会议或网络，而日志只包含本出版方的稿件。",
    ),
)
def detect_unrelated_coauthors(snapshot: Snapshot) -> pd.DataFrame:
    """Score teams in which no two authors share an institution."""
    members = get_team_members(snapshot).query("institution >= 0")
    members = members[members["size"] >= min(UNRELATED_TEAM_PRIOR_RATES)]
    rows = members.groupby(["submission", "size"], as_index=False).agg(
        institution_count=("institution", "nunique")
    )
    surprisals = []
    for min_size, prior_rate in UNRELATED_TEAM_PRIOR_RATES.items():
        teams = rows[rows["size"] >= min_size]
        all_distinct = teams["institution_count"] == teams["size"]
        surprisals.append(compute_bernoulli_surprisal(snapshot, teams, all_distinct, prior_rate))
    findings = rows.assign(surprise=pd.concat(surprisals, axis=1).max(axis=1))
    return attach_evidence(findings, size=RowSet(members, ["submission"], "people"))


@cache_per_snapshot
def classify_submitters(snapshot: Snapshot) -> pd.DataFrame:
    """Return the submissions that have authors and a submitter, with the submitter as ``person``.

    ``third_party`` is true if the submitter is not an author, an author's colleague or an editor.
    """
    rows = snapshot.submissions[snapshot.submissions["submission"].isin(snapshot.authors["submission"])]
    rows = rows[rows["submitter"] != MISSING_INDEX].rename(columns={"submitter": "person"})
    rows = rows.assign(institution=get_institutions(snapshot, rows["person"]))
    colleagues = rows[["submission", "institution"]].merge(
        get_current_authors(snapshot).query("institution >= 0")
    )
    is_colleague = rows["submission"].isin(colleagues["submission"])
    # A submitter with an author's name is probably that author, on another account.
    names = snapshot.accounts["name"].to_numpy()
    authors = snapshot.authors[["submission"]].assign(name=names[snapshot.authors["account"]])
    namesakes = rows[["submission"]].assign(name=names[rows["person"]]).merge(authors.query("name >= 0"))
    is_insider = is_author(snapshot, rows["submission"], rows["person"]) | is_colleague
    is_insider |= rows["submission"].isin(namesakes["submission"])
    return rows.assign(third_party=~is_insider & ~rows["person"].isin(get_editors(snapshot)))


THIRD_PARTY_PRIOR_RATE = 0.03  # Of honest submissions that a third party submits.
SECRETARY_MAX_INSTITUTIONS = 2  # Whoever serves so few is a secretary, even if the account names none.
THIRD_PARTY_ADJUSTMENT = 0.7  # Surprisal subtracted for a secretary, and added for anyone else.
THIRD_PARTY_CAP = 4.5


@register_signal(
    name="third_party_submitter",
    statistic=Statistic.TEAM,
    kind=Kind.MILL,
    required_columns=["authorships.person_id", "submissions.submitter_id"],
    title=("A third party submitted it", "由第三方投稿"),
    sentence=(
        "It was submitted by {person}, who is not an author and has submitted for others in this way "
        "{count:.0f} times in all.",
        "该稿由 {person} 提交，此人不是作者，共以这种方式代投 {count:.0f} 次。",
    ),
    innocent=(
        "A department secretary, a reputable editing agency or journal staff may submit for authors.",
        "院系秘书、正规润色机构或编辑部人员都可能代作者投稿。",
    ),
)
def detect_third_party_submitters(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions by a third party, higher if that party serves several institutions."""
    rows = classify_submitters(snapshot)
    surprisal = compute_bernoulli_surprisal(snapshot, rows, rows["third_party"], THIRD_PARTY_PRIOR_RATE)
    rows = rows.assign(surprise=surprisal)[rows["third_party"]]
    rows = rows.assign(
        client_institution=get_first_authors(snapshot)["institution"].to_numpy()[rows["submission"]]
    )
    clients = rows.groupby("person")["client_institution"]
    is_secretary = clients.transform("nunique") <= SECRETARY_MAX_INSTITUTIONS
    surprisal = rows["surprise"] + np.where(is_secretary, -THIRD_PARTY_ADJUSTMENT, THIRD_PARTY_ADJUSTMENT)
    findings = rows.assign(
        surprise=apply_soft_cap(surprisal, THIRD_PARTY_CAP), count=clients.transform("size")
    )
    findings = attach_related_by_key(findings, rows, "person")
    return attach_evidence(findings, count=RowSet(rows, ["person"]))

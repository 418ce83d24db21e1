"""Authorships that appear to be sold: outsiders who join a byline after submission."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import (
    apply_ramp,
    apply_soft_cap,
    compute_bernoulli_surprisal,
    compute_binomial_surprisal,
)
from etl.relations.added_outsiders import find_added_outsiders, find_recurring_outsiders, get_original_authors
from etl.relations.byline_changes import find_byline_changes
from etl.relations.subjects import SHARED_SUBJECT_COSINE_RANGE
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.snapshot.snapshot import Snapshot

MIN_JOINING_RATE = 0.02  # Floor on the share of honest authorships in which an outsider joins late.
RECURRING_CAP = 14
# Where the person may be a specialist: the submissions have one subject, or the person neither becomes first
# author nor arrives with other recurring outsiders.
SPECIALIST_CAP = 5
MIN_MARKED_FRACTION = 0.5  # Of the person's late authorships that must show one of those two.
_RECURRING_SENTENCE = (
    "{person} was added after submission to the bylines of {team_count:.0f} unrelated teams, such as that of "
    "{other}. The log shows no shared institution or other joint paper with their original authors.",
    "{person} 在投稿之后被加入 {team_count:.0f} 个互不相关的团队的作者名单（如 {other}），"
    "而日志未显示此人与这些稿件的原作者同单位或另有合著。",
)


@register_signal(
    name="recurring_added_author",
    statistic=Statistic.EDITS,
    kind=Kind.MILL,
    required_columns=["authorships.added_at"],
    title=("The same outsider joins unrelated papers", "同一外部人员被加入多篇互不相关的稿件"),
    sentence=_RECURRING_SENTENCE,
    variants={
        "by_name": (
            _RECURRING_SENTENCE[0] + " The person is known only by a name that is rare in this log.",
            _RECURRING_SENTENCE[1] + "此人仅凭姓名匹配，该姓名在本日志中很少见。",
        )
    },
    innocent=(
        "A statistician or a core facility joins many papers when reviewers ask for more work.",
        "审稿人要求补充工作时，统计人员或公共技术平台的人员会加入许多论文。",
    ),
)
def detect_recurring_added_authors(snapshot: Snapshot) -> pd.DataFrame:
    """Score outsiders by how many of their authorships came from joining unrelated teams late."""
    if not find_byline_changes(snapshot)["outsider"].any():
        return pd.DataFrame()
    rows, originals = find_recurring_outsiders(snapshot), get_original_authors(snapshot)
    joining_rate = max(len(find_added_outsiders(snapshot)) / len(snapshot.authors), MIN_JOINING_RATE)
    original_counts = np.bincount(originals["identity"], minlength=len(snapshot.accounts))[rows["identity"]]
    repeat_counts = rows["team_count"] - 1
    surprisal = compute_binomial_surprisal(repeat_counts, repeat_counts + original_counts, joining_rate)
    has_companion = rows.groupby("submission")["identity"].transform("size") > 1
    is_marked = rows["is_lead"] | has_companion
    is_buyer = is_marked.groupby(rows["identity"]).transform("mean") >= MIN_MARKED_FRACTION
    likeness = apply_ramp(rows["subject_cosine"].fillna(0), *SHARED_SUBJECT_COSINE_RANGE)
    caps = np.interp(is_buyer * (1 - likeness), (0, 1), (SPECIALIST_CAP, RECURRING_CAP))
    rows = rows.assign(
        by_name=rows.groupby("identity")["person"].transform("nunique") > 1,
        surprise=apply_soft_cap(surprisal, caps),
    )
    teams = RowSet(rows[rows["is_new_team"]], ["identity"])
    return attach_evidence(attach_related_by_key(rows, rows, "identity"), team_count=teams)


# Of honest submissions, by minimum extent. With institutions, the extent is the outside parties that join,
# each a separate collaboration that began during review, plus one if the first author is among them.
STRANGERS_PRIOR_RATES = {2: 0.003, 3: 4e-5, 4: 5e-6}
# Without institutions, newcomers may be the team's colleagues. They count only if they take the byline over:
# this many, the first author among them, and either as many as the original authors or in place of one.
MIN_TAKEOVER_SIZE = 3
TAKEOVER_EXTENT = 3


@register_signal(
    name="strangers_added",
    statistic=Statistic.EDITS,
    kind=Kind.MILL,
    required_columns=["authorships.added_at"],
    title=("Several strangers join the byline", "多位陌生人加入作者名单"),
    sentence=(
        "After submission, {outsider_count:.0f} authors from {institution_count:.0f} other institutions were "
        "added. The log shows no other joint paper of theirs with the original authors.",
        "投稿之后新增了来自其他 {institution_count:.0f} 个单位的 {outsider_count:.0f} 位作者，"
        "日志未显示他们与原作者另有合著。",
    ),
    variants={
        "is_takeover": (
            "After submission, {outsider_count:.0f} authors were added, one of them as first author. The log "
            "shows no shared institution or other joint paper of theirs with the original authors.",
            "投稿之后新增了 {outsider_count:.0f} 位作者，其中一人成为第一作者；"
            "日志未显示他们与原作者同单位或另有合著。",
        )
    },
    innocent=(
        "Reviewers may have asked for data or analyses that several laboratories supplied.",
        "审稿人要求补充的数据或分析可能由多个实验室提供。",
    ),
)
def detect_added_strangers(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions by the number of mutually unrelated outside parties that joined them."""
    changes = find_byline_changes(snapshot)
    if not changes["outsider"].any():
        return pd.DataFrame()
    outsiders = find_added_outsiders(snapshot)
    # Where any outsider's institution is known, only those outsiders are counted.
    is_affiliated = outsiders.groupby("submission")["has_other_institution"].transform("any")
    outsiders = outsiders[outsiders["has_other_institution"] == is_affiliated]
    counts = outsiders.groupby("submission").agg(
        outsider_count=("person", "size"),
        institution_count=("institution", "nunique"),
        party_count=("party", "nunique"),
        has_lead=("is_lead", "max"),
        is_affiliated=("has_other_institution", "max"),
        size=("size", "max"),
    )
    rows = counts.astype(int).reindex(snapshot.authors["submission"].unique(), fill_value=0).reset_index()
    has_replaced = rows["submission"].isin(changes["submission"][changes["left"]])
    is_takeover = (
        (rows["is_affiliated"] == 0)
        & (rows["has_lead"] == 1)
        & (rows["party_count"] >= MIN_TAKEOVER_SIZE)
        & (has_replaced | (2 * rows["outsider_count"] >= rows["size"]))
    )
    extent = (rows["party_count"] + rows["has_lead"]) * rows["is_affiliated"] * (rows["party_count"] > 1)
    extent = extent.mask(is_takeover, TAKEOVER_EXTENT)
    surprisals = [
        compute_bernoulli_surprisal(snapshot, rows, extent >= min_extent, prior_rate)
        for min_extent, prior_rate in STRANGERS_PRIOR_RATES.items()
    ]
    findings = rows.assign(is_takeover=is_takeover, surprise=np.max(surprisals, axis=0))
    return attach_evidence(findings, outsider_count=RowSet(outsiders, ["submission"], "people"))

"""Groups of editors who accept, and of reviewers who approve, each other's submissions."""

import pandas as pd

from etl.calibration.surprisal import apply_soft_cap
from etl.relations.exchange_groups import ExchangeGroups, find_editor_exchanges, find_reviewer_exchanges
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.signals.required_columns import ACCEPTANCE_COLUMNS, CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import Snapshot

EXCHANGE_CAP = 14
_AUTHOR_COLUMNS = f"{CONTRIBUTOR_COLUMNS}|submissions.authors"
_NAME_MATCH_NOTE = (
    " Some of these authors are known only by a name that is rare in this log.",
    "其中部分作者仅凭姓名匹配，该姓名在本日志中很少见。",
)
_EDITOR_SENTENCE = (
    "{person} accepted this submission by {other_person}. They are among {member_count:.0f} editors who "
    "accept each other's work: {exchanged_count:.0f} of the {submission_count:.0f} decided submissions by "
    "these editors were accepted by another of them, where their workloads and subjects would explain about "
    "{expected_count:.1f}.",
    "{person} 录用了 {other_person} 的本稿。两人同属 {member_count:.0f} 位互相录用稿件的编辑："
    "这些编辑已有决定的 {submission_count:.0f} 篇稿件中，有 {exchanged_count:.0f} 篇由其中另一人录用，"
    "而按其工作量和研究主题预计约为 {expected_count:.1f} 篇。",
)
_REVIEWER_SENTENCE = (
    "{person} took on this submission by {other_person}. They are among {member_count:.0f} people who review "
    "each other: {exchanged_count:.0f} of their {submission_count:.0f} submissions with a known reviewer "
    "went to another of them, with no advice of rejection or major revision on record, where their workloads "
    "and subjects would explain about {expected_count:.1f}.",
    "{person} 承担了 {other_person} 的本稿的审稿。两人同属 {member_count:.0f} 位互相审稿的人："
    "他们审稿人已知的 {submission_count:.0f} 篇稿件中，有 {exchanged_count:.0f} 篇由其中另一人审稿，"
    "且没有其建议退稿或大修的记录，而按其工作量和研究主题预计约为 {expected_count:.1f} 篇。",
)


def _build_name_variant(sentence: tuple[str, str]) -> dict[str, tuple[str, str]]:
    return {"by_name": (sentence[0] + _NAME_MATCH_NOTE[0], sentence[1] + _NAME_MATCH_NOTE[1])}


def _build_findings(found: ExchangeGroups) -> pd.DataFrame:
    if found.groups.empty:
        return pd.DataFrame()
    rows = found.exchanges.join(found.groups, on="group")
    rows = rows.assign(
        other_person=rows["author"],
        by_name=rows.groupby("group")["by_name"].transform("any"),
        surprise=apply_soft_cap(rows["surprisal"], EXCHANGE_CAP),
    )
    return attach_evidence(
        attach_related_by_key(rows, rows, "group"),
        member_count=RowSet(found.members, ["group"], "people"),
        submission_count=RowSet(found.submissions, ["group"]),
        exchanged_count=RowSet(found.submissions.query("is_exchanged"), ["group"]),
    )


@register_signal(
    name="editors_accept_each_other",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", ACCEPTANCE_COLUMNS, _AUTHOR_COLUMNS],
    title=("Editors who accept each other's papers", "编辑互相录用稿件"),
    sentence=_EDITOR_SENTENCE,
    variants=_build_name_variant(_EDITOR_SENTENCE),
    innocent=(
        "The members of a small board all publish in the journal, and a subject may have only two editors.",
        "小型编委会的成员都会在本刊发表论文，某个方向也可能只有两位编辑。",
    ),
)
def detect_editor_exchanges(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions that one member of a pair, cycle or clique of editors accepted for another."""
    return _build_findings(find_editor_exchanges(snapshot))


@register_signal(
    name="review_ring",
    statistic=Statistic.TIES,
    kind=Kind.COLLUSION,
    required_columns=["reviews.reviewer_id", _AUTHOR_COLUMNS],
    title=("A closed ring of reviewers", "封闭的互审圈"),
    sentence=_REVIEWER_SENTENCE,
    variants=_build_name_variant(_REVIEWER_SENTENCE),
    innocent=(
        "In a small speciality the same few people must review each other, and the editors chose them.",
        "小专业里总是同样几个人互相审稿，而且审稿人是编辑选定的。",
    ),
)
def detect_review_rings(snapshot: Snapshot) -> pd.DataFrame:
    """Score reviews that one member of a pair, cycle or clique of authors took on for another."""
    return _build_findings(find_reviewer_exchanges(snapshot))

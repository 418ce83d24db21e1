"""How a watch-list match is stored among the findings, and the sentences that editors read for it."""

from collections.abc import Mapping
from enum import IntEnum

from db.ids import strip_system_prefix
from db.repositories.watch_list import StoredWatchEntry
from etl.signals.definition import LocalizedText

# Stored in ``findings.signal``. They are not signals: the model never sees them.
WATCH_MATCH, POSSIBLE_WATCH_MATCH = "watch_list_match", "possible_watch_list_match"
WATCH_TITLES = {
    WATCH_MATCH: LocalizedText("Watch-list match", "命中关注名单"),
    POSSIBLE_WATCH_MATCH: LocalizedText("Possible watch-list match", "可能命中关注名单"),
}
WATCH_INNOCENT_EXPLANATIONS = {
    WATCH_MATCH: LocalizedText(
        "A match is not evidence about this manuscript, and is no part of its score. The others on it may "
        "know nothing of the earlier matter.",
        "命中名单并非针对本稿的证据，也不计入评分。本稿的其他相关人员可能对此前的事情毫不知情。",
    ),
    POSSIBLE_WATCH_MATCH: LocalizedText(
        "Different people share names, and an offender may have used someone else's.",
        "不同的人可能同名，不端者也可能冒用过他人的姓名。",
    ),
}


class MatchRole(IntEnum):
    """Where on a submission the match is. The values are stored, and the lowest one is reported."""

    AUTHOR = 1
    SUBMITTER = 2
    EDITOR = 3
    REVIEWER = 4
    SUGGESTED_REVIEWER = 5
    OWN_DOI = 6
    CITED_DOI = 7
    DOI_IN_REPORT = 8


_SUBJECTS = {
    MatchRole.AUTHOR: LocalizedText("Author {person}", "作者 {person} "),
    MatchRole.SUBMITTER: LocalizedText("The submitter, {person},", "投稿人 {person} "),
    MatchRole.EDITOR: LocalizedText("The handling editor, {person},", "责任编辑 {person} "),
    MatchRole.REVIEWER: LocalizedText("Reviewer {person}", "审稿人 {person} "),
    MatchRole.SUGGESTED_REVIEWER: LocalizedText(
        "A reviewer whom the authors suggested", "作者推荐的一位审稿人"
    ),
    MatchRole.OWN_DOI: LocalizedText("This submission's DOI", "本稿的 DOI "),
    MatchRole.CITED_DOI: LocalizedText("A work that it cites", "本稿引用的一篇文献"),
    MatchRole.DOI_IN_REPORT: LocalizedText("A DOI in one of its reports", "审稿意见中的一个 DOI "),
}
_PREDICATES = {
    WATCH_MATCH: LocalizedText(" matches {entry}.", "命中{entry}。"),
    POSSIBLE_WATCH_MATCH: LocalizedText(
        " is a possible match for {entry}: the name is the same, but no email or ORCID links them. That "
        "alone flags nothing.",
        "可能命中{entry}：姓名相同，但没有邮箱或 ORCID 将两者关联。仅凭这一点不会被标记。",
    ),
}
_ENTRY = LocalizedText("entry {entry_id} of the watch list ({value})", "关注名单第 {entry_id} 条（{value}）")
_HIDDEN_ENTRY = LocalizedText(
    "an entry of the watch list that is outside your view", "关注名单中一条不在您查看范围内的记录"
)
_REASON = LocalizedText(" Reason: “{reason}”", "理由：“{reason}”")
_CASE_REASON = LocalizedText(
    "Implicated in confirmed case {case_number}.", "牵涉已确认的案件 {case_number}。"
)


def format_entry_reason(entry: StoredWatchEntry, language: str = "en") -> str:
    return entry.reason or _CASE_REASON.get_text(language).format(case_number=entry.case_number)


def format_match(
    signal: str,
    figures: Mapping[str, float],
    person: str | None,
    entry: StoredWatchEntry | None,
    language: str = "en",
) -> str:
    """Return the sentence for a stored match. ``entry`` is None if the reader may not see it."""
    subject = _SUBJECTS[MatchRole(int(figures["role"]))].get_text(language).format(person=person or "")
    predicate = _PREDICATES[signal].get_text(language)
    if entry is None:
        return subject + predicate.format(entry=_HIDDEN_ENTRY.get_text(language))
    label = _ENTRY.get_text(language).format(entry_id=entry.entry_id, value=strip_system_prefix(entry.value))
    reason = _REASON.get_text(language).format(reason=format_entry_reason(entry, language))
    return subject + predicate.format(entry=label) + reason

"""Advice on what to add to an export, in an editor's words."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from etl.extract.mapping.columns import AUTHOR_ID_TARGETS
from etl.extract.mapping.import_options import ColumnMapping
from etl.extract.source import Source
from etl.messages import Message, get_chinese
from etl.signals.coverage import find_unavailable_signals, rank_missing_columns

Mappings = dict[str, ColumnMapping]  # By file.

_AUTHOR_IDS = "authorships.person_id"
COLUMN_DESCRIPTIONS = {
    "submissions.journal": Message("the journal's name", "刊名"),
    "submissions.section": Message("the section or special issue", "栏目或专刊"),
    "submissions.article_type": Message("the article type", "文章类型"),
    "submissions.doi": Message("each paper's DOI", "各篇论文的 DOI"),
    "submissions.title": Message("the title", "题名"),
    "submissions.abstract": Message("the abstract", "摘要"),
    "submissions.submitter_id": Message("the submitting author's email", "投稿作者的邮箱"),
    "submissions.editor_id": Message("the handling editor", "责任编辑"),
    "submissions.decision": Message("the decision", "处理决定"),
    "submissions.decided_at": Message("the date of the decision", "决定日期"),
    "submissions.published_at": Message("the date of publication", "出版日期"),
    "submissions.previous_id": Message(
        "the manuscript from which each was transferred or resubmitted", "转投或重投前的稿件编号"
    ),
    "submissions.authors": Message("the authors' names", "作者姓名"),
    "people.name": Message("the authors' and reviewers' names", "作者和审稿人的姓名"),
    "people.email": Message("the authors' and reviewers' emails", "作者和审稿人的邮箱"),
    "people.affiliation": Message("the authors' and reviewers' institutions", "作者和审稿人的单位"),
    "people.orcid": Message("the authors' and reviewers' ORCIDs", "作者和审稿人的 ORCID"),
    "people.registered_at": Message("the date on which each account was created", "各账号的注册日期"),
    _AUTHOR_IDS: Message("each author's email", "每位作者的邮箱"),
    "authorships.position": Message("the order of the authors", "作者顺序"),
    "authorships.added_at": Message("the authors of each revision", "各修改稿的作者名单"),
    "authorships.removed_at": Message("the authors of each revision", "各修改稿的作者名单"),
    "reviews.reviewer_id": Message("each reviewer's email", "每位审稿人的邮箱"),
    "reviews.round": Message("the round of each review", "审稿轮次"),
    "reviews.suggested_by_author": Message(
        "whether the authors suggested each reviewer", "审稿人是否由作者推荐"
    ),
    "reviews.invited_at": Message("the date on which each reviewer was invited", "送审日期"),
    "reviews.responded_at": Message(
        "the date on which each reviewer agreed or declined", "审稿人同意或拒绝的日期"
    ),
    "reviews.completed_at": Message("the date on which each review was returned", "审回日期"),
    "reviews.declined": Message("whether each reviewer declined", "审稿人是否拒审"),
    "reviews.recommendation": Message("each reviewer's recommendation", "审稿结论"),
    "reviews.text": Message("the text of each review", "审稿意见全文"),
    "events.ip": Message("the IP address of each login", "每次登录的 IP 地址"),
    "events.device": Message("the browser or device of each login", "每次登录的浏览器或设备"),
    "suggestions.email": Message(
        "the emails of the reviewers whom authors suggested", "作者推荐的审稿人的邮箱"
    ),
}
# For the columns without a description of their own.
_TABLE_DESCRIPTIONS = {
    "submissions": Message("the list of submissions", "稿件列表"),
    "people": Message("the list of accounts", "账号列表"),
    "authorships": Message("each author's email", "每位作者的邮箱"),
    "reviews": Message("the list of reviews", "审稿记录"),
    "events": Message("the log of who did what to each submission", "稿件操作日志"),
    "labels": Message("past findings of misconduct", "既往不端认定记录"),
    "suggestions": Message("the reviewers whom authors suggested", "作者推荐的审稿人"),
    "references": Message("the DOIs that each paper cites", "各篇论文引用的 DOI"),
}
# A column of the log -> the other targets from which it is derived.
_SOURCE_TARGETS = {
    _AUTHOR_IDS: AUTHOR_ID_TARGETS,
    "authorships.added_at": ("authorships.removed_at", "submissions.revised_at"),
    "submissions.decided_at": ("submissions.accepted_at", "submissions.rejected_at"),
    "reviews.responded_at": ("reviews.agreed_at", "reviews.declined_at"),
    "reviews.reviewer_id": ("reviews.reviewer_email",),
}


class Advice(NamedTuple):
    addition: str  # Such as "each author's email".
    signals: list[str]  # The signals that it would allow.


def describe_columns(columns: Iterable[str]) -> list[str]:
    """Return the distinct descriptions of required ``columns``. Of alternatives, the first is described."""
    descriptions: list[str] = []
    for column in (requirement.partition("|")[0] for requirement in columns):
        table_description = _TABLE_DESCRIPTIONS.get(column.partition(".")[0], column)
        descriptions.append(COLUMN_DESCRIPTIONS.get(column, table_description))
    return list(dict.fromkeys(descriptions))


def describe_addition(columns: Iterable[str]) -> Message:
    """Return one phrase for ``columns`` that must be added together."""
    descriptions = describe_columns(columns)
    return Message(" and ".join(descriptions), "和".join(map(get_chinese, descriptions)))


def rank_additions(populated_columns: Collection[str], source: Source) -> list[Advice]:
    """Return what to add to ``source``, the most useful first. A column that it has, even empty, is not.

    Authors who are known only by name link no two submissions, so their emails count as missing.
    """
    populated = set(populated_columns) - ({_AUTHOR_IDS} if source.has_only_author_names else set())
    advice: dict[str, list[str]] = {}
    for columns, signals in rank_missing_columns(populated):
        if signals and not any(_is_mapped(column, source.columns) for column in columns):
            advice.setdefault(describe_addition(columns), signals)
    return [Advice(*item) for item in advice.items()]


def describe_missing_columns(populated_columns: Collection[str], mappings: Mappings) -> list[str]:
    """Return what the unavailable signals lack, marking the columns that the source has but leaves empty."""
    missing = find_unavailable_signals(set(populated_columns)).values()
    descriptions: dict[str, bool] = {}
    for column in sorted({requirement.partition("|")[0] for columns in missing for requirement in columns}):
        descriptions[describe_columns([column])[0]] = _is_mapped(column, mappings)
    return [
        Message(
            f"{text} (in the source, but with no value yet)",
            f"{get_chinese(text)}（来源中有此列，但尚无内容）",
        )
        if is_empty
        else text
        for text, is_empty in descriptions.items()
    ]


def _is_mapped(column: str, mappings: Mappings) -> bool:
    targets = {column, *_SOURCE_TARGETS.get(column, ())}
    return any(not targets.isdisjoint(mapping.values()) for mapping in mappings.values())

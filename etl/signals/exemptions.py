"""The reasons why some signals do not apply to a submission, which are counted and shown with its score."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from etl.relations.article_types import find_non_research_articles
from etl.signals.definition import LocalizedText
from etl.snapshot.snapshot import Snapshot

EXEMPTION_SEPARATOR = ";"


class Exemption(NamedTuple):
    """``description`` gives the evidence and what is left unchecked. ``find`` masks all submissions."""

    description: LocalizedText
    find: Callable[[Snapshot], np.ndarray | pd.Series]


def _find_missing_bylines(snapshot: Snapshot) -> np.ndarray:
    """Return a mask of the submissions without authors, in a log that gives the authors of others."""
    has_byline = snapshot.tables_without_text["submissions"]["authors"].notna().to_numpy(copy=True)
    has_byline[snapshot.all_authors["submission"]] = True
    return ~has_byline & has_byline.any()


# The names are stored with scores.
EXEMPTIONS = {
    "back_issue": Exemption(
        LocalizedText(
            "Published long before it was entered: a back issue. Its text and reports are checked, but not "
            "its dates, handling or accounts.",
            "发表远早于录入，属于过刊。仍核查其文本和审稿意见，但不核查日期、处理过程和账号。",
        ),
        lambda snapshot: snapshot.all_submissions["back_issue"],
    ),
    "bulk_entry": Exemption(
        LocalizedText(
            "Entered already finished, in a batch by various authors: an import. Its text and reports are "
            "checked, but not its dates, handling or accounts.",
            "与不同作者的稿件一起以已完成状态批量录入，属于导入记录。仍核查其文本和审稿意见，"
            "但不核查日期、处理过程和账号。",
        ),
        lambda snapshot: snapshot.all_submissions["bulk_entry"],
    ),
    "wrong_decision_date": Exemption(
        LocalizedText(
            "The decision is dated at submission, but reviews came later. Checks that need the decision "
            "date do not apply.",
            "决定日期与投稿日期相同，但审稿在此之后完成。需要决定日期的核查项不适用。",
        ),
        lambda snapshot: snapshot.all_submissions["wrong_decision_date"],
    ),
    "non_research": Exemption(
        LocalizedText(
            "An editorial, a correction or a similar item. Its speed, its editor and a lack of review are "
            "not held against it.",
            "属于社论、更正或类似内容。不因处理速度、责任编辑或未经审稿而被标记。",
        ),
        lambda snapshot: find_non_research_articles(snapshot) & ~snapshot.all_submissions["imported"],
    ),
    "no_authors": Exemption(
        LocalizedText(
            "The log gives no authors for it, so checks on authors do not apply.",
            "日志中没有该稿的作者，涉及作者的核查项不适用。",
        ),
        _find_missing_bylines,
    ),
}


def list_exemptions(snapshot: Snapshot) -> pd.Series:
    """Return, per submission, the names of its ``EXEMPTIONS`` joined by ``EXEMPTION_SEPARATOR``, or NaN."""
    names = pd.Series("", snapshot.all_submissions.index, dtype="str")
    for name, exemption in EXEMPTIONS.items():
        names[np.asarray(exemption.find(snapshot))] += name + EXEMPTION_SEPARATOR
    return names.str.removesuffix(EXEMPTION_SEPARATOR).where(names != "")


def describe_exemptions(names: str | None, language: str) -> list[str]:
    """Return the descriptions for one submission's value of ``list_exemptions``."""
    return [
        exemption.description.get_text(language)
        for name, exemption in EXEMPTIONS.items()
        if name in (names or "").split(EXEMPTION_SEPARATOR)
    ]


def count_exemptions(names: pd.Series) -> dict[str, int]:
    """Return the number of submissions per exemption, from the result of ``list_exemptions``."""
    return names.dropna().str.split(EXEMPTION_SEPARATOR).explode().value_counts().sort_index().to_dict()

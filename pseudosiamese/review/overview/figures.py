"""An overview as pages and the API show it, and the submissions behind each of its figures."""

import math
from dataclasses import dataclass

import pandas as pd

from pseudosiamese.review.errors import NotFoundError
from pseudosiamese.review.overview.portfolio import Overview, Subset, Totals, match_subset
from pseudosiamese.review.overview.rankings import MEASURES, STATISTICS, GroupType
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.queue.search import SubmissionSummary, read_summaries
from pseudosiamese.review.service import convert_rows_to_dicts

DEFAULT_GROUP_COUNT = 10  # Listed per ranking.
PAGE_SIZE = 50  # Submissions.


@dataclass(frozen=True)
class Comparison:
    """One measure of a group. ``estimate`` is shrunk towards ``peers``, and has a 95% interval."""

    count: int
    observed: float | None
    peers: float | None
    estimate: float | None
    low: float | None
    high: float | None
    departure: float | None


@dataclass(frozen=True)
class Group:
    type: GroupType
    key: str
    name: str
    journal: str
    submissions: int
    departure: float
    days: Comparison
    favourable: Comparison  # The share of acceptances; for a reviewer, of approving reports.
    flagged: Comparison


@dataclass(frozen=True)
class Ranking:
    type: GroupType
    group_count: int  # Before truncation.
    groups: list[Group]


@dataclass(frozen=True)
class Month:
    month: str
    submissions: int
    median_days: float | None
    acceptance_rate: float | None
    flagged: int


@dataclass(frozen=True)
class OverviewFigures:
    totals: Totals
    months: list[Month]
    rankings: list[Ranking]


@dataclass(frozen=True)
class Selection:
    """Identifies one figure. ``group`` is the key of a group of type ``type``."""

    type: GroupType | None = None
    group: str | None = None
    month: str | None = None
    subset: Subset = Subset.ALL


@dataclass(frozen=True)
class SubmissionPage:
    name: str | None  # Of the selected group.
    submission_count: int
    page: int
    page_count: int
    submissions: list[SubmissionSummary]  # Flagged ones first, then the newest.


def build_figures(overview: Overview, max_group_count: int = DEFAULT_GROUP_COUNT) -> OverviewFigures:
    tables = {group_type: overview.get_ranking(group_type) for group_type in GroupType}
    return OverviewFigures(
        overview.totals,
        [Month(**row) for row in convert_rows_to_dicts(overview.months).values()],
        [
            Ranking(group_type, len(table), build_groups(table.head(max_group_count), group_type))
            for group_type, table in tables.items()
        ],
    )


def build_groups(ranking_rows: pd.DataFrame, group_type: GroupType) -> list[Group]:
    return [
        Group(
            group_type,
            key,
            row["name"],
            row["journal"],
            row["submissions"],
            row["departure"],
            *(Comparison(*(row[f"{measure}_{name}"] for name in STATISTICS)) for measure in MEASURES),
        )
        for key, row in convert_rows_to_dicts(ranking_rows).items()
    ]


def read_selected_submissions(
    context: RequestContext, overview: Overview, selection: Selection, page: int = 1
) -> SubmissionPage:
    """Return one page of the submissions that a figure counts."""
    rows, name = overview.facts.submissions, None
    if selection.type is not None:
        key, ranking = selection.group or "", overview.get_ranking(selection.type)
        if key not in ranking.index:
            raise NotFoundError(key)
        name = ranking.loc[key, "name"]
        if selection.type is GroupType.REVIEWER:
            reviews = overview.facts.reviews[overview.facts.reviews["reviewer"] == key].set_index(
                "submission"
            )
            rows = rows.loc[reviews.index].assign(days=reviews["days"], favourable=reviews["favourable"])
        else:
            rows = rows[rows[selection.type] == key]
    if selection.month:
        rows = rows[rows["month"] == pd.Timestamp(selection.month)]
    rows = rows[match_subset(rows, selection.subset)].sort_values(
        ["flagged", "submitted_at"], ascending=False
    )
    page_count = max(1, math.ceil(len(rows) / PAGE_SIZE))
    start = (min(page, page_count + 1) - 1) * PAGE_SIZE
    submission_ids = rows["submission_id"].iloc[start : start + PAGE_SIZE].tolist()
    return SubmissionPage(name, len(rows), page, page_count, read_summaries(context, submission_ids))

"""Conversion of articles to the input tables."""

from itertools import chain
from operator import attrgetter

import numpy as np
import pandas as pd

from etl.extract.published.article import Article
from etl.extract.published.people import PERSON_COLUMNS, assign_person_ids
from etl.parsing.dates import DAY_FIRST, MONTH_FIRST, DateColumn

_DATE_COLUMNS = ["submitted_at", "decided_at", "published_at"]
_TEXT_COLUMNS = ["doi", "journal", "title", "abstract", "article_type", "section"]
_REVIEW_COLUMNS = ["review_id", "round", "completed_at", "recommendation", "text"]


def parse_unambiguous_dates(texts: list[str | None]) -> pd.Series:
    """Return ISO dates. A text such as 03/04/2020 gives NaN, since publishers differ in their date order."""
    column = DateColumn(pd.Series(texts, dtype="str"))
    day_first, month_first = (column.parse(order, None) for order in (DAY_FIRST, MONTH_FIRST))
    dates = day_first.fillna(month_first).mask(
        day_first.notna() & month_first.notna() & day_first.ne(month_first)
    )
    return dates.dt.strftime("%Y-%m-%d").astype("str")


def build_tables(articles: list[Article]) -> dict[str, pd.DataFrame]:
    """Return the tables of ``articles``, which have distinct DOIs."""
    submissions = _build_frame(articles, _TEXT_COLUMNS)
    dois = submissions["doi"]
    for column in _DATE_COLUMNS:
        submissions[column] = parse_unambiguous_dates([getattr(article, column) for article in articles])
    reports = [report for article in articles for report in article.reviews]
    reviews = _build_frame(reports, _REVIEW_COLUMNS).assign(
        submission_id=_repeat_values(dois, [len(article.reviews) for article in articles]),
        completed_at=parse_unambiguous_dates([report.completed_at for report in reports]),
    )
    author_ids = _repeat_values(dois, [len(article.authors) for article in articles])
    editor_indices = [index for index, article in enumerate(articles) if article.editor]
    reviewer_indices = [index for index, report in enumerate(reports) if report.reviewer]
    roles: dict[str, tuple[list, pd.Series]] = {
        "author": ([author for article in articles for author in article.authors], author_ids),
        "editor": ([articles[index].editor for index in editor_indices], dois[editor_indices]),
        "reviewer": (
            [reports[index].reviewer for index in reviewer_indices],
            reviews["submission_id"][reviewer_indices],
        ),
    }
    mentions = pd.concat(
        [
            _build_frame(people, PERSON_COLUMNS).assign(
                submission_id=ids.array, role=role, owner_index=ids.index
            )
            for role, (people, ids) in roles.items()
        ],
        ignore_index=True,
    )
    mentions["position"] = mentions.groupby(["role", "submission_id"]).cumcount() + 1
    mentions["person_id"] = assign_person_ids(mentions)
    ids_by_role = {
        role: mentions[mentions["role"] == role].set_index("owner_index")["person_id"] for role in roles
    }
    # A person's details are those on their latest article.
    submitted_at = mentions["submission_id"].map(submissions.set_index("doi")["submitted_at"])
    by_person = mentions.loc[submitted_at.sort_values(kind="stable").index].groupby("person_id", sort=False)
    return {
        "submissions": submissions.assign(
            submission_id=dois,
            journal=_unify_spellings(submissions["journal"]),
            decision="accept",
            editor_id=ids_by_role["editor"],
            authors=pd.array([_format_byline(article) for article in articles], "str"),
        ),
        "people": by_person[PERSON_COLUMNS].last().reset_index(),
        "authorships": mentions.loc[mentions["role"] == "author", ["submission_id", "person_id", "position"]],
        "reviews": reviews.assign(reviewer_id=ids_by_role["reviewer"].reindex(reviews.index)),
        "references": pd.DataFrame(
            {
                "submission_id": _repeat_values(dois, [len(article.references) for article in articles]),
                "doi": pd.array(list(chain.from_iterable(article.references for article in articles)), "str"),
            }
        ),
    }


def _build_frame(records: list, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {column: pd.array(list(map(attrgetter(column), records)), "str") for column in columns}
    )


def _repeat_values(values: pd.Series, counts: list[int]) -> pd.Series:
    return values.take(np.repeat(np.arange(len(counts)), counts)).reset_index(drop=True)


def _format_byline(article: Article) -> str | None:
    return "; ".join((author.name or "").replace(";", ",") for author in article.authors) or None


def _unify_spellings(journals: pd.Series) -> pd.Series:
    """Give names that differ only in case, like "PLoS ONE" and "PloS one", the commonest spelling."""
    spellings = journals.value_counts().index.to_series()
    return journals.str.lower().map(spellings.groupby(spellings.str.lower()).first()).astype("str")

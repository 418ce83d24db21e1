"""Combine any number of Articles and Review Reports into the input tables."""

from collections.abc import Sequence

import pandas as pd

from etl.extract.files.sheets import Sheet
from etl.extract.systems.assembly import Tables, build_authorships, build_people, finalize_tables
from etl.extract.systems.exports import Export
from etl.extract.systems.ojs.reports.articles_report import is_articles_report, read_articles_report
from etl.extract.systems.ojs.reports.review_report import is_review_report, read_review_report


def classify_ojs_sheet(sheet: Sheet) -> str | None:
    """Return "articles" or "reviews" for one of OJS's reports, and otherwise None."""
    if is_articles_report(sheet):
        return "articles"
    return "reviews" if is_review_report(sheet) else None


def read_ojs_reports(export: Export) -> Tables:
    """Return the input tables, in the site's local time. Reports may be of several journals or dates."""
    articles_reports = [read_articles_report(sheet) for sheet in export.sheets.get("articles", [])]
    review_reports = [read_review_report(sheet) for sheet in export.sheets.get("reviews", [])]
    tables, people = {}, []
    if review_reports:
        rows = _select_newest_rows(review_reports)
        people.append(rows.assign(person_id=rows["reviewer_id"]))
        tables["reviews"] = rows.drop(columns=["name", "email", "affiliation", "country", "orcid", "title"])
    if articles_reports:
        submissions, authors, editors = map(_select_newest_rows, zip(*articles_reports, strict=True))
        tables |= {"submissions": submissions, "authorships": build_authorships(authors)}
        people += [authors, editors]
    return finalize_tables(**tables, people=build_people(*people))


def _select_newest_rows(reports: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Return each submission's rows from the last of ``reports`` that has any."""
    rows = pd.concat(reports, keys=range(len(reports)), names=["report_index", None])
    rows = rows.reset_index("report_index").reset_index(drop=True)
    last_index = rows.groupby("submission_id", dropna=False)["report_index"].transform("max")
    return rows[rows["report_index"] == last_index].drop(columns="report_index")

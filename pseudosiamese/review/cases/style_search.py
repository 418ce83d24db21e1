"""On-demand search for reports on other submissions that read like a submission's own.

Only reports that the account may see are searched. The result never flags a submission or enters its score.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Row

from db.repositories.records import read_reviews
from db.repositories.reports import read_dates_with_reports
from pseudosiamese.forensics.search import find_similar_texts
from pseudosiamese.review.cases.source_rows import SubmissionRecords
from pseudosiamese.review.cases.style_background import MIN_REPORT_CHARACTERS
from pseudosiamese.review.cases.text_diff import format_report
from pseudosiamese.review.cases.writing_style import MAX_REPORTS, StyleComparison
from pseudosiamese.review.permissions import RequestContext

MAX_SEARCHED_REPORTS = 1000  # Bounds the request's time and memory.


@dataclass(frozen=True)
class SimilarReports:
    comparisons: list[StyleComparison]  # Highest ratio first.
    searched_count: int  # 0 if there is too little text to search.


def find_similar_reports(context: RequestContext, submission_id: str) -> SimilarReports:
    """Search the reports nearest in date. The caller checks that the account may see ``submission_id``."""
    records = SubmissionRecords(context, submission_id, [])
    queries = records.get_reports(submission_id)[:MAX_REPORTS]
    reviews = queries + _read_candidates(
        context, submission_id, records.submissions[submission_id].submitted_at
    )
    # Reports by one account are known to have one writer, and those on one submission share their topic.
    excluded_pairs = _find_equal_pairs([row.reviewer_id for row in reviews])
    excluded_pairs |= _find_equal_pairs([row.submission_id for row in reviews])
    result = find_similar_texts([row.text for row in reviews], len(queries), excluded_pairs)
    comparisons = []
    for match in result.matches:
        candidate = reviews[match.candidate_index]
        left = format_report(records, reviews[match.query_index])
        right = format_report(SubmissionRecords(context, candidate.submission_id, []), candidate)
        comparisons.append(StyleComparison.build_from_comparison(left, right, match.comparison))
    return SimilarReports(comparisons, result.searched_count)


def _read_candidates(context: RequestContext, submission_id: str, submitted_at: datetime) -> list[Row]:
    """Return the visible reports on the other submissions nearest to ``submitted_at``."""
    dates = read_dates_with_reports(context.connection, context.account.journals).drop(
        submission_id, errors="ignore"
    )
    distances = (dates - submitted_at).abs().nsmallest(MAX_SEARCHED_REPORTS)
    reviews = read_reviews(context.connection, context.read_visible_submissions(distances.index))
    reports = [row for row in reviews if len(row.text or "") >= MIN_REPORT_CHARACTERS]
    return sorted(reports, key=lambda row: distances[row.submission_id])[:MAX_SEARCHED_REPORTS]


def _find_equal_pairs(keys: list[str | None]) -> np.ndarray:
    """Return a square mask of the pairs of ``keys`` that are equal and not None."""
    codes = pd.factorize(pd.Series(keys, dtype=object))[0]
    return np.equal.outer(codes, codes) & (codes >= 0)

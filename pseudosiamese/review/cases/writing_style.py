"""On-demand authorship verification between a submission's reports and its abstract.

The result is only shown to an editor. It never flags a submission or enters its score.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

from pseudosiamese.forensics.comparison import Abstention, Background, Comparison, compare
from pseudosiamese.review.cases.explanation import read_submission_records
from pseudosiamese.review.cases.style_background import JournalSample, are_by_different_reviewers
from pseudosiamese.review.cases.text_diff import Document, HighlightedText, format_abstract, format_report
from pseudosiamese.review.permissions import RequestContext

MAX_REPORTS = 6  # Reports compared per submission.


@dataclass(frozen=True)
class StyleComparison:
    left: HighlightedText
    right: HighlightedText
    likelihood_ratio: float | None  # Same author against different authors.
    abstention: Abstention | None  # Why there is no ratio.
    with_abstract: bool

    @classmethod
    def build_from_comparison(
        cls, left: Document, right: Document, comparison: Comparison, *, with_abstract: bool = False
    ) -> Self:
        return cls(
            HighlightedText.build_from_spans(*left, comparison.spans_a),
            HighlightedText.build_from_spans(*right, comparison.spans_b),
            comparison.likelihood_ratio,
            comparison.abstention,
            with_abstract,
        )


def compare_styles(context: RequestContext, submission_id: str) -> list[StyleComparison]:
    """Compare each report with the abstract and other reviewers' reports, highest ratio first."""
    records = read_submission_records(context, submission_id)
    reviews = records.get_reports(submission_id)[:MAX_REPORTS]
    submission, abstract = records.submissions[submission_id], format_abstract(records, submission_id)
    sample, comparisons = JournalSample(context.connection, submission.journal), []
    if reviews and submission.abstract:
        background = sample.get_abstract_background(excluded_id=submission_id)
        comparisons += [
            _compare_documents(format_report(records, review), abstract, background) for review in reviews
        ]
    if pairs := [pair for pair in combinations(reviews, 2) if are_by_different_reviewers(*pair)]:
        background = sample.get_report_background(excluded_id=submission_id)
        comparisons += [
            _compare_documents(format_report(records, first), format_report(records, second), background)
            for first, second in pairs
        ]
    return sorted(comparisons, key=lambda comparison: -(comparison.likelihood_ratio or 1))


def _compare_documents(left: Document, right: Document, background: Background) -> StyleComparison:
    comparison = compare(left.text, right.text, background)
    return StyleComparison.build_from_comparison(
        left, right, comparison, with_abstract=not background.same_genre
    )

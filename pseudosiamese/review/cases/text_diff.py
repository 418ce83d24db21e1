"""Side-by-side texts with their shared passages highlighted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

from sqlalchemy import Row

from db.ids import strip_system_prefix
from etl.signals import SIGNALS, Statistic
from etl.text.passages import find_matching_spans
from pseudosiamese.review.cases.reasons import Person, Reason
from pseudosiamese.review.cases.source_rows import SubmissionRecords
from pseudosiamese.review.i18n import get_translations

MAX_MATCHES = 3  # Text pairs shown per submission.
MAX_CANDIDATE_REPORTS = 4  # Reports compared on each side of a pair.


class Document(NamedTuple):
    heading: str
    text: str


@dataclass(frozen=True)
class TextSegment:
    text: str
    marked: bool


@dataclass(frozen=True)
class HighlightedText:
    heading: str
    segments: list[TextSegment]

    @classmethod
    def build_from_spans(cls, heading: str, text: str, spans: Iterable[Sequence[int]]) -> Self:
        """Split ``text`` into segments, marking the (start, end) ``spans``, which may overlap."""
        segments, offset = [], 0
        for start, end in sorted((span[0], span[1]) for span in spans):
            start = max(start, offset)
            segments += [TextSegment(text[offset:start], False), TextSegment(text[start:end], True)]
            offset = max(offset, end)
        segments.append(TextSegment(text[offset:], False))
        return cls(heading, [segment for segment in segments if segment.text])

    @property
    def text(self) -> str:
        return "".join(segment.text for segment in self.segments)

    @property
    def marked_fraction(self) -> float:
        return sum(len(segment.text) for segment in self.segments if segment.marked) / max(1, len(self.text))


@dataclass(frozen=True)
class TextMatch:
    title: str
    left: HighlightedText
    right: HighlightedText


def find_text_matches(records: SubmissionRecords) -> list[TextMatch]:
    """Return, for each text-similarity reason, the pair of abstracts or reports that overlaps most."""
    matches: dict[frozenset[str], TextMatch] = {}
    for reason in records.reasons:
        statistic = SIGNALS[reason.signal].statistic if reason.signal in SIGNALS else None
        if statistic in (Statistic.OVERLAP, Statistic.MANUSCRIPT_COSINE):
            pairs = _pair_abstracts(records, reason)
        else:
            pairs = _pair_reports(records, reason) if statistic is Statistic.REPORT_COSINE else []
        candidates = [_highlight_overlap(reason.title, left, right) for left, right in pairs]
        if best := max(candidates, key=lambda match: match.left.marked_fraction, default=None):
            matches.setdefault(frozenset((best.left.text, best.right.text)), best)
        if len(matches) == MAX_MATCHES:
            break
    return list(matches.values())


def format_abstract(records: SubmissionRecords, submission_id: str) -> Document:
    """Return a submission's title and abstract, headed by its id, journal and date."""
    row = records.submissions[submission_id]
    heading = (
        strip_system_prefix(submission_id),
        row.journal,
        f"{records.localize_time(row.submitted_at):%Y-%m-%d}",
    )
    return Document(" · ".join(filter(None, heading)), "\n".join(filter(None, (row.title, row.abstract))))


def format_report(records: SubmissionRecords, review: Row) -> Document:
    """Return a review's text, headed by its reviewer, submission and date."""
    _ = get_translations(records.context.language).gettext
    reviewer = records.people.get(review.reviewer_id) or _("an anonymous reviewer")
    heading = _("Report by %(person)s on %(id)s") % {
        "person": reviewer,
        "id": strip_system_prefix(review.submission_id),
    }
    return Document(
        heading
        + (f" · {records.localize_time(review.completed_at):%Y-%m-%d}" if review.completed_at else ""),
        review.text,
    )


def _pair_abstracts(records: SubmissionRecords, reason: Reason) -> list[tuple[Document, Document]]:
    if not reason.related or reason.related[0].stored_id not in records.submissions:
        return []
    left = format_abstract(records, records.submission_id)
    right = format_abstract(records, reason.related[0].stored_id)
    return [(left, right)] if left.text and right.text else []


def _pair_reports(records: SubmissionRecords, reason: Reason) -> list[tuple[Document, Document]]:
    """Return the pair of reports that the finding recorded, or else candidates from the first round."""
    recorded = [
        row for row_set in records.read_recorded_rows(reason) for row in row_set.rows if row.get("text")
    ]
    rows = {row.review_key: row for row in records.reviews}
    pair = [rows[row["review_key"]] for row in recorded if row["review_key"] in rows]
    if len(pair) == 2:
        pair.sort(key=lambda row: row.submission_id != records.submission_id)
        return [(format_report(records, pair[0]), format_report(records, pair[1]))]

    def select_reports(submission_id: str, reviewer: Person | None) -> list[Row]:
        reports = records.get_reports(submission_id)
        reports = [row for row in reports if (row.round or 0) <= 1] or reports
        by_reviewer = [row for row in reports if reviewer and row.reviewer_id == reviewer.stored_id]
        return (by_reviewer or reports)[:MAX_CANDIDATE_REPORTS]

    if reason.hidden_related_count and not reason.related:
        return []
    other_id = reason.related[0].stored_id if reason.related else records.submission_id
    pairs = product(
        select_reports(records.submission_id, reason.person), select_reports(other_id, reason.other_person)
    )
    return [
        (format_report(records, left), format_report(records, right))
        for left, right in pairs
        if left is not right
    ]


def _highlight_overlap(title: str, left: Document, right: Document) -> TextMatch:
    left_spans, right_spans = find_matching_spans(left.text, right.text)
    return TextMatch(
        title,
        HighlightedText.build_from_spans(*left, left_spans),
        HighlightedText.build_from_spans(*right, right_spans),
    )

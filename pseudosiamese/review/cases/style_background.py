"""The pairs of texts from a journal's own log against which style ratios are calibrated.

The sample ignores conflicts of interest, so that every account gets the same ratio. Only its scores leave
this module, and no page shows them.
"""

import json
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from threading import Lock

import pandas as pd
import xxhash
from cachetools import LRUCache, cached
from sqlalchemy import Connection, Row

from db.repositories.records import read_reviews, read_submissions
from db.repositories.reports import read_ids_with_reports
from pseudosiamese.forensics.comparison import MIN_WORDS, Background, build_background
from pseudosiamese.forensics.datasets.corpus import TextPair

MAX_SAMPLED_SUBMISSIONS = 1000  # Each gives at most one pair of each kind.
MIN_REPORT_CHARACTERS = 4 * MIN_WORDS  # A prefilter: shorter texts have too few words to compare.
MAX_CACHED_BACKGROUNDS = 256


def are_by_different_reviewers(first: Row, second: Row) -> bool:
    """Return whether the log presents two reports on one submission as the work of two people."""
    if first.reviewer_id and second.reviewer_id:
        return first.reviewer_id != second.reviewer_id
    return first.round == second.round  # An anonymous reviewer may return in a later round.


class JournalSample:
    """A deterministic sample of one journal's reviewed submissions, which changes little as the log grows."""

    def __init__(self, connection: Connection, journal: str | None) -> None:
        self._connection, self._journal = connection, journal

    def get_abstract_background(self, excluded_id: str) -> Background:
        """Return the background of reports against the title and abstract of their own submission."""
        submissions = read_submissions(self._connection, self._reports)
        pairs = {
            key: (
                reports[0].text,
                "\n".join(filter(None, (submissions[key].title, submissions[key].abstract))),
            )
            for key, reports in self._reports.items()
            if submissions[key].abstract
        }
        return _get_background(pairs, excluded_id, same_genre=False)

    def get_report_background(self, excluded_id: str) -> Background:
        """Return the background of two reviewers' reports on one submission."""
        pairs = {
            key: (first.text, second.text)
            for key, reports in self._reports.items()
            for first, second in combinations(reports, 2)
            if are_by_different_reviewers(first, second)
        }
        return _get_background(pairs, excluded_id, same_genre=True)

    @cached_property
    def _reports(self) -> dict[str, list[Row]]:
        """The sampled submissions' reports by submission id, in the order of the ids' hashes."""
        submission_ids = pd.Series(read_ids_with_reports(self._connection, self._journal), dtype=object)
        order = pd.util.hash_array(submission_ids.to_numpy()).argsort()[:MAX_SAMPLED_SUBMISSIONS]
        reports: dict[str, list[Row]] = {key: [] for key in submission_ids.iloc[order]}
        for review in read_reviews(self._connection, reports):
            if len(review.text or "") >= MIN_REPORT_CHARACTERS:
                reports[review.submission_id].append(review)
        return {key: rows for key, rows in reports.items() if rows}


def _get_background(pairs: dict[str, TextPair], excluded_id: str, *, same_genre: bool) -> Background:
    """Return the background of ``pairs``, which are keyed by submission id, without ``excluded_id``."""
    background = _build_cached_background(list(pairs.values()), same_genre)
    submission_ids = pd.Index(list(pairs), dtype=object).take(background.log_ratios.index.astype(int))
    return replace(background, log_ratios=background.log_ratios[submission_ids != excluded_id])


# Keyed by a digest of the texts, so that a load or an erasure cannot leave a stale entry in use.
@cached(
    LRUCache(MAX_CACHED_BACKGROUNDS),
    key=lambda *arguments: xxhash.xxh3_128_hexdigest(json.dumps(arguments).encode()),
    lock=Lock(),
)
def _build_cached_background(pairs: list[TextPair], same_genre: bool) -> Background:
    return build_background(pairs, same_genre=same_genre)

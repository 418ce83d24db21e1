"""Search for submissions and people, flagged or not."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from db.engine import begin_read
from db.repositories.case_history import Status
from db.repositories.records import read_people
from db.repositories.scores import read_scores
from db.repositories.search import SearchQuery, search_people, search_submissions
from pseudosiamese.review.cases.reasons import Person, Submission, filter_visible_people, read_person_names
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.queue.indexing import tokenize_for_search, update_search_index
from pseudosiamese.review.service import STATUSES

MAX_RESULTS = 50  # Of submissions, and of people.
MAX_QUERY_WORDS = 40
MAX_CANDIDATES = 4 * MAX_RESULTS  # Read before those that the account may not see are dropped.
_IDENTIFIER_PREFIX = re.compile(r"(https?://)?(www\.|dx\.)?\b(orcid|doi)\.org/|\bdoi:|[\"“”]", re.IGNORECASE)


@dataclass(frozen=True)
class SubmissionSummary:
    submission: Submission
    score: float | None
    flagged: bool
    status: Status | None  # None unless it is flagged or has been acted on.

    @property
    def is_closed(self) -> bool:
        return bool(self.status and self.status.closed)


@dataclass(frozen=True)
class PersonProfile:
    person: Person
    email: str | None
    affiliation: str | None
    orcid: str | None
    registered_at: datetime | None


@dataclass(frozen=True)
class SearchResults:
    submissions: list[SubmissionSummary]
    people: list[PersonProfile]
    truncated: bool


def search_log(context: RequestContext, query: str) -> SearchResults:
    """Return the visible submissions and people that match every word of ``query``."""
    words = _IDENTIFIER_PREFIX.sub("", query.replace("\0", " ")).split()[:MAX_QUERY_WORDS]
    if not words:
        return SearchResults([], [], False)
    phrases = list(filter(None, tokenize_for_search(pd.Series(words, dtype="str"))))
    update_search_index(context.connection.engine)
    # The request's own transaction may have begun before the index was updated.
    with begin_read(context.connection.engine) as connection:
        submission_ids, person_ids = (
            search(connection, SearchQuery(words, phrases), context.account.journals, MAX_CANDIDATES)
            for search in (search_submissions, search_people)
        )
    submissions = read_summaries(context, submission_ids)
    person_ids = filter_visible_people(context, person_ids)
    truncated = max(len(submissions), len(person_ids)) > MAX_RESULTS
    return SearchResults(
        submissions[:MAX_RESULTS], read_profiles(context, person_ids[:MAX_RESULTS]), truncated
    )


def read_summaries(context: RequestContext, submission_ids: Collection[str]) -> list[SubmissionSummary]:
    """Return summaries of those of ``submission_ids`` that the account may see, in the given order."""
    submissions = context.read_visible_submissions(submission_ids)
    scores = read_scores(context.connection, submissions)
    status_codes = context.rows["status"][context.rows.index.isin(list(submissions))]
    statuses = {key: STATUSES[code] for key, code in status_codes.items()}
    return [
        SubmissionSummary(
            Submission.build_from_row(submissions[key]),
            scores[key].score,
            bool(scores[key].flagged),
            statuses.get(key),
        )
        for key in submission_ids
        if key in submissions
    ]


def read_profiles(context: RequestContext, person_ids: list[str]) -> list[PersonProfile]:
    people, rows = read_person_names(context, person_ids), read_people(context.connection, person_ids)
    columns = "email", "affiliation", "orcid", "registered_at"
    return [
        PersonProfile(people[person_id], *(getattr(rows.get(person_id), column, None) for column in columns))
        for person_id in person_ids
    ]

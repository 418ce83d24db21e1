"""Search and random sampling of the log. ``journals=None`` means every journal."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, func, or_, select, union

from db.repositories.search_index import select_matching_ids
from db.tables.editorial_log import authorships, people, reviews, submissions
from db.tables.results import scores


class SearchQuery(NamedTuple):
    words: Sequence[str]  # As typed. They match any part of an id, a title or a name.
    phrases: Sequence[str]  # Each word, tokenized for the full-text index.


def search_submissions(
    connection: Connection, query: SearchQuery, journals: Sequence[str] | None, limit: int
) -> list[str]:
    """Return the ids of the submissions that match: an exact id first, then the newest.

    Every word must be in the id, title, byline, section or DOI, or all must form a phrase in a report.
    """
    key = submissions.c.submission_id
    conditions = [and_(*_match_all_words(query.words, key, submissions.c.title, submissions.c.authors))]
    if query.phrases:
        conditions.append(key.in_(select_matching_ids(connection, "submissions", query.phrases)))
    if " " in (phrase := " ".join(query.phrases)):
        conditions.append(key.in_(select_matching_ids(connection, "reviews", [phrase])))
    order = (key == " ".join(query.words)).desc(), submissions.c.submitted_at.desc(), key
    statement = select(key).where(or_(*conditions), *_filter_journals(journals))
    return list(connection.scalars(statement.order_by(*order).limit(limit)))


def search_people(
    connection: Connection, query: SearchQuery, journals: Sequence[str] | None, limit: int
) -> list[str]:
    """Return the people of ``journals`` whose id, name, email, affiliation or ORCID contains every word."""
    fields = people.c.name, people.c.email, people.c.orcid
    matching = [select(people.c.person_id).where(*_match_all_words(query.words, *fields))]
    if query.phrases:
        matching.append(select_matching_ids(connection, "people", query.phrases))
    matching_ids = select(union(*matching).cte())
    statements = []
    for person in (
        authorships.c.person_id,
        reviews.c.reviewer_id,
        submissions.c.editor_id,
        submissions.c.submitter_id,
    ):
        statement = select(person.label("person_id"))
        statement = statement.where(
            person.in_(matching_ids) | person.icontains(" ".join(query.words), autoescape=True)
        )
        if journals is not None:
            statement = statement.where(
                person.table.c.submission_id == submissions.c.submission_id, *_filter_journals(journals)
            )
        statements.append(statement)
    key = union(*statements).subquery().c.person_id
    return list(connection.scalars(select(key).order_by(func.length(key), key).limit(limit)))


def sample_unflagged(connection: Connection, journals: Sequence[str] | None, limit: int) -> list[str]:
    """Return up to ``limit`` scored, unflagged submission ids in random order."""
    return list(connection.scalars(_select_unflagged(journals).order_by(func.random()).limit(limit)))


def count_unflagged(connection: Connection, journals: Sequence[str] | None) -> dict[str, int]:
    """Return the number of scored, unflagged submissions of each journal; "" stands for no journal."""
    query = _select_unflagged(journals).with_only_columns(submissions.c.journal, func.count())
    return {
        journal or "": count for journal, count in connection.execute(query.group_by(submissions.c.journal))
    }


def _select_unflagged(journals: Sequence[str] | None) -> Select:
    joined = scores.c.submission_id == submissions.c.submission_id
    return select(scores.c.submission_id).where(joined, ~scores.c.flagged, *_filter_journals(journals))


def _filter_journals(journals: Sequence[str] | None) -> list[ColumnElement[bool]]:
    return [] if journals is None else [submissions.c.journal.in_(journals)]


def _match_all_words(words: Sequence[str], *columns: ColumnElement) -> list[ColumnElement[bool]]:
    return [or_(*(column.icontains(word, autoescape=True) for column in columns)) for word in words]

"""Hashes of the log cells that a verdict on a submission can rest on.

The hashes are stored with verdicts and computed in a migration, so their columns do not follow
``db.tables``. An empty cell has no hash: erasure and the retention period remove hashes, but add none.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Boolean, Connection, DateTime, Row, TableClause, column, select, table
from xxhash import xxh3_64_intdigest

BATCH_SIZE = 5_000  # Ids per query, below the drivers' limits on bound parameters.
MANUSCRIPT_COLUMNS = "submissions.title", "submissions.abstract"


def _declare_table(name: str, *column_names: str) -> TableClause:
    """Return a table whose values have the same Python types on SQLite and PostgreSQL."""
    types: dict[str, Any] = {"at": DateTime(), "declined": Boolean(), "author": Boolean()}
    return table(name, *(column(key, types.get(key.rpartition("_")[2])) for key in column_names))


_SUBMISSIONS = _declare_table(
    *("submissions", "submission_id", "submitted_at", "journal", "section", "title", "abstract"),
    *("submitter_id", "editor_id", "decision", "decided_at", "published_at", "authors"),
)
_AUTHORSHIPS = _declare_table("authorships", "submission_id", "person_id", "added_at", "removed_at")
_REVIEWS = _declare_table(
    *("reviews", "submission_id", "review_key", "reviewer_id", "round", "suggested_by_author"),
    *("invited_at", "responded_at", "completed_at", "declined", "recommendation", "text"),
)
_PEOPLE = _declare_table("people", "person_id", "name", "email", "affiliation", "orcid", "registered_at")
_EVENTS = _declare_table("events", "person_id", "submission_id", "at", "action", "ip", "device")
_RETIRED_REVIEWS = _declare_table("retired_reviews", "review_key")
_STATE = _declare_table("desk", "secret")


class Cell(NamedTuple):
    """One non-empty value that belongs to a submission."""

    column: str  # Such as "reviews.completed_at".
    row_key: str  # Identifies the row among those of its table and submission.
    person_id: str | None  # Whose row it is.
    hash: int
    is_repeat_review: bool = False  # The reviewer has an earlier row on the submission.


def read_cells(connection: Connection, submission_ids: Collection[str]) -> dict[str, list[Cell]]:
    """Return, by submission id, its own cells and those of its authorships, reviews and participants."""
    collector = _CellCollector(connection)
    for row in _read_rows(connection, _SUBMISSIONS, "submission_id", submission_ids):
        collector.add_submission(row)
    for row in _read_rows(connection, _AUTHORSHIPS, "submission_id", submission_ids):
        collector.add_row(row.submission_id, "authorships", row.person_id, row.person_id, row._asdict())
    collector.add_reviews(_read_rows(connection, _REVIEWS, "submission_id", submission_ids))
    collector.add_participants()
    return collector.cells


def hash_verdict_rows(
    connection: Connection, verdicts: Iterable[tuple[str, Mapping[str, Any]]], run_id: int
) -> list[dict[str, Any]]:
    """Return ``history.row_hashes`` for each pair of a submission id and its ``history.evidence``.

    It holds the hashes of the submission's cells, and of the manuscript that each finding is most related to.
    """
    id_pairs = [
        (submission_id, {key for finding in evidence["findings"] for key in finding["related"][:1]})
        for submission_id, evidence in verdicts
    ]
    cells = read_cells(connection, {key for key, _ in id_pairs}.union(*(related for _, related in id_pairs)))
    results = []
    for submission_id, related_ids in id_pairs:
        hashes = {cell.hash for cell in cells[submission_id]}
        hashes.update(
            cell.hash for key in related_ids for cell in cells[key] if cell.column in MANUSCRIPT_COLUMNS
        )
        results.append({"run_id": run_id, "hashes": sorted(hashes)})
    return results


class _CellCollector:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.cells: dict[str, list[Cell]] = defaultdict(list)
        self._submissions_by_person: dict[str, set[str]] = defaultdict(set)
        self._seed = xxh3_64_intdigest(connection.execute(select(_STATE)).scalar_one().encode())

    def add_row(
        self,
        submission_id: str,
        table_name: str,
        row_key: str,
        person_id: str | None,
        values: Mapping[str, Any],
        is_repeat_review: bool = False,
    ) -> None:
        if person_id:
            self._submissions_by_person[person_id].add(submission_id)
        for name, value in values.items():
            if value is not None:
                # Letter case and spacing depend on the export and on cleaning, and are not evidence.
                normalized = "".join(str(value).casefold().split())
                text = f"{submission_id}\n{table_name}\n{row_key}\n{name}\n{normalized}"
                value_hash = xxh3_64_intdigest(text.encode(), self._seed) >> 16
                cell = Cell(f"{table_name}.{name}", row_key, person_id, value_hash, is_repeat_review)
                self.cells[submission_id].append(cell)

    def add_submission(self, row: Row) -> None:
        self.add_row(row.submission_id, "submissions", "", None, row._asdict() | {"authors": None})
        for name in filter(None, map(str.strip, (row.authors or "").split(";"))):
            self.add_row(row.submission_id, "submissions", name.casefold(), None, {"authors": name})
        for person_id in filter(None, (row.submitter_id, row.editor_id)):
            self._submissions_by_person[person_id].add(row.submission_id)

    def add_reviews(self, rows: Iterable[Row]) -> None:
        rows = sorted(rows, key=lambda row: (row.round or 0, row.review_key))
        review_keys = [row.review_key for row in rows]
        retired = {
            key: True for (key,) in _read_rows(self.connection, _RETIRED_REVIEWS, "review_key", review_keys)
        }
        seen_pairs = set()
        for row in rows:
            pair = row.submission_id, row.reviewer_id
            is_repeat = pair in seen_pairs if row.reviewer_id else (row.round or 0) > 1
            seen_pairs.add(pair)
            values = row._asdict() | {"retired": retired.get(row.review_key)}
            self.add_row(
                row.submission_id, "reviews", str(row.review_key), row.reviewer_id, values, is_repeat
            )

    def add_participants(self) -> None:
        """Add the participants' accounts, their events on the submission, and the access that they share."""
        person_ids = list(self._submissions_by_person)
        for row in _read_rows(self.connection, _PEOPLE, "person_id", person_ids):
            for submission_id in self._submissions_by_person[row.person_id]:
                self.add_row(submission_id, "people", row.person_id, row.person_id, row._asdict())
        users: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for name in ("ip", "device"):
            for person_id, value in _read_rows(self.connection, _EVENTS, "person_id", person_ids, name):
                for submission_id in self._submissions_by_person[person_id] if value else ():
                    users[submission_id, name, value].add(person_id)
        # Only the fact of sharing is hashed: every login can bring a new IP address.
        for (submission_id, name, _), sharer_ids in users.items():
            for person_id in sharer_ids if len(sharer_ids) > 1 else ():
                self.add_row(submission_id, "events", person_id, person_id, {name: "shared"})
        event_columns = "submission_id", "at", "action"
        for row in _read_rows(self.connection, _EVENTS, "person_id", person_ids, *event_columns):
            if row.submission_id in self._submissions_by_person[row.person_id]:
                row_key = f"{row.person_id} {row.at}"
                self.add_row(
                    row.submission_id, "events", row_key, row.person_id, {"submission_id": row.action}
                )


def _read_rows(
    connection: Connection, source: TableClause, key: str, values: Collection[str], *column_names: str
) -> Iterator[Row]:
    """Yield the rows whose ``key`` is in ``values``; with ``column_names``, their distinct projections."""
    query = select(*source.c[key, *column_names]).distinct() if column_names else select(source)
    ordered = sorted(values)
    for start in range(0, len(ordered), BATCH_SIZE):
        yield from connection.execute(
            query.where(source.c[key].in_(ordered[start : start + BATCH_SIZE]))
        ).all()

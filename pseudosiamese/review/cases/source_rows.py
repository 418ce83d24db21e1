"""The rows of the editorial log that support a reason."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Row

from db.ids import strip_system_prefix
from db.repositories.evidence import read_evidence, read_log_rows
from db.repositories.records import read_authorships, read_people, read_reviews, read_sessions
from etl.signals import SIGNALS
from pseudosiamese.review.cases.reasons import Person, Reason, filter_visible_people, read_person_names
from pseudosiamese.review.i18n import N_, format_timestamp, get_translations, translate_code
from pseudosiamese.review.local_time import convert_to_local_time
from pseudosiamese.review.permissions import RequestContext

MAX_RELATED_PER_REASON = 6  # Related submissions whose rows are loaded.
MAX_EXCERPT_ROWS = 200
TABLE_LABELS = {
    "submissions": N_("Submissions"),
    "people": N_("Accounts"),
    "authorships": N_("Authorships"),
    "reviews": N_("Reviews"),
    "events": N_("Activity"),
    "suggestions": N_("Suggested reviewers"),
    "references": N_("References"),
}
# Country is left out on purpose: it is never evidence.
COLUMN_LABELS = {
    "submission_id": N_("Submission"),
    "person_id": N_("Person"),
    "reviewer_id": N_("Reviewer"),
    "journal": N_("Journal"),
    "section": N_("Section"),
    "title": N_("Title"),
    "authors": N_("Authors"),
    "submitter_id": N_("Submitter"),
    "editor_id": N_("Editor"),
    "submitted_at": N_("Submitted"),
    "decision": N_("Decision"),
    "decided_at": N_("Decided"),
    "published_at": N_("Published"),
    "name": N_("Name"),
    "email": N_("Email"),
    "affiliation": N_("Affiliation"),
    "orcid": N_("ORCID"),
    "registered_at": N_("Registered"),
    "position": N_("Position"),
    "added_at": N_("Added"),
    "removed_at": N_("Removed"),
    "round": N_("Round"),
    "suggested_by_author": N_("Suggested by author"),
    "invited_at": N_("Invited"),
    "responded_at": N_("Answered"),
    "completed_at": N_("Completed"),
    "recommendation": N_("Recommendation"),
    "doi": N_("DOI"),
    "at": N_("First seen"),
    "action": N_("Action"),
    "ip": N_("IP address"),
    "device": N_("Device"),
}
_PERSON_COLUMNS = ("person_id", "reviewer_id", "submitter_id", "editor_id")


@dataclass(frozen=True)
class TableExcerpt:
    """Rows of one log table, formatted for display."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    omitted_row_count: int


class RecordedRows(NamedTuple):
    table: str
    rows: list[dict[str, Any]]
    row_count: int  # Including the rows that were not stored, or that the account may not see.


class Participation(NamedTuple):
    submission_id: str
    person_id: str
    role: str  # "author", "submitter", "reviewer" or "editor".


class SubmissionRecords:
    """The log rows of one submission and of its related submissions, limited to what the account may see."""

    def __init__(self, context: RequestContext, submission_id: str, reasons: Sequence[Reason]) -> None:
        self.context, self.submission_id, self.reasons = context, submission_id, reasons
        self.submissions = context.read_visible_submissions(
            {submission_id}.union(*map(self._list_submission_ids, reasons))
        )
        self.authorships = read_authorships(context.connection, self.submissions)
        self.reviews = read_reviews(context.connection, self.submissions)

    @cached_property
    def participations(self) -> list[Participation]:
        submissions = self.submissions.values()
        candidates = [
            *((row.submission_id, row.person_id, "author") for row in self.authorships),
            *((row.submission_id, row.submitter_id, "submitter") for row in submissions),
            *((row.submission_id, row.reviewer_id, "reviewer") for row in self.reviews if not row.declined),
            *((row.submission_id, row.editor_id, "editor") for row in submissions),
        ]
        return [Participation(*candidate) for candidate in dict.fromkeys(candidates) if candidate[1]]

    @cached_property
    def named_people(self) -> dict[str, Person]:
        """The people named in any reason, by stored id."""
        return {person_id: person for reason in self.reasons for person_id, person in reason.people.items()}

    @cached_property
    def people(self) -> dict[str, Person]:
        """Every participant, invited reviewer and named person, by stored id."""
        person_ids = [row.person_id for row in self.participations] + [
            row.reviewer_id for row in self.reviews
        ]
        return read_person_names(self.context, person_ids) | self.named_people

    @property
    def author_names(self) -> list[str]:
        """This submission's current authors."""
        return [
            self.people[row.person_id].name
            for row in self.authorships
            if row.submission_id == self.submission_id and not row.removed_at
        ] or self.parse_author_list(self.submission_id)

    def localize_time(self, at: datetime) -> datetime:
        """Return ``at`` in the time zone of this submission's journal, which its whole page uses."""
        return convert_to_local_time(at, self.submissions[self.submission_id].time_zone)

    def parse_author_list(self, submission_id: str) -> list[str]:
        """Return the names in a submission's ``authors`` column."""
        names = (self.submissions[submission_id].authors or "").split(";")
        return [name.strip() for name in names if name.strip()]

    def get_reports(self, submission_id: str) -> list[Row]:
        """Return a submission's reviews that have a text."""
        return [row for row in self.reviews if row.submission_id == submission_id and row.text]

    def build_excerpts(self, reason: Reason) -> list[TableExcerpt]:
        """Return the rows recorded with the finding, then the relevant ones of the signal's other tables."""
        recorded = self.read_recorded_rows(reason)
        tables = SIGNALS[reason.signal].tables if reason.signal in SIGNALS else ("submissions",)
        excerpts = [self._format_excerpt(*row_set) for row_set in recorded]
        for table in tables:
            if table in TABLE_LABELS and all(row_set.table != table for row_set in recorded):
                rows = [row._asdict() for row in self._select_rows(table, reason)]
                excerpts += [self._format_excerpt(table, rows[:MAX_EXCERPT_ROWS], len(rows))] if rows else []
        return excerpts

    def read_recorded_rows(self, reason: Reason) -> list[RecordedRows]:
        """Return the sets of rows recorded behind ``reason``, less what the account may not see."""
        row_sets: dict[str, RecordedRows] = {}
        for stored in self._evidence:
            person_id = reason.person and reason.person.stored_id
            if (stored.signal, stored.person_id) == (reason.signal, person_id):
                rows = read_log_rows(self.context.connection, stored.table_name, stored.row_keys)
                rows = self._filter_visible_rows(rows)
                # "All 4 of 4" is one set of rows.
                row_sets.setdefault(
                    repr(stored.row_keys), RecordedRows(stored.table_name, rows, stored.row_count)
                )
        return list(row_sets.values())

    @cached_property
    def _evidence(self) -> list[Row]:
        return read_evidence(self.context.connection, self.submission_id)

    def _filter_visible_rows(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if self.context.is_unrestricted or not rows:
            return rows
        if "submission_id" in rows[0]:
            visible = self.context.read_visible_submissions(row["submission_id"] for row in rows)
            return [row for row in rows if row["submission_id"] in visible]
        person_ids = set(filter_visible_people(self.context, [row["person_id"] for row in rows]))
        return [row for row in rows if row["person_id"] in person_ids]

    def _list_submission_ids(self, reason: Reason) -> list[str]:
        """Return this submission's id, then those of the reason's first related submissions."""
        return [
            self.submission_id,
            *(related.stored_id for related in reason.related[:MAX_RELATED_PER_REASON]),
        ]

    def _select_rows(self, table: str, reason: Reason) -> list[Row]:
        submission_ids, named = self._list_submission_ids(reason), reason.people
        if table == "submissions":
            return [self.submissions[key] for key in dict.fromkeys(submission_ids) if key in self.submissions]
        if table == "events":
            person_ids = self._select_session_person_ids(reason)
            sessions = [row for row in self._sessions if row.person_id in person_ids]
            return _select_relevant_sessions(sessions, submission_ids)
        if table == "people":
            same_role = [row.person_id for row in self._own_participations if row.role == reason.role]
            candidate_ids = dict.fromkeys([*sorted(named), *same_role])
            return [self._person_rows[key] for key in candidate_ids if key in self._person_rows]
        rows, column = (
            (self.reviews, "reviewer_id") if table == "reviews" else (self.authorships, "person_id")
        )
        own_rows = [row for row in rows if row.submission_id == self.submission_id]
        own_rows.sort(key=lambda row: getattr(row, column) not in named)
        related_ids = set(submission_ids) - {self.submission_id}
        related_rows = [row for row in rows if row.submission_id in related_ids]
        return own_rows + ([row for row in related_rows if getattr(row, column) in named] or related_rows)

    def _select_session_person_ids(self, reason: Reason) -> set[str]:
        """Return the people that ``reason`` counts or names, plus the submitters unless it names two."""
        named_ids = set(reason.people)
        for row_set in self.read_recorded_rows(reason):
            if row_set.table == "people":
                return named_ids.union(row["person_id"] for row in row_set.rows)
        if len(named_ids) == 2:
            return named_ids
        rows = (self.submissions[key] for key in self._list_submission_ids(reason) if key in self.submissions)
        return named_ids | ({row.submitter_id for row in rows} - {None})

    @property
    def _own_participations(self) -> list[Participation]:
        return [row for row in self.participations if row.submission_id == self.submission_id]

    @cached_property
    def _person_rows(self) -> dict[str, Row]:
        participant_ids = [row.person_id for row in self._own_participations]
        return read_people(self.context.connection, [*participant_ids, *self.named_people])

    @cached_property
    def _sessions(self) -> list[Row]:
        person_ids = {
            person_id
            for reason in self.reasons
            if reason.signal in SIGNALS and "events" in SIGNALS[reason.signal].tables
            for person_id in self._select_session_person_ids(reason)
        }
        rows = read_sessions(self.context.connection, person_ids)
        if self.context.is_unrestricted:
            return rows
        visible = self.context.read_visible_submissions(row.submission_id for row in rows)
        return [row for row in rows if row.submission_id is None or row.submission_id in visible]

    def _format_excerpt(self, table: str, records: list[dict[str, Any]], row_count: int) -> TableExcerpt:
        _ = get_translations(self.context.language).gettext
        columns = [name for name in COLUMN_LABELS if any(record.get(name) is not None for record in records)]
        person_ids = {record.get(column) for record in records for column in _PERSON_COLUMNS}
        people = read_person_names(self.context, person_ids)
        cells = [
            [self._format_cell(name, record.get(name), people) for name in columns] for record in records
        ]
        headers = [_(COLUMN_LABELS[name]) for name in columns]
        return TableExcerpt(_(TABLE_LABELS[table]), headers, cells, row_count - len(records))

    def _format_cell(self, column: str, value: object, people: dict[str, Person]) -> str:
        _ = get_translations(self.context.language).gettext
        if isinstance(value, datetime):
            return format_timestamp(self.localize_time(value))
        if isinstance(value, bool):
            return _("yes") if value else _("no")
        if not isinstance(value, str):
            return "" if value is None else str(value)
        if column in _PERSON_COLUMNS:
            return str(people[value])
        if column in ("decision", "recommendation"):
            return translate_code(value, self.context.language)
        return strip_system_prefix(value) if column == "submission_id" else value


def _select_relevant_sessions(sessions: list[Row], submission_ids: list[str]) -> list[Row]:
    """Return the sessions that share an IP address or device; else those on ``submission_ids``; else all."""
    people_by_identifier: dict[str, set[str]] = defaultdict(set)
    for row in sessions:
        for identifier in filter(None, (row.ip, row.device)):
            people_by_identifier[identifier].add(row.person_id)

    def count_shared(row: Row) -> int:
        return sum(
            len(people_by_identifier[identifier]) > 1 for identifier in filter(None, (row.ip, row.device))
        )

    relevant = (
        [row for row in sessions if count_shared(row)]
        or [row for row in sessions if row.submission_id in submission_ids]
        or sessions
    )
    return sorted(relevant, key=lambda row: (row.submission_id not in submission_ids, -count_shared(row)))

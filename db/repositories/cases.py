"""Stored cases: their numbers, submissions, people, events and attachments."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from db.bulk.frames import build_in_clause
from db.clock import get_utc_now
from db.repositories.records import read_rows_by_key
from db.tables.cases import (
    case_attachments,
    case_events,
    case_people,
    case_submissions,
    cases,
    saved_requests,
)
from db.tables.corrections import retired_submissions

SAVED_REQUEST_MAX_AGE = timedelta(days=1)


class PersonFinding(StrEnum):
    """An editor's conclusion about one person in one case. No verdict on a submission implies one."""

    RESPONSIBLE = "responsible"
    AFFECTED = "affected"
    CLEARED = "cleared"


class Outcome(StrEnum):
    """What the journal did at the end of a case."""

    NO_ACTION = "no_action"
    REVIEWED_AGAIN = "reviewed_again"
    REJECTED = "rejected"
    WITHDRAWN_BY_AUTHORS = "withdrawn_by_authors"
    CORRECTED = "corrected"
    EXPRESSION_OF_CONCERN = "expression_of_concern"
    RETRACTED = "retracted"
    OTHER = "other"


class CaseAction(StrEnum):
    TIP = "tip"
    ADD_SUBMISSIONS = "add_submissions"
    REMOVE_SUBMISSIONS = "remove_submissions"
    MERGE = "merge"
    SPLIT_TO = "split_to"
    SPLIT_FROM = "split_from"
    PERSON = "person"
    REMOVE_PERSON = "remove_person"
    ATTACH = "attach"
    REMOVE_ATTACHMENT = "remove_attachment"
    OUTCOME = "outcome"


class Membership(NamedTuple):
    case_number: int
    joined_at: datetime | None
    pinned: bool


@dataclass(frozen=True)
class CaseEvent:
    """One action on a case as a whole. See ``db.tables.cases.case_events``."""

    case_number: int
    revision: int
    at: datetime
    actor: str
    action: str
    note: str
    covered_ids: list[str]
    submission_ids: list[str] = field(default_factory=list)
    person_id: str | None = None
    other_case_number: int | None = None
    value: str | None = None


def create_cases(connection: Connection, count: int, revision: int = 0) -> range:
    """Insert ``count`` empty cases and return their numbers. The caller holds the review state lock."""
    first = connection.execute(select(func.coalesce(func.max(cases.c.case_number), 0))).scalar_one() + 1
    numbers = range(first, first + count)
    if numbers:
        connection.execute(insert(cases), [{"case_number": key, "revision": revision} for key in numbers])
    return numbers


def resolve_case_number(connection: Connection, case_number: int) -> int | None:
    """Return the number under which a case is now kept, which differs after a merge; None if unknown."""
    if not 0 < case_number < 2**31:
        return None
    current = func.coalesce(cases.c.merged_into, cases.c.case_number)
    return connection.scalar(select(current).where(cases.c.case_number == case_number))


def read_changed_case_numbers(connection: Connection, after: int) -> set[int]:
    """Return the cases that an editor changed after history revision ``after``."""
    return set(connection.scalars(select(cases.c.case_number).where(cases.c.revision > after)))


def mark_cases_changed(connection: Connection, case_numbers: Iterable[int], revision: int) -> None:
    condition = build_in_clause(connection, cases.c.case_number, case_numbers)
    connection.execute(update(cases).where(condition).values(revision=revision))


def read_memberships(
    connection: Connection, case_numbers: Iterable[int] | None = None
) -> dict[str, Membership]:
    """Return, by submission id, the members of these cases (None: of all cases)."""
    query = select(case_submissions)
    if case_numbers is not None:
        query = query.where(build_in_clause(connection, case_submissions.c.case_number, case_numbers))
    return {key: Membership(*values) for key, *values in connection.execute(query)}


def write_memberships(connection: Connection, memberships: Mapping[str, Membership]) -> None:
    """Insert or replace the membership of each submission id."""
    if memberships:
        condition = build_in_clause(connection, case_submissions.c.submission_id, memberships)
        connection.execute(delete(case_submissions).where(condition))
        rows = [{"submission_id": key, **membership._asdict()} for key, membership in memberships.items()]
        connection.execute(insert(case_submissions), rows)


def merge_case_rows(connection: Connection, source: int, target: int) -> None:
    """Move the submissions and people of case ``source`` to ``target``. A person's later finding is kept."""
    connection.execute(
        update(case_submissions).where(case_submissions.c.case_number == source).values(case_number=target)
    )
    rows = read_case_people(connection, case_numbers=[source, target])
    rows.sort(key=lambda row: (row.finding is not None, row.revision))
    connection.execute(delete(case_people).where(case_people.c.case_number == source))
    for row in {row.person_id: row for row in rows}.values():
        write_case_person(connection, target, row.person_id, row.finding, row.revision)
    condition = (cases.c.case_number == source) | (cases.c.merged_into == source)
    connection.execute(update(cases).where(condition).values(merged_into=target))


def read_case_people(
    connection: Connection,
    *,
    case_numbers: Collection[int] | None = None,
    person_ids: Collection[str] | None = None,
) -> list[Row]:
    """Return the ``case_people`` rows of these cases and people (None: any), without access control."""
    query = select(case_people).order_by(case_people.c.case_number, case_people.c.person_id)
    for column, values in ((case_people.c.case_number, case_numbers), (case_people.c.person_id, person_ids)):
        if values is not None:
            query = query.where(build_in_clause(connection, column, values))
    return list(connection.execute(query))


def write_case_person(
    connection: Connection, case_number: int, person_id: str, finding: str | None, revision: int
) -> None:
    delete_case_person(connection, case_number, person_id)
    connection.execute(
        insert(case_people).values(
            case_number=case_number, person_id=person_id, finding=finding, revision=revision
        )
    )


def delete_case_person(connection: Connection, case_number: int, person_id: str) -> None:
    connection.execute(delete(case_people).filter_by(case_number=case_number, person_id=person_id))


def append_case_event(connection: Connection, event: CaseEvent) -> None:
    connection.execute(insert(case_events).values(vars(event)))


def read_case_events(connection: Connection, case_number: int) -> list[CaseEvent]:
    """Return the events of a case and of the cases merged into it, oldest first."""
    numbers = select(cases.c.case_number).where(
        (cases.c.case_number == case_number) | (cases.c.merged_into == case_number)
    )
    query = select(case_events).where(case_events.c.case_number.in_(numbers))
    query = query.order_by(case_events.c.revision, case_events.c.case_number)
    return [CaseEvent(**row._asdict()) for row in connection.execute(query)]


def write_attachment(connection: Connection, attachment_id: int, file_name: str, content: bytes) -> None:
    connection.execute(
        insert(case_attachments).values(
            attachment_id=attachment_id, file_name=file_name, byte_count=len(content), content=content
        )
    )


def read_attachment_metadata(connection: Connection, attachment_ids: Iterable[int]) -> dict[int, Row]:
    """Return ``file_name`` and ``byte_count`` by id, for the attachments that have not been deleted."""
    query = select(*case_attachments.c["attachment_id", "file_name", "byte_count"])
    rows = read_rows_by_key(connection, query, case_attachments.c.attachment_id, attachment_ids)
    return {row.attachment_id: row for row in rows}


def read_attachment_content(connection: Connection, attachment_id: int) -> bytes:
    query = select(case_attachments.c.content).filter_by(attachment_id=attachment_id)
    return connection.execute(query).scalar_one()


def delete_attachment(connection: Connection, attachment_id: int) -> None:
    connection.execute(delete(case_attachments).filter_by(attachment_id=attachment_id))


def read_retirement_times(connection: Connection, submission_ids: Iterable[str]) -> dict[str, datetime]:
    """Return when each submission was found deleted at its source, for those that were."""
    key = retired_submissions.c.submission_id
    rows = read_rows_by_key(connection, select(retired_submissions), key, submission_ids)
    return {row.submission_id: row.retired_at for row in rows}


def claim_request_key(connection: Connection, request_key: str) -> bool:
    """Store ``request_key`` and return True, or return False if a committed transaction has stored it."""
    now = get_utc_now()
    connection.execute(delete(saved_requests).where(saved_requests.c.saved_at < now - SAVED_REQUEST_MAX_AGE))
    if connection.execute(select(saved_requests).filter_by(request_key=request_key)).first():
        return False
    connection.execute(insert(saved_requests).values(request_key=request_key, saved_at=now))
    return True

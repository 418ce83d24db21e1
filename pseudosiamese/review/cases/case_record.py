"""What editors have recorded on a case as a whole, limited to what the reader may see.

An event covers the members that its author could see. Its note and its file are shown only to a reader who
can see all of those, because either may quote any of them.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime

from db.repositories.cases import (
    CaseAction,
    CaseEvent,
    Outcome,
    PersonFinding,
    read_attachment_metadata,
    read_case_events,
    read_case_people,
)
from db.repositories.records import read_participations
from pseudosiamese.review.cases.reasons import Person, read_person_names
from pseudosiamese.review.i18n import N_, get_translations
from pseudosiamese.review.permissions import RequestContext

REDACTED_NOTE = N_("[This note also covers submissions outside your view.]")


@dataclass(frozen=True)
class CasePerson:
    """A person whom an editor has added to a case."""

    person: Person
    finding: PersonFinding | None  # None while undecided.
    note: str
    actor: str
    at: datetime


@dataclass(frozen=True)
class Attachment:
    attachment_id: int
    file_name: str
    byte_count: int
    note: str
    actor: str
    at: datetime


@dataclass(frozen=True)
class CaseOutcome:
    outcome: Outcome
    note: str
    actor: str
    at: datetime


@dataclass(frozen=True)
class CaseRecord:
    events: list[CaseEvent] = field(default_factory=list)  # Redacted, oldest first.
    people: list[CasePerson] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    outcome: CaseOutcome | None = None


def read_case_record(context: RequestContext, case_number: int, member_ids: Collection[str]) -> CaseRecord:
    """Return the record of a case, of which the account may see the members ``member_ids``."""
    connection = context.connection
    # A split copies the events on people, so after a merge one can occur twice.
    events = list(
        {
            (event.revision, event.action): event for event in read_case_events(connection, case_number)
        }.values()
    )
    if not events:
        return CaseRecord()
    if not context.is_unrestricted:
        events = _redact_events(context, events, member_ids)
    person_events = {event.revision: event for event in events if event.action == CaseAction.PERSON}
    rows = [
        row
        for row in read_case_people(connection, case_numbers=[case_number])
        if row.revision in person_events
    ]
    names = read_person_names(context, (row.person_id for row in rows))
    attach_events = {event.revision: event for event in events if event.action == CaseAction.ATTACH}
    outcome_events = [event for event in events if event.action == CaseAction.OUTCOME]
    return CaseRecord(
        events=events,
        people=[
            CasePerson(
                names[row.person_id],
                row.finding and PersonFinding(row.finding),
                *_get_attribution(person_events[row.revision]),
            )
            for row in rows
        ],
        attachments=[
            Attachment(key, row.file_name, row.byte_count, *_get_attribution(attach_events[key]))
            for key, row in sorted(read_attachment_metadata(connection, attach_events).items())
        ],
        outcome=next(
            (
                CaseOutcome(Outcome(event.value or ""), *_get_attribution(event))
                for event in reversed(outcome_events)
            ),
            None,
        ),
    )


def _get_attribution(event: CaseEvent) -> tuple[str, str, datetime]:
    return event.note, event.actor, event.at


def _redact_events(
    context: RequestContext, events: list[CaseEvent], member_ids: Collection[str]
) -> list[CaseEvent]:
    """Drop the events whose subject is hidden, and redact the notes that cover hidden members."""
    visible_ids = context.read_visible_submissions(
        {key for event in events for key in (*event.covered_ids, *event.submission_ids)}
    ).keys()
    participations = read_participations(
        context.connection,
        submission_ids=member_ids,
        person_ids={event.person_id for event in events if event.person_id},
    )
    participant_ids = {row.person_id for row in participations if row.part != "named"}
    redacted_note = get_translations(context.language).gettext(REDACTED_NOTE)
    redacted = []
    for event in events:
        if visible_ids >= {*event.covered_ids, *event.submission_ids}:
            redacted.append(event)
            continue
        covered_ids = [key for key in event.covered_ids if key in visible_ids]
        submission_ids = [key for key in event.submission_ids if key in visible_ids]
        if event.action in (CaseAction.PERSON, CaseAction.REMOVE_PERSON):
            is_visible = event.person_id in participant_ids
        elif event.action in (CaseAction.ATTACH, CaseAction.REMOVE_ATTACHMENT):
            is_visible = False
        else:
            is_visible = bool(submission_ids if event.submission_ids else covered_ids)
        if is_visible:
            note = event.note and redacted_note
            redacted.append(replace(event, note=note, covered_ids=covered_ids, submission_ids=submission_ids))
    return redacted

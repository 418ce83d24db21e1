"""Actions on a case as a whole: tips, its submissions and people, merges, splits, files and the outcome."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from db.clock import get_utc_now
from db.repositories import cases as repository
from db.repositories.accounts import Account
from db.repositories.case_history import acquire_next_revision
from db.repositories.cases import CaseAction, CaseEvent, Membership, Outcome, PersonFinding
from db.repositories.records import find_person_ids, find_submission_ids, read_participations
from pseudosiamese.review.cases.detail import Case, read_case, read_case_by_number
from pseudosiamese.review.cases.reasons import filter_visible_people
from pseudosiamese.review.cases.transactions import (
    ActionTarget,
    ensure_case_number,
    lock_case,
    reject_repeated_request,
    validate_note,
)
from pseudosiamese.review.errors import InvalidFieldError, NotFoundError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext, open_write_context
from pseudosiamese.review.service import ReviewService

MAX_SUBMISSIONS_PER_ACTION = 200
MAX_ATTACHMENT_BYTES = 10 * 2**20
MAX_FILE_NAME_LENGTH = 150
ATTACHMENT_SIZE_MESSAGE = N_("A file holds at most 10 MB. Compress it, or attach it in parts.")


def record_tip(
    service: ReviewService,
    account: Account,
    submission_ids: Sequence[str],
    note: str,
    request_key: str | None = None,
) -> None:
    """Open a case on ``submission_ids``. If some are in a case already, it gets the tip and the rest."""
    note = validate_note(note)
    with open_write_context(service, account) as context:
        reject_repeated_request(context, request_key)
        stored_ids = _resolve_submission_ids(context, submission_ids)
        queued = context.rows["case"][context.rows.index.isin(stored_ids)]
        if queued.nunique() > 1:
            raise InvalidFieldError(
                "submissions",
                N_("These submissions are in different cases. Merge those first, or record a tip on each."),
            )
        editor = _CaseEditor(context, read_case(context, queued.index[0] if len(queued) else stored_ids[0]))
        editor.move_submissions_here(stored_ids)
        # The tip is about the submissions that it names, whatever else their case holds.
        editor.record_event(CaseAction.TIP, note, covered_ids=stored_ids, submission_ids=stored_ids)


def add_submissions(
    service: ReviewService,
    account: Account,
    target: ActionTarget,
    submission_ids: Sequence[str],
    note: str = "",
) -> None:
    """Add submissions to the case. One that is in another case is moved, with its verdict."""
    with _edit_case(service, account, target) as editor:
        stored_ids = _resolve_submission_ids(editor.context, submission_ids)
        added_ids = [key for key in stored_ids if key not in editor.member_ids]
        if not added_ids:
            raise InvalidFieldError("submissions", N_("These submissions are in this case already."))
        editor.move_submissions_here(added_ids)
        editor.record_event(CaseAction.ADD_SUBMISSIONS, note, submission_ids=added_ids)


def remove_submissions(
    service: ReviewService,
    account: Account,
    target: ActionTarget,
    submission_ids: Sequence[str],
    note: str = "",
) -> None:
    """Take submissions out of the case. Each becomes a case of its own, so that no run puts it back."""
    with _edit_case(service, account, target) as editor:
        removed_ids = editor.select_leaving_members(submission_ids)
        editor.record_event(CaseAction.REMOVE_SUBMISSIONS, note, submission_ids=removed_ids)
        for submission_id in removed_ids:
            editor.move_to_new_case([submission_id], pinned=False)


def split_case(
    service: ReviewService,
    account: Account,
    target: ActionTarget,
    submission_ids: Sequence[str],
    note: str = "",
) -> None:
    """Move submissions to one new case, together with the findings on the people who took part in them."""
    with _edit_case(service, account, target) as editor:
        moved_ids = editor.select_leaving_members(submission_ids)
        number = editor.move_to_new_case(moved_ids, pinned=True)
        editor.member_ids = [key for key in editor.member_ids if key not in moved_ids]
        editor.copy_people(moved_ids, number)
        event = editor.record_event(
            CaseAction.SPLIT_TO, note, submission_ids=moved_ids, other_case_number=number
        )
        repository.append_case_event(
            editor.connection,
            replace(event, case_number=number, other_case_number=editor.number, action=CaseAction.SPLIT_FROM),
        )


def merge_cases(
    service: ReviewService,
    account: Account,
    target: ActionTarget,
    case_numbers: Sequence[int],
    note: str = "",
) -> None:
    """Move everything in the cases ``case_numbers`` into the target's case. Their numbers then lead to it."""
    with _edit_case(service, account, target) as editor:
        try:
            others = [read_case_by_number(editor.context, number) for number in set(case_numbers)]
        except NotFoundError:
            raise InvalidFieldError("case_numbers", N_("None of your cases has that number.")) from None
        others_by_number = {case.case_number: case for case in others if case.case_number}
        if not others_by_number or editor.number in others_by_number:
            raise InvalidFieldError("case_numbers", N_("Give the number of another case."))
        for number, other in sorted(others_by_number.items()):
            editor.merge_case(number, [member.submission.stored_id for member in other.members], note)


def set_person_finding(
    service: ReviewService,
    account: Account,
    target: ActionTarget,
    person: str,
    finding: PersonFinding | None,
    note: str = "",
) -> None:
    """Add ``person`` (an id or an email) to the case, or change their finding. A finding needs a note."""
    note = validate_note(note, required=finding is not None)
    with _edit_case(service, account, target) as editor:
        person_id = _resolve_person_id(editor.context, editor.case, person.strip())
        repository.write_case_person(editor.connection, editor.number, person_id, finding, editor.revision)
        editor.record_event(CaseAction.PERSON, note, person_id=person_id, value=finding)


def remove_person(
    service: ReviewService, account: Account, target: ActionTarget, person: str, note: str = ""
) -> None:
    """Remove ``person`` and their finding from the case. The history keeps both."""
    with _edit_case(service, account, target) as editor:
        person_id = _resolve_person_id(editor.context, editor.case, person.strip())
        if all(listed.person.stored_id != person_id for listed in editor.case.people):
            raise InvalidFieldError("person", N_("That person is not in this case."))
        repository.delete_case_person(editor.connection, editor.number, person_id)
        editor.record_event(CaseAction.REMOVE_PERSON, note, person_id=person_id)


def attach_file(
    service: ReviewService,
    account: Account,
    target: ActionTarget,
    file_name: str,
    content: bytes,
    note: str = "",
) -> None:
    """Store a file of at most ``MAX_ATTACHMENT_BYTES`` with the case."""
    if not content:
        raise InvalidFieldError("file", N_("Choose a file that is not empty."))
    if len(content) > MAX_ATTACHMENT_BYTES:
        raise InvalidFieldError("file", ATTACHMENT_SIZE_MESSAGE)
    base_name = "".join(filter(str.isprintable, re.split(r"[/\\]", file_name)[-1])).strip()
    with _edit_case(service, account, target) as editor:
        repository.write_attachment(
            editor.connection, editor.revision, base_name[-MAX_FILE_NAME_LENGTH:] or "file", content
        )
        editor.record_event(CaseAction.ATTACH, note)


def remove_attachment(
    service: ReviewService, account: Account, target: ActionTarget, attachment_id: int, note: str = ""
) -> None:
    """Delete a file's name and content. The history keeps that a file was attached and deleted."""
    with _edit_case(service, account, target) as editor:
        repository.delete_attachment(
            editor.connection, editor.case.get_attachment(attachment_id).attachment_id
        )
        editor.record_event(CaseAction.REMOVE_ATTACHMENT, note)


def record_outcome(
    service: ReviewService, account: Account, target: ActionTarget, outcome: Outcome, note: str = ""
) -> None:
    """Record what the journal did. It replaces any earlier outcome, and changes no verdict."""
    note = validate_note(note, required=outcome is Outcome.OTHER)
    with _edit_case(service, account, target) as editor:
        editor.record_event(CaseAction.OUTCOME, note, value=outcome)


class _CaseEditor:
    """Writes one action on a case, within the transaction of ``context``."""

    def __init__(self, context: RequestContext, case: Case) -> None:
        self.context, self.connection, self.case = context, context.connection, case
        self.revision = acquire_next_revision(self.connection)
        self.number = ensure_case_number(context, case, self.revision)
        self.member_ids = [member.submission.stored_id for member in case.members]  # Those that are visible.
        self._pin_members()

    def record_event(self, action: CaseAction, note: str, **details: Any) -> CaseEvent:
        """Append an event that, unless ``details`` says otherwise, covers the visible members."""
        note = validate_note(note, required=False)
        fields = self.number, self.revision, get_utc_now(), self.context.account.email, action, note
        event = replace(CaseEvent(*fields, sorted(self.member_ids)), **details)
        repository.append_case_event(self.connection, event)
        repository.mark_cases_changed(self.connection, [self.number], self.revision)
        return event

    def select_leaving_members(self, submission_ids: Sequence[str]) -> list[str]:
        """Return the stored ids of ``submission_ids``, which must be some but not all of the members."""
        stored_ids = _resolve_submission_ids(self.context, submission_ids)
        if not set(stored_ids) < set(self.member_ids):
            raise InvalidFieldError(
                "submissions", N_("Choose some of this case's submissions, and leave at least one.")
            )
        return stored_ids

    def move_to_new_case(self, submission_ids: Iterable[str], pinned: bool) -> int:
        (number,) = repository.create_cases(self.connection, 1, self.revision)
        membership = Membership(number, None, pinned)
        repository.write_memberships(self.connection, dict.fromkeys(submission_ids, membership))
        return number

    def move_submissions_here(self, submission_ids: Iterable[str]) -> None:
        """Make the submissions members. A case that would be left empty is merged into this one."""
        added_ids = [key for key in submission_ids if key not in self.member_ids]
        ids_by_case: dict[int, list[str]] = {}
        for submission_id in added_ids:
            previous = self.context.cache.memberships.get(submission_id)
            if previous and previous.case_number != self.number:
                ids_by_case.setdefault(previous.case_number, []).append(submission_id)
        for number, moved_ids in ids_by_case.items():
            if len(moved_ids) == len(repository.read_memberships(self.connection, [number])):
                self.merge_case(number, moved_ids, "")
            else:
                fields = (
                    number,
                    self.revision,
                    get_utc_now(),
                    self.context.account.email,
                    CaseAction.SPLIT_TO,
                    "",
                )
                event = CaseEvent(*fields, moved_ids, moved_ids, other_case_number=self.number)
                repository.append_case_event(self.connection, event)
                repository.mark_cases_changed(self.connection, [number], self.revision)
        membership = Membership(self.number, get_utc_now(), True)
        repository.write_memberships(self.connection, dict.fromkeys(added_ids, membership))
        self.member_ids = list(dict.fromkeys([*self.member_ids, *added_ids]))

    def merge_case(self, number: int, visible_ids: list[str], note: str) -> None:
        repository.merge_case_rows(self.connection, number, self.number)
        repository.mark_cases_changed(self.connection, [number], self.revision)
        self.member_ids += visible_ids
        self._pin_members()
        self.record_event(CaseAction.MERGE, note, submission_ids=visible_ids, other_case_number=number)
        self.revision = acquire_next_revision(self.connection)  # A case has one event per revision.

    def copy_people(self, moved_ids: Collection[str], new_number: int) -> None:
        """Copy the participants of ``moved_ids`` to the new case. Keep those who also take part here."""
        rows = {
            row.person_id: row
            for row in repository.read_case_people(self.connection, case_numbers=[self.number])
        }
        events = {
            event.revision: event for event in repository.read_case_events(self.connection, self.number)
        }
        moved, remaining = (
            {
                row.person_id
                for row in read_participations(self.connection, submission_ids=ids, person_ids=list(rows))
            }
            for ids in (moved_ids, repository.read_memberships(self.connection, [self.number]))
        )
        for row in map(rows.__getitem__, moved):
            repository.write_case_person(
                self.connection, new_number, row.person_id, row.finding, row.revision
            )
            repository.append_case_event(
                self.connection, replace(events[row.revision], case_number=new_number)
            )
            if row.person_id not in remaining:
                repository.delete_case_person(self.connection, self.number, row.person_id)

    def _pin_members(self) -> None:
        """Keep the members in the queue, so that the editor's work does not leave it as scores drift."""
        memberships = repository.read_memberships(self.connection, [self.number])
        unpinned_ids = (key for key in self.member_ids if not memberships[key].pinned)
        repository.write_memberships(
            self.connection, {key: memberships[key]._replace(pinned=True) for key in unpinned_ids}
        )


@contextmanager
def _edit_case(service: ReviewService, account: Account, target: ActionTarget) -> Iterator[_CaseEditor]:
    with lock_case(service, account, target) as (context, case):
        yield _CaseEditor(context, case)


def _resolve_submission_ids(context: RequestContext, requested_ids: Sequence[str]) -> list[str]:
    """Return the stored ids. A submission that the account may not see is reported as an unknown one is."""
    if not 0 < len(requested_ids) <= MAX_SUBMISSIONS_PER_ACTION:
        raise InvalidFieldError("submissions", N_("Give from 1 to 200 submissions."))
    matches = {key: find_submission_ids(context.connection, key) for key in requested_ids}
    visible = context.read_visible_submissions(key for keys in matches.values() for key in keys)
    matches = {requested: [key for key in keys if key in visible] for requested, keys in matches.items()}
    if unknown_ids := [requested for requested, keys in matches.items() if len(keys) != 1]:
        message = N_("Each id must match exactly one submission in your journals.")
        raise InvalidFieldError("submissions", message, unknown_ids)
    return list(dict.fromkeys(keys[0] for keys in matches.values()))


def _resolve_person_id(context: RequestContext, case: Case, requested: str) -> str:
    """Return the stored id of a person who is listed in ``case`` or takes part in a visible submission."""
    if any(listed.person.stored_id == requested for listed in case.people):
        return requested
    found_ids = find_person_ids(context.connection, requested) if requested else ()
    candidate_ids = filter_visible_people(context, list(found_ids))
    if requested in candidate_ids:
        return requested
    if len(candidate_ids) != 1:
        raise InvalidFieldError(
            "person", N_("Give an id or email that matches exactly one person in your journals.")
        )
    return candidate_ids.pop()

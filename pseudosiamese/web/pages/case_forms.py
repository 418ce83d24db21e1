"""The forms of the case page and the tip page, and their conversion into actions."""

import hashlib
import re
from datetime import date
from typing import Annotated, Literal

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator

from db.repositories.accounts import Account
from db.repositories.case_history import Status
from db.repositories.cases import Outcome, PersonFinding
from etl.signals import Kind
from pseudosiamese.review.cases import actions, editing
from pseudosiamese.review.cases.transactions import ActionTarget, Scope
from pseudosiamese.review.errors import InvalidFieldError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.service import ReviewService
from pseudosiamese.web.dependencies import BLANK_AS_NONE

UPDATE_ACTIONS = (
    "verdict",
    "note",
    "assignment",
)  # The buttons of the verdict form. Each saves all its fields.
SUCCESS_MESSAGES = {
    "verdict": N_("The verdict is saved."),
    "note": N_("The note is saved."),
    "assignment": N_("The assignment is saved."),
    "follow_up": N_("The follow-up date is saved."),
    "undo": N_("The last step is undone."),
    "attach": N_("The file is attached."),
    "outcome": N_("The outcome is saved."),
}
DEFAULT_SUCCESS_MESSAGE = N_("The change is saved.")
# A draft holds the checked boxes as lines.
CheckedIds = Annotated[
    list[str], BeforeValidator(lambda value: value.split("\n") if isinstance(value, str) else value)
]


class EditorForm(BaseModel):
    """Typed fields are plain text here, so that an invalid one is reported with the rest kept."""

    version: str = ""
    note: str = ""
    submissions: str = ""

    @property
    def submission_ids(self) -> list[str]:
        return [key for part in re.split(r"[\r\n,;，；、]", self.submissions) if (key := part.strip(" \t"))]

    def compute_request_key(self, account: Account, *details: object) -> str:
        """Return a hash that is equal only if this account sends this form again, unchanged."""
        content = account.email, account.stamp, self.model_dump(exclude={"file"}), details
        return hashlib.sha256(repr(content).encode()).hexdigest()


class CaseForm(EditorForm):
    """The fields of every form on the case page. ``action`` says which form was sent."""

    action: Literal[
        "verdict", "note", "assignment", "undo", "add_submissions", "remove_submissions", "split", "merge",
        "person", "remove_person", "attach", "remove_attachment", "outcome",
    ] = "verdict"  # fmt: skip
    scope: Scope | None = None
    status: Annotated[Status | None, BLANK_AS_NONE] = None
    kind: Annotated[Kind | None, BLANK_AS_NONE] = None
    follow_up: str = ""
    assignee: str = ""
    # The values that the page showed. A field that still has its value changes no other submission.
    shown_follow_up: str = ""
    shown_assignee: str = ""
    members: CheckedIds = []
    case_numbers: str = ""
    linked_cases: CheckedIds = []
    person: str = ""
    other_person: str = ""
    finding: Annotated[PersonFinding | None, BLANK_AS_NONE] = None
    attachment: int = 0
    file: UploadFile | None = None
    outcome: Annotated[Outcome | None, BLANK_AS_NONE] = None

    @property
    def success_message(self) -> str:
        action = self._build_update().action if self.action in UPDATE_ACTIONS else self.action
        return SUCCESS_MESSAGES.get(action, DEFAULT_SUCCESS_MESSAGE)

    @property
    def has_input(self) -> bool:
        """Whether anything was typed or chosen in the verdict form."""
        shown_values = self.shown_follow_up, self.shown_assignee
        return bool(self.status or self.note.strip() or (self.follow_up, self.assignee) != shown_values)

    def save(self, service: ReviewService, account: Account, submission_id: str) -> None:
        content = self.file.file.read(editing.MAX_ATTACHMENT_BYTES + 1) if self.file else b""
        request_key = self.compute_request_key(account, submission_id, hashlib.sha256(content).digest())
        arguments = (
            service,
            account,
            ActionTarget(submission_id, self.version, self.scope or "submission", request_key),
        )
        match self.action:
            case "undo":
                actions.undo_last_action(*arguments)
            case "add_submissions":
                editing.add_submissions(*arguments, self.submission_ids, self.note)
            case "remove_submissions":
                editing.remove_submissions(*arguments, self.members, self.note)
            case "split":
                editing.split_case(*arguments, self.members, self.note)
            case "merge":
                editing.merge_cases(*arguments, self._parse_case_numbers(), self.note)
            case "person":
                editing.set_person_finding(*arguments, self._get_person(), self.finding, self.note)
            case "remove_person":
                editing.remove_person(*arguments, self._get_person(), self.note)
            case "attach":
                editing.attach_file(*arguments, (self.file and self.file.filename) or "", content, self.note)
            case "remove_attachment":
                editing.remove_attachment(*arguments, self.attachment)
            case "outcome":
                if self.outcome is None:
                    raise InvalidFieldError("outcome", N_("Choose an outcome."))
                editing.record_outcome(*arguments, self.outcome, self.note)
            case _:
                actions.save_update(*arguments, self._build_update())

    def _build_update(self) -> actions.Update:
        if self.action == "verdict" and self.status is None:
            raise InvalidFieldError("status", N_("Choose a verdict."))
        try:
            follow_up = date.fromisoformat(self.follow_up) if self.follow_up else None
        except ValueError:
            raise InvalidFieldError("follow_up", actions.FOLLOW_UP_MESSAGE) from None
        is_date_changed = self.follow_up != self.shown_follow_up
        if self.status and self.status.closed and not is_date_changed:
            follow_up = None  # The date was for the reply that this verdict ends the wait for.
        has_other_input = bool(self.status or is_date_changed or self.note.strip())
        return actions.Update(
            note=self.note,
            status=self.status,
            kind=self.kind,
            follow_up=follow_up,
            sets_follow_up=is_date_changed,
            assignee=self.assignee or None,
            # Saving nothing but the assignee that is shown gives it to the whole scope.
            sets_assignee=self.assignee != self.shown_assignee or bool(self.assignee and not has_other_input),
        )

    def _get_person(self) -> str:
        if self.person and self.other_person.strip():
            raise InvalidFieldError("person", N_("Choose a person from the list or type one, not both."))
        return self.person or self.other_person

    def _parse_case_numbers(self) -> list[int]:
        words = [*re.findall(r"[^\s,;，；、#]+", self.case_numbers), *self.linked_cases]
        if not all(re.fullmatch(r"\d{1,9}", word) for word in words):
            raise InvalidFieldError("case_numbers", N_("Give the number of another case."))
        return list(map(int, words))

"""The write transaction of an action on a case, with its checks for conflicts and repeated requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from db.clock import get_utc_now
from db.repositories.accounts import Account
from db.repositories.cases import (
    Membership,
    claim_request_key,
    create_cases,
    read_changed_case_numbers,
    write_memberships,
)
from pseudosiamese.review.cases.detail import Case, read_case
from pseudosiamese.review.cases.responsibility import sync_case_entries
from pseudosiamese.review.errors import InvalidFieldError, RepeatedRequestError, VersionConflictError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext, open_write_context
from pseudosiamese.review.service import ReviewService

MAX_NOTE_LENGTH = 10_000

Scope = Literal["submission", "undecided", "case"]


@dataclass(frozen=True)
class ActionTarget:
    """What an action applies to: one submission, the members of its case that are not closed, or all."""

    submission_id: str
    version: str  # `Case.version` when the editor read the case.
    scope: Scope = "submission"
    request_key: str | None = None  # Equal for a request and its repetitions.


@contextmanager
def lock_case(
    service: ReviewService, account: Account, target: ActionTarget
) -> Iterator[tuple[RequestContext, Case]]:
    """Yield the case under the review state lock, unless its version differs from ``target.version``."""
    with open_write_context(service, account) as context:
        reject_repeated_request(context, target.request_key)
        case = read_case(context, target.submission_id)
        if case.version != target.version:
            raise VersionConflictError(
                N_(
                    "Nothing was saved: since you opened this case, someone has acted on it or a run has"
                    " brought new evidence. Read it as it now stands, then save again."
                )
            )
        yield context, case
        changed_numbers = read_changed_case_numbers(context.connection, after=context.cache.revision)
        sync_case_entries(context.connection, changed_numbers | {case.case_number or 0}, account.email)


def reject_repeated_request(context: RequestContext, request_key: str | None) -> None:
    """Raise ``RepeatedRequestError`` if a request with ``request_key`` has been saved."""
    if request_key and not claim_request_key(context.connection, request_key):
        raise RepeatedRequestError


def ensure_case_number(context: RequestContext, case: Case, revision: int) -> int:
    """Return the case's number. A submission that was never flagged gets one at the first action on it."""
    if case.case_number is not None:
        return case.case_number
    (number,) = create_cases(context.connection, 1, revision)
    write_memberships(
        context.connection, {case.focus.submission.stored_id: Membership(number, get_utc_now(), False)}
    )
    return number


def validate_note(note: str, *, required: bool = True) -> str:
    """Return ``note`` without surrounding space. A browser's CRLF counts as one character."""
    note = note.replace("\r\n", "\n").replace("\0", "").strip()
    if required and not note:
        raise InvalidFieldError("note", N_("Write a note that gives your reason."))
    if len(note) > MAX_NOTE_LENGTH:
        raise InvalidFieldError(
            "note", N_("A note holds at most 10,000 characters. Shorten it, or add the rest as another note.")
        )
    return note

"""Validation of the reasons and dates that users type for entries and rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime

from db.errors import InputError
from pseudosiamese.review.errors import InvalidFieldError
from pseudosiamese.review.i18n import N_

MAX_REASON_LENGTH = 1_000


def validate_reason(reason: str, *, required: bool = True, label: str = "") -> str:
    """Return ``reason`` as one line. ``label`` says in an error where it comes from."""
    reason = " ".join(reason.replace("\0", "").split())
    if (required and not reason) or len(reason) > MAX_REASON_LENGTH:
        raise InvalidFieldError(
            "reason", N_("Give a reason, of at most 1,000 characters."), [label] if label else []
        )
    return reason


def parse_expiry(until: str | date | None, label: str = "") -> date | None:
    """Return the date, or None if ``until`` is empty."""
    try:
        return datetime.fromisoformat(str(until).strip()).date() if until else None
    except ValueError:
        message = N_("Write the date as year-month-day, such as 2030-12-31.")
        raise InvalidFieldError("until", message, [label or str(until)]) from None


@contextmanager
def name_invalid_parameter() -> Iterator[None]:
    """Put the field and its values, which a form shows beside the message, into the message itself."""
    try:
        yield
    except InvalidFieldError as error:
        values = f" ({'; '.join(error.values)})" if error.values else ""
        raise InputError(f"{error.field_name} is not valid{values}. {error} Nothing was saved.") from None

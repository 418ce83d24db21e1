"""Exceptions of the review queue. The web application maps each to an HTTP status."""

from collections.abc import Sequence

from db.errors import InputError


class NotFoundError(LookupError):
    """The submission or person does not exist, or the account may not know that it exists."""


class InvalidActionError(InputError):
    """An editor's request cannot be carried out. The message is shown to them, and is a gettext key."""


class VersionConflictError(InvalidActionError):
    """The case has changed since the editor read it."""


class InvalidFieldError(InvalidActionError):
    """The value of the form field ``field_name`` is not valid. ``values`` are the offending parts of it."""

    def __init__(self, field_name: str, message: str, values: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.field_name, self.values = field_name, values


class RepeatedRequestError(Exception):
    """The same request has already been saved, as after a double click. It was not carried out again."""

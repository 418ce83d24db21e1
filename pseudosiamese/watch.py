"""The watch list: people, emails, ORCIDs, private mail domains and DOIs whose later appearance is flagged."""

import builtins
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from db.engine import open_database
from db.errors import InputError
from pseudosiamese.review.permissions import OPERATOR, open_read_context
from pseudosiamese.review.policies import watch_list
from pseudosiamese.review.policies.inputs import name_invalid_parameter, parse_expiry
from pseudosiamese.review.policies.watch_import import read_watch_file
from pseudosiamese.review.policies.watch_list import WatchEntry, WatchRequest
from pseudosiamese.review.service import ReviewService

__all__ = ["WatchEntry", "add", "import_entries", "list", "remove"]


def add(
    value: str, *, reason: str, until: str | date | None = None, db: str | Path | None = None
) -> WatchEntry:
    """Watch ``value`` to the end of the day ``until``, by default for three years.

    Adding a value again changes its reason and expiry.
    """
    with name_invalid_parameter():
        return _add_entries([WatchRequest(value, reason, parse_expiry(until))], db)[0]


def import_entries(
    file: str | Path, *, reason: str = "", until: str | date | None = None, db: str | Path | None = None
) -> builtins.list[WatchEntry]:
    """Watch every value of a file with the columns value, reason and until, or none if one is not valid."""
    with name_invalid_parameter():
        return _add_entries(read_watch_file(file, reason, parse_expiry(until)), db)


def list(*, all: bool = False, db: str | Path | None = None) -> builtins.list[WatchEntry]:
    """Return the entries that apply today or ``all`` of them, newest first."""
    with open_read_context(_open_service(db)) as context:
        return watch_list.read_watch_list(context, include_ended=all)


def remove(value: str | int, *, reason: str = "", db: str | Path | None = None) -> builtins.list[WatchEntry]:
    """End every entry for ``value``, or the entry with that number, and return them."""
    service = _open_service(db)
    with open_read_context(service) as context:
        entry_ids = watch_list.find_entry_ids(context, f"#{value}" if isinstance(value, int) else value)
    if not entry_ids:
        raise InputError(
            f"value={value!r} is not on the watch list. Pass a value or entry that `watch list` shows."
        )
    with name_invalid_parameter():
        watch_list.remove_entries(service, OPERATOR, entry_ids, reason)
    return watch_list.reload_entries(service, OPERATOR, entry_ids)


def _add_entries(requests: Sequence[WatchRequest], db: str | Path | None) -> builtins.list[WatchEntry]:
    service = _open_service(db)
    return watch_list.reload_entries(
        service, OPERATOR, set(watch_list.add_entries(service, OPERATOR, requests))
    )


def _open_service(db: str | Path | None) -> ReviewService:
    return ReviewService(open_database(db, create=False))

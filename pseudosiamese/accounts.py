"""Management of the accounts that sign in to the review queue, and of their permissions."""

import re
import secrets
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import Connection, Engine

from db.engine import begin_read, open_database
from db.repositories.accounts import (
    Account,
    delete_account,
    insert_account,
    read_account,
    read_accounts,
    update_account,
)
from db.repositories.case_history import unassign_submissions
from db.repositories.records import read_journals
from db.repositories.review_state import lock_review_state
from pseudosiamese.review.auth import credentials
from pseudosiamese.review.auth.conflicts_of_interest import ConflictCache
from pseudosiamese.review.errors import InvalidActionError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import open_read_context
from pseudosiamese.review.queue.unseen_cases import describe_unseen_cases
from pseudosiamese.review.service import ReviewService

__all__ = [
    "Account",
    "add",
    "change",
    "get_warnings",
    "invite",
    "password",
    "remove",
    "show",
    "token",
    "unmatched",
]

Database = str | Path | Engine | None

OPERATOR_ACTOR = "operator"  # The actor of history entries that no account made.
_MAX_NAME_LENGTH = 200
_MAX_SUGGESTED_JOURNALS = 30  # Listed in the error for an unknown journal.


def add(
    email: str,
    *,
    name: str = "",
    password: str | None = None,
    journals: Sequence[str] = (),
    all_journals: bool = False,
    people: Sequence[str] = (),
    administrator: bool = False,
    db: Database = None,
) -> Account:
    """Create an account for some ``journals``, or for all. Without a password it needs an invitation.

    ``people`` are the holder's own ids in the log, where ``email`` would not find them.
    """
    email = email.strip().lower()
    if not re.fullmatch(r"[^@\s]{1,100}@[^@\s]{1,150}", email):
        raise InvalidActionError(
            N_("That is not an email address. Use the one that the editorial system has.")
        )
    password_hash = None if password is None else credentials.hash_password(password)
    with lock_review_state(_get_engine(db)) as connection:
        if read_account(connection, email):
            raise InvalidActionError(N_("There is already an account with that email."))
        permissions = (
            administrator,
            _validate_journals(connection, journals, all_journals),
            _sort_unique(people),
        )
        account = Account(
            email,
            name.strip()[:_MAX_NAME_LENGTH] or email,
            *permissions,
            password_hash,
            stamp=credentials.generate_security_stamp(),
        )
        insert_account(connection, account)
    return account


def show(*, db: Database = None) -> list[Account]:
    """Return every account."""
    with begin_read(_get_engine(db)) as connection:
        return read_accounts(connection)


def unmatched(email: str, *, db: Database = None) -> list[str]:
    """Return the account's ``people`` that are not in the log, preceded by its email if nothing matches.

    Cases that name a holder who is not found cannot be hidden from them.
    """
    with begin_read(_get_engine(db)) as connection:
        account, conflicts = _require_account(connection, email), ConflictCache()

        def is_in_log(*identifiers: str) -> bool:
            return conflicts.get_conflicts(connection, identifiers).appears_in_log

        unmatched_ids = [person_id for person_id in account.people if not is_in_log(person_id)]
        return unmatched_ids if is_in_log(*account.known_as) else [account.email, *unmatched_ids]


def get_warnings(*, db: Database = None) -> list[str]:
    """Return a message if some open cases are hidden from every account."""
    with open_read_context(ReviewService(_get_engine(db))) as context:
        return describe_unseen_cases(context)


def change(
    email: str,
    *,
    journals: Sequence[str] | None = None,
    all_journals: bool = False,
    people: Sequence[str] | None = None,
    administrator: bool | None = None,
    db: Database = None,
) -> None:
    """Change an account's permissions, from its next request. Omitted arguments keep their values."""
    with lock_review_state(_get_engine(db)) as connection:
        account = _require_account(connection, email)
        changes: dict[str, Any] = {
            "people": account.people if people is None else _sort_unique(people),
            "administrator": account.administrator if administrator is None else administrator,
        }
        if journals is not None or all_journals:
            changes["journals"] = _validate_journals(
                connection, journals or (), all_journals, account.journals or ()
            )
        update_account(connection, account.email, **changes)
        _require_remaining_administrator(connection, account)


def remove(email: str, *, db: Database = None) -> None:
    """Delete an account. Its cases become unassigned, and its verdicts stay in the history."""
    with lock_review_state(_get_engine(db)) as connection:
        account = _require_account(connection, email)
        unassign_submissions(connection, account.email, OPERATOR_ACTOR)
        delete_account(connection, account.email)
        _require_remaining_administrator(connection, account)


def invite(email: str, *, link: str = "http://127.0.0.1:8000", db: Database = None) -> str:
    """Return a URL under ``link`` at which the holder can choose a password, once and within a week.

    It cancels the account's earlier links.
    """
    with lock_review_state(_get_engine(db)) as connection:
        code = credentials.create_invitation_code(connection, _require_account(connection, email))
    return f"{link.rstrip('/')}/invitation?{urlencode({'code': code})}"


def password(email: str, password: str, *, db: Database = None) -> Account:
    """Set a password. This revokes the account's sessions, invitations and token."""
    changes = {
        "password_hash": credentials.hash_password(password),
        "stamp": credentials.generate_security_stamp(),
    }
    with lock_review_state(_get_engine(db)) as connection:
        update_account(connection, _require_account(connection, email).email, token_hash=None, **changes)
        return _require_account(connection, email)


def token(email: str, *, db: Database = None) -> str:
    """Return a new token for the JSON API, which replaces any earlier one. Only its hash is stored."""
    new_token = secrets.token_urlsafe(32)
    with lock_review_state(_get_engine(db)) as connection:
        account = _require_account(connection, email)
        update_account(connection, account.email, token_hash=credentials.hash_token(new_token))
    return new_token


def _validate_journals(
    connection: Connection, journals: Sequence[str], all_journals: bool, current_journals: Sequence[str] = ()
) -> list[str] | None:
    """Return the value for ``Account.journals``. Each must be in the log or in ``current_journals``."""
    if all_journals == bool(journals):
        raise InvalidActionError(N_("Choose either some journals or all of them."))
    log_journals = read_journals(connection)
    if unknown_journals := set(_sort_unique(journals)).difference(log_journals, current_journals):
        suggestions = (
            "; ".join(
                get_close_matches(min(unknown_journals), log_journals, n=_MAX_SUGGESTED_JOURNALS, cutoff=0)
            )
            or "none yet"
        )
        raise InvalidActionError(
            f"The log has no journal {min(unknown_journals)!r}. Its journals, nearest first: {suggestions}."
        )
    return None if all_journals else _sort_unique(journals)


def _sort_unique(values: Sequence[str]) -> list[str]:
    return sorted({values} if isinstance(values, str) else set(values))


def _require_account(connection: Connection, email: str) -> Account:
    if account := read_account(connection, email.strip().lower()):
        return account
    raise InvalidActionError(N_("There is no account with that email."))


def _require_remaining_administrator(connection: Connection, changed_account: Account) -> None:
    if (
        changed_account.administrator
        and changed_account.password_hash
        and not credentials.has_administrator(connection)
    ):
        raise InvalidActionError(N_("That is the only administrator. Appoint another one first."))


def _get_engine(db: Database) -> Engine:
    return db if isinstance(db, Engine) else open_database(db, create=False)

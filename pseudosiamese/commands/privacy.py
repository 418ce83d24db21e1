"""Erasing a person, and the retention period of IP addresses and devices."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from sqlalchemy import Connection

from db.engine import begin_read, begin_write, open_database
from db.errors import InputError
from db.ids import SYSTEM_SEPARATOR, strip_system_prefix
from db.locks import acquire_nightly_lock
from db.repositories.accounts import Account, read_accounts
from db.repositories.erasure import purge_free_space
from db.repositories.privacy import expire_access_data, set_retention
from db.repositories.records import find_submission_ids
from db.repositories.review_state import read_nightly_runs, read_review_state
from etl.erasure.eraser import Eraser
from etl.erasure.subject import ErasureSubject, Namesake, find_subject
from etl.identity.directory import PersonDirectory
from pseudosiamese.review.reports.nightly_digest import write_file_atomically

MAX_RETENTION_DAYS = 36_500


@dataclass(frozen=True)
class Erasure:
    accounts: tuple[str, ...]
    names: tuple[str, ...]
    submissions: int  # Number of submissions in which they participated.
    digests: int  # Number of digest files that mentioned them.
    namesakes: tuple[Namesake, ...]  # Occurrences of the name that were left, as possibly someone else's.
    attachments: tuple[str, ...]  # Names of the attached files that were deleted.


@dataclass(frozen=True)
class Retention:
    days: int | None  # None: no limit.
    expired: int  # Number of events whose IP address and device this call deleted.


def erase(
    person: str,
    *,
    db: str | Path | None = None,
    system: str | None = None,
    submissions: Sequence[str] = (),
    dry_run: bool = False,
) -> Erasure:
    """Remove a person from the log, findings, history and digests, and keep them out of later loads.

    ``person`` is an id or an email or, where the log has only names, a name. All their accounts are erased.
    On ``submissions``, their name is erased even though nothing links it to them.
    """
    engine = open_database(db, create=False)
    with acquire_nightly_lock(engine.url), (begin_read if dry_run else begin_write)(engine) as connection:
        directory, confirmed_ids = (
            PersonDirectory(connection),
            _resolve_submission_ids(connection, submissions, system),
        )
        subject = find_subject(connection, directory, person.strip(), system, confirmed_ids)
        eraser = Eraser(
            subject, directory, [account.email for account in _find_own_accounts(connection, subject)]
        )
        namesakes = eraser.find_namesakes(connection)
        attachment_names = eraser.erase_from_attachments(connection, dry_run)
        if not dry_run:
            eraser.erase_from_database(connection)
        digest_count = _rewrite_digests(connection, eraser, dry_run)
    if not dry_run:
        purge_free_space(engine)
    source_ids = tuple(map(strip_system_prefix, subject.person_ids))
    return Erasure(
        source_ids,
        tuple(subject.names),
        len(subject.submission_ids),
        digest_count,
        tuple(namesakes),
        tuple(attachment_names),
    )


def retention(days: int | None = None, *, off: bool = False, db: str | Path | None = None) -> Retention:
    """Keep IP addresses and devices for ``days`` and delete older ones now. With None, only report."""
    if days is not None and (off or not 1 <= days <= MAX_RETENTION_DAYS):
        raise InputError(
            f"days={days} is invalid. Pass a number of days from 1 to {MAX_RETENTION_DAYS:,}, or --off."
        )
    engine = open_database(db, create=False)
    if days is None and not off:
        with begin_read(engine) as connection:
            return Retention(read_review_state(connection).retention_days, 0)
    with begin_write(engine) as connection:
        set_retention(connection, days)
        expired_count = expire_access_data(connection)
    purge_free_space(engine)
    return Retention(days, expired_count)


def _find_own_accounts(connection: Connection, subject: ErasureSubject) -> list[Account]:
    """Return the accounts that have the subject's email or id. Refuse if no administrator would remain."""
    accounts, source_ids = read_accounts(connection), set(map(strip_system_prefix, subject.person_ids))
    own_values = source_ids.union(subject.identifiers)
    own_accounts = [
        account for account in accounts if own_values.intersection([account.email, *account.people])
    ]
    administrators = [account for account in accounts if account.administrator and account.password_hash]
    if administrators and all(account in own_accounts for account in administrators):
        raise InputError(
            f"{administrators[0].email} is the only administrator, and erasure deletes the person's account."
            " Nothing was erased. Appoint another administrator first."
        )
    return own_accounts


def _resolve_submission_ids(
    connection: Connection, source_ids: Sequence[str], system: str | None
) -> list[str]:
    stored_ids = []
    for source_id in [source_ids] if isinstance(source_ids, str) else source_ids:
        matches = find_submission_ids(
            connection, f"{system}{SYSTEM_SEPARATOR}{source_id}" if system else source_id
        )
        if len(matches) != 1:
            raise InputError(
                f"submission='{source_id}' matches {len(matches)} submissions. Nothing was erased. Check the"
                " id, and pass --system if it is in several systems."
            )
        stored_ids += matches
    return stored_ids


def _rewrite_digests(connection: Connection, eraser: Eraser, dry_run: bool) -> int:
    """Return the number of digest files that mention the person."""
    changed_count = 0
    # Search whole directories: a killed run may have left a digest that is not recorded.
    directories = {Path(run.digest).parent for run in read_nightly_runs(connection, None)}
    for directory, suffix in product(directories, ("html", "csv")):
        for path in directory.glob(f"digest-*-*-*-*.{suffix}"):
            text = path.read_bytes().decode()
            if (erased_text := eraser.erase_from_digest(text)) != text:
                changed_count += 1
                if not dry_run:
                    write_file_atomically(path, erased_text.encode())
    return changed_count

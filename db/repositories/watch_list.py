"""Entries of the watch list and their history, without access control. Writers hold the review state lock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from enum import StrEnum

import pandas as pd
from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, insert, select, update

from db.bulk.frames import build_in_clause, read_frame
from db.clock import get_utc_now
from db.repositories.records import read_rows_by_key
from db.repositories.review_state import read_review_state
from db.repositories.scores import Finding
from db.tables.cases import submission_arrivals
from db.tables.editorial_log import people
from db.tables.policies import watch_entries, watch_events
from db.tables.results import findings, scores

DEFAULT_WATCH_PERIOD = timedelta(days=3 * 365)


class WatchKind(StrEnum):
    PERSON = "person"
    EMAIL = "email"
    ORCID = "orcid"
    DOMAIN = "domain"
    DOI = "doi"


class WatchAction(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class StoredWatchEntry:
    """See ``db.tables.policies.watch_entries``. ``insert_entries`` sets the last three fields."""

    kind: str
    value: str
    reason: str
    owner: str
    until: date
    journals: list[str] | None = None
    case_number: int | None = None
    covered_ids: list[str] = field(default_factory=list)
    ended_at: datetime | None = None
    end_action: str | None = None
    entry_id: int = 0
    added_at: datetime = datetime.min
    after_run: int = 0

    @property
    def person_id(self) -> str | None:
        return self.value if self.kind == WatchKind.PERSON else None

    def is_active(self, day: date) -> bool:
        """Return whether it applied at the end of ``day``."""
        has_ended = self.ended_at is not None and self.ended_at.date() <= day
        return self.added_at.date() <= day <= self.until and not has_ended


def read_entries(
    connection: Connection, entry_ids: Iterable[int] | None = None, case_number: int | None = None
) -> list[StoredWatchEntry]:
    """Return the entries with these ids and case number (None: any), ended ones included, oldest first."""
    query = select(*(column for column in watch_entries.c if column.name != "person_id"))
    if entry_ids is not None:
        query = query.where(build_in_clause(connection, watch_entries.c.entry_id, list(entry_ids)))
    if case_number is not None:
        query = query.where(watch_entries.c.case_number == case_number)
    rows = connection.execute(query.order_by(watch_entries.c.entry_id))
    return [StoredWatchEntry(**row._asdict()) for row in rows]


def insert_entries(connection: Connection, entries: Sequence[StoredWatchEntry]) -> list[StoredWatchEntry]:
    """Store ``entries`` with their first events, and return them as stored."""
    if not entries:
        return []
    last_id = connection.execute(select(func.coalesce(func.max(watch_events.c.entry_id), 0))).scalar_one()
    now, run_id = get_utc_now(), read_review_state(connection).run_id
    stored = [
        replace(entry, entry_id=entry_id, added_at=now, after_run=run_id)
        for entry_id, entry in enumerate(entries, last_id + 1)
    ]
    connection.execute(insert(watch_entries), [vars(each) | {"person_id": each.person_id} for each in stored])
    append_events(connection, WatchAction.ADDED, [(entry, entry.owner, entry.reason) for entry in stored])
    return stored


def update_entries(connection: Connection, entries: Sequence[StoredWatchEntry]) -> None:
    if entries:
        statement = update(watch_entries).where(watch_entries.c.entry_id == bindparam("key"))
        connection.execute(statement, [vars(entry) | {"key": entry.entry_id} for entry in entries])


def end_entries(
    connection: Connection,
    entries: Sequence[StoredWatchEntry],
    action: WatchAction,
    actor: str,
    note: str = "",
) -> None:
    now = get_utc_now()
    update_entries(connection, [replace(entry, ended_at=now, end_action=action) for entry in entries])
    append_events(connection, action, [(entry, actor, note) for entry in entries])


def append_events(
    connection: Connection, action: WatchAction, events: Sequence[tuple[StoredWatchEntry, str, str]]
) -> None:
    """Record ``action`` for each (entry, actor, note)."""
    shared = {"at": get_utc_now(), "action": action}
    if rows := [
        shared | {"entry_id": entry.entry_id, "actor": actor, "note": note, "until": entry.until}
        for entry, actor, note in events
    ]:
        connection.execute(insert(watch_events), rows)


def read_events(connection: Connection, entry_ids: Iterable[int]) -> list[Row]:
    """Return the events of these entries, oldest first."""
    query = select(watch_events).order_by(watch_events.c.event_id)
    return read_rows_by_key(connection, query, watch_events.c.entry_id, entry_ids)


def is_only_on_watch_list(connection: Connection, identifier: str) -> bool:
    """Return whether ``identifier`` is a watched email or ORCID that no account in the log has."""

    def equals(column: ColumnElement) -> ColumnElement[bool]:
        return func.lower(column) == identifier.lower()

    is_personal = watch_entries.c.kind.in_([WatchKind.EMAIL, WatchKind.ORCID])
    is_watched = select(watch_entries).where(is_personal, equals(watch_entries.c.value)).exists()
    has_account = select(people).where(equals(people.c.email) | equals(people.c.orcid)).exists()
    return bool(connection.scalar(select(is_watched & ~has_account)))


def erase_notes_of_deleted_entries(connection: Connection) -> None:
    is_deleted = watch_events.c.entry_id.not_in(select(watch_entries.c.entry_id))
    connection.execute(update(watch_events).where(is_deleted).values(note=""))


def read_match_findings(connection: Connection, signal_names: Sequence[str]) -> list[tuple[str, Finding]]:
    """Return (submission id, finding) for the latest run's findings under ``signal_names``."""
    if connection.scalar(select(watch_entries.c.entry_id).limit(1)) is None:
        return []
    query = select(findings.c.submission_id, *findings.c[Finding._fields])
    rows = connection.execute(
        query.where(findings.c.signal.in_(signal_names)).order_by(findings.c.submission_id)
    )
    return [(submission_id, Finding(*values)) for submission_id, *values in rows]


def read_first_runs(connection: Connection) -> pd.Series:
    """Return the run that first scored each scored submission, by stored id."""
    query = select(scores.c.submission_id, submission_arrivals.c.run_id).outerjoin_from(
        scores, submission_arrivals, scores.c.submission_id == submission_arrivals.c.submission_id
    )
    return read_frame(connection, query).set_index("submission_id")["run_id"].fillna(1).astype(float)


def read_domain_affiliations(connection: Connection, domain: str) -> pd.Series:
    """Return the affiliations of the accounts whose email is at ``domain`` or one of its subdomains."""
    email = func.lower(people.c.email)
    is_match = email.endswith(f"@{domain}", autoescape=True) | email.endswith(f".{domain}", autoescape=True)
    return read_frame(connection, select(people.c.affiliation).where(is_match))["affiliation"].dropna()

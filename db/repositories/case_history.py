"""The append-only history of verdicts, assignments and notes, and the current state of each submission."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row, Select, func, insert, select, update

from db.clock import get_utc_now
from db.repositories.records import read_rows_by_key
from db.tables.review import accounts, history, state

WATCH_KIND = "watch_list"  # The ``kind`` of a submission that only a watch-list match has flagged.


class Status(StrEnum):
    """In order of urgency: a case has the first status that any of its submissions has."""

    OPEN = "open"
    WAITING = "waiting"
    REFERRED = "referred"
    CONFIRMED = "confirmed"
    EXPLAINED = "explained"

    @property
    def closed(self) -> bool:
        return self in (Status.CONFIRMED, Status.EXPLAINED)


@dataclass(frozen=True)
class HistoryEntry:
    """One action on one submission, with the resulting state. See ``db.tables.review.history``."""

    submission_id: str
    case_id: str
    revision: int = 0
    at: datetime | None = None
    actor: str = ""
    action: str = ""
    note: str = ""
    status: str = Status.OPEN
    kind: str | None = None
    assignee: str | None = None
    follow_up: date | None = None
    judged_at: datetime | None = None
    evidence: dict[str, Any] | None = None
    step: int | None = None
    before: int | None = None
    row_hashes: dict[str, Any] | None = None


def acquire_next_revision(connection: Connection) -> int:
    """Increment and return the history revision. Other writers block until this transaction ends."""
    statement = update(state).values(revision=state.c.revision + 1).returning(state.c.revision)
    return connection.execute(statement).scalar_one()


def append_history(connection: Connection, entries: Sequence[HistoryEntry]) -> None:
    connection.execute(insert(history), [vars(entry) for entry in entries])


def read_history(connection: Connection, submission_ids: Iterable[str]) -> list[HistoryEntry]:
    """Return every entry of these submissions, oldest first."""
    rows = read_rows_by_key(connection, select(history), history.c.submission_id, submission_ids)
    return sorted((HistoryEntry(**row._asdict()) for row in rows), key=lambda entry: entry.revision)


def read_revision_submissions(connection: Connection, revisions: Iterable[int]) -> list[Row]:
    """Return the revision and submission id of every entry in these revisions."""
    query = select(history.c.revision, history.c.submission_id)
    return read_rows_by_key(connection, query, history.c.revision, revisions)


def read_current_states(connection: Connection, after: int = 0) -> dict[str, HistoryEntry]:
    """Return the latest entry of each submission that was acted on after revision ``after``.

    An assignee who no longer has an account, as an undo can restore, is read as None.
    """
    assignee = select(accounts.c.email).where(accounts.c.email == history.c.assignee).scalar_subquery()
    columns = (assignee.label("assignee") if column is history.c.assignee else column for column in history.c)
    return {
        row.submission_id: HistoryEntry(**row._asdict())
        for row in connection.execute(_select_latest_entries(after).with_only_columns(*columns))
    }


def unassign_submissions(connection: Connection, assignee: str, actor: str) -> None:
    """Append one revision that leaves the submissions of the account ``assignee`` without an assignee."""
    if rows := connection.execute(_select_latest_entries().where(history.c.assignee == assignee)).all():
        changes: dict[str, Any] = {
            "revision": acquire_next_revision(connection),
            "at": get_utc_now(),
            "actor": actor,
        }
        changes |= {"action": "assignment", "note": "", "assignee": None}
        append_history(connection, [HistoryEntry(**row._asdict() | changes) for row in rows])


def read_verdict_labels(connection: Connection) -> pd.DataFrame:
    """Return the current confirmed and explained verdicts, with the columns of the labels table.

    A verdict on a submission that only the watch list flagged is left out: the log holds no evidence for it.
    """
    labels = {Status.CONFIRMED.value: "misconduct", Status.EXPLAINED.value: "clean"}
    columns = history.c.submission_id, history.c.status, history.c.kind, history.c.judged_at
    current = _select_latest_entries().with_only_columns(*columns).where(history.c.status.in_(labels))
    current = current.where(history.c.evidence["kind"].as_string().is_distinct_from(WATCH_KIND))
    rows = connection.execute(current.order_by(history.c.submission_id)).all()
    table = pd.DataFrame(rows, columns=["submission_id", "label", "kind", "labelled_at"])
    types = {"submission_id": "str", "label": "str", "kind": "str", "labelled_at": "datetime64[us]"}
    return table.assign(label=table["label"].map(labels)).astype(types)


def _select_latest_entries(after: int = 0) -> Select:
    later = history.alias()
    last = select(func.max(later.c.revision)).where(later.c.submission_id == history.c.submission_id)
    return select(history).where(history.c.revision > after, history.c.revision == last.scalar_subquery())

"""The review service and its in-memory cache of every submission that is flagged or has been acted on.

Because of the cache, reading the queue writes nothing, and its cost hardly depends on the size of the log.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection, Engine, Row

from db.bulk.frames import ARROW_TEXT
from db.clock import get_utc_now
from db.engine import begin_read
from db.repositories.case_history import HistoryEntry, Status, read_current_states
from db.repositories.cases import Membership, read_case_people, read_changed_case_numbers, read_memberships
from db.repositories.records import read_journals
from db.repositories.review_state import (
    FlagHistory,
    lock_review_state,
    read_flag_histories,
    read_review_state,
    write_flag_histories,
)
from db.repositories.scores import Finding, read_findings, read_flagged, read_latest_run, read_scores
from db.repositories.verdict_changes import RowChange, VerdictChanges, VerdictKey, read_verdict_changes
from pseudosiamese.review.auth.conflicts_of_interest import ConflictCache, find_implicated_people
from pseudosiamese.review.evidence_changes import (
    parse_verdict_findings,
    update_flag_history,
)
from pseudosiamese.review.local_time import convert_to_local_time
from pseudosiamese.review.stages import StageClassifier

STATUSES = list(Status)
_ROW_DTYPES = {
    "case": "int64",  # The case number.
    "journal": "str",
    "section": "str",
    "editor_id": "str",
    "submitted_at": "datetime64[us]",  # In the journal's time zone.
    "utc_offset": "timedelta64[us]",  # Of that zone, when the row was built.
    "stage": "str",
    "urgency": "int64",  # Lower is more urgent: see ``stages``.
    "score": "float64",
    "flagged": "bool",
    "kind": "str",
    "status": "int8",  # Index into STATUSES.
    "returned": "bool",  # The rows behind its last verdict have changed.
    "joined_at": "datetime64[us]",  # When it became a member of its case.
    "judged_at": "datetime64[us]",
    "assignee": "str",
    "follow_up": "datetime64[us]",
    "first_run": "int64",  # The run that first flagged it; 0 if it is not flagged.
    "changed_run": "int64",  # The last run that found new evidence on it, or 0.
}


@dataclass(frozen=True)
class QueueCache:
    """The queue as of one scoring run and one revision of the case history. Keys are stored ids."""

    run: Row | None
    erasure_count: int
    journals: list[str]
    stage_classifier: StageClassifier
    findings: dict[str, list[Finding]]  # Of the flagged submissions.
    flag_histories: dict[str, FlagHistory]  # Of the flagged submissions.
    unsaved_flag_histories: dict[str, FlagHistory]
    # Indexed by submission id, with the columns of _ROW_DTYPES. Sorted by status, urgency and score.
    rows: pd.DataFrame
    memberships: dict[str, Membership]  # Also of the submissions that have left the queue.
    # Person id -> the submissions whose findings implicate them, now or at a verdict.
    submissions_by_named_person: dict[str, frozenset[str]]
    case_person_ids: dict[int, set[str]] = field(default_factory=dict)  # By case number.
    verdict_changes: dict[VerdictKey, VerdictChanges] = field(default_factory=dict)
    revision: int = 0
    states: dict[str, HistoryEntry] = field(default_factory=dict)  # Each submission's latest history entry.
    conflicts: ConflictCache = field(default_factory=ConflictCache)

    @property
    def run_id(self) -> int:
        return self.run.run_id if self.run else 0

    @cached_property
    def submissions_by_implicated_person(self) -> dict[str, frozenset[str]]:
        """``submissions_by_named_person``, and the submissions of each case that lists the person."""
        listed_people = {
            submission_id: self.case_person_ids[membership.case_number]
            for submission_id, membership in (self.memberships.items() if self.case_person_ids else ())
            if membership.case_number in self.case_person_ids
        }
        return _extend_person_index(self.submissions_by_named_person, listed_people)

    def get_changes(self, submission_id: str) -> list[RowChange]:
        """Return what has changed in the rows behind a submission's current verdict."""
        stored = self.verdict_changes.get((submission_id, self.get_state(submission_id).judged_at))
        return stored.changes if stored else []

    def get_state(self, submission_id: str) -> HistoryEntry:
        """Return a submission's latest history entry, or the initial state if it has none."""
        return self.states.get(submission_id) or HistoryEntry(submission_id, submission_id)

    def find_row_indices(self, submission_ids: Iterable[str]) -> np.ndarray:
        """Return the indices in ``rows`` of those submissions that it contains, in ascending order."""
        requested_ids = pa.array(list(submission_ids), ARROW_TEXT)
        return np.flatnonzero(pc.is_in(pa.array(self.rows.index, ARROW_TEXT), requested_ids))


class ReviewService:
    """A database engine and its ``QueueCache``. Safe to share between threads."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._cache: QueueCache | None = None
        self._lock = Lock()

    def get_cache(self, connection: Connection) -> QueueCache:
        """Return the cache, refreshed to be at least as recent as ``connection``'s transaction."""
        state = read_review_state(connection)
        with self._lock:
            cache = self._cache
            if cache is None or cache.run_id < state.run_id or cache.erasure_count < state.erased:
                cache = _load_latest_run(connection, state.erased)
            if cache.revision < state.revision:
                cache = _apply_history(cache, connection, state.revision)
            self._cache = cache
            return cache

    def save_flag_histories(self) -> None:
        """Store which run first found each piece of evidence, before another run replaces the findings."""
        with begin_read(self.engine) as connection:
            if not self.get_cache(connection).unsaved_flag_histories:
                return
        with lock_review_state(self.engine) as connection:
            unsaved = self.get_cache(connection).unsaved_flag_histories
            write_flag_histories(connection, unsaved)
        unsaved.clear()


def convert_rows_to_dicts(rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Return cache rows by submission id, with None for missing values."""
    return rows.astype(object).where(rows.notna(), None).to_dict("index")


def _load_latest_run(connection: Connection, erasure_count: int) -> QueueCache:
    """Return the cache of the latest run, without any case history."""
    run = read_latest_run(connection)
    flagged = read_flagged(connection) if run else []
    flagged_ids = [row.submission_id for row in flagged]
    findings = read_findings(connection, flagged_ids)
    stored, run_id = read_flag_histories(connection), run.run_id if run else 0
    histories = {
        key: update_flag_history(stored.get(key), findings.setdefault(key, []), run_id) for key in flagged_ids
    }
    implicated = {
        row.submission_id: find_implicated_people(findings[row.submission_id], row.kind) for row in flagged
    }
    cache = QueueCache(
        run=run,
        erasure_count=erasure_count,
        journals=read_journals(connection),
        stage_classifier=StageClassifier.read_from_log(connection),
        findings=findings,
        flag_histories=histories,
        unsaved_flag_histories={
            key: history for key, history in histories.items() if history is not stored.get(key)
        },
        rows=pd.DataFrame(),
        memberships=read_memberships(connection),
        submissions_by_named_person=_extend_person_index({}, implicated),
    )
    return replace(cache, rows=_sort_rows(_build_rows(cache, flagged)))


def _apply_history(cache: QueueCache, connection: Connection, revision: int) -> QueueCache:
    """Return a copy of ``cache`` with the actions after ``cache.revision`` applied."""
    states = read_current_states(connection, after=cache.revision)
    changes = read_verdict_changes(connection, after=cache.revision)
    implicated = {
        submission_id: find_implicated_people(parse_verdict_findings(state.evidence), state.kind)
        for submission_id, state in states.items()
        if state.evidence
    }
    cache, moved_ids = _apply_case_changes(cache, connection)
    cache = replace(
        cache,
        submissions_by_named_person=_extend_person_index(cache.submissions_by_named_person, implicated),
        revision=revision,
        states=cache.states | states,
        verdict_changes=cache.verdict_changes | changes,
    )
    changed_ids = moved_ids.union(states, (submission_id for submission_id, _ in changes))
    score_rows = read_scores(connection, (key for key in changed_ids if _is_queued(cache, key)))
    unchanged_rows = cache.rows.take(
        np.delete(np.arange(len(cache.rows)), cache.find_row_indices(changed_ids))
    )
    return replace(
        cache, rows=_sort_rows(pd.concat([unchanged_rows, _build_rows(cache, list(score_rows.values()))]))
    )


def _apply_case_changes(cache: QueueCache, connection: Connection) -> tuple[QueueCache, set[str]]:
    """Reload the cases that editors have changed. Also return the ids of their former and current members."""
    case_numbers = read_changed_case_numbers(connection, after=cache.revision)
    if not case_numbers:
        return cache, set()
    kept = {key: value for key, value in cache.memberships.items() if value.case_number not in case_numbers}
    memberships = kept | read_memberships(connection, case_numbers)
    person_ids = {key: value for key, value in cache.case_person_ids.items() if key not in case_numbers}
    for row in read_case_people(connection, case_numbers=case_numbers):
        person_ids.setdefault(row.case_number, set()).add(row.person_id)
    member_ids = (cache.memberships.keys() | memberships.keys()) - kept.keys()
    return replace(cache, memberships=memberships, case_person_ids=person_ids), member_ids


def _is_queued(cache: QueueCache, submission_id: str) -> bool:
    """Return whether a submission is flagged, or is kept in the queue by an editor's action."""
    state, membership = cache.get_state(submission_id), cache.memberships.get(submission_id)
    return membership is not None and bool(
        submission_id in cache.flag_histories
        or state.status != Status.OPEN
        or state.assignee
        or state.follow_up
        or membership.pinned
    )


def _extend_person_index(
    submissions_by_person: dict[str, frozenset[str]], people_by_submission: dict[str, set[str]]
) -> dict[str, frozenset[str]]:
    """Return the union of ``submissions_by_person`` and the inverse of ``people_by_submission``."""
    added = defaultdict(list)
    for submission_id, person_ids in people_by_submission.items():
        for person_id in person_ids:
            added[person_id].append(submission_id)
    return submissions_by_person | {
        person_id: frozenset(submission_ids).union(submissions_by_person.get(person_id, ()))
        for person_id, submission_ids in added.items()
    }


def _build_rows(cache: QueueCache, score_rows: list[Row]) -> pd.DataFrame:
    """Return unsorted ``QueueCache.rows``. A closed submission whose rows have changed is reopened here."""
    records, now = [], get_utc_now()
    offsets = {zone: convert_to_local_time(now, zone) - now for zone in {row.time_zone for row in score_rows}}
    for row in score_rows:
        submission_id = row.submission_id
        state, membership = cache.get_state(submission_id), cache.memberships[submission_id]
        flagged = submission_id in cache.flag_histories
        first_run, changed_run, _ = cache.flag_histories.get(submission_id, (0, 0, None))
        returned = bool(cache.get_changes(submission_id))
        if returned:
            changed_run = cache.verdict_changes[submission_id, state.judged_at].run_id
        elif state.judged_at:
            changed_run = first_run
        status = Status.OPEN if returned and Status(state.status).closed else Status(state.status)
        record_fields = (
            row.journal,
            row.section,
            row.editor_id,
            convert_to_local_time(row.submitted_at, row.time_zone),
            offsets[row.time_zone],
        )
        score_fields = (
            *cache.stage_classifier.classify_submission(row),
            row.score,
            flagged,
            state.kind or row.kind,
        )
        state_fields = (
            STATUSES.index(status),
            returned,
            membership.joined_at,
            state.judged_at,
            state.assignee,
            state.follow_up,
        )
        records.append(
            (membership.case_number, *record_fields, *score_fields, *state_fields, first_run, changed_run)
        )
    index = pd.Index([row.submission_id for row in score_rows], dtype="str", name="submission_id")
    return pd.DataFrame(records, index=index, columns=list(_ROW_DTYPES)).astype(_ROW_DTYPES)


def _sort_rows(rows: pd.DataFrame) -> pd.DataFrame:
    keys = pa.table(
        {name: rows[name] for name in ("status", "urgency", "score")}
        | {"id": pa.array(rows.index, ARROW_TEXT)}
    )
    order = [("status", "ascending"), ("urgency", "ascending"), ("score", "descending"), ("id", "ascending")]
    return rows.take(pc.sort_indices(keys, order).to_numpy())

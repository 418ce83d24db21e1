"""The five input tables and the truth table, as of the log's last day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.log import Log
from ..core.schema import DECISIONS, IDENTITY_COLUMNS, RECOMMENDATIONS, REVIEW_TIME_COLUMNS, REVISING
from ..workflow.events import ACTIONS
from .formatting import decode_categories, to_timestamps


@dataclass(frozen=True)
class Publisher:
    """A simulated log's input tables, by name, and its ground truth."""

    tables: dict[str, pd.DataFrame]
    truth: pd.DataFrame  # Columns: submission_id, label, kind, case, related, look_alike, country.


@dataclass(frozen=True)
class ExternalIds:
    """The exported id or name of each submission, person and journal, indexed by its code in the `Log`."""

    submissions: pd.Series
    people: pd.Series
    journals: pd.Series


def compute_first_use_days(log: Log, events: pd.DataFrame) -> Array:
    """Return the time of each account's first appearance in the log, or infinity if it has none."""
    submissions, reviews, authorships = log.submissions, log.reviews, log.authorships
    submitted_at = submissions.submitted_at
    invited_at = np.fmax(submitted_at[reviews.submission], np.fmin(reviews.invited_at, reviews.completed_at))
    first_use = np.full(len(log.people) + 1, np.inf)  # The extra item absorbs the null id, -1.
    for person, at in (
        (submissions.submitter, submitted_at),
        (submissions.editor, submitted_at),
        (authorships.person, np.fmax(authorships.added_at, submitted_at[authorships.submission])),
        (reviews.reviewer[~reviews.deleted], invited_at[~reviews.deleted]),
        (events["person"].to_numpy(), events["at"].to_numpy()),
    ):
        np.fmin.at(first_use, person, np.where(at < log.end_day, at, np.inf))
    return first_use[:-1]


def export_tables(
    log: Log, external_ids: ExternalIds, events: pd.DataFrame, exports_revise_decision: bool
) -> dict[str, pd.DataFrame]:
    """Return the five input tables, with null texts. Submissions and reviews are indexed by `Log` row.

    The `ip` and `device` columns of `events` must already be strings.
    """
    return {
        "submissions": _export_submissions(log, external_ids, exports_revise_decision),
        "people": _export_people(log, external_ids, compute_first_use_days(log, events)),
        "authorships": _export_authorships(log, external_ids),
        "reviews": _export_reviews(log, external_ids),
        "events": _export_events(events, external_ids, log.end_day),
    }


def _export_submissions(log: Log, external_ids: ExternalIds, exports_revise_decision: bool) -> pd.DataFrame:
    table, end_day = log.submissions, log.end_day
    revising = (
        ~(table.decided_at < end_day) & (table.revision_requested_at < end_day) & exports_revise_decision
    )
    decision = np.where(revising, REVISING, np.where(table.decided_at >= end_day, -1, table.decision))
    columns = {
        "submission_id": external_ids.submissions,
        "submitted_at": to_timestamps(table.submitted_at),
        "journal": decode_categories(external_ids.journals, table.journal),
        "section": decode_categories(log.sections, table.section),
        "title": None,
        "abstract": None,
        "submitter_id": decode_categories(external_ids.people, table.submitter),
        "editor_id": decode_categories(external_ids.people, table.editor),
        "decision": decode_categories(DECISIONS, decision),
        "decided_at": to_timestamps(
            np.where(revising, table.revision_requested_at, table.decided_at), end_day
        ),
        "published_at": to_timestamps(table.published_at, end_day),
        "previous_id": decode_categories(external_ids.submissions, table.previous),
    }
    return pd.DataFrame(columns)


def _export_people(log: Log, external_ids: ExternalIds, first_use: Array) -> pd.DataFrame:
    table = log.people
    rows = np.flatnonzero(np.isfinite(first_use) | ~np.isnan(table.registered_at))
    registered_at = np.where(
        np.isnan(table.registered_at), first_use - table.days_to_first_use, table.registered_at
    )
    columns = {
        "person_id": decode_categories(external_ids.people, rows),
        **{name: pd.Series(table[name][rows], dtype="str").replace("", None) for name in IDENTITY_COLUMNS},
        "registered_at": to_timestamps(registered_at[rows]),
    }
    return pd.DataFrame(columns)


def _export_authorships(log: Log, external_ids: ExternalIds) -> pd.DataFrame:
    table, end_day = log.authorships, log.end_day
    rows = np.flatnonzero(~(table.added_at >= end_day))
    columns = {
        "submission_id": decode_categories(external_ids.submissions, table.submission[rows]),
        "person_id": decode_categories(external_ids.people, table.person[rows]),
        "position": table.position[rows].astype(np.int64),
        "added_at": to_timestamps(table.added_at[rows], end_day),
        "removed_at": to_timestamps(table.removed_at[rows], end_day),
    }
    return pd.DataFrame(columns)


def _export_reviews(log: Log, external_ids: ExternalIds) -> pd.DataFrame:
    table, end_day = log.reviews, log.end_day
    rows = np.flatnonzero(~table.deleted & ~(table.invited_at >= end_day))
    recommendation = np.where(table.completed_at[rows] >= end_day, -1, table.recommendation[rows])
    columns = {
        "submission_id": decode_categories(external_ids.submissions, table.submission[rows]),
        "reviewer_id": decode_categories(external_ids.people, table.reviewer[rows]),
        "round": table.round[rows].astype(np.int64),
        "suggested_by_author": table.suggested[rows],
        **{name: to_timestamps(table[name][rows], end_day) for name in REVIEW_TIME_COLUMNS},
        "declined": table.declined[rows] & ~(table.responded_at[rows] >= end_day),
        "recommendation": decode_categories(RECOMMENDATIONS, recommendation),
        "text": None,
    }
    return pd.DataFrame(columns).set_axis(rows)


def _export_events(events: pd.DataFrame, external_ids: ExternalIds, end_day: float) -> pd.DataFrame:
    columns = {
        "person_id": decode_categories(external_ids.people, events["person"].to_numpy()),
        "at": to_timestamps(events["at"].to_numpy(), end_day),
        "action": decode_categories(ACTIONS, events["action"].to_numpy()),
        "submission_id": decode_categories(external_ids.submissions, events["submission"].to_numpy()),
        "ip": events["ip"].array,
        "device": events["device"].array,
    }
    return pd.DataFrame(columns)


def export_truth(log: Log, submission_ids: pd.Series) -> pd.DataFrame:
    """Return `Publisher.truth` in `Log` row order. Cells that do not apply hold an empty string."""
    submissions = log.submissions
    is_clean, look_alike = submissions.kind == "", np.full(len(submissions), "", object)
    for name in sorted(log.look_alikes):
        ids = np.unique(np.concatenate(log.look_alikes[name]))
        look_alike[ids[is_clean[ids]]] += name + ";"
    columns = {
        "submission_id": submission_ids,
        "label": np.where(is_clean, "clean", "misconduct"),
        "kind": submissions.kind,
        "case": submissions.case,
        "related": decode_categories(submission_ids, submissions.related).fillna(""),
        "look_alike": pd.Series(look_alike, dtype="str").str.rstrip(";"),
        "country": log.people.country[log.get_first_authors(np.arange(len(submissions)))],
    }
    return pd.DataFrame(columns, dtype="str")

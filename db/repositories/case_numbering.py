"""The assignment of newly flagged submissions to cases. A run never moves a submission or merges cases."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, func, select, union, update

from db.bulk.frames import build_in_clause, read_frame
from db.clock import get_utc_now
from db.repositories.case_history import HistoryEntry, Status, read_history
from db.repositories.cases import Membership, create_cases, read_memberships, write_memberships
from db.repositories.scores import read_findings
from db.repositories.verdict_changes import read_arrival_runs
from db.tables.cases import case_submissions
from db.tables.editorial_log import authorships, loads, reviews, submissions
from db.tables.review import state

ACTIVITY_COLUMNS = (
    submissions.c.decided_at,
    *reviews.c["invited_at", "completed_at"],
    *authorships.c["added_at", "removed_at"],
)


def assign_case_numbers(connection: Connection, score_rows: pd.DataFrame) -> None:
    """Give each flagged submission that has no case the case of its group (``case_id``), or a new one.

    Submissions that have not changed since that case was closed were flagged by a new model, baseline or
    signal, which must not reopen it: they get a new case. The run's findings must already be stored.
    """
    connection.execute(update(state).values(revision=state.c.revision))  # Excludes editors' actions.
    rows = score_rows.loc[score_rows["flagged"], ["submission_id", "case_id"]].set_index("submission_id")
    rows["case_number"] = read_case_numbers(connection).reindex(rows.index)
    groups = rows.loc[rows["case_number"].isna(), "case_id"]
    ids_by_case = _choose_existing_cases(connection, rows.dropna(), groups)
    for number, verdict in _read_closing_verdicts(connection, ids_by_case, set(rows.index)).items():
        if not _has_changed_since(connection, ids_by_case[number], verdict):
            del ids_by_case[number]
    numbers = {key: number for number, submission_ids in ids_by_case.items() for key in submission_ids}
    remaining = groups.drop(list(numbers))
    new_numbers = dict(zip(remaining.unique(), create_cases(connection, remaining.nunique()), strict=True))
    numbers.update(zip(remaining.index, map(new_numbers.__getitem__, remaining), strict=True))
    now = get_utc_now()
    write_memberships(connection, {key: Membership(number, now, False) for key, number in numbers.items()})


def read_case_numbers(connection: Connection) -> pd.Series:
    """Return the case number of every submission that has one, indexed by stored id."""
    members = read_frame(connection, select(*case_submissions.c["submission_id", "case_number"]))
    return members.set_index("submission_id")["case_number"]


def _choose_existing_cases(
    connection: Connection, members: pd.DataFrame, groups: pd.Series
) -> dict[int, list[str]]:
    """Return, by case number, the submissions of ``groups`` whose group has flagged ``members`` in a case.

    Where a group spans several cases, a submission goes to that of its closest related submission, or else to
    the one that holds most of the group.
    """
    sizes = members.groupby(["case_id", "case_number"]).size().rename("size").reset_index()
    largest = sizes.sort_values("size", ascending=False, kind="stable").drop_duplicates("case_id")
    numbers = groups.map(largest.set_index("case_id")["case_number"]).dropna().to_dict()
    ambiguous_ids = groups.index[groups.isin(sizes.loc[sizes["case_id"].duplicated(), "case_id"])]
    member_numbers = members["case_number"].to_dict()
    for submission_id, findings in read_findings(connection, ambiguous_ids).items():
        related_ids = (key for finding in findings for key in finding.related if key in member_numbers)
        if closest_id := next(related_ids, None):
            numbers[submission_id] = member_numbers[closest_id]
    ids_by_case = defaultdict(list)
    for key, number in numbers.items():
        ids_by_case[int(number)].append(str(key))
    return dict(ids_by_case)


def _read_closing_verdicts(
    connection: Connection, case_numbers: Collection[int], flagged_ids: set[str]
) -> dict[int, HistoryEntry]:
    """Return the latest verdict of each of these cases in which no member awaits a closing verdict."""
    memberships = read_memberships(connection, case_numbers)
    states = {entry.submission_id: entry for entry in read_history(connection, memberships)}
    open_numbers = {
        membership.case_number
        for key, membership in memberships.items()
        if (key in flagged_ids or membership.pinned)
        and not (key in states and Status(states[key].status).closed)
    }
    verdicts = sorted(
        (entry for entry in states.values() if entry.judged_at),
        key=lambda entry: entry.judged_at or datetime.min,
    )
    latest = {memberships[entry.submission_id].case_number: entry for entry in verdicts}
    return {number: verdict for number, verdict in latest.items() if number not in open_numbers}


def _has_changed_since(connection: Connection, submission_ids: list[str], verdict: HistoryEntry) -> bool:
    """Return whether a submission arrived after ``verdict``, or has a date beyond the log as it was then."""
    verdict_run_id = (verdict.row_hashes or {}).get("run_id", 0)
    if max(read_arrival_runs(connection, submission_ids).values(), default=0) > verdict_run_id:
        return True
    # A mistyped year can put ``log_end`` in the future.
    log_end = select(func.max(loads.c.newest)).where(loads.c.loaded_at <= verdict.judged_at).scalar_subquery()
    queries = [
        select(column.table.c.submission_id).where(
            build_in_clause(connection, column.table.c.submission_id, submission_ids),
            (column > log_end) | (column > verdict.judged_at),
        )
        for column in ACTIVITY_COLUMNS
    ]
    return connection.execute(union(*queries)).first() is not None

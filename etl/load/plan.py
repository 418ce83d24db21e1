"""The changes that a load will write. Nothing here writes, so a dry run stops after it."""

from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection

from db.bulk.row_hashes import hash_rows
from db.ids import strip_system_prefix
from db.repositories.editorial_log import CHILD_TABLES, LOG_COLUMNS, LOG_TABLES, is_in
from etl.clean.deduplication import TABLE_KEYS
from etl.clean.tables import CleanedTables
from etl.load import consistency_checks
from etl.load.author_lists import add_byline_history
from etl.load.batch import IncomingBatch
from etl.load.diff import TableChanges, TableDiff, build_changes, diff_table, is_stored_submission
from etl.load.pairing import get_row_matcher
from etl.load.renamed_journals import find_renamed_journals
from etl.load.retirement import Retirement, plan_review_retirement, plan_submission_retirement
from etl.messages import Message
from etl.parsing.vocabularies import FINAL_DECISIONS, UNRECOGNIZED
from etl.progress import track_progress

# For each table, the dates of state changes, each with the column that holds the new state.
STATE_COLUMNS_BY_DATE = {
    "submissions": {"decided_at": "decision", "published_at": "published_at"},
    "authorships": {"removed_at": "removed_at"},
    "labels": {"labelled_at": "label"},
}


@dataclass(frozen=True)
class LoadPlan:
    changes: dict[str, TableChanges]
    retirements: list[Retirement]
    renamed_journals: dict[str, str]  # Old name -> new name.
    warnings: list[str]


def plan_changes(connection: Connection, batch: IncomingBatch, *, overwrite: bool) -> LoadPlan:
    """Return the changes to each table, and warnings about them."""
    tables, warnings = dict(batch.clean.tables), list[str]()
    nullable_columns = set(batch.nullable_columns)
    authorships = tables["authorships"]
    # Where the source dates changes itself, only a byline whose earlier revisions it lacks has no history.
    is_undated = is_in(authorships["submission_id"], batch.clean.revised_ids)
    if not authorships[["added_at", "removed_at"]].count().any():
        is_undated[:] = True
    if "authorships" in batch.removed_ids:  # A log's byline replaces a published one, and is no change of it.
        is_undated &= ~is_in(authorships["submission_id"], batch.removed_ids["authorships"])
    if is_undated.any() and batch.newest and not batch.is_published:
        dated, warnings = add_byline_history(
            connection, authorships[is_undated], _find_complete_bylines(batch), batch.newest, batch.live
        )
        tables["authorships"] = pd.concat([authorships[~is_undated], dated], ignore_index=True)
        nullable_columns.add("authorships.removed_at")
    diffs = {
        name: diff_table(connection, name, tables[name], get_row_matcher(name), batch.removed_ids.get(name))
        for name in track_progress(LOG_TABLES, "Comparing")
    }
    if not overwrite and not batch.is_published:
        consistency_checks.check_id_collisions(diffs["submissions"])
        consistency_checks.check_id_collisions(diffs["people"])
        consistency_checks.check_clock_shift(diffs["submissions"], diffs["events"])
        consistency_checks.check_leading_zeros(connection, diffs["submissions"].new, batch.system)
    retirements = []
    if not batch.is_published:
        retired_reviews, diffs["reviews"] = plan_review_retirement(
            connection, batch, diffs["reviews"], overwrite
        )
        retirements = [
            plan_submission_retirement(connection, batch, diffs["submissions"], overwrite),
            retired_reviews,
        ]
    renamed_journals, journal_warnings = find_renamed_journals(
        connection, diffs["submissions"], tables["submissions"]
    )
    warnings += journal_warnings + [text for each in retirements for text in each.format_warnings()]
    planned = {}
    for name, diff in diffs.items():
        stale = _find_stale_rows(diff, batch) & (not overwrite)
        if stale.any():
            warnings.append(
                Message(
                    f"{name}: {stale.sum():,} rows are older than the stored ones, which were kept.",
                    f"{name}：{stale.sum():,} 行比已存记录旧，已保留原记录。",
                )
            )
        planned[name] = build_changes(diff, _merge_rows(diff, batch.clean, nullable_columns, stale))
    return LoadPlan(
        planned, retirements, renamed_journals, warnings + _warn_of_orphan_rows(connection, tables)
    )


def _find_complete_bylines(batch: IncomingBatch) -> pd.Series:
    """Return the ids that have a submissions row and no authorship row set aside."""
    ids, rejected_ids = (
        batch.clean.tables["submissions"]["submission_id"],
        batch.get_rejected_ids("authorships"),
    )
    return ids[:0] if rejected_ids.isna().any() else ids[~is_in(ids, rejected_ids)]


def _merge_rows(
    diff: TableDiff, clean: CleanedTables, nullable_columns: set[str], stale: pd.Series
) -> pd.DataFrame:
    """Return the matched stored rows, overwritten by incoming values and by NULLs in ``nullable_columns``."""
    name, incoming, stored = diff.name, diff.incoming, diff.stored
    if incoming.empty:
        return incoming
    blanked = clean.problems[(clean.problems["table"] == name) & ~clean.problems["whole_row"]]
    keys = [key for key in TABLE_KEYS.get(name, ["submission_id"]) if key in blanked]
    result = {}
    for column in LOG_COLUMNS[name]:
        overwrites = incoming[column].notna()
        if f"{name}.{column}" in nullable_columns:
            unparsed = blanked[blanked["column"] == column]
            overwrites |= (
                ~hash_rows(incoming[keys]).isin(hash_rows(unparsed[keys])) if len(unparsed) else True
            )
        if column == "decision":  # An unknown status, such as a step of production, undoes no outcome.
            overwrites &= ~((incoming[column] == UNRECOGNIZED) & stored[column].isin(FINAL_DECISIONS))
        if column == "submitted_at":
            overwrites &= ~is_in(incoming["submission_id"], clean.revised_ids)
        result[column] = incoming[column].where(overwrites & ~stale, stored[column])
    return pd.DataFrame(result)


def _find_stale_rows(diff: TableDiff, batch: IncomingBatch) -> pd.Series:
    """Return a mask of the rows of an old export that would revert a newer stored state."""
    incoming, stored = diff.incoming, diff.stored
    stale = pd.Series(False, incoming.index)
    if batch.live or batch.newest is None:
        return stale
    for column, state in STATE_COLUMNS_BY_DATE.get(diff.name, {}).items():
        if f"{diff.name}.{column}" in batch.nullable_columns:
            undone = incoming[column].isna() | (incoming[state].ne(stored[state]) & (state != column))
            stale |= undone & (stored[column] > batch.newest)
    return stale


def _warn_of_orphan_rows(connection: Connection, tables: dict[str, pd.DataFrame]) -> list[str]:
    warnings: list[str] = []
    for name in CHILD_TABLES:
        ids = tables[name]["submission_id"]
        ids = ids[~is_in(ids, tables["submissions"]["submission_id"])]
        if len(ids := ids[~is_stored_submission(connection, ids)]):
            warnings.append(
                Message(
                    f"{name}: {len(ids):,} rows refer to submissions that are not loaded,"
                    f" such as '{strip_system_prefix(ids.min())}'."
                    " They are kept, and will count once those arrive.",
                    f"{name}：{len(ids):,} 行所指的稿件尚未导入（如“{strip_system_prefix(ids.min())}”）。"
                    "这些行已保留，待稿件导入后生效。",
                )
            )
    return warnings

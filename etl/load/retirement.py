"""Retirement of the submissions and reviews that their source no longer has, and their return."""

from dataclasses import dataclass, replace

import pandas as pd
from sqlalchemy import ColumnElement, Connection, delete, func, select

from db.bulk.frames import build_in_clause, insert_frame, read_frame
from db.bulk.row_hashes import hash_rows, is_in_multiset
from db.clock import get_utc_now
from db.ids import extract_systems, strip_system_prefix
from db.repositories.columnar_cache import append_to_cache
from db.repositories.editorial_log import (
    LOG_COLUMNS,
    LOG_TABLES,
    RETIRED_KEYS,
    build_live_conditions,
    hash_log_rows,
    is_in,
)
from db.repositories.published_record import select_published_ids
from db.repositories.undo_records import UndoRecorder
from db.tables.editorial_log import reviews, submissions
from etl.load import completeness
from etl.load.batch import IncomingBatch
from etl.load.diff import TableDiff
from etl.messages import Message, get_chinese

MAX_LISTED_IDS = 5
_SUBMISSION_CATEGORIES = ("section", "article_type", "decision")
_SUBMISSION_DATES = ["submitted_at", "decided_at", "published_at"]
_REVIEW_DATES = ["invited_at", "responded_at", "completed_at"]
# A review under another reviewer is the same review only if these are equal, even where they are blank.
_REVIEW_FACTS = ("submission_id", "round", "invited_at", "completed_at", "recommendation")


@dataclass(frozen=True)
class Retirement:
    """The stored rows of one table that a load retires, and the retired rows that it brings back."""

    name: str
    retired: pd.DataFrame
    returned: pd.DataFrame

    def write_rows(self, connection: Connection, undo: UndoRecorder) -> None:
        """Call before the load updates the table, since the columnar cache gets the stored rows."""
        key = RETIRED_KEYS[self.name]
        if len(self.returned):
            condition = build_in_clause(connection, key, self.returned[key.name])
            undo.record_replacement(key.table, read_frame(connection, select(key.table).where(condition)))
            connection.execute(delete(key.table).where(condition))
            append_to_cache(connection, self.name, self.returned)
        undo.record_insert(key.table, self.retired, key.name)
        insert_frame(connection, key.table, self.retired[[key.name]].assign(retired_at=get_utc_now()))
        append_to_cache(connection, self.name, self.retired, deleted=True)

    def format_warnings(self) -> list[str]:
        outcomes = (
            (
                self.retired,
                Message(
                    "are no longer in the source. They stay stored, but are no longer evidence",
                    "已不在来源中。它们仍被保存，但不再作为证据",
                ),
            ),
            (self.returned, Message("are back in the source, and count again", "重新出现在来源中，再次计入")),
        )
        return [
            Message(
                f"{self.name}: {len(rows):,} rows {outcome}. Submissions:"
                f" {_format_ids(rows['submission_id'])}.",
                f"{self.name}：{len(rows):,} 行{get_chinese(outcome)}。"
                f"稿件：{_format_ids(rows['submission_id'])}。",
            )
            for rows, outcome in outcomes
            if len(rows)
        ]


def plan_submission_retirement(
    connection: Connection, batch: IncomingBatch, diff: TableDiff, overwrite: bool
) -> Retirement:
    """Return the stored submissions that a complete source lacks, and the retired ones that it has."""
    incoming, key = batch.clean.tables["submissions"], RETIRED_KEYS["submissions"]
    retired_ids = read_frame(connection, select(key))[key.name]
    returned_ids = retired_ids[is_in(retired_ids, incoming["submission_id"])]
    restated_count = diff.rows - len(diff.new)
    rejected_ids = batch.get_rejected_ids("submissions")
    is_complete = rejected_ids.notna().all() and (
        restated_count > 0
        if batch.is_database
        else completeness.is_restatement(
            restated_count, restated_count - len(diff.stored), _count_rows(connection, "submissions")
        )
    )
    missing_ids = _find_missing_submissions(connection, batch, overwrite) if is_complete else retired_ids[:0]
    return _build_retirement(connection, "submissions", missing_ids, returned_ids)


def _find_missing_submissions(connection: Connection, batch: IncomingBatch, overwrite: bool) -> pd.Series:
    incoming = _add_last_date(batch.clean.tables["submissions"], _SUBMISSION_DATES).fillna({"journal": ""})
    columns = submissions.c["submission_id", "journal", *_SUBMISSION_CATEGORIES, *_SUBMISSION_DATES]
    stored = read_frame(
        connection,
        select(*columns).where(*build_live_conditions("submissions"), _build_logged_condition("submissions")),
    )
    stored = stored[extract_systems(stored["submission_id"]) == (batch.system or "")].fillna({"journal": ""})
    periods = incoming.groupby("journal")["submitted_at"].agg(["min", "max"])
    stored = stored.join(periods, on="journal", how="inner")
    present_ids = pd.concat([incoming["submission_id"], batch.get_rejected_ids("submissions")])
    stored = stored.assign(is_missing=~is_in(stored["submission_id"], present_ids))
    if batch.is_database:
        # Many rows from before the database's first submission came from an earlier system.
        is_older = stored["submitted_at"] < stored["min"]
        older_count = is_older.groupby(stored["journal"]).transform("sum")
        stored = stored[~is_older | (older_count <= completeness.MAX_DATABASE_MISSING_ROWS)]
        if not overwrite:
            completeness.check_mass_disappearance("submissions", stored)
        return stored["submission_id"][stored["is_missing"]]

    stored = stored[stored["submitted_at"].between(stored["min"], stored["max"])]
    missing = _add_last_date(
        stored[stored["is_missing"] & completeness.find_complete_journals(stored)], _SUBMISSION_DATES
    )
    if "submissions.decision" in batch.columns:
        # A report of work in progress loses each submission when it is decided.
        missing = missing[missing["journal"].isin(incoming["journal"][incoming["decision"].notna()].unique())]
    categories = [column for column in _SUBMISSION_CATEGORIES if incoming[column].count()]
    is_filtered = completeness.find_filtered_rows(missing, incoming, categories, ["last_date", "decided_at"])
    return missing["submission_id"][~is_filtered & ~batch.is_older_than(missing["last_date"])]


def plan_review_retirement(
    connection: Connection, batch: IncomingBatch, diff: TableDiff, overwrite: bool
) -> tuple[Retirement, TableDiff]:
    """Return the reviews to retire or bring back, and ``diff`` with the reviews whose reviewer was corrected.

    Only reviews of the submissions that the source mentions are considered.
    """
    incoming, key = batch.clean.tables["reviews"], RETIRED_KEYS["reviews"]
    ids = pd.concat([batch.clean.tables["submissions"]["submission_id"], incoming["submission_id"]])
    if incoming.empty and not (batch.is_database and "reviews.submission_id" in batch.columns):
        ids = ids[:0]
    stored = read_frame(
        connection,
        select(
            *reviews.c["review_key", "submission_id", "digest"],
            func.coalesce(submissions.c.journal, "").label("journal"),
            key.label("retired_key"),
        )
        .select_from(
            reviews.outerjoin(submissions, submissions.c.submission_id == reviews.c.submission_id).outerjoin(
                key.table, key == reviews.c.review_key
            )
        )
        .where(build_in_clause(connection, reviews.c.submission_id, ids), _build_logged_condition("reviews")),
    )
    if stored.empty:
        return _build_retirement(connection, "reviews", stored["review_key"], stored["review_key"]), diff
    # Of identical rows, the live ones are matched first.
    stored = stored.sort_values(["retired_key", "review_key"], na_position="first")
    is_retired = stored["retired_key"].notna()
    is_present = stored["review_key"].isin(diff.stored.get("review_key", [])) | is_in_multiset(
        stored["digest"], hash_log_rows("reviews", incoming)
    )
    returned_keys = stored["review_key"][is_present & is_retired]
    stored = stored.assign(is_missing=~is_present)[is_present | ~is_retired]
    rejected_ids = batch.get_rejected_ids("reviews")
    stored["is_missing"] &= rejected_ids.notna().all() & ~is_in(stored["submission_id"], rejected_ids)
    missing_keys, diff = _resolve_missing_reviews(connection, batch, diff, stored, overwrite)
    return _build_retirement(connection, "reviews", missing_keys, returned_keys), diff


def _resolve_missing_reviews(
    connection: Connection, batch: IncomingBatch, diff: TableDiff, stored: pd.DataFrame, overwrite: bool
) -> tuple[pd.Series, TableDiff]:
    """Return the keys of the deleted reviews among ``stored``, and ``diff`` with corrections matched."""
    no_keys, stored = stored["review_key"][:0], stored.set_index("review_key", drop=False).rename_axis(None)
    if not stored["is_missing"].any():
        return no_keys, diff
    missing = _read_rows(connection, "reviews", stored["review_key"][stored["is_missing"]])
    missing = missing.set_index("review_key", drop=False).rename_axis(None)
    corrections = _match_corrected_reviews(diff.new, missing)
    stored["is_missing"] &= ~stored["review_key"].isin(corrections)
    if batch.is_database:
        if not overwrite:
            completeness.check_mass_disappearance("reviews", stored)
        is_deleted = stored["is_missing"]
    else:
        restated_count = int((~stored["is_missing"]).sum())
        unchanged_count = restated_count - len(diff.stored)
        if not completeness.is_restatement(
            restated_count, unchanged_count, _count_rows(connection, "reviews")
        ):
            return no_keys, diff
        is_complete = completeness.find_complete_journals(stored)
        corrections = corrections[is_complete[corrections].to_numpy()]
        is_deleted = stored["is_missing"] & is_complete
        journals = stored.drop_duplicates("submission_id").set_index("submission_id")["journal"]
        deleted, incoming = (
            _add_review_status(rows).assign(journal=rows["submission_id"].map(journals))
            for rows in (missing[is_deleted[missing.index]], batch.clean.tables["reviews"])
        )
        categories = ["status", *(["round"] if incoming["round"].count() else [])]
        is_kept = completeness.find_filtered_rows(deleted, incoming, categories, _REVIEW_DATES)
        is_kept |= batch.is_older_than(deleted["last_date"])
        is_deleted[deleted.index[is_kept]] = False
    if len(corrections):
        diff = replace(
            diff,
            new=diff.new.drop(corrections.index),
            incoming=pd.concat([diff.incoming, diff.new.loc[corrections.index]]),
            stored=pd.concat([diff.stored, missing.loc[corrections].set_axis(corrections.index)]),
        )
    return stored["review_key"][is_deleted], diff


def _match_corrected_reviews(new: pd.DataFrame, missing: pd.DataFrame) -> pd.Series:
    """Return, by label of ``new``, the key of the ``missing`` review that differs only in its ids."""
    columns = [
        column
        for column in LOG_COLUMNS["reviews"]
        if column in _REVIEW_FACTS or (column not in ("reviewer_id", "review_id") and new[column].count())
    ]
    new = new[new[["invited_at", "completed_at", "text"]].notna().any(axis=1)]
    left, right = (
        pd.DataFrame({"hash": hashes, "occurrence": hashes.groupby(hashes).cumcount()}).reset_index(
            names=side
        )
        for side, hashes in (("left", hash_rows(new[columns])), ("right", hash_rows(missing[columns])))
    )
    return left.merge(right, on=["hash", "occurrence"]).set_index("left")["right"].rename_axis(None)


def _add_review_status(rows: pd.DataFrame) -> pd.DataFrame:
    is_completed = rows[["completed_at", "recommendation", "text"]].notna().any(axis=1)
    status = is_completed.map({True: "completed", False: "pending"})
    return _add_last_date(rows, _REVIEW_DATES).assign(
        status=status.mask(rows["declined"].fillna(False), "declined")
    )


def _add_last_date(rows: pd.DataFrame, date_columns: list[str]) -> pd.DataFrame:
    return rows.assign(last_date=rows[date_columns].max(axis=1).astype("datetime64[us]"))


def _build_retirement(
    connection: Connection, name: str, retired_keys: pd.Series, returned_keys: pd.Series
) -> Retirement:
    return Retirement(name, *(_read_rows(connection, name, keys) for keys in (retired_keys, returned_keys)))


def _read_rows(connection: Connection, name: str, keys: pd.Series) -> pd.DataFrame:
    table = LOG_TABLES[name]
    condition = build_in_clause(connection, table.c[RETIRED_KEYS[name].name], keys)
    return read_frame(connection, select(table).where(condition))


def _count_rows(connection: Connection, name: str) -> int:
    query = select(func.count()).select_from(LOG_TABLES[name]).where(_build_logged_condition(name))
    return connection.execute(query).scalar_one()


def _build_logged_condition(name: str) -> ColumnElement[bool]:
    """Return the condition that excludes the published record's rows, which no log is expected to repeat."""
    published_ids = select_published_ids() if name == "submissions" else select_published_ids(name)
    return LOG_TABLES[name].c.submission_id.not_in(published_ids)


def _format_ids(submission_ids: pd.Series) -> str:
    ids = sorted(submission_ids.unique())
    remainder = f" and {len(ids) - MAX_LISTED_IDS:,} more" * (len(ids) > MAX_LISTED_IDS)
    return ", ".join(map(strip_system_prefix, ids[:MAX_LISTED_IDS])) + remainder

"""Planning and storing one load, and its report."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path

import pandas as pd
from sqlalchemy import Connection, Row

from db.bulk.frames import upsert_frame
from db.clock import get_utc_now
from db.errors import InputError
from db.ids import strip_system_prefixes
from db.repositories import loads
from db.repositories.columnar_cache import increment_log_revision, read_log_revision
from db.repositories.editorial_log import CHILD_TABLES, get_populated_columns
from db.repositories.privacy import ErasureFingerprints
from db.repositories.undo_records import UndoRecorder
from db.tables.corrections import id_aliases
from etl.clean.deduplication import TABLE_KEYS
from etl.clean.tables import CleanedTables
from etl.erasure.load_filter import apply_privacy_filter
from etl.extract.source import Source
from etl.load.advice import Advice, rank_additions
from etl.load.author_lists import drop_superseded_bylines
from etl.load.batch import IncomingBatch
from etl.load.diff import RowCounts
from etl.load.plan import LoadPlan, plan_changes
from etl.load.published_join import PublishedJoin, join_log, join_published_articles
from etl.load.renamed_journals import grant_renamed_journals
from etl.load.renumbering import resolve_renumbered_ids
from etl.messages import Message
from etl.signals.coverage import find_available_signals, find_unavailable_signals, rank_missing_columns

SET_ASIDE_COLUMN_NAMES = {"table": "table_name", "column": "column_name"}
_YEAR = pd.Timedelta(days=365)
MIN_TIMESTAMPS = 100  # With fewer, no timestamp is called an outlier.
MIN_REPEATED_SHARE = 0.8  # A table with this share of unchanged rows is taken for a full export.
MIN_SIZE_RATIO = 0.9  # A full export below this share of its last size gets a warning.


@dataclass(frozen=True)
class Load:
    """What ``ingest`` did or, in a dry run, would do."""

    counts: dict[str, RowCounts]  # For each table that the source holds.
    columns: dict[str, dict[str, str]]  # File -> header -> the column it was read as; "" if not used.
    repairs: dict[str, int]  # Repair -> count.
    # A row per cell blanked or row set aside: file, row, table, column, whole_row, reason, ids, cells.
    problems: pd.DataFrame
    warnings: tuple[str, ...]
    newest: datetime | None  # The latest time in the source, in UTC.
    filled: frozenset[str]  # The columns of the log that hold a value, earlier loads included.
    dry_run: bool
    retired: dict[str, list[str]]  # Table -> the submission id of each row that the source no longer has.
    draft: Path | None = None  # A mapping to correct, where a dry run left a header or a word unexplained.
    # The first of ``warnings``: unused columns that look like dates or decisions.
    overlooked: tuple[str, ...] = ()
    advice: tuple[Advice, ...] = ()  # What to add to the source, in an editor's words, the most useful first.

    @property
    def set_aside(self) -> pd.DataFrame:
        """The rows that could not be used."""
        return self.problems[self.problems["whole_row"]]

    @property
    def blanked(self) -> pd.DataFrame:
        """The cells that could not be used, in rows that could."""
        return self.problems[~self.problems["whole_row"]]

    @property
    def changed(self) -> int:
        """How many rows were added or updated."""
        return sum(counts.added + counts.updated for counts in self.counts.values())

    @property
    def can_run(self) -> list[str]:
        """The signals that the log has the columns for."""
        return find_available_signals(set(self.filled))

    @property
    def not_run(self) -> dict[str, list[str]]:
        """Each unavailable signal, with the columns that it lacks."""
        return find_unavailable_signals(set(self.filled))

    @property
    def worth_adding(self) -> list[tuple[tuple[str, ...], list[str]]]:
        """Missing columns with the signals that they would enable, the most useful first."""
        return rank_missing_columns(set(self.filled))


@dataclass(frozen=True)
class PendingLoad:
    """A load that has been compared with one revision of the stored log, and is yet to be stored."""

    report: Load
    revision: int
    system: str | None
    plan: LoadPlan
    new_aliases: pd.DataFrame
    set_aside: pd.DataFrame
    erased: ErasureFingerprints
    submission_ids: pd.Series  # The stored ids of the submissions that the source has rows for.
    join: PublishedJoin
    is_published: bool

    def store_changes(self, connection: Connection) -> None:
        report, loaded_at = self.report, get_utc_now()
        self.erased.save_fingerprints(connection)
        undo = UndoRecorder(connection, self.system)
        self.join.write_rows(connection, undo)
        for retirement in self.plan.retirements:
            retirement.write_rows(connection, undo)
        for changes in self.plan.changes.values():
            changes.write_rows(connection, undo)
        undo.record_insert(id_aliases, self.new_aliases, "source_id")
        upsert_frame(connection, id_aliases, self.new_aliases)
        grant_renamed_journals(connection, self.plan.renamed_journals)
        loads.write_set_aside(connection, self.set_aside, loaded_at)
        counts = {name: asdict(row_counts) for name, row_counts in report.counts.items()}
        load_id = loads.record_load(
            connection,
            self.system,
            loaded_at=loaded_at,
            newest=report.newest,
            counts=counts,
            filled=sorted(report.filled),
            is_published=self.is_published,
        )
        undo.save_records(load_id)
        increment_log_revision(connection)


def plan_load(
    connection: Connection,
    source: Source,
    clean: CleanedTables,
    *,
    system: str | None,
    dry_run: bool,
    overwrite: bool,
) -> PendingLoad:
    """Diff the clean tables against the stored log, without writing."""
    if clean.tables["submissions"].empty and not loads.has_submissions(connection):
        raise InputError(_describe_missing_submissions(source, clean))
    nullable_columns = _find_nullable_columns(source, clean)
    newest, warnings = _find_newest_timestamp(clean)
    fingerprints = ErasureFingerprints(connection)
    tables = {**clean.tables, "set_aside": clean.problems.rename(columns=SET_ASIDE_COLUMN_NAMES)}
    tables, new_aliases, alias_warnings = resolve_renumbered_ids(
        connection, tables, system, find_new=not source.is_published
    )
    join = (join_published_articles if source.is_published else join_log)(connection, tables)
    tables = apply_privacy_filter(connection, fingerprints, join.tables)
    set_aside = tables.pop("set_aside")
    if source.has_only_author_names:
        tables["authorships"] = drop_superseded_bylines(
            connection, tables["authorships"], join.removed_ids.get("authorships")
        )
    clean = replace(clean, tables=tables, problems=set_aside.set_axis(clean.problems.columns, axis=1))
    last_load = None if source.is_published else loads.read_last_load(connection, system)
    batch = IncomingBatch(
        clean,
        system,
        source.common_columns,
        nullable_columns,
        source.live,
        source.is_database,
        newest,
        last_load.newest if last_load else None,
        source.is_published,
        join.removed_ids,
    )
    plan = plan_changes(connection, batch, overwrite=overwrite)
    planned = plan.changes
    counts = {name: changes.counts for name, changes in planned.items() if changes.counts.rows}
    warnings += alias_warnings + join.notes + plan.warnings + _warn_of_shrinkage(last_load, counts)
    populated_columns = loads.read_populated_columns(connection) | get_populated_columns(tables)
    populated_columns |= get_populated_columns(
        {
            "authorships": pd.concat([planned["authorships"].new, planned["authorships"].rewritten]).filter(
                like="_at"
            )
        }
    )
    problems = clean.problems.assign(
        **{key: strip_system_prefixes(clean.problems[key]) for key in TABLE_KEYS["authorships"]}
    )
    report = Load(
        counts,
        source.columns,
        clean.repairs,
        problems,
        (*source.overlooked, *source.notes, *warnings),
        newest,
        frozenset(populated_columns),
        dry_run,
        {
            each.name: strip_system_prefixes(each.retired["submission_id"]).tolist()
            for each in plan.retirements
            if len(each.retired)
        },
        overlooked=tuple(source.overlooked),
        advice=tuple(rank_additions(populated_columns, source)),
    )
    return PendingLoad(
        report,
        read_log_revision(connection),
        system,
        plan,
        new_aliases,
        set_aside,
        fingerprints,
        pd.concat([tables[name]["submission_id"] for name in ("submissions", *CHILD_TABLES)]),
        join,
        source.is_published,
    )


def _describe_missing_submissions(source: Source, clean: CleanedTables) -> str:
    rejected = clean.problems[(clean.problems["table"] == "submissions") & clean.problems["whole_row"]]
    if rejected.empty:
        return source.undated_submissions or (
            "The first load needs submissions, and this source has none. Add submissions.csv to it."
        )
    first = rejected.fillna("").iloc[0]
    return (
        f"{first['file']}, row {first['row']}, column '{first['column']}': {first['reason']}. No row of"
        " submissions is usable, and the first load needs one. Nothing was loaded. Correct the file."
    )


def _find_nullable_columns(source: Source, clean: CleanedTables) -> set[str]:
    """Return the ``table.column`` names in which an incoming NULL overwrites the stored value.

    For files, the column needs one non-null value, and ``reviews`` and ``events`` are excluded.
    """
    if source.is_published:
        return set()
    if source.live:
        resettable = ("reviews.responded_at", "reviews.completed_at")
        return {
            column
            for column in source.common_columns
            if column.partition(".")[0] in TABLE_KEYS or column in resettable
        }
    return get_populated_columns({name: clean.tables[name] for name in TABLE_KEYS}) & source.common_columns


def _find_newest_timestamp(clean: CleanedTables) -> tuple[pd.Timestamp | None, list[str]]:
    """Return the latest time in the source, and a warning if it is an outlier such as a mistyped year."""
    columns = {
        f"{name}.{c}": rows[c] for name, rows in clean.tables.items() for c in rows.select_dtypes("datetime")
    }
    latest = pd.Series({name: times.max() for name, times in columns.items()}).dropna()
    if latest.empty:
        return None, []
    newest = latest.max()
    recent = sum((times > newest - _YEAR).sum() for times in columns.values())
    if recent > 1 or sum(times.count() for times in columns.values()) < MIN_TIMESTAMPS:
        return newest, []
    return newest, [
        Message(
            f"{latest.idxmax()} holds {newest:%Y-%m-%d}, over a year after every other date. Is it mistyped?",
            f"{latest.idxmax()} 中的 {newest:%Y-%m-%d} 比其他日期晚一年以上，是否录入有误？",
        )
    ]


def _warn_of_shrinkage(last: Row | None, counts: dict[str, RowCounts]) -> list[str]:
    """Return a warning for each table that repeats stored rows, as a full export does, but has far fewer."""
    warnings: list[str] = []
    for name, row_counts in counts.items():
        previous_count = sum(last.counts.get(name, {}).values()) if last else 0
        if (
            row_counts.unchanged > row_counts.rows * MIN_REPEATED_SHARE
            and row_counts.rows < previous_count * MIN_SIZE_RATIO
        ):
            warnings.append(
                Message(
                    f"{name}: the source has {row_counts.rows:,} rows, against {previous_count:,} last time."
                    " If it is meant to be a full export, it may be cut short.",
                    f"{name}：本次有 {row_counts.rows:,} 行，上次为 {previous_count:,} 行。"
                    "如应为完整导出，文件可能不全。",
                )
            )
    return warnings

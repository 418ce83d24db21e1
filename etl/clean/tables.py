"""Cleaning of all the parts of a source, and their concatenation into the tables of the log."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter

import pandas as pd

from db.bulk.frames import filter_rows
from db.errors import InputError
from db.ids import add_system_prefix
from db.repositories.editorial_log import LOG_COLUMNS, LOG_TABLES, cast_table, hash_log_rows
from etl import limits
from etl.clean.deduplication import TABLE_KEYS, drop_exact_duplicates, find_duplicate_keys, merge_duplicates
from etl.clean.report import PROBLEM_DTYPES, CleaningReport
from etl.clean.revisions import find_revision_times, merge_byline_versions
from etl.clean.rows import clean_part
from etl.extract.mapping.import_options import ImportOptions
from etl.extract.mapping.parts import TablePart, convert_frames_to_parts
from etl.messages import Message
from etl.progress import track_progress

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CleanedTables:
    """The cleaned tables, with the changes that cleaning made."""

    tables: dict[str, pd.DataFrame]  # Every table, with every column. ``cast_log`` sorts their rows.
    problems: pd.DataFrame  # One row per blanked cell or rejected row; see ``PROBLEM_DTYPES``.
    repairs: dict[str, int]  # Description -> number of cells or rows.
    revised_ids: pd.Series  # Submissions that appear only as revisions, so ``submitted_at`` may be late.


def clean_tables(tables: Mapping[str, pd.DataFrame], *, time_zone: str | None = None) -> CleanedTables:
    """Clean frames with the log's table and column names, without a database. Cells may be text or typed."""
    return clean_parts(convert_frames_to_parts(tables), ImportOptions(time_zone), CleaningReport())


def clean_parts(
    parts: list[TablePart], options: ImportOptions, report: CleaningReport, system: str | None = None
) -> CleanedTables:
    """Clean the parts, and prefix ids with ``system``. Empties ``parts`` table by table, to free memory."""
    start_time = perf_counter()
    tables: dict[str, pd.DataFrame] = {}
    revised_ids = pd.Series([], dtype="str")
    revisions = _select_revision_columns(cast_table("submissions", pd.DataFrame()))
    # Authorships come last, since the submissions and reviews date the revisions of a byline.
    for table in track_progress(sorted(LOG_TABLES, key=lambda name: name == "authorships"), "Cleaning"):
        table_parts = [part for part in parts if part.table == table]
        parts[:] = [part for part in parts if part.table != table]
        rows = cast_table(table, pd.DataFrame())
        if table_parts:
            rows = _concat_parts(table_parts, options, report)
            if table == "submissions" and "revision" in rows:
                revisions = _select_revision_columns(rows)
            if table == "authorships" and "revision" in rows:
                rows = merge_byline_versions(rows, find_revision_times(revisions, tables["reviews"]))
            rows = _deduplicate_rows(table, rows, table_parts, report)
        if "revision" in rows:
            revised_ids = add_system_prefix(rows["submission_id"][rows["revision"] > 0], system)
        tables[table] = rows[LOG_COLUMNS[table]].reset_index(drop=True)
    tables = {table: _prefix_ids(tables[table], system) for table in LOG_TABLES}
    problems = pd.concat([pd.DataFrame(columns=list(PROBLEM_DTYPES)), *report.problems]).astype(
        PROBLEM_DTYPES
    )
    problems = _prefix_ids(problems, system).sort_values(["file", "row"], ignore_index=True)
    repairs = {description: int(count) for description, count in report.repairs.items() if count}
    logger.info(
        "Cleaned %s in %.1f s: %d repairs, %d cells blanked, %d rows set aside",
        ", ".join(f"{len(rows)} {table}" for table, rows in tables.items()),
        perf_counter() - start_time,
        sum(repairs.values()),
        (~problems["whole_row"]).sum(),
        problems["whole_row"].sum(),
    )
    return CleanedTables(tables, problems, repairs, revised_ids)


def _prefix_ids(rows: pd.DataFrame, system: str | None) -> pd.DataFrame:
    return rows.assign(
        **{column: add_system_prefix(rows[column], system) for column in rows if column.endswith("_id")}
    )


def _select_revision_columns(submissions: pd.DataFrame) -> pd.DataFrame:
    rows = submissions.reindex(
        columns=["submission_id", "revision", "submitted_at", "revised_at", "decided_at"]
    )
    return rows.astype({"revision": int, "revised_at": rows["submitted_at"].dtype})


def _concat_parts(parts: list[TablePart], options: ImportOptions, report: CleaningReport) -> pd.DataFrame:
    """Return the usable rows, with the extra columns ``row``, ``part_index`` and maybe ``revision``."""
    frames = [clean_part(part, options, report).assign(part_index=index) for index, part in enumerate(parts)]
    if any("revision" in part.cells for part in parts):
        frames = [
            rows.assign(revision=part.cells["revision"].loc[rows.index] if "revision" in part.cells else 0)
            for rows, part in zip(frames, parts, strict=True)
        ]
    return pd.concat(frames).reset_index(names="row")


def _deduplicate_rows(
    table: str, rows: pd.DataFrame, parts: list[TablePart], report: CleaningReport
) -> pd.DataFrame:
    # Most rows have a unique key, and need neither hashing nor merging.
    candidates = filter_rows(rows, find_duplicate_keys(table, rows))
    if candidates.empty:
        _check_submission_limits(table, rows, candidates.index, parts)
        return rows
    hashes = hash_log_rows(table, candidates)
    if "revision" in candidates:  # Two revisions with equal cells are not duplicates.
        hashes += candidates["revision"]
    distinct = drop_exact_duplicates(table, candidates.assign(digest=hashes), len(parts))
    _check_submission_limits(table, rows, candidates.index.difference(distinct.index), parts)
    merged, conflicting = merge_duplicates(table, distinct)
    report.repairs[Message(f"{table}: repeated rows merged", f"{table}：重复行已合并")] += (
        len(candidates) - len(merged) - len(conflicting)
    )
    key_names = " and ".join(TABLE_KEYS.get(table, [table.removesuffix("s")]))
    reason = f"another row has the same {key_names} with other values; the later or fuller was used"
    for part_index, rejected in conflicting.groupby("part_index"):
        report.add_problems(parts[part_index], rejected.set_index("row"), None, reason, whole_row=True)
    if len(merged) == len(candidates):
        return rows
    return pd.concat([filter_rows(rows, ~rows.index.isin(candidates.index)), merged.drop(columns="digest")])


def _check_submission_limits(
    table: str, rows: pd.DataFrame, duplicate_labels: pd.Index, parts: list[TablePart]
) -> None:
    """Raise ``InputError`` if a submission has too many authors or reviews, exact duplicates aside."""
    if table == "submissions":
        counts = rows["authors"].str.count(";").fillna(0) + 1
    elif table in ("authorships", "reviews"):
        distinct = rows[["submission_id", "row"]].drop(duplicate_labels)
        counts = distinct.groupby("submission_id")["row"].transform("size")
    else:
        return
    if table == "reviews":
        unit, limit = "reviews", limits.MAX_REVIEWS_PER_SUBMISSION
    else:
        unit, limit = "authors", limits.MAX_AUTHORS_PER_SUBMISSION
    if counts.max() > limit:
        row = rows.loc[counts.idxmax()]
        part = parts[row["part_index"]]
        raise InputError(
            f"{part.file}, row {part.get_row_numbers(pd.Index([row['row']]))[0]}:"
            f" submission '{row['submission_id']}' has"
            f" {counts.max():,.0f} {unit}, over the limit of {limit:,}. Nothing was loaded. Check its id."
        )

"""The ``ingest`` function: extract a source, clean it and load it into the database."""

import re
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from db.engine import (
    begin_read,
    begin_write,
    get_sqlite_path,
    is_initialized,
    open_database,
    parse_database_url,
)
from db.errors import InputError
from db.repositories import loads
from db.repositories.columnar_cache import read_log_revision
from etl.clean.report import CleaningReport
from etl.clean.tables import CleanedTables, clean_parts
from etl.extract.mapping.columns import ColumnMappingError
from etl.extract.mapping.import_options import ImportOptions, read_mapping_file, write_draft_mapping
from etl.extract.source import Source
from etl.load.diff import RowCounts
from etl.load.loader import Load, plan_load

__all__ = ["Load", "RowCounts", "ingest"]


class PreparedSource(NamedTuple):
    """A source that has been extracted and cleaned, but not loaded."""

    source: Source
    report: CleaningReport
    options: ImportOptions
    system: str | None
    result: CleanedTables | str  # The tables, or the message of a ``ColumnMappingError``.


def ingest(
    source: str | Path,
    *,
    db: str | Path | None = None,
    system: str | None = None,
    dry_run: bool = False,
    mapping: str | Path | None = None,
    time_zone: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
) -> Load:
    """Clean a source and load it in one transaction. A repeated load updates rows, and adds no duplicates.

    Args:
        source: A directory of tables, one file, a workbook, or an editorial system's export or URL.
        db: An SQLAlchemy URL or an SQLite file.
        system: A namespace that separates this source's ids from those of other systems.
        dry_run: Report what would happen, and store nothing.
        mapping: A TOML file that maps headers to columns, and unknown terms to canonical values.
        time_zone: The zone of times without an offset, such as "Asia/Shanghai". The default is UTC.
        date_order: "day-first", "month-first" or "year-first", for columns whose order is ambiguous.
        encoding: The encoding of files that are not Unicode. Detected by default.
        overwrite: Load rows that look like another system's, or like older versions of the stored ones, and
            accept that a database has lost many rows.

    The mapping, time zone, date order and encoding are stored for later loads of the same system.
    """
    options = resolve_import_options(db, system, mapping, ImportOptions(time_zone, date_order, encoding))
    return store_source(
        prepare_source(str(source), options, system), db, dry_run=dry_run, overwrite=overwrite
    )


def resolve_import_options(
    db: str | Path | None, system: str | None, mapping_file: str | Path | None, options: ImportOptions
) -> ImportOptions:
    """Merge, in order of precedence: ``options``, the mapping file and the options stored for ``system``."""
    if system is not None and not re.fullmatch(r"\w[\w .-]{0,49}", system):
        raise InputError(
            f"--system takes a short name of letters, digits, spaces, dots and hyphens, not {system!r}."
        )
    options = options.merge_with(read_mapping_file(Path(mapping_file)) if mapping_file else ImportOptions())
    if not is_initialized(db):
        return options
    with begin_read(open_database(db)) as connection:
        return options.merge_with(ImportOptions(**loads.read_import_options(connection, system)))


def prepare_source(location: str, options: ImportOptions, system: str | None) -> PreparedSource:
    """Extract and clean the source at a path or URL. Needs no database, so it can run on a cluster worker."""
    source, report = Source(), CleaningReport()
    try:
        source.extract_parts(location, options)
        result: CleanedTables | str = clean_parts(source.parts, options, report, system)
    except ColumnMappingError as error:
        result = str(error)
    source.notes += report.notes
    return PreparedSource(source, report, options, system, result)


def store_source(
    prepared: PreparedSource, db: str | Path | None, *, dry_run: bool = False, overwrite: bool = False
) -> Load:
    """Load a prepared source in one transaction. After a mapping error, write a draft mapping and raise."""
    source, report, options, system, result = prepared
    if isinstance(result, str):
        draft = _write_draft_if_needed(db, source, report)
        raise InputError(
            f"{result} Or correct the draft {draft}, and give it with --mapping." if draft else result
        )
    with TemporaryDirectory() as temporary_directory:
        # A first load that stores nothing must not create an empty database.
        uses_database = is_initialized(db) or (not dry_run and len(result.tables["submissions"]))
        engine = open_database(db if uses_database else Path(temporary_directory, "empty.db"))
        build_plan = partial(
            plan_load, source=source, clean=result, system=system, dry_run=dry_run, overwrite=overwrite
        )
        # Plan outside the write transaction: SQLite has one writer, and editors' verdicts must not wait.
        with begin_read(engine) as connection:
            pending = build_plan(connection)
        if dry_run:
            return replace(pending.report, draft=_write_draft_if_needed(db, source, report))
        with begin_write(engine) as connection:
            if pending.revision != read_log_revision(connection):
                pending = build_plan(connection)
            pending.store_changes(connection)
            new_options = replace(
                options, date_order=None, orders_seen=options.orders_seen | report.date_orders
            )
            loads.write_import_options(connection, system, asdict(new_options))
    return pending.report


def _write_draft_if_needed(db: str | Path | None, source: Source, report: CleaningReport) -> Path | None:
    """Write a draft mapping beside the database if a header is unused or a term unknown. Return its path."""
    has_unused_header = any("" in mapping.values() for mapping in source.columns.values())
    if not source.columns or not (report.unknown_terms or has_unused_header):
        return None
    sqlite_path = get_sqlite_path(parse_database_url(db))
    directory = sqlite_path.parent if sqlite_path else Path.cwd()
    return write_draft_mapping(directory, source.columns, report.unknown_terms)

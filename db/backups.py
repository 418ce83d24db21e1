"""Backup and restore. A backup is always an SQLite file, so it also moves data between the two engines."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, MetaData, Table, delete, func, select

from db import migrations
from db.bulk.frames import insert_frame, read_batches
from db.engine import (
    begin_read,
    begin_write,
    initialize_database,
    is_initialized,
    open_engine,
    parse_database_url,
    redact_url,
)
from db.errors import InputError
from db.repositories import search_index
from db.tables.editorial_log import outline

SKIPPED_TABLES = migrations.VERSION_TABLE, outline.name  # The next run rebuilds the columnar cache.


def write_backup(db: str | Path | None, path: Path) -> dict[str, int]:
    """Copy a consistent snapshot of ``db`` to ``path``, unmigrated, and return the row count of each table.

    The file is renamed into position only when complete.
    """
    url = parse_database_url(db)
    if not is_initialized(db):
        raise InputError(f"There is nothing to back up in {redact_url(url)}. Check --db.")
    if path.exists():
        raise InputError(f"{path} already exists, and a backup replaces nothing. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".backup-", dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        temporary_path.touch(mode=0o600)
        with (
            begin_read(open_engine(url)) as source,
            begin_write(open_engine(parse_database_url(temporary_path))) as target,
        ):
            row_counts = _copy_tables(source, target)
        temporary_path.rename(path)
    return row_counts


def restore_backup(path: Path, db: str | Path | None) -> dict[str, int]:
    """Copy the backup at ``path`` into the empty ``db`` and migrate it, in one transaction."""
    if not is_initialized(path):
        raise InputError(f"{path} is not a backup. Give a file that `pseudosiamese backup` wrote.")
    if is_initialized(db):
        raise InputError(
            f"{redact_url(parse_database_url(db))} is in use, and a restore replaces nothing."
            " Give --db a new file or an empty database."
        )
    with (
        begin_read(open_engine(parse_database_url(path))) as source,
        begin_write(initialize_database(parse_database_url(db))) as target,
    ):
        row_counts = _copy_tables(source, target)
        migrations.upgrade(target)
    return row_counts


def _copy_tables(source: Connection, target: Connection) -> dict[str, int]:
    migrations.upgrade(target, migrations.read_stored_revision(source) or "head")
    schema = MetaData()
    schema.reflect(
        target if target.dialect.name == "sqlite" else source,
        only=lambda name, _: not name.startswith(search_index.TABLE_PREFIX),
    )
    tables = [table for table in schema.sorted_tables if table.name not in SKIPPED_TABLES]
    row_counts = {}
    for table in tables:
        # A migration may have seeded the table.
        target.execute(delete(table))
        row_counts[table.name] = 0
        for batch in read_batches(source, select(table)):
            insert_frame(target, table, batch)
            row_counts[table.name] += len(batch)
        if target.dialect.name == "postgresql":
            _reset_sequences(target, table)
    return row_counts


def _reset_sequences(connection: Connection, table: Table) -> None:
    """Set the table's PostgreSQL sequences to the largest copied key."""
    for key in table.primary_key:
        if sequence := connection.scalar(select(func.pg_get_serial_sequence(table.name, key.name))):
            connection.execute(select(func.setval(sequence, func.max(key))))

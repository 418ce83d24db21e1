"""The ``backup`` and ``restore`` functions, which cover the log, verdicts, accounts and models."""

from pathlib import Path

from db.backups import restore_backup, write_backup


def backup(file: str | Path, *, db: str | Path | None = None) -> dict[str, int]:
    """Write the database to a new file, readable by its owner only; return the rows in each table.

    Other commands may run meanwhile: the file holds the database as it was at one moment.
    """
    return write_backup(db, Path(file).expanduser())


def restore(file: str | Path, *, db: str | Path | None = None) -> dict[str, int]:
    """Fill a new SQLite file or an empty PostgreSQL database from a backup; return the rows in each table."""
    return restore_backup(Path(file).expanduser(), db)

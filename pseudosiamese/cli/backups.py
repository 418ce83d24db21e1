"""The ``backup`` and ``restore`` commands."""

from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.options import Db


def backup(file: Annotated[Path, typer.Argument(help="A new file.")], db: Db = None) -> None:
    """Copy the whole database to one file. Other commands may run meanwhile.

    Example: pseudosiamese backup backups/2025-06-01.db
    """
    row_counts = pseudosiamese.backup(file, db=db)
    typer.echo(f"Wrote {sum(row_counts.values()):,} rows to {file}.")


def restore(file: Annotated[Path, typer.Argument(help="A file that backup wrote.")], db: Db = None) -> None:
    """Fill a new SQLite file or an empty PostgreSQL database from a backup.

    Example: pseudosiamese restore backups/2025-06-01.db --db restored.db
    """
    row_counts = pseudosiamese.restore(file, db=db)
    typer.echo(f"Restored {sum(row_counts.values()):,} rows from {file}.")

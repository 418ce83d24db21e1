"""The ``ingest`` and ``unload`` commands."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.options import Db, Language

System = Annotated[
    str | None, typer.Option(metavar="NAME", help="Keep this source's ids apart from all others.")
]
MappingFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Which header is which column. Remembered.")
]
TimeZone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="The zone of times that state none. Default: UTC. Remembered."),
]
DateOrder = Annotated[
    str | None,
    typer.Option(metavar="ORDER", help="day-first or month-first, where dates do not show it. Remembered."),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The encoding of files that are not Unicode. Remembered.")
]


def ingest(
    source: Annotated[
        str, typer.Argument(help="A directory of tables, a file, a workbook, or a system's export or URL.")
    ],
    db: Db = None,
    system: System = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the source is understood; store nothing.")
    ] = False,
    mapping: MappingFile = None,
    time_zone: TimeZone = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Load rows that look like another system's, or older than those stored."
        ),
    ] = False,
    language: Language = "en",
) -> None:
    """Clean a journal's log and load it. Reports what was repaired, set aside, and cannot be checked.

    Example: pseudosiamese ingest exports/ --time-zone Asia/Shanghai
    """
    from pseudosiamese.review.i18n import get_translations
    from pseudosiamese.review.reports.load_report import format_load

    get_translations(language)  # Rejects an unsupported language before any work.
    load = pseudosiamese.ingest(
        source,
        db=db,
        system=system,
        dry_run=dry_run,
        mapping=mapping,
        time_zone=time_zone,
        date_order=date_order,
        encoding=encoding,
        overwrite=overwrite,
    )
    typer.echo(format_load(load, language))


def unload(db: Db = None) -> None:
    """Undo the latest load that changed the log, and update the queue. Repeat it to go further back.

    Example: pseudosiamese unload
    """
    load = pseudosiamese.unload(db=db)
    system = f" of system {load.system}" if load.system else ""
    typer.echo(f"Undid the load{system} of {load.loaded_at:%Y-%m-%d %H:%M} UTC.")
    for table, counts in load.counts.items():
        typer.echo(f"  {table}: {counts.added:,} rows removed, {counts.updated:,} restored")

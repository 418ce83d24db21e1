"""The ``backfill`` command."""

from typing import Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.ingest import DateOrder, Encoding, MappingFile, System, TimeZone
from pseudosiamese.cli.options import Db
from pseudosiamese.cli.score import print_summary


def backfill(
    sources: Annotated[list[str], typer.Argument(help="Sources as for ingest, the oldest first.")],
    scheduler: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The Dask cluster to spread the work over.")
    ],
    db: Db = None,
    system: System = None,
    mapping: MappingFile = None,
    time_zone: TimeZone = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
) -> None:
    """Load and score years of history on a Dask cluster. On one machine, ingest and score do the same.

    Example: pseudosiamese backfill exports/2023 exports/2024 --scheduler tcp://127.0.0.1:8786
    """
    from pseudosiamese.review.reports.load_report import format_load

    result = pseudosiamese.backfill(
        *sources,
        scheduler=scheduler,
        db=db,
        system=system,
        mapping=mapping,
        time_zone=time_zone,
        date_order=date_order,
        encoding=encoding,
    )
    typer.echo("\n\n".join(map(format_load, result.loads)))
    print_summary(result.screening)

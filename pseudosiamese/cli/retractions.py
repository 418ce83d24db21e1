"""The ``retractions`` commands."""

from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.options import Db

app = typer.Typer(help="Turn retraction notices into labels.", no_args_is_help=True, rich_markup_mode=None)


@app.command("import")
def import_csv(
    file: Annotated[Path, typer.Argument(help="The Retraction Watch CSV that Crossref publishes.")],
    db: Db = None,
) -> None:
    """Label your papers that were retracted for a paper mill or manipulated peer review.

    Example: pseudosiamese retractions import retraction_watch.csv
    """
    result = pseudosiamese.retractions.import_csv(file, db=db)
    counts = result.counts
    typer.echo(
        f"Notices read: {result.notice_count:,}. Without a usable DOI or date: {result.unusable_count:,}."
    )
    typer.echo(f"Your submissions with a notice: {result.matched_count:,}.")
    typer.echo(
        f"Labels for a paper mill or manipulated review: {counts.added:,} added, {counts.updated:,} updated,"
        f" {counts.unchanged:,} unchanged."
    )
    if result.removed_ids:
        typer.echo(
            f"Labels removed after a reinstatement or a changed reason: {', '.join(result.removed_ids)}."
        )
    if result.conflicting_ids:
        typer.echo(f"Retracted, but your own label 'clean' was kept: {', '.join(result.conflicting_ids)}.")

"""The ``simulate`` command."""

from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese


def simulate(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty directory.")],
    submissions: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 400 to 8,000, by the seed.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Each seed draws a different publisher.")] = 0,
    misconduct: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Such as 0.07. Default: 0 to 0.2, by the seed.")
    ] = None,
    complete: Annotated[
        bool, typer.Option("--complete", help="Keep every table and column, with times.")
    ] = False,
    texts: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A CSV of real text: title and abstract, or text for reports. Repeatable."
        ),
    ] = None,
) -> None:
    """Write the input tables of a synthetic publisher, and truth.csv.

    Example: pseudosiamese simulate publisher --submissions 3000 --seed 1
    """
    publisher = pseudosiamese.simulate(
        directory, submissions, seed, misconduct=misconduct, complete=complete, texts=texts or ()
    )
    for name, table in (publisher.tables | {"truth": publisher.truth}).items():
        typer.echo(f"{directory / name}.csv: {len(table):,} rows")

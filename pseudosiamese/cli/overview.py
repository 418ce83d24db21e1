"""The ``overview`` command."""

from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.options import Db
from pseudosiamese.cli.review import Language, Link


def overview(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets overview.html and a CSV file per ranking.")],
    db: Db = None,
    journal: Annotated[str | None, typer.Option(metavar="NAME", help="Only this journal.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="The first submission date.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last submission date.")] = None,
    names: Annotated[bool, typer.Option("--names", help="Name editors and reviewers in the report.")] = False,
    language: Language = "en",
    link: Link = None,
) -> None:
    """Write a report for a board, and rank journals, sections, editors and reviewers against their peers.

    Example: pseudosiamese overview --out board/ --since 2025-01-01
    """
    totals = pseudosiamese.overview(
        out, db=db, journal=journal, since=since, until=until, names=names, language=language, link=link
    ).totals
    typer.echo(
        f"Submissions: {totals.submissions:,}. Flagged: {totals.flagged:,}. Cases: {totals.cases:,}.\n"
        f"Report: {out / 'overview.html'}, which names {'editors and reviewers' if names else 'no person'}.\n"
        "editors.csv and reviewers.csv hold names, and are for the integrity desk."
    )

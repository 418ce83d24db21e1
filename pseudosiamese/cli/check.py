"""The ``check`` command."""

from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese
from db.errors import InputError
from etl.progress import console
from pseudosiamese.cli.ingest import DateOrder, Encoding, MappingFile, System, TimeZone
from pseudosiamese.cli.options import Db
from pseudosiamese.cli.review import Language
from pseudosiamese.cli.score import output_screening, print_summary
from pseudosiamese.cli.terminal import remove_control_characters


def check(
    source: Annotated[
        list[str] | None, typer.Argument(metavar="[SOURCE]", help="Anything that `ingest` reads.")
    ] = None,
    db: Db = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Gets the score table of SOURCE.")] = None,
    submission: Annotated[
        str | None, typer.Option(metavar="ID", help="The submission to be reviewed.")
    ] = None,
    reviewer: Annotated[
        list[str] | None,
        typer.Option(metavar="EMAIL...", help='Proposed reviewers. Or "Name (Affiliation) <email>".'),
    ] = None,
    person: Annotated[
        str | None, typer.Option(metavar="VALUE", help="A guest editor's email, ORCID, id or name.")
    ] = None,
    system: System = None,
    mapping: MappingFile = None,
    time_zone: TimeZone = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    language: Language = "en",
) -> None:
    """Score the submissions in SOURCE as if loaded, or vet reviewers or a guest editor. Stores nothing.

    Example: pseudosiamese check --submission S-1042 --reviewer li.wei@example.org
    """
    from pseudosiamese.commands.check import SourceCheck
    from pseudosiamese.review.templating import render_template

    # The parser gives an option one value, so further values after --reviewer arrive as arguments.
    sources, reviewers = ([], [*reviewer, *(source or [])]) if reviewer else (source or [], [])
    if len(sources) > 1 or (out and not sources):
        raise InputError(
            "check takes one SOURCE, and --out applies only to it. Put several files in a directory."
        )
    result = pseudosiamese.check(
        *sources,
        db=db,
        submission=submission,
        reviewer=reviewers,
        person=person,
        system=system,
        mapping=mapping,
        time_zone=time_zone,
        date_order=date_order,
        encoding=encoding,
        language=language,
    )
    if not isinstance(result, SourceCheck):
        text = render_template("pseudosiamese.review", "vetting.txt", language, vetting=result)
        typer.echo(remove_control_characters(text))
        return
    output_screening(result, out)
    for warning in result.load.warnings:
        console.print(remove_control_characters(f"Warning: {warning}"))
    if len(result.load.problems):
        console.print(
            f"Warning: {len(result.load.set_aside):,} rows and {len(result.load.blanked):,} cells could not"
            " be used. `ingest --dry-run` lists them."
        )
    print_summary(result, "Nothing was stored.")

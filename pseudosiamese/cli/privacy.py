"""The ``erase`` and ``retention`` commands."""

from dataclasses import astuple
from typing import Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.options import Db
from pseudosiamese.cli.review import FromSystem


def erase(
    person: Annotated[str, typer.Argument(help="An id or an email; a name, where the log has only names.")],
    db: Db = None,
    system: FromSystem = None,
    submissions: Annotated[
        list[str] | None,
        typer.Option("--submission", metavar="ID", help="The name is theirs on this submission. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show who would be erased; change nothing.")
    ] = False,
) -> None:
    """Erase one person from the log, the history and the digests, and keep them out of later loads.

    Example: pseudosiamese erase li.wei@example.org --dry-run
    """
    erasure = pseudosiamese.erase(
        person, db=db, system=system, submissions=submissions or (), dry_run=dry_run
    )
    typer.echo(
        f"{'Would erase' if dry_run else 'Erased'} the accounts {list(erasure.accounts)},"
        f" named {list(erasure.names)}. Submissions: {erasure.submissions:,}."
        f" Digest files: {erasure.digests:,}."
    )
    if erasure.attachments:
        typer.echo(f"Attached files {'to delete' if dry_run else 'deleted'}: {list(erasure.attachments)}.")
    if erasure.namesakes:
        typer.echo("Left, because they may be a namesake's (submission, role, name, id):")
        for namesake in erasure.namesakes:
            typer.echo("\t".join(astuple(namesake)).rstrip())
        typer.echo(
            "Where it is the same person, run `erase NAME --submission ID`, or `erase ID` if one is shown."
            " An account goes with `accounts remove`."
        )
    if not dry_run:
        typer.echo("Backups, source files and downloaded exports are not changed.")


def retention(
    days: Annotated[int | None, typer.Argument(help="Leave out to see the period that is set.")] = None,
    db: Db = None,
    off: Annotated[bool, typer.Option("--off", help="Remove the retention period.")] = False,
) -> None:
    """Set how many days IP addresses and devices are kept. Older ones are deleted now and every night.

    Example: pseudosiamese retention 730
    """
    result = pseudosiamese.retention(days, off=off, db=db)
    typer.echo(f"Addresses and devices are kept for {f'{result.days:,} days' if result.days else 'ever'}.")
    if days:
        typer.echo(f"Events from which they were removed just now: {result.expired:,}.")

"""The ``watch`` and ``rules`` commands."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.options import Db

watch_app = typer.Typer(
    help="People, domains and DOIs whose return is flagged.\n\nExample: pseudosiamese watch list",
    no_args_is_help=True,
    rich_markup_mode=None,
)
rules_app = typer.Typer(
    help="Honest customs that should not be flagged.\n\nExample: pseudosiamese rules list",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. Editors read it.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="The last day. Default: in three years.")]
IncludeEnded = Annotated[bool, typer.Option("--all", help="Also list those that have ended.")]
WATCH_COLUMNS = "entry", "kind", "value", "name", "reason", "owner", "added", "until", "status", "matches"
RULE_COLUMNS = (
    "rule",
    "journal",
    "article_type",
    "section",
    "signals",
    "reason",
    "owner",
    "added",
    "ended",
    "hidden_flags",
)


@watch_app.command("add")
def add_entry(
    value: Annotated[
        str, typer.Argument(help="A person's id, an email, an ORCID, a private mail domain or a DOI.")
    ],
    reason: Reason,
    until: Until = None,
    db: Db = None,
) -> None:
    """Flag the new and the still open submissions on which VALUE appears, from the next run on.

    Example: pseudosiamese watch add broker@example.org --reason "Sold authorships" --until 2030-12-31
    """
    entry = pseudosiamese.watch.add(value, reason=reason, until=until, db=db)
    typer.echo(
        f"Entry {entry.entry_id}: the {entry.kind} {entry.value}, until {entry.until} ({entry.status})."
    )


@watch_app.command("import")
def import_entries(
    file: Annotated[Path, typer.Argument(help="CSV or XLSX, with the columns value, reason and until.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the rows that give none.")] = "",
    until: Until = None,
    db: Db = None,
) -> None:
    """Add every value in a file, or none if one is not valid.

    Example: pseudosiamese watch import shared-list.csv --reason "From another publisher"
    """
    entries = pseudosiamese.watch.import_entries(file, reason=reason, until=until, db=db)
    expired_count = sum(entry.status == "expired" for entry in entries)
    typer.echo(f"Entries imported: {len(entries):,}, of which already expired: {expired_count:,}.")


@watch_app.command("list")
def list_entries(all: IncludeEnded = False, db: Db = None) -> None:
    """Print the watch list as CSV, with the number of each entry's matches in the latest run.

    Example: pseudosiamese watch list --all
    """
    rows = [
        (
            *(entry.entry_id, entry.kind, entry.value, entry.name, entry.reason, entry.owner),
            *(entry.added_at.date(), entry.until, entry.status, len(entry.matches)),
        )
        for entry in pseudosiamese.watch.list(all=all, db=db)
    ]
    _print_rows(rows, WATCH_COLUMNS)


@watch_app.command("remove")
def remove_entries(
    value: Annotated[str, typer.Argument(help="A value or an entry's number, as `watch list` shows it.")],
    reason: Reason = "",
    db: Db = None,
) -> None:
    """Stop watching VALUE. Its history is kept.

    Example: pseudosiamese watch remove broker@example.org --reason "Cleared by the institution"
    """
    for entry in pseudosiamese.watch.remove(value, reason=reason, db=db):
        typer.echo(f"Removed entry {entry.entry_id}: the {entry.kind} {entry.value}.")


@rules_app.command("add")
def add_rule(
    journal: Annotated[str, typer.Option(metavar="NAME", help="The journal, as the log names it.")],
    signals: Annotated[
        list[str],
        typer.Option("--signal", metavar="ID", help="A signal that does not count. Give one or more."),
    ],
    reason: Reason,
    further_signals: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Further signals.")
    ] = None,
    article_type: Annotated[str | None, typer.Option(metavar="T", help="Only this article type.")] = None,
    section: Annotated[str | None, typer.Option(metavar="S", help="Only this section.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the flags it would hide; store nothing.")
    ] = False,
    db: Db = None,
) -> None:
    """Declare an honest custom. From the next run on, the signals do not count where it applies.

    Example: pseudosiamese rules add --journal Alpha --section News --signal quick_acceptance --reason Custom
    """
    rule = pseudosiamese.rules.add(
        journal=journal,
        article_type=article_type,
        section=section,
        signals=[*signals, *(further_signals or ())],
        reason=reason,
        dry_run=dry_run,
        db=db,
    )
    if dry_run:
        typer.echo(f"Nothing was stored. Flags that this rule would hide: {len(rule.hidden):,}", err=True)
        _print_rows([(each.id, each.title) for each in rule.hidden], ("submission_id", "title"))
    else:
        typer.echo(f"Rule {rule.rule_id} applies from the next run of `score` or `nightly`.")


@rules_app.command("list")
def list_rules(all: IncludeEnded = False, db: Db = None) -> None:
    """Print the rules as CSV, with the number of flags that each hid in the latest run.

    Example: pseudosiamese rules list --all
    """
    rows = [
        (
            *(
                rule.rule_id,
                rule.journal,
                rule.article_type,
                rule.section,
                ";".join(rule.signals),
                rule.reason,
            ),
            *(rule.owner, rule.added_at.date(), rule.ended_at and rule.ended_at.date(), len(rule.hidden)),
        )
        for rule in pseudosiamese.rules.list(all=all, db=db)
    ]
    _print_rows(rows, RULE_COLUMNS)


@rules_app.command("remove")
def remove_rule(
    rule_id: Annotated[int, typer.Argument(help="The rule's number, as `rules list` shows it.")],
    db: Db = None,
) -> None:
    """End a rule. The next run raises the flags that it hid.

    Example: pseudosiamese rules remove 1
    """
    typer.echo(f"Rule {pseudosiamese.rules.remove(rule_id, db=db).rule_id} has ended.")


def _print_rows(rows: list[tuple], columns: tuple[str, ...]) -> None:
    import pandas as pd

    from pseudosiamese.exports import write_table

    write_table(pd.DataFrame(rows, columns=columns), sys.stdout.buffer)

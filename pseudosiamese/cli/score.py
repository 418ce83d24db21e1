"""The ``score``, ``features`` and ``demo`` commands."""

from __future__ import annotations

import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

import pseudosiamese
from etl.progress import console
from pseudosiamese.cli.options import Db
from pseudosiamese.cli.terminal import print_cases
from pseudosiamese.roles import Roles

if TYPE_CHECKING:
    from pseudosiamese.commands.score import Screening

TRIAL_NOTE = "The editors' queue is unchanged: this run's options differ from the queue's."
AsOf = Annotated[
    str | None, typer.Option(metavar="DATE", help="Use only what the log held by the end of this day.")
]
FalseAlarms = Annotated[
    float, typer.Option(metavar="RATE", help="The share of honest submissions that may be flagged.")
]


def score(
    db: Db = None,
    all: Annotated[bool, typer.Option("--all", help="List every submission, flagged or not.")] = False,
    as_of: AsOf = None,
    roles: Annotated[Roles, typer.Option(help="Whose behaviour to judge.")] = Roles.COMBINED,
    false_alarms: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="Try another rate than the queue's, which stays as it is."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV, XLSX or Parquet file.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
    ] = None,
) -> None:
    """List the flagged cases, highest score first, with reasons. A file or a pipe gets the score table.

    Example: pseudosiamese score --all --out scores.csv
    """
    screening = pseudosiamese.score(
        db=db, all=all, as_of=as_of, roles=roles, false_alarms=false_alarms, scheduler=scheduler
    )
    output_screening(screening, out)
    print_summary(screening)


def features(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets authors.csv and reviewers.csv.")],
    db: Db = None,
    as_of: AsOf = None,
) -> None:
    """Export the feature tables: each person's seven statistics, cosine and deviation on each submission.

    Example: pseudosiamese features --out features/
    """
    from pseudosiamese.exports import write_table

    tables = pseudosiamese.features(db=db, as_of=as_of)
    write_table(tables.authors, out / "authors.csv")
    write_table(tables.reviewers, out / "reviewers.csv")


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Go on to the editors' queue.")] = False,
    port: Annotated[int, typer.Option(metavar="N", help="The queue's port.")] = 8000,
    db: Annotated[
        str | None, typer.Option("--db", metavar="URL", help="Keep the result in this new database.")
    ] = None,
) -> None:
    """Simulate a small publisher, load and score it, and print the flagged list.

    Example: pseudosiamese demo --serve
    """
    with TemporaryDirectory() as temporary_directory:
        database = db or Path(temporary_directory, "demo.db")
        console.print("Simulating a publisher. Every paper and person below is made up.")
        screening = pseudosiamese.demo(db=database)
        print_cases(screening)
        print_summary(screening)
        if serve:
            pseudosiamese.serve(db=database, port=port, guest=True)


def output_screening(screening: Screening, out: Path | None) -> None:
    """Write the score table to ``out`` or to a pipe. A terminal gets the cases instead."""
    from pseudosiamese.exports import write_table

    if out is None and sys.stdout.isatty():
        print_cases(screening)
    else:
        write_table(screening.table, out or sys.stdout.buffer)


def print_summary(screening: Screening, trial_note: str = TRIAL_NOTE) -> None:
    """Print the flagged count, the exemptions and the unavailable signals to standard error."""
    from etl.signals.exemptions import EXEMPTIONS

    console.print(
        f"Flagged {screening.flagged:,} of {screening.submissions:,} submissions, with model "
        f"{screening.model_version}. A flag is a reason to look, not a finding of misconduct."
    )
    if screening.hidden_flags:
        console.print(f"Flags that rules hide: {screening.hidden_flags:,}. See `rules list`.")
    if not screening.published:
        console.print(trial_note)
    if screening.exemptions:
        console.print("Submissions to which some checks do not apply:")
    for name, count in screening.exemptions.items():
        console.print(f"  {count:,} {name}: {EXEMPTIONS[name].description.en}")
    if screening.not_run:
        console.print(f"Checks that could not run: {len(screening.not_run)}")
    signals_by_column = defaultdict(list)
    for name, missing_columns in screening.not_run.items():
        signals_by_column[missing_columns[0].replace("|", " or ")].append(name)
    for column, names in signals_by_column.items():
        console.print(f"  without {column}: {', '.join(names)}")

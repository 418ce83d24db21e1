"""The ``train``, ``models`` and ``ablate`` commands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pseudosiamese
from pseudosiamese.cli.options import Db, Language

if TYPE_CHECKING:
    from pseudosiamese import Training

_MAX_LISTED_SIGNALS = 5


def train(
    db: Db = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every signal's influence on the labels here.")
    ] = None,
) -> None:
    """Learn from the stored labels and editors' verdicts. Later scores use the new model if it is better.

    Example: pseudosiamese train --out signals.csv
    """
    from pseudosiamese.exports import write_table

    training = pseudosiamese.train(db=db)
    typer.echo(f"Labels: {training.confirmed:,} misconduct, {training.cleared:,} clean.")
    _show_signals(training)
    if comparison := training.comparison:
        typer.echo(
            f"On the latest labels, held back ({comparison.confirmed} misconduct, "
            f"{comparison.cleared} clean):"
        )
        for name, metrics in (("current", comparison.current), ("new", comparison.new)):
            typer.echo(
                f"  {name + ' model:':15}missed {metrics.missed}, false alarms {metrics.false_alarms}, "
                f"Brier score {metrics.brier:.4f}"
            )
    if training.adopted:
        typer.echo(f"Now using {training.model_version}. {training.why}")
        typer.echo("The next `score` or `nightly` updates the list.")
        typer.echo(f"To go back: pseudosiamese models --use {training.previous_version}")
    else:
        typer.echo(f"Keeping {training.model_version}. {training.why}")
        if training.new_version not in (None, training.model_version):
            typer.echo(f"To use the new one even so: pseudosiamese models --use {training.new_version}")
    if out:
        write_table(training.signals.reset_index(names="signal"), out)


def models(
    db: Db = None,
    use: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="Score with this version, or `starter`, from now on."),
    ] = None,
) -> None:
    """List the model versions, or go back to one. A star marks the one in use.

    Example: pseudosiamese models --use starter
    """
    for row in pseudosiamese.models(db=db, use=use).to_dict("records"):
        origin = f"{row['created_at']:%Y-%m-%d}, {row['labels']:,} labels. " if row["labels"] else ""
        exclusions = f" Leaves out {row['left_out'].replace(';', ', ')}." if row["left_out"] else ""
        typer.echo(f"{'*' if row['in_use'] else ' '} {row['version']}  {origin}{row['note']}{exclusions}")


def ablate(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The directory for ablation.html and ablation.csv.")
    ],
    db: Db = None,
    language: Language = "en",
) -> None:
    """Report what each part of the model is worth on your labels, beside plain baselines.

    With too few labels, it plants simulated misconduct into a copy of the log and says so.

    Example: pseudosiamese ablate --out report
    """
    from pseudosiamese.review.i18n import get_translations

    _ = get_translations(language).gettext
    for question, answer in pseudosiamese.ablate(out, db=db, language=language).conclusions.items():
        typer.echo(f"{question}\n  {answer}")
    typer.echo(
        _("Wrote %(page)s and %(table)s.") % {"page": out / "ablation.html", "table": out / "ablation.csv"}
    )


def _show_signals(training: Training) -> None:
    signals = training.signals
    helpful = signals.index[signals["influence"] > 0][:_MAX_LISTED_SIGNALS]
    if len(helpful):
        typer.echo(f"Signals that help most: {', '.join(helpful)}.")
    for name in training.left_out:
        row = signals.loc[name]
        typer.echo(
            f"Lower weight for {name} in {row['lowered_in']}: seen in {row['cleared']} cleared cases, and "
            f"needed for {row['needed']} confirmed."
        )
    if not training.left_out:
        typer.echo(f"Examined {len(signals)} signals. The labels give no ground to lower any in a journal.")

"""Text forensics on the command line."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese

app = typer.Typer(
    help="Text forensics: who wrote it, where the author changes, and which words say so.",
    no_args_is_help=True,
)

TaskArgument = Annotated[str, typer.Argument(metavar="TASK", help="verify, changes, attribute or classify.")]
DataArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A table (CSV, XLSX, Parquet, JSON lines), a document, or a folder of documents."
    ),
]
ModelOption = Annotated[Path, typer.Option(metavar="DIR", help="The model's folder.")]
EncoderOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A Hugging Face encoder, by name or folder.")
]
FrozenOption = Annotated[
    bool, typer.Option("--frozen", help="Train a transformer's head only, which is far quicker.")
]
SearchOption = Annotated[bool, typer.Option("--search", help="Let Optuna choose a transformer's settings.")]
MAX_PRINTED_GIVEAWAYS = 10
_METHODS_HELP = (
    "verify: style, transformer, last-layer. changes: combined, style, transformer, last-layer. "
    "attribute and classify: style, svm, counts, tfidf, characters, function-words, word-vectors, "
    "embeddings, delta, transformer."
)


@app.command()
def compare(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Two or more documents, or a folder of them.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: CSV on standard output.")] = None,
) -> None:
    """Say how much likelier each pair of documents is from one writer than from two. Needs no training.

    Example: pseudosiamese text compare first-report.docx second-report.pdf
    """
    from pseudosiamese.exports import write_table

    table = pseudosiamese.text.compare_files(*paths, out=out)
    if out is None:
        write_table(table, sys.stdout.buffer)


@app.command()
def train(
    task: TaskArgument,
    data: DataArgument,
    model: ModelOption,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Default: the first. {_METHODS_HELP}")
    ] = None,
    encoder: EncoderOption = None,
    frozen: FrozenOption = False,
    search: SearchOption = False,
) -> None:
    """Learn a task from texts with known answers.

    Columns: verify takes text_a, text_b, same; changes takes paragraphs, changes; attribute and classify take
    text, label and, if texts share a source, group.

    Example: pseudosiamese text train attribute signed-reports.csv --model reviewers
    """
    training = pseudosiamese.text.train(
        task, data, model, method=method, encoder=encoder, frozen=frozen, search=search
    )
    sample_count = sum(training.examples.values())
    print(f"Learnt {training.task} ({training.method}) from {sample_count:,} cases: {training.directory}")


@app.command()
def predict(
    data: DataArgument,
    model: ModelOption,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: CSV on standard output.")] = None,
    abstain: Annotated[bool, typer.Option("--abstain", help="Allow 'none of these' as an author.")] = False,
) -> None:
    """Answer for new texts, in input order; for changes, at each paragraph boundary.

    Example: pseudosiamese text predict unsigned-reports.csv --model reviewers --out answers.csv
    """
    from pseudosiamese.exports import write_table

    table = pseudosiamese.text.predict(data, model, out, abstain=abstain)
    if out is None:
        write_table(table, sys.stdout.buffer)


@app.command()
def explain(
    data: DataArgument,
    model: ModelOption,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML page to write.")],
) -> None:
    """Highlight the tenth of each text that speaks most for its label.

    Example: pseudosiamese text explain report.docx --model generated --out report.html
    """
    print(f"Highlighted {len(pseudosiamese.text.explain(data, model, out)):,} texts in {out}.")


@app.command()
def evaluate(
    task: TaskArgument,
    data: DataArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write the page and tables.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Test on this instead of on folds.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help=f"Repeat to compare. Default: all but the transformers. {_METHODS_HELP}"
        ),
    ] = None,
    folds: Annotated[int, typer.Option(help="How many folds.")] = 5,
    encoder: EncoderOption = None,
    frozen: FrozenOption = False,
    search: SearchOption = False,
) -> None:
    """Compare methods by grouped cross-validation, with a shortcut test, errors and plots.

    Example: pseudosiamese text evaluate attribute signed-reports.csv --out evaluation
    """
    evaluation = pseudosiamese.text.evaluate(
        task, data, out, test=test, methods=method, folds=folds, encoder=encoder, frozen=frozen, search=search
    )
    print(evaluation.protocol)
    giveaways = evaluation.giveaways.head(MAX_PRINTED_GIVEAWAYS)
    for table in (
        evaluation.scores,
        evaluation.by_kind,
        evaluation.shortcuts,
        giveaways,
        evaluation.deletion,
    ):
        if not table.empty:
            print(f"\n{table.to_string(index=False, float_format='{:.3f}'.format)}")

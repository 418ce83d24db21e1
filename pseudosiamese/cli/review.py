"""The ``serve``, ``nightly`` and ``explain`` commands."""

from pathlib import Path
from typing import Annotated

import typer

import pseudosiamese
from db.settings import get_settings
from pseudosiamese.cli.ingest import DateOrder, Encoding, MappingFile, System, TimeZone
from pseudosiamese.cli.options import Db, Language
from pseudosiamese.cli.score import FalseAlarms
from pseudosiamese.cli.terminal import remove_control_characters
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE

Link = Annotated[str | None, typer.Option(metavar="URL", help="The URL at which editors open the queue.")]
FromSystem = Annotated[
    str | None, typer.Option(metavar="NAME", help="The system that the id is from, if several have it.")
]


def serve(
    db: Db = None,
    port: Annotated[int, typer.Option(metavar="N", help="0 selects a free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any other address needs a TLS proxy in front.")
    ] = "127.0.0.1",
) -> None:
    """Serve the editors' review queue. The first start prints a link that creates the administrator.

    Example: pseudosiamese serve --port 8080
    """
    pseudosiamese.serve(db=db, port=port, host=host)


def nightly(
    source: Annotated[str, typer.Argument(help="Anything that `ingest` reads.")],
    db: Db = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Output directory of the digest.")] = Path(
        "digests"
    ),
    system: System = None,
    mapping: MappingFile = None,
    time_zone: TimeZone = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    false_alarms: FalseAlarms = DEFAULT_FALSE_POSITIVE_RATE,
    language: Language = "en",
    link: Link = None,
    smtp: Annotated[
        str | None,
        typer.Option(metavar="URL", help="smtp://USER:PASSWORD@HOST:587. Default: $PSEUDOSIAMESE_SMTP."),
    ] = None,
    mail_to: Annotated[
        list[str] | None, typer.Option(metavar="EMAIL", help="Receives the notice by mail. Repeatable.")
    ] = None,
    mail_from: Annotated[
        str | None, typer.Option(metavar="EMAIL", help="Default: the first --mail-to.")
    ] = None,
    webhook: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Receives the notice as JSON. Default: $PSEUDOSIAMESE_WEBHOOK."),
    ] = None,
) -> None:
    """Load a source, score it, and write a digest of the new and changed cases. Made for cron.

    Example: pseudosiamese nightly exports/ --out digests/
    """
    from pseudosiamese.review.reports.load_report import format_load

    settings = get_settings()
    result = pseudosiamese.nightly(
        source,
        db=db,
        out=out,
        system=system,
        mapping=mapping,
        time_zone=time_zone,
        date_order=date_order,
        encoding=encoding,
        false_alarms=false_alarms,
        language=language,
        link=link,
        smtp=settings.smtp if smtp is None else smtp,
        mail_to=mail_to or (),
        mail_from=mail_from,
        webhook=settings.webhook if webhook is None else webhook,
    )
    counts = result.cases
    typer.echo(
        f"{format_load(result.load, language)}\n\n"
        f"Cases: {counts.new:,} new, {counts.changed:,} changed, {counts.returned:,} returned."
        f" {counts.to_review:,} to review in all.\nDigest: {result.digest}"
    )
    if result.hidden_flags:
        typer.echo(f"Flags that rules hide: {result.hidden_flags:,}.")
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}", err=True)


def explain(
    submission_id: Annotated[str, typer.Argument(help="As `score` lists it.")],
    db: Db = None,
    system: FromSystem = None,
    language: Language = "en",
) -> None:
    """Show why one submission has its score: reasons, innocent explanations and a timeline.

    Example: pseudosiamese explain S-1042
    """
    from pseudosiamese.review.templating import render_template

    explanation = pseudosiamese.explain(submission_id, db=db, system=system, language=language)
    text = render_template("pseudosiamese.review", "explanation.txt", language, explanation=explanation)
    typer.echo(remove_control_characters(text))

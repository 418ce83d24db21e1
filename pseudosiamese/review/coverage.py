"""The coverage of the latest run: when it ended, which signals it could not compute, and export alerts."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from db.clock import get_utc_now
from db.repositories.review_state import read_latest_nightly_runs
from etl.load.advice import describe_columns
from etl.messages import localize_message
from etl.signals import SIGNALS
from pseudosiamese.review.export_alerts import ExportAlert
from pseudosiamese.review.hidden_flags import count_hidden_flags
from pseudosiamese.review.i18n import N_, get_signal_title, get_translations
from pseudosiamese.review.permissions import RequestContext

MAX_RUN_AGE = timedelta(hours=36)  # The next run is overdue after this.
# Missing inputs that are translated. Every other one is a column name.
NON_COLUMN_INPUTS = (
    N_("a list of tortured phrases"),
    N_("the file that declares it, in PSEUDOSIAMESE_SIGNALS"),
    N_("a retrained model (pseudosiamese train)"),
)


@dataclass(frozen=True)
class SkippedSignal:
    signal: str
    title: str
    missing_inputs: list[str]  # Column names, such as "events.ip".
    descriptions: list[str]  # The same in the reader's words.


@dataclass(frozen=True)
class Coverage:
    """Shown with the queue, so that an empty queue is not mistaken for an absence of misconduct."""

    ended_at: datetime | None
    overdue: bool
    model_version: str | None
    signal_count: int
    not_run: list[SkippedSignal]
    alerts: list[str]
    hidden_flag_count: int = 0  # Submissions that would be flagged without the rules.


def read_coverage(context: RequestContext) -> Coverage:
    run, language = context.cache.run, context.language
    if run is None:
        return Coverage(None, False, None, len(SIGNALS), [], [])
    labels = {name: get_translations(language).gettext(name) for name in NON_COLUMN_INPUTS}
    not_run = [
        SkippedSignal(
            signal,
            get_signal_title(signal, language),
            [labels.get(name, name) for name in missing],
            [labels.get(text) or localize_message(text, language) for text in describe_columns(missing)],
        )
        for signal, missing in run.not_run.items()
    ]
    # Row counts cover the whole export, so an account that is limited to some journals does not get them.
    alerts = dict.fromkeys(
        ExportAlert(**fields).format_message(language, include_counts=context.account.journals is None)
        for nightly_run in read_latest_nightly_runs(context.connection)
        for fields in nightly_run.alerts
    )
    signal_count = len(SIGNALS.keys() | run.not_run.keys())
    overdue = get_utc_now() - run.ended_at > MAX_RUN_AGE
    return Coverage(
        run.ended_at,
        overdue,
        run.model_version,
        signal_count,
        not_run,
        list(alerts),
        count_hidden_flags(context),
    )

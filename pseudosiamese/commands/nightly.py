"""The nightly run: load, score, write the digest, send the notifications."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from sqlalchemy import Connection
from xxhash import xxh3_64_hexdigest

from db.engine import begin_write, open_database, parse_database_url
from db.errors import InputError
from db.locks import acquire_nightly_lock
from db.repositories.privacy import expire_access_data
from db.repositories.review_state import lock_review_state, read_loads, read_nightly_runs, write_nightly_run
from pseudosiamese.commands.ingest import Load, ingest
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.review.export_alerts import count_loaded_rows, detect_export_alerts
from pseudosiamese.review.i18n import get_translations
from pseudosiamese.review.permissions import open_read_context
from pseudosiamese.review.queue.indexing import update_search_index
from pseudosiamese.review.queue.unseen_cases import describe_unseen_cases
from pseudosiamese.review.reports.nightly_digest import CaseCounts, count_cases, write_digest
from pseudosiamese.review.reports.notifications import NotificationOptions, send_notifications
from pseudosiamese.review.service import ReviewService

logger = logging.getLogger(__name__)

SIZE_BASELINE_RUN_COUNT = 7  # Recent nightly runs whose row counts an export is compared with.


@dataclass(frozen=True)
class Night:
    """The result of a nightly run."""

    load: Load
    cases: CaseCounts
    digest: Path  # The HTML file. The CSV file has the same path, with the suffix .csv.
    warnings: tuple[
        str, ...
    ]  # A stale or shrunken export, cases that no account sees, or a failed notification.
    hidden_flags: int = 0  # Submissions that would be flagged without the rules.


def nightly(
    source: str | Path,
    *,
    db: str | Path | None = None,
    out: str | Path | None = None,
    system: str | None = None,
    mapping: str | Path | None = None,
    time_zone: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    false_alarms: float = DEFAULT_FALSE_POSITIVE_RATE,
    language: str = "en",
    link: str | None = None,
    smtp: str | None = None,
    mail_to: Sequence[str] = (),
    mail_from: str | None = None,
    webhook: str | None = None,
) -> Night:
    """Load a source, score it, and write a digest of the new and changed cases to ``out`` (./digests).

    The import options are those of ``ingest``. Notifications go to ``smtp`` and ``webhook``, if given.

    Each stage commits separately, and the run is recorded as complete only at the end. A killed run therefore
    loses nothing: the next one reports its cases.
    """
    recipients = [mail_to] if isinstance(mail_to, str) else mail_to
    notification_options = NotificationOptions(smtp, recipients, mail_from, webhook, link)
    get_translations(language)  # Rejects an unsupported language before any work.
    output_directory = Path(out or "digests")
    # Identifies the source across runs. Credentials in a URL are not part of it.
    source_key = xxh3_64_hexdigest(f"{system}\n{str(source).rpartition('@')[2]}".encode())
    with acquire_nightly_lock(parse_database_url(db)):
        _create_output_directory(output_directory)
        with _log_stage("ingest"):
            load = ingest(
                source,
                db=db,
                system=system,
                mapping=mapping,
                time_zone=time_zone,
                date_order=date_order,
                encoding=encoding,
            )
        service = ReviewService(open_database(db))
        with _log_stage("retention"), begin_write(service.engine) as connection:
            logger.info("Events past the retention period: %d", expire_access_data(connection))
        with _log_stage("score"):
            from pseudosiamese.commands.score import publish_queue

            screening = publish_queue(service.engine, false_alarms)
            logger.info("Submissions scored: %d, flagged: %d", screening.submissions, screening.flagged)
            hidden_flag_count = screening.hidden_flags
            del screening  # Frees its table before the queue is loaded.
            service.save_flag_histories()
        with _log_stage("digest"), open_read_context(service, language=language) as context:
            connection = context.connection
            latest_load, *previous_loads = read_loads(connection, system, 2)
            row_counts = count_loaded_rows(latest_load)
            recent_runs = read_nightly_runs(connection, SIZE_BASELINE_RUN_COUNT, source_key=source_key)
            previous_row_counts = [run.sizes for run in recent_runs] or list(
                map(count_loaded_rows, previous_loads)
            )
            alerts = detect_export_alerts(latest_load, previous_row_counts)
            last_digest_run_id = _read_last_run_id(connection)
            digest_path = write_digest(context, last_digest_run_id, alerts, output_directory, link)
            counts = count_cases(context, last_digest_run_id)
            access_warnings = describe_unseen_cases(context)
            unnotified_counts = count_cases(context, _read_last_run_id(connection, noticed=True))
            logger.info("Export rows: %s, alerts: %d, cases: %s", row_counts, len(alerts), asdict(counts))
        with _log_stage("notify"):
            failures = send_notifications(notification_options, unnotified_counts, len(alerts), language)
            logger.info("Failed notifications: %d", len(failures))
        with _log_stage("record"), lock_review_state(service.engine) as connection:
            write_nightly_run(
                connection,
                run_id=context.cache.run_id,
                source_key=source_key,
                sizes=row_counts,
                alerts=[asdict(alert) for alert in alerts],
                digest=str(digest_path),
                noticed=not failures,
            )
        with _log_stage("index"):
            update_search_index(service.engine)
    return Night(
        load,
        counts,
        digest_path,
        (*(alert.format_message() for alert in alerts), *access_warnings, *failures),
        hidden_flag_count,
    )


@contextmanager
def _log_stage(name: str) -> Iterator[None]:
    """Log a stage's start, duration and failure at INFO, and the traceback of a failure at DEBUG."""
    logger.info("Stage %s started", name)
    start_time = time.perf_counter()
    try:
        yield
    except BaseException as error:
        # Not at ERROR: the caller reports the exception, and unconfigured logging would print it again.
        logger.info(
            "Stage %s failed after %.1f s: %s", name, time.perf_counter() - start_time, type(error).__name__
        )
        logger.debug("Traceback of stage %s", name, exc_info=True)
        raise
    logger.info("Stage %s finished in %.1f s", name, time.perf_counter() - start_time)


def _create_output_directory(directory: Path) -> None:
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to {directory}: {error.strerror}. Pass another directory as --out."
        ) from None


def _read_last_run_id(connection: Connection, **column_values: bool) -> int:
    """Return the scoring run id of the latest nightly run with these column values, or 0."""
    return max((run.run_id for run in read_nightly_runs(connection, 1, **column_values)), default=0)

"""Build a ``Snapshot`` from the stored log and the settings."""

import logging
from datetime import date
from pathlib import Path

import pandas as pd
from sqlalchemy import Engine

from db.errors import ConfigurationError, InputError
from db.settings import get_settings, get_variable_name
from etl.progress import log_duration
from etl.snapshot.editorial_log import EditorialLog
from etl.snapshot.snapshot import Snapshot
from etl.text.sketch_cache import SketchCache

logger = logging.getLogger(__name__)


def load_snapshot(engine: Engine, as_of: str | date | None = None, *, repair_cache: bool = False) -> Snapshot:
    """Return the stored log as it was at the end of the day ``as_of``, or by default as it is now.

    ``repair_cache`` stores a rebuilt columnar cache. It takes the write lock, so only publishing runs set it.
    """
    end = None if as_of is None else pd.Timestamp(parse_as_of(as_of)) + pd.Timedelta(days=1)
    tortured_phrases = _read_tortured_phrases()
    with log_duration(logger, "Read the log") as counts:
        log = EditorialLog.load_from_database(engine, repair_cache)
        counts.update({name: len(table) for name, table in log.tables_without_text.items()})
    submissions = log.tables_without_text["submissions"]
    if submissions.empty:
        raise InputError("The database holds no submissions. Load some with: pseudosiamese ingest SOURCE")
    if end is not None:
        first_submitted_at = submissions["submitted_at"].min()
        if first_submitted_at >= end:
            raise InputError(
                f"as_of={as_of} is before the first submission. Give {first_submitted_at:%Y-%m-%d} or later."
            )
        log = log.truncate_at(end)
    return Snapshot(log, SketchCache(engine, is_current=end is None), tortured_phrases)


def build_trial_snapshot(engine: Engine, log: EditorialLog) -> Snapshot:
    """Return the snapshot of a log that is not the stored one. Scoring it writes nothing, not even caches."""
    return Snapshot(log, SketchCache(engine, is_read_only=True), _read_tortured_phrases())


def parse_as_of(as_of: str | date) -> date:
    try:
        return date.fromisoformat(str(as_of)[:10])
    except ValueError:
        raise InputError(
            f"as_of='{as_of}' is not a date. Write it as year-month-day, such as 2024-03-31."
        ) from None


def _read_tortured_phrases() -> list[str]:
    path = get_settings().phrases
    if not path:
        return []
    if not Path(path).is_file():
        raise ConfigurationError(
            f"{get_variable_name('phrases')}={path} is not a file. Give a file with one phrase per line."
        )
    lines = Path(path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [line.strip() for line in lines if line.strip()]

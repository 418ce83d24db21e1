"""Detection of an export that loads without error but is stale or has lost rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sqlalchemy import Row

from pseudosiamese.review.i18n import get_translations

MAX_RECORD_AGE = timedelta(days=7)  # An export is stale if its newest record is older.
MAX_RECORD_AGE_IF_UNCHANGED = timedelta(days=2)  # The same, for an export that changed no row.
MIN_SIZE_RATIO = 0.9  # A table has shrunk below this fraction of its largest recent row count.
# An export with at least this fraction of unchanged rows is taken to be full, not incremental.
MIN_FULL_EXPORT_UNCHANGED_FRACTION = 0.5


@dataclass(frozen=True)
class ExportAlert:
    """The field names are stored as JSON in ``nights.alerts``."""

    about: Literal["stale", "shrunk"]
    newest: str | None = None  # Date of the newest record.
    table: str | None = None
    rows: int = 0  # Row count of `table` in this load.
    before: int = 0  # Its largest row count in recent loads.

    def format_message(self, language: str = "en", include_counts: bool = True) -> str:
        _ = get_translations(language).gettext
        if self.about == "stale":
            template = _(
                "The export looks stale: its newest record is from %(newest)s. Check the job that writes it."
            )
            return (
                template % vars(self) if self.newest else _("The export looks stale: it brought nothing new.")
            )
        if not include_counts:
            return _("The export has shrunk. Nothing was deleted, but recent records may be missing.")
        return _(
            "The export has shrunk: %(table)s has %(rows)d rows, against %(before)d before. Nothing was"
            " deleted, but recent records may be missing."
        ) % vars(self)


def count_loaded_rows(load: Row) -> dict[str, int]:
    """Return the row count per table of a ``loads`` row."""
    return {table: sum(counts.values()) for table, counts in load.counts.items()}


def detect_export_alerts(load: Row, previous_row_counts: Sequence[Mapping[str, int]]) -> list[ExportAlert]:
    """Return the alerts for a ``loads`` row, given ``count_loaded_rows`` of the source's recent loads."""
    row_counts, alerts = count_loaded_rows(load), []
    total_count = sum(row_counts.values())
    unchanged_count = sum(counts.get("unchanged", 0) for counts in load.counts.values())
    is_unchanged = unchanged_count == total_count
    age = load.loaded_at - load.newest if load.newest else None
    if age is not None and age > (MAX_RECORD_AGE_IF_UNCHANGED if is_unchanged else MAX_RECORD_AGE):
        alerts.append(ExportAlert("stale", newest=f"{load.newest:%Y-%m-%d}"))
    elif is_unchanged and (age is None or age < timedelta(0)):
        alerts.append(ExportAlert("stale"))
    # An incremental export may have any size.
    if unchanged_count >= MIN_FULL_EXPORT_UNCHANGED_FRACTION * total_count:
        for table in sorted({table for counts in previous_row_counts for table in counts}):
            row_count = row_counts.get(table, 0)
            max_row_count = max(counts.get(table, 0) for counts in previous_row_counts)
            if row_count < MIN_SIZE_RATIO * max_row_count:
                alerts.append(ExportAlert("shrunk", table=table, rows=row_count, before=max_row_count))
    return alerts

"""The incoming side of a load."""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from etl.clean.tables import CleanedTables


@dataclass(frozen=True)
class IncomingBatch:
    """Clean tables, with facts about their source."""

    clean: CleanedTables
    system: str | None
    columns: set[str]  # Those that the source has, such as "submissions.decision", even if they are blank.
    nullable_columns: set[str]  # Those in which an incoming NULL overwrites the stored value.
    live: bool  # An editorial system's own records or export.
    is_database: bool
    newest: pd.Timestamp | None
    previous_newest: datetime | None  # The newest time in the system's previous load.
    is_published: bool  # The published record, which is never a whole table and never dates a byline.
    removed_ids: dict[str, pd.Series]  # Table -> the submissions whose stored rows the load deletes first.

    def get_rejected_ids(self, table_name: str) -> pd.Series:
        """Return the submission id (NaN if unreadable) of each row of the table that was set aside."""
        problems = self.clean.problems
        return problems["submission_id"][(problems["table"] == table_name) & problems["whole_row"]]

    def is_older_than(self, times: pd.Series) -> pd.Series:
        """Return a mask of the stored ``times`` that this source may predate."""
        is_outdated = bool(self.newest and self.previous_newest and self.newest < self.previous_newest)
        return (times > (self.newest or pd.Timestamp.max)) | (times.isna() & is_outdated)

"""How far a submission has come, and how urgent that makes its case."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Self

from sqlalchemy import Connection, Row

from db.clock import get_utc_now
from db.repositories.loads import read_newest_timestamp
from db.repositories.records import read_journals_with_publication_dates

# An acceptance that is older than this, and has no publication date, has probably been published.
MAX_PRODUCTION_TIME = timedelta(days=365)
MAX_UNRECORDED_PRODUCTION_TIME = timedelta(days=60)  # In a journal whose log has no publication dates.
MAX_REVIEW_TIME = timedelta(days=730)  # An older undecided submission has probably been abandoned.
URGENCY_RANK_SIZE = 10**6  # Exceeds every date's ordinal.


class Stage(StrEnum):
    UNDER_REVIEW = "under_review"
    AWAITING_PUBLICATION = "awaiting_publication"
    PUBLISHED = "published"
    ACCEPTED = "accepted"  # Long ago, and the log does not say whether it was published.
    ENDED = "ended"  # Rejected or withdrawn.


class StageGroup(StrEnum):
    """The parts of the queue, in order."""

    STOPPABLE = "stoppable"
    BACKLOG = "backlog"
    NOT_PUBLISHED = "not_published"


# An urgency is `rank * URGENCY_RANK_SIZE`, plus the day since which a stoppable submission has waited.
_IN_PRODUCTION, _IN_REVIEW, _RECENTLY_ACCEPTED, _ABANDONED, _BACKLOG, _ENDED = range(6)
GROUP_START_URGENCIES = 0, _BACKLOG * URGENCY_RANK_SIZE, _ENDED * URGENCY_RANK_SIZE  # By ``StageGroup``.


@dataclass(frozen=True)
class StageClassifier:
    log_end: datetime
    journals_with_publication_dates: frozenset[str | None]

    @classmethod
    def read_from_log(cls, connection: Connection) -> Self:
        now = get_utc_now()
        log_end = min(read_newest_timestamp(connection) or now, now)
        return cls(log_end, frozenset(read_journals_with_publication_dates(connection)))

    def classify_submission(self, row: Row) -> tuple[Stage, int]:
        """Return the stage and the urgency, which is lower the nearer a submission is to publication."""
        if row.published_at and row.published_at <= self.log_end:
            return Stage.PUBLISHED, _compute_urgency(_BACKLOG)
        if row.decision in ("reject", "withdrawn"):
            return Stage.ENDED, _compute_urgency(_ENDED)
        if row.decision != "accept" and not row.published_at:
            is_abandoned = self.log_end - (row.decided_at or row.submitted_at) > MAX_REVIEW_TIME
            urgency = (
                _compute_urgency(_ABANDONED)
                if is_abandoned
                else _compute_urgency(_IN_REVIEW, row.submitted_at)
            )
            return Stage.UNDER_REVIEW, urgency
        accepted_at, is_recorded = (
            row.decided_at or row.submitted_at,
            row.journal in self.journals_with_publication_dates,
        )
        max_age = MAX_PRODUCTION_TIME if is_recorded else MAX_UNRECORDED_PRODUCTION_TIME
        if self.log_end - accepted_at > max_age and not row.published_at:
            return Stage.ACCEPTED, _compute_urgency(_BACKLOG)
        return Stage.AWAITING_PUBLICATION, _compute_urgency(
            _IN_PRODUCTION if is_recorded else _RECENTLY_ACCEPTED, accepted_at
        )


def get_stage_group(urgency: int) -> StageGroup:
    return list(StageGroup)[bisect_right(GROUP_START_URGENCIES, urgency) - 1]


def _compute_urgency(rank: int, waiting_since: datetime | None = None) -> int:
    return rank * URGENCY_RANK_SIZE + (waiting_since.toordinal() if waiting_since else 0)

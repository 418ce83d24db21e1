"""Checks that refuse a load whose rows are valid but would corrupt the stored log."""

import pandas as pd
from sqlalchemy import Connection, select

from db.bulk.frames import build_in_clause, read_frame
from db.errors import InputError
from db.ids import add_system_prefix, strip_system_prefix, strip_system_prefixes
from db.tables.editorial_log import submissions
from etl.load.diff import TableDiff

OVERWRITE_ADVICE = "Nothing was loaded. {fix}; if the change is meant, add --overwrite."
_DAY = pd.Timedelta(days=1)
MIN_MOVED_UNTITLED = 3  # Fewer untitled submissions with a changed date are taken for corrections.


def check_id_collisions(diff: TableDiff) -> None:
    """Raise if the ids are stored for different submissions or people, as when two systems count from 1."""
    incoming, stored = diff.incoming, diff.stored
    if diff.name == "submissions":
        moved = (incoming["submitted_at"] - stored["submitted_at"]).abs() > _DAY
        collides = moved & (_compare_column(diff, "title") | _compare_column(diff, "journal"))
        collides |= (
            _compare_column(diff, "title")
            & _compare_column(diff, "submitter_id")
            & _compare_column(diff, "abstract")
        )
        # With no title to compare, only the dates are evidence.
        untitled = moved & (incoming["title"].isna() | stored["title"].isna())
        collides |= untitled & (
            _compare_column(diff, "submitter_id") | (untitled.sum() >= MIN_MOVED_UNTITLED)
        )
    else:
        collides = _compare_column(diff, "name") & _compare_column(diff, "email")
    stored_count = diff.rows - len(diff.new)
    if collides.sum() >= max(2, stored_count / 2):
        example = strip_system_prefix(incoming.iloc[:, 0][collides].min())
        raise InputError(
            f"{diff.name}: {collides.sum():,} of the {stored_count:,} ids that are already stored, such as"
            f" '{example}', would be overwritten by quite different rows. "
            + OVERWRITE_ADVICE.format(
                fix="If this source is another system, keep its ids apart with --system NAME"
            )
        )


def check_clock_shift(submission_diff: TableDiff, event_diff: TableDiff) -> None:
    """Raise if the times are shifted against the stored ones: events are keyed by time and would double."""
    shift = (submission_diff.incoming["submitted_at"] - submission_diff.stored["submitted_at"]).abs()
    shifted = int(shift.between(pd.Timedelta(0), _DAY, "neither").sum())
    if (
        shifted >= max(2, (submission_diff.rows - len(submission_diff.new)) / 2)
        and len(event_diff.new) > event_diff.rows / 2
    ):
        raise InputError(
            f"submissions, column 'submitted_at': {shifted:,} stored times"
            f" would move by about {shift.median()}, and the events would be stored twice. "
            + OVERWRITE_ADVICE.format(
                fix="Give the --time-zone and precision of earlier loads, or load into a new database"
            )
        )


def check_leading_zeros(connection: Connection, new: pd.DataFrame, system: str | None) -> None:
    """Raise if ``new`` ids differ from stored ones only by leading zeros, which spreadsheets drop."""
    new = new.assign(number=strip_system_prefixes(new["submission_id"]))
    new = new[new["number"].str.fullmatch(r"\d+")]
    if new.empty:
        return
    ids = submissions.c.submission_id
    zero, one = add_system_prefix(pd.Series(["0", "1"]), system)
    padded = connection.scalar(select(ids).where(ids >= zero, ids < one).limit(1)) or ""
    spellings = (new["number"].str.lstrip("0"), new["number"].str.zfill(len(strip_system_prefix(padded))))
    candidates = pd.concat([new.assign(other=add_system_prefix(spelling, system)) for spelling in spellings])
    query = select(ids.label("other"), submissions.c.submitted_at).where(
        build_in_clause(connection, ids, candidates["other"])
    )
    matches = candidates.merge(read_frame(connection, query), on=["other", "submitted_at"])
    if len(matches):
        raise InputError(
            f"submissions, column 'submission_id': '{matches['number'][0]}' is stored as"
            f" '{strip_system_prefix(matches['other'][0])}', with the same date. "
            + OVERWRITE_ADVICE.format(fix="Export the ids as text, so that they keep their zeros")
        )


def _compare_column(diff: TableDiff, column: str) -> pd.Series:
    """Return a mask of the rows whose incoming and stored values both exist and differ."""
    incoming, stored = diff.incoming[column], diff.stored[column]
    return incoming.notna() & stored.notna() & incoming.str.lower().ne(stored.str.lower())

"""Detection of byline changes between loads, for sources that export only the current bylines."""

import pandas as pd
from sqlalchemy import Connection, select

from db.bulk.frames import build_in_clause, read_frame
from db.bulk.row_hashes import hash_rows
from db.repositories.editorial_log import LOG_COLUMNS, is_in
from db.tables.editorial_log import authorships
from etl.messages import Message

KEY_COLUMNS = ["submission_id", "person_id"]
# Above both this count and one byline in this many, the export has changed rather than the bylines.
MAX_CHANGED_BYLINES, CHANGED_BYLINE_DIVISOR = 10, 5


def drop_superseded_bylines(
    connection: Connection, incoming: pd.DataFrame, removed_ids: pd.Series | None
) -> pd.DataFrame:
    """Return authorships from bylines, except where the stored ones know more authors by email or id.

    The stored authorships of ``removed_ids`` are about to be deleted, and supersede nothing.
    """
    query = select(*authorships.c[*KEY_COLUMNS])
    if removed_ids is not None:
        query = query.where(~build_in_clause(connection, authorships.c.submission_id, removed_ids))
    stored = read_frame(
        connection,
        query.where(build_in_clause(connection, authorships.c.submission_id, incoming["submission_id"])),
    )
    identified = stored[~stored["person_id"].str.endswith(")")]  # See ``build_local_ids``.
    has_local_ids = is_in(identified["submission_id"], stored["submission_id"].drop(identified.index))
    is_unmatched = ~hash_rows(identified).isin(hash_rows(incoming[KEY_COLUMNS]))
    superseded_ids = identified["submission_id"][is_unmatched & ~has_local_ids]
    return incoming[~is_in(incoming["submission_id"], superseded_ids)]


def add_byline_history(
    connection: Connection, incoming: pd.DataFrame, complete_ids: pd.Series, now: pd.Timestamp, live: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Return ``incoming`` authorships with stored history and changes dated ``now``, and any warning.

    ``complete_ids`` are the submissions whose byline may be complete. Unless the source is ``live``, a byline
    must also repeat a stored author and skip no position; otherwise it is more likely partial.
    """
    query = select(*authorships.c[*LOG_COLUMNS["authorships"]])
    stored = read_frame(
        connection,
        query.where(build_in_clause(connection, authorships.c.submission_id, incoming["submission_id"])),
    )
    if stored.empty:
        return incoming, []
    stored.index, incoming = (
        pd.Index(hash_rows(stored[KEY_COLUMNS])),
        incoming.set_axis(pd.Index(hash_rows(incoming[KEY_COLUMNS]))),
    )
    is_stored = incoming.index.isin(stored.index)
    is_dated = incoming[["added_at", "removed_at"]].notna().any(axis=1)
    incoming = incoming.fillna(stored[["added_at", "removed_at"]].reindex(incoming.index))
    bylines = (
        incoming.assign(is_stored=is_stored)
        .groupby("submission_id")
        .agg(is_stored=("is_stored", "any"), last=("position", "max"), size=("is_stored", "size"))
    )
    complete = bylines.index[
        live | (bylines["is_stored"] & (bylines["last"].fillna(0) <= bylines["size"]))
    ].to_series()
    complete = complete[is_in(complete, complete_ids) & is_in(complete, stored["submission_id"])]
    if not live:
        # An old export, loaded after a newer one, says nothing of a list that has changed since.
        changed_later = stored[["added_at", "removed_at"]].max(axis=1) > now
        complete = complete[~is_in(complete, stored["submission_id"][changed_later])]
    in_complete_byline = is_in(incoming["submission_id"], complete)
    removed = stored[
        is_in(stored["submission_id"], complete)
        & ~stored.index.isin(incoming.index)
        & stored["removed_at"].isna()
    ]
    added = in_complete_byline & ~is_dated & (~is_stored | incoming["removed_at"].notna())
    changed_count = pd.concat([removed["submission_id"], incoming["submission_id"][added]]).nunique()
    if changed_count > max(MAX_CHANGED_BYLINES, len(complete) / CHANGED_BYLINE_DIVISOR):
        return incoming.reset_index(drop=True), [
            Message(
                f"{changed_count:,} of {len(complete):,} author lists differ from the stored ones. That looks"
                " like a change in the export, so no author was recorded as added or removed.",
                f"{len(complete):,} 份作者名单中有 {changed_count:,} 份与已存名单不同。这更像是导出方式变了，"
                "因此未记录任何作者增减。",
            )
        ]
    incoming = incoming.assign(
        added_at=incoming["added_at"].mask(added, now), removed_at=incoming["removed_at"].mask(added)
    )
    removed = removed.assign(removed_at=removed["added_at"].where(removed["added_at"] > now, now))
    return pd.concat([incoming, removed], ignore_index=True), []

"""Keyed hashes of erased people, and the retention period of IP addresses and devices."""

import hashlib
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

import pandas as pd
from sqlalchemy import Connection, or_, select, update

from db.bulk.frames import build_in_clause, upsert_frame
from db.clock import get_utc_now
from db.repositories.columnar_cache import increment_log_revision, invalidate_cache
from db.repositories.review_state import read_review_state
from db.tables.editorial_log import events, set_aside
from db.tables.review import erased_conflicts, erasures, state


class ErasureFingerprints:
    """The fingerprints of everyone who has been erased. The ``kind`` of a value is part of its hash."""

    def __init__(self, connection: Connection) -> None:
        self._key = bytes.fromhex(read_review_state(connection).secret)
        self._fingerprints = set(connection.scalars(select(erasures.c.fingerprint)))
        self._unsaved: set[str] = set()
        self._unsaved_conflicts: set[tuple[str, str]] = set()

    def __bool__(self) -> bool:
        return bool(self._fingerprints)

    def add_values(self, kind: str, values: Iterable[str]) -> None:
        new = {self._hash_value(kind, value) for value in values} - self._fingerprints
        self._fingerprints |= new
        self._unsaved |= new

    def add_conflicts(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Record (identifier, submission id) pairs: the identifier's holder took part in the submission."""
        self._unsaved_conflicts.update((self._hash_value("conflict", value), key) for value, key in pairs)

    def read_conflicts(self, connection: Connection, identifiers: Collection[str]) -> set[str]:
        """Return the submission ids that ``add_conflicts`` recorded under one of ``identifiers``."""
        hashes = [self._hash_value("conflict", value) for value in identifiers]
        condition = build_in_clause(connection, erased_conflicts.c.fingerprint, hashes)
        return set(connection.scalars(select(erased_conflicts.c.submission_id).where(condition)))

    def save_fingerprints(self, connection: Connection) -> None:
        upsert_frame(connection, erasures, pd.DataFrame({"fingerprint": sorted(self._unsaved)}))
        conflicts = pd.DataFrame(sorted(self._unsaved_conflicts), columns=erased_conflicts.c.keys())
        upsert_frame(connection, erased_conflicts, conflicts)

    def match_values(self, kind: str, values: pd.Series) -> pd.Series:
        """Return a mask of the ``values`` that belong to an erased person."""
        distinct = values.dropna().unique().tolist()
        return values.isin(
            [value for value in distinct if self._hash_value(kind, value) in self._fingerprints]
        )

    def _hash_value(self, kind: str, value: str) -> str:
        return hashlib.blake2b(f"{kind}\n{value}".encode(), key=self._key, digest_size=16).hexdigest()


def read_retention_cutoff(connection: Connection) -> datetime | None:
    """Return the midnight before which IP addresses and devices expire, or None with no retention period."""
    days = read_review_state(connection).retention_days
    today = get_utc_now().replace(hour=0, minute=0, second=0, microsecond=0)
    return None if days is None else today - timedelta(days=days)


def set_retention(connection: Connection, days: int | None) -> None:
    connection.execute(update(state).values(retention_days=days))
    increment_log_revision(connection)


def expire_access_data(connection: Connection) -> int:
    """Blank the expired IP addresses and devices, and return the number of events changed."""
    cutoff = read_retention_cutoff(connection)
    if cutoff is None:
        return 0
    # A row that was set aside has no reliable date, so its address is not kept at all.
    unusable = set_aside.c.table_name == "events", set_aside.c.cells.is_not(None)
    connection.execute(update(set_aside).where(*unusable).values(cells=None))
    expired = events.c.at < cutoff, or_(events.c.ip.is_not(None), events.c.device.is_not(None))
    blanked = connection.execute(update(events).where(*expired).values(ip=None, device=None)).rowcount
    if blanked:
        invalidate_cache(connection, events.name)
    return blanked

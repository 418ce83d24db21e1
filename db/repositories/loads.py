"""The load history, the rows that loads set aside, and the remembered import options."""

from datetime import datetime
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row, func, insert, select

from db.bulk.frames import upsert_frame
from db.bulk.row_hashes import hash_rows
from db.repositories.editorial_log import build_live_conditions
from db.tables.editorial_log import loads, mappings, set_aside, submissions


def has_submissions(connection: Connection) -> bool:
    query = select(submissions.c.submission_id).where(*build_live_conditions("submissions"))
    return connection.scalar(query.limit(1)) is not None


def read_last_load(connection: Connection, system: str | None) -> Row[Any] | None:
    """Return the latest load of a log from ``system``."""
    query = select(loads).where(loads.c.system == (system or ""), loads.c.is_published.is_not(True))
    return connection.execute(query.order_by(loads.c.load_id.desc()).limit(1)).first()


def read_newest_timestamp(connection: Connection) -> datetime | None:
    """Return the latest timestamp that any load has contained."""
    return connection.scalar(select(func.max(loads.c.newest)))


def read_populated_columns(connection: Connection) -> set[str]:
    """Return the columns in which any load has had a value, without reading the log."""
    return set(connection.scalar(select(loads.c.filled).order_by(loads.c.load_id.desc()).limit(1)) or [])


def record_load(connection: Connection, system: str | None, **values: Any) -> int:
    """Insert a row of ``loads``, and return its id."""
    statement = insert(loads).values(system=system or "", **values).returning(loads.c.load_id)
    return connection.execute(statement).scalar_one()


def write_set_aside(connection: Connection, rows: pd.DataFrame, loaded_at: datetime) -> None:
    """Store rows with the columns of ``set_aside``, deduplicated regardless of file and row number."""
    identity = rows[["table_name", "column_name", "reason", "submission_id", "person_id", "cells"]]
    rows = rows.assign(set_aside_key=hash_rows(identity), loaded_at=loaded_at)
    upsert_frame(connection, set_aside, rows.drop_duplicates("set_aside_key"))


def read_import_options(connection: Connection, system: str | None) -> dict[str, Any]:
    return connection.scalar(select(mappings.c.mapping).where(mappings.c.system == (system or ""))) or {}


def write_import_options(connection: Connection, system: str | None, mapping: dict[str, Any]) -> None:
    upsert_frame(connection, mappings, pd.DataFrame({"system": [system or ""], "mapping": [mapping]}))

"""State of the review service: its singleton row, flag histories, audit samples and nightly runs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row, delete, func, insert, select, update

from db.bulk.frames import build_in_clause
from db.tables.editorial_log import loads
from db.tables.results import runs
from db.tables.review import audits, nights, sightings, state

SAME_NIGHT_WINDOW = timedelta(hours=12)


class FlagHistory(NamedTuple):
    """The runs that first flagged a submission and last changed its evidence, and hashes of that evidence."""

    first_run: int
    changed_run: int
    marks: list[int]


def read_review_state(connection: Connection) -> Row:
    """Return the singleton state row, with ``run_id`` of the latest run (0 before the first)."""
    latest = select(func.coalesce(func.max(runs.c.run_id), 0)).scalar_subquery()
    return connection.execute(select(state, latest.label("run_id"))).one()


@contextmanager
def lock_review_state(engine: Engine) -> Iterator[Connection]:
    """Begin a transaction that excludes other writers of verdicts and accounts.

    Unlike ``db.engine.begin_write``, on PostgreSQL it does not wait for a load to finish.
    """
    with engine.begin() as connection:
        connection.execute(update(state).values(revision=state.c.revision))
        yield connection


def read_flag_histories(connection: Connection) -> dict[str, FlagHistory]:
    return {key: FlagHistory(*values) for key, *values in connection.execute(select(sightings))}


def write_flag_histories(connection: Connection, changed: Mapping[str, FlagHistory]) -> None:
    if changed:
        connection.execute(
            delete(sightings).where(build_in_clause(connection, sightings.c.submission_id, list(changed)))
        )
        rows = [{"submission_id": key, **flag_history._asdict()} for key, flag_history in changed.items()]
        connection.execute(insert(sightings), rows)


def read_audit_ids(connection: Connection) -> list[str]:
    """Return the ids of the submissions sampled for audit, latest first."""
    order = audits.c.drawn_at.desc(), audits.c.submission_id
    return list(connection.scalars(select(audits.c.submission_id).order_by(*order)))


def write_audit_ids(connection: Connection, submission_ids: Iterable[str], drawn_at: datetime) -> None:
    if rows := [{"submission_id": key, "drawn_at": drawn_at} for key in submission_ids]:
        connection.execute(insert(audits), rows)


def read_nightly_runs(connection: Connection, limit: int | None, **matching: Any) -> list[Row]:
    """Return the finished nightly runs with these column values, latest first."""
    query = select(nights).filter_by(**matching).order_by(nights.c.run_id.desc())
    return list(connection.execute(query.limit(limit)))


def read_latest_nightly_runs(connection: Connection) -> list[Row]:
    """Return the latest run of each source that was loaded on the last night."""
    query = select(nights, runs.c.ended_at).join(runs, runs.c.run_id == nights.c.run_id)
    latest = select(func.max(nights.c.run_id)).group_by(nights.c.source_key)
    rows = connection.execute(query.where(nights.c.run_id.in_(latest)).order_by(nights.c.run_id)).all()
    return [row for row in rows if rows[-1].ended_at - row.ended_at < SAME_NIGHT_WINDOW]


def read_loads(connection: Connection, system: str | None, limit: int) -> list[Row]:
    """Return a system's loads, latest first."""
    query = select(loads).where(loads.c.system == (system or "")).order_by(loads.c.load_id.desc())
    return list(connection.execute(query.limit(limit)))


def write_nightly_run(connection: Connection, **values: Any) -> None:
    connection.execute(insert(nights).values(values))

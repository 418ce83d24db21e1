"""Apply a planned load to the in-memory log, leaving the database as it is."""

import pandas as pd
from sqlalchemy import Connection, select

from db.bulk.frames import build_in_clause, read_frame
from db.repositories.editorial_log import CHILD_TABLES, LOG_TABLES, build_live_conditions, is_in
from etl.load.loader import PendingLoad
from etl.snapshot.editorial_log import EditorialLog


def preview_load(connection: Connection, pending: PendingLoad, log: EditorialLog) -> EditorialLog:
    """Return ``log`` as it would be read after ``pending`` was stored. Both must be of one log revision."""
    plan = pending.plan
    added = {name: [changes.new, changes.rewritten] for name, changes in plan.changes.items()}
    removed = {name: [changes.replaced] for name, changes in plan.changes.items()}
    for parts, joined in ((added, pending.join.moved), (removed, pending.join.removed)):
        for name, rows in joined.items():
            parts[name].append(rows)
    arriving_ids = [plan.changes["submissions"].new["submission_id"]]
    for retirement in plan.retirements:
        added[retirement.name].append(retirement.returned)
        removed[retirement.name].append(retirement.retired)
        if retirement.name == "submissions":
            arriving_ids.append(retirement.returned["submission_id"])
    # Stored rows whose submission was not loaded, or was retired, are not in ``log``.
    ids = pd.concat(arriving_ids)
    ids = ids[~is_in(ids, log.tables_without_text["submissions"]["submission_id"])]
    for name in CHILD_TABLES:
        table = LOG_TABLES[name]
        is_arriving = build_in_clause(connection, table.c.submission_id, ids)
        query = select(table).where(is_arriving, *build_live_conditions(name))
        added[name].append(read_frame(connection, query))
    return log.apply_changes(added, removed)

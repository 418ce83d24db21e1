"""The ``unload`` function, which undoes a load."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from db.engine import begin_write, open_database
from db.errors import InputError
from db.locks import acquire_nightly_lock
from db.repositories.loads import has_submissions
from db.repositories.runs import delete_results
from db.repositories.scores import read_latest_run
from db.repositories.undo_records import MAX_UNDOABLE_LOADS, revert_latest_load
from etl.load.diff import RowCounts


@dataclass(frozen=True)
class UndoneLoad:
    """The load that ``unload`` undid."""

    loaded_at: datetime  # UTC.
    system: str | None
    counts: dict[str, RowCounts]  # What the load had done to each table.


def unload(*, db: str | Path | None = None) -> UndoneLoad:
    """Undo the latest load that changed the log, with the import options that it stored.

    Call it again to undo the load before that. Verdicts are kept. If there is a queue, it is scored again.
    """
    engine = open_database(db, create=False)
    with acquire_nightly_lock(engine.url):
        with begin_write(engine) as connection:
            load = revert_latest_load(connection)
            if load is None:
                raise InputError(
                    f"No load can be undone. Only the latest {MAX_UNDOABLE_LOADS} can, and none from before"
                    " an erasure or an upgrade. Restore a backup instead."
                )
            run, is_empty = read_latest_run(connection), not has_submissions(connection)
            if is_empty:
                delete_results(connection)
        if run and not is_empty:
            from pseudosiamese.commands.score import publish_queue

            publish_queue(engine, run.false_alarms)
    counts = {name: RowCounts(**values) for name, values in load.counts.items()}
    return UndoneLoad(load.loaded_at, load.system or None, counts)

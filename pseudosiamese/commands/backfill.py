"""The ``backfill`` command: load and score years of history on a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from db.clock import get_utc_now
from db.engine import open_database
from db.errors import PseudosiameseError
from etl.extract.mapping.import_options import ImportOptions
from pseudosiamese.commands.cluster import connect_cluster
from pseudosiamese.commands.ingest import Load, resolve_import_options, store_source
from pseudosiamese.commands.score import Screening, score_snapshot
from pseudosiamese.scoring.snapshot_loader import load_snapshot


@dataclass(frozen=True)
class Backfill:
    loads: list[Load]  # One for each source, in order.
    screening: Screening


def backfill(
    *sources: str | Path,
    scheduler: str,
    db: str | Path | None = None,
    system: str | None = None,
    mapping: str | Path | None = None,
    time_zone: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
) -> Backfill:
    """Ingest the ``sources`` in order and score the log, with the work distributed over a cluster.

    ``scheduler`` is the URL of a Dask scheduler whose workers can reach the sources and the database.
    """
    import_options = resolve_import_options(
        db, system, mapping, ImportOptions(time_zone, date_order, encoding)
    )
    loads: list[Load] = []
    with connect_cluster(scheduler) as cluster:
        try:
            for prepared_source in cluster.prepare_sources(_resolve_paths(sources), import_options, system):
                loads.append(store_source(prepared_source, db))
        except PseudosiameseError as error:
            error.args = (
                f"Source {len(loads) + 1} of {len(sources)} failed; earlier sources are stored. {error}",
            )
            raise
        started_at, engine = get_utc_now(), open_database(db, create=False)
        snapshot = load_snapshot(engine, repair_cache=True)
        cluster.compute_signals(snapshot, engine, None)
    return Backfill(loads, score_snapshot(snapshot, engine, all=False, started_at=started_at))


def _resolve_paths(sources: Sequence[str | Path]) -> list[str]:
    """Make paths absolute, because a worker has its own working directory. URLs are unchanged."""
    return [
        str(source if "://" in str(source) else Path(source).expanduser().resolve()) for source in sources
    ]

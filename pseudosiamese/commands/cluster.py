"""Ingestion and signals on a Dask cluster. Workers call the same functions as a local run."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache, partial
from itertools import groupby
from operator import attrgetter
from threading import Lock
from typing import Any
from uuid import uuid4

import pandas as pd
from sqlalchemy import URL, Engine

from db.bulk.row_hashes import hash_rows
from db.engine import open_database
from db.errors import ConfigurationError, InputError
from etl.extract.mapping.import_options import ImportOptions
from etl.features import compare_texts
from etl.parallel import map_bounded
from etl.relations.recurring_dois import get_report_dois
from etl.signals import SIGNALS
from etl.snapshot.snapshot import Snapshot
from etl.text.encoder import load_encoder
from pseudosiamese.commands.ingest import PreparedSource, prepare_source
from pseudosiamese.scoring.snapshot_loader import load_snapshot

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_SECONDS = 30  # For the scheduler, and again for its first worker.
PENDING_TASKS_PER_THREAD = 2
_WORKER_SNAPSHOT_LOCK = Lock()  # A worker's threads share its snapshot.


@dataclass(frozen=True)
class _SnapshotRequest:
    """The snapshot that a worker loads. The URL has no repr, as Dask logs a failed task's arguments."""

    url: URL = field(repr=False)
    as_of: str | date | None
    id_hash: int
    run_id: str  # Keeps a worker from reusing the snapshot of an earlier run.


@dataclass(frozen=True)
class _SourceRequest:
    source: str = field(repr=False)  # A URL may contain credentials.
    import_options: ImportOptions
    system: str | None


class Cluster:
    """A connection to a Dask scheduler. If a worker is lost, its tasks run again on another."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map_tasks(self, function: Callable[[Any], Any], arguments: Iterable[Any]) -> Iterator[Any]:
        """Yield ``function`` of each of ``arguments``, in order, computed by the workers."""
        max_pending = PENDING_TASKS_PER_THREAD * sum(self._client.nthreads().values())
        return map_bounded(self._client.get_executor(pure=False), function, arguments, max_pending)

    def prepare_sources(
        self, sources: Iterable[str], import_options: ImportOptions, system: str | None
    ) -> Iterator[PreparedSource]:
        """Yield each of ``sources``, read and cleaned by a worker."""
        return self.map_tasks(
            _prepare_on_worker, (_SourceRequest(source, import_options, system) for source in sources)
        )

    def compute_signals(self, snapshot: Snapshot, engine: Engine, as_of: str | date | None) -> None:
        """Encode texts and compute signals on the workers, and cache the findings in ``snapshot``.

        Signals that read texts or other signals' findings are left to the caller, which holds those already.
        So are custom signals, which workers do not have.
        """
        # This comes first, so that the workers find the sketches and neighbor searches in the database.
        self._encode_texts(snapshot)
        signals = [
            signal
            for signal in SIGNALS.values()
            if not (signal.reads_text or signal.depends_on or signal.is_custom)
        ]
        # Adjacent signals of one statistic share intermediate tables, so they form one task.
        tasks = [[signal.name for signal in group] for _, group in groupby(signals, attrgetter("statistic"))]
        logger.info("Computing %d signals on the cluster in %d tasks", len(signals), len(tasks))
        request = _SnapshotRequest(engine.url, as_of, _hash_ids(snapshot), uuid4().hex)
        try:
            for findings_by_name in self.map_tasks(partial(_compute_findings_on_worker, request), tasks):
                for name, findings in findings_by_name.items():
                    SIGNALS[name].cache_findings(snapshot, findings)
        finally:
            self._client.run(_clear_worker_snapshot, on_error="ignore")

    def _encode_texts(self, snapshot: Snapshot) -> None:
        local_mapper = snapshot.sketch_cache.mapper
        snapshot.sketch_cache.mapper = lambda function, batches: self.map_tasks(
            partial(_encode_on_worker, load_encoder().identity, function), batches
        )
        try:
            compare_texts(snapshot)
            get_report_dois(snapshot)
        finally:
            # The snapshot outlives the connection.
            snapshot.sketch_cache.mapper = local_mapper


@contextmanager
def connect_cluster(scheduler: str) -> Iterator[Cluster]:
    """Connect to the scheduler at a URL such as tcp://10.0.0.5:8786, and wait for a worker."""
    try:
        from distributed import Client
    except ImportError:
        raise ConfigurationError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise ConfigurationError(
            f"No Dask scheduler responds at {scheduler}. Start one, or correct --scheduler."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise ConfigurationError(
                f"The scheduler has no workers. Start some with: dask worker {scheduler}"
            ) from None
        yield Cluster(client)


def _prepare_on_worker(request: _SourceRequest) -> PreparedSource:
    return prepare_source(request.source, request.import_options, request.system)


def _encode_on_worker(encoder_identity: int, function: Callable[[Any], Any], texts: Any) -> Any:
    if load_encoder().identity != encoder_identity:
        raise ConfigurationError(
            "A worker's text encoder differs from this machine's. Check PSEUDOSIAMESE_ENCODER on each."
        )
    return function(texts)


def _compute_findings_on_worker(request: _SnapshotRequest, names: list[str]) -> dict[str, pd.DataFrame]:
    with _WORKER_SNAPSHOT_LOCK:
        snapshot = _load_worker_snapshot(request)
        return {name: SIGNALS[name].compute_findings(snapshot) for name in names}


@lru_cache(maxsize=1)
def _load_worker_snapshot(request: _SnapshotRequest) -> Snapshot:
    engine = open_database(request.url.render_as_string(hide_password=False), create=False)
    snapshot = load_snapshot(engine, request.as_of)
    if _hash_ids(snapshot) != request.id_hash:
        raise InputError(
            "The log changed while the cluster was scoring it. Run again when no load is in progress."
        )
    return snapshot


def _clear_worker_snapshot() -> None:
    _load_worker_snapshot.cache_clear()


def _hash_ids(snapshot: Snapshot) -> int:
    """Return a hash of the submission and account ids. Findings index them, so both ends must agree."""
    return int(
        sum(
            hash_rows(ids.to_frame()).sum() % 2**32 for ids in (snapshot.submission_ids, snapshot.account_ids)
        )
    )

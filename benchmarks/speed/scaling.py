"""End-to-end time from files to scores: against the peer pipelines, and by log size."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.metrics import flag_at_fixed_false_positive_rate
from benchmarks.reporting import ResultTable, Row
from benchmarks.speed.workloads import (
    INCREMENT_SUBMISSIONS,
    LARGE_SUBMISSIONS,
    SMALL_SUBMISSIONS,
    Workload,
    build_workload,
)
from benchmarks.timing import DEFAULT_TIMEOUT_SECONDS, Timing, time_command, time_module
from db.engine import open_database
from db.repositories.review_state import lock_review_state, write_nightly_run
from pseudosiamese.review.service import ReviewService

SUBMISSION_COUNTS = (1_000, 10_000, 100_000, 1_000_000)
NIGHTLY_GROWTH_DIVISOR = 200  # The increment is the initial load divided by this.
PEER_TIMEOUT_FACTOR = 3  # Times our duration, on the large log: the lean peer's search is quadratic.


@dataclass(frozen=True)
class PipelineResult:
    initial: Timing  # `ingest`, then `score --all`.
    nightly: Timing  # `nightly` on the increment.
    recall: Row


def time_pipeline(workload: Workload) -> PipelineResult:
    with TemporaryDirectory(dir=workload.directory) as directory:
        database, scores_path = Path(directory, "log.db"), Path(directory, "scores.csv")
        initial = time_command("ingest", workload.initial_directory, "--db", database)
        initial += time_command("score", "--all", "--out", scores_path, "--db", database)
        _record_nightly_run(database)
        nightly = time_command("nightly", workload.increment_directory, "--out", directory, "--db", database)
        return PipelineResult(initial, nightly, _compute_recall(workload, scores_path))


def _record_nightly_run(database: Path) -> None:
    """Record the first run as a completed nightly run, so that the next digest lists only new flags."""
    service = ReviewService(open_database(database))
    service.save_flag_histories()
    with lock_review_state(service.engine) as connection:
        write_nightly_run(connection, run_id=1, source_key="", sizes={}, alerts=[], digest="", noticed=True)


def compare_with_peers(work_directory: Path, data_directory: Path) -> Iterator[ResultTable]:
    rows, scores_path = [], work_directory / "peer.csv"
    for count, methods in ((SMALL_SUBMISSIONS, ("stock", "lean")), (LARGE_SUBMISSIONS, ("lean",))):
        workload = build_workload(work_directory, data_directory, count, INCREMENT_SUBMISSIONS)
        result = time_pipeline(workload)
        baseline = result.initial
        rows.append(_format_timing(workload, "ours", baseline, baseline) | result.recall)
        nightly_label = f"ours, a night of {INCREMENT_SUBMISSIONS} more"
        rows.append(_format_timing(workload, nightly_label, result.nightly, baseline))
        timeout = (
            PEER_TIMEOUT_FACTOR * baseline.seconds if count == LARGE_SUBMISSIONS else DEFAULT_TIMEOUT_SECONDS
        )
        for method in methods:
            timing = time_module(
                "benchmarks.speed.peer",
                method,
                workload.initial_directory,
                scores_path,
                timeout_seconds=timeout,
            )
            recall = {} if timing.timed_out else _compute_recall(workload, scores_path)
            rows.append(_format_timing(workload, method, timing, baseline) | recall)
    yield ResultTable(
        "Beside the peers", "Simulated logs with real text. Recall is at 2% false alarms.", rows
    )


def measure_scaling(work_directory: Path, data_directory: Path) -> Iterator[ResultTable]:
    rows: list[Row] = []
    for count in SUBMISSION_COUNTS:
        workload = build_workload(work_directory, None, count, count // NIGHTLY_GROWTH_DIVISOR)
        result = time_pipeline(workload)
        byte_count = sum(path.stat().st_size for path in workload.initial_directory.iterdir())
        rows.append(
            {
                "submissions": f"{count:,}",
                "files, MB": f"{byte_count / 1e6:,.0f}",
                "seconds": f"{result.initial.seconds:.0f}",
                "per 1,000": f"{1000 * result.initial.seconds / count:.2f}",
                "peak GB": f"{(result.initial + result.nightly).peak_gigabytes:.1f}",
                "a night of 0.5% more, over that": f"{result.nightly.seconds / result.initial.seconds:.2f}",
            }
            | result.recall
        )
    yield ResultTable("As the log grows", "Simulated logs and text. Recall is at 2% false alarms.", rows)


def _format_timing(workload: Workload, pipeline: str, timing: Timing, baseline: Timing) -> Row:
    prefix = "over " if timing.timed_out else ""
    return {
        "submissions, reports": "{submissions:,}; {reports:,}".format(**workload.read_sizes()),
        "pipeline": pipeline,
        "seconds": f"{prefix}{timing.seconds:.1f}",
        "over ours": f"{prefix}{timing.seconds / baseline.seconds:.2f}",
        "peak GB": f"{timing.peak_gigabytes:.1f}",
    }


def _compute_recall(workload: Workload, scores_path: Path) -> Row:
    """Return the recall of all misconduct and of duplicates, at the fixed false-positive rate."""
    results = pd.read_csv(scores_path, usecols=["submission_id", "score"], dtype={"submission_id": str})
    results = results.join(workload.read_truth()[["label", "kind"]], on="submission_id")
    is_misconduct = results["label"] == "misconduct"
    is_detected = flag_at_fixed_false_positive_rate(results["score"], is_misconduct)
    is_duplicate = is_misconduct & (results["kind"] == "duplicate")
    return {
        "recall": f"{is_detected[is_misconduct].mean():.0%}",
        "of duplicates": f"{is_detected[is_duplicate].mean():.0%}",
    }

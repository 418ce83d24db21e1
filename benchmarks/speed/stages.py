"""Time each pipeline stage on one log, in a separate process."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import time_module


def run_stages(input_directory: Path, database: Path) -> Iterator[str]:
    """Run the pipeline from files to scores, yielding each stage's name when it completes."""
    # Imported here, because importing is the first timed stage.
    from db.engine import open_database
    from etl.features import compare_texts, run_signals
    from pseudosiamese.commands.ingest import ingest
    from pseudosiamese.commands.score import score_snapshot
    from pseudosiamese.scoring.snapshot_loader import load_snapshot

    yield "imports"
    ingest(input_directory, db=database)
    yield "read, clean, load"
    snapshot = load_snapshot(open_database(database))
    yield "read back"
    compare_texts(snapshot)
    yield "texts"
    run_signals(snapshot)
    yield "signals"
    score_snapshot(snapshot, open_database(database), all=True)
    yield "network, reasons, store"


def time_stages(input_directory: Path) -> dict[str, object]:
    """Return the seconds per stage and in total, and the peak memory."""
    timing = time_module(__spec__.name, input_directory)
    values = json.loads(timing.stdout) | {"in all": timing.seconds, "peak GB": timing.peak_gigabytes}
    return {name: f"{value:.1f}" for name, value in values.items()}


if __name__ == "__main__":
    seconds_by_stage, start = {}, time.perf_counter()
    with TemporaryDirectory() as work_directory:
        for stage in run_stages(Path(sys.argv[1]), Path(work_directory, "log.db")):
            seconds_by_stage[stage], start = time.perf_counter() - start, time.perf_counter()
    print(json.dumps(seconds_by_stage))

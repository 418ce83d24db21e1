"""Train the starter model, and replace the one in the package. It takes about two minutes.

The logs are simulated publishers, and the earliest submissions of three public logs with misconduct planted
into them. Benchmarks of the model use other seeds, later submissions and other journals.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import pseudosiamese
from benchmarks.options import add_data_option
from benchmarks.real_logs.growing_mill import plant_growing_mill
from benchmarks.real_logs.host_logs import HOST_JOURNALS, read_foreign_texts, read_log, select_submissions
from benchmarks.real_logs.planting import Planting, Tables, parse_dates
from db.engine import open_database
from db.repositories.editorial_log import cast_log
from etl.features import run_signals
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.model.current import STARTER_MODEL_PATH
from pseudosiamese.scoring.snapshot_loader import load_snapshot
from pseudosiamese.simulation.planting import plant
from pseudosiamese.simulation.publisher import Publisher, draw_publisher
from pseudosiamese.training.pretraining import LabelledLog, train_starter

SIMULATION_SEEDS = range(1, 10)  # Benchmarks use seeds from 1001 up.
SIMULATED_SIZES = (400, 1500, 2500, 3000)
COMPLETE_EXPORT_INTERVAL = 3  # One simulated publisher in this many exports every column.
TRAINING_SIZES = {"elife": 3000, "peerj": 3000, "mdpi": 4000}  # The earliest submissions of each log.
PLANTED_SHARE = 0.05
MILL_SIZE = 120  # Of the growing mill in PeerJ's dates and titles.
REAL_LOG_WEIGHT = 4.0  # Relative to a simulated submission: real journals define what is normal.


def rank_by_date(tables: Tables) -> pd.Series:
    """Return the rank of each submission by date, from 1."""
    return parse_dates(tables["submissions"]["submitted_at"]).rank(method="first")


def ingest_tables(tables: Tables, directory: Path) -> Snapshot:
    """Return the snapshot of ``tables``, loaded into a new database in ``directory``."""
    (directory / "log").mkdir(parents=True)
    for name, table in tables.items():
        table.to_parquet(directory / "log" / f"{name}.parquet", index=False)
    pseudosiamese.ingest(directory / "log", db=directory / "log.db")
    return load_snapshot(open_database(directory / "log.db"))


def measure_publisher(publisher: Publisher, weight: float = 1.0) -> LabelledLog:
    snapshot = Snapshot(cast_log(publisher.tables))
    labels = publisher.truth.set_index("submission_id")["label"][snapshot.submission_ids]
    return LabelledLog(run_signals(snapshot), (labels == "misconduct").to_numpy(), weight)


def measure_planting(planting: Planting) -> LabelledLog:
    with TemporaryDirectory() as directory:
        snapshot = ingest_tables(planting.tables, Path(directory))
        misconduct = snapshot.submission_ids.isin(planting.truth.index[planting.truth["misconduct"]])
        return LabelledLog(run_signals(snapshot), misconduct.to_numpy(), REAL_LOG_WEIGHT)


def build_training_logs(data_directory: Path) -> Iterator[LabelledLog]:
    for seed in SIMULATION_SEEDS:
        size = SIMULATED_SIZES[seed % len(SIMULATED_SIZES)]
        yield measure_publisher(draw_publisher(size, seed, complete=seed % COMPLETE_EXPORT_INTERVAL == 0))
    for seed, (name, size) in enumerate(TRAINING_SIZES.items()):
        tables = read_log(data_directory, name)
        tables = select_submissions(tables, tables["submissions"]["journal"] != HOST_JOURNALS["mdpi"])
        tables = select_submissions(tables, rank_by_date(tables) <= size)
        with TemporaryDirectory() as directory:
            log = dict(ingest_tables(tables, Path(directory)).log)
            yield measure_publisher(plant(log, seed, PLANTED_SHARE), REAL_LOG_WEIGHT)
        if name == "peerj":
            host = {"submissions": tables["submissions"].drop(columns=["section", "editor_id"])}
            yield measure_planting(
                plant_growing_mill(host, read_foreign_texts(data_directory)["title"], seed, MILL_SIZE)
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.starter", description=__doc__)
    add_data_option(parser)
    model = train_starter(list(build_training_logs(parser.parse_args().data)))
    STARTER_MODEL_PATH.write_bytes(model.to_bytes())
    print(f"Wrote {model.version} to {STARTER_MODEL_PATH}.")


if __name__ == "__main__":
    main()

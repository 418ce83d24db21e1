"""The logs that the detection and learning benchmarks use, each built and scored once by the public API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd

import pseudosiamese
from benchmarks.testbed import build_testbed

SIMULATOR, TESTBED = SOURCES = ("simulator", "test bed")
SOURCES_CAPTION = "Misconduct is simulated in both: the test bed plants it into the real PeerJ log."
DEFAULT_MISCONDUCT_RATE = 0.07
DEFAULT_SIMULATED_SUBMISSIONS = 3000
TABLE_NAMES = ("submissions", "people", "authorships", "reviews", "events")


@dataclass
class Dataset:
    """A directory of input tables, and the database that they are ingested into."""

    directory: Path
    database: Path

    def read_tables(self) -> dict[str, pd.DataFrame]:
        """Return the input tables by name, with every column as strings."""
        return {name: pd.read_csv(self.directory / f"{name}.csv", dtype=str) for name in TABLE_NAMES}

    @cached_property
    def truth(self) -> pd.DataFrame:
        """The columns of truth.csv and the boolean `misconduct`, indexed by `submission_id`."""
        truth = pd.read_csv(self.directory / "truth.csv", dtype=str).set_index("submission_id")
        return truth.assign(misconduct=truth["label"] == "misconduct")

    def compute_scores(self, as_of: date | None = None) -> pd.DataFrame:
        """Return the table of `pseudosiamese.score` at default settings, indexed by `submission_id`."""
        if not self.database.exists():
            pseudosiamese.ingest(self.directory, db=str(self.database))
        screening = pseudosiamese.score(db=str(self.database), all=True, as_of=as_of)
        return screening.table.set_index("submission_id")

    @cached_property
    def results(self) -> pd.DataFrame:
        """`truth` joined with `score`, `flagged`, `predicted_kind` and `predicted_related`."""
        scores = self.compute_scores().loc[self.truth.index, ["score", "flagged", "kind", "related"]]
        return self.truth.join(
            scores.rename(columns={"kind": "predicted_kind", "related": "predicted_related"})
        )


@dataclass
class DatasetFactory:
    """Creates datasets in `work_directory`. `data_directory` holds the public data sets."""

    data_directory: Path
    work_directory: Path
    seeds: list[int]
    _cache: dict[tuple[str, int, float, int | None], Dataset] = field(default_factory=dict, init=False)

    def get_dataset(
        self,
        source: str,
        seed: int,
        misconduct_rate: float = DEFAULT_MISCONDUCT_RATE,
        submission_count: int | None = None,
    ) -> Dataset:
        """Return a labelled dataset from one of `SOURCES`, generating it on the first call."""
        key = (source, seed, misconduct_rate, submission_count)
        if key not in self._cache:
            dataset = self.create_dataset()
            if source == SIMULATOR:
                pseudosiamese.simulate(
                    dataset.directory,
                    submissions=submission_count or DEFAULT_SIMULATED_SUBMISSIONS,
                    seed=seed,
                    misconduct=misconduct_rate,
                    complete=True,
                )
            else:
                build_testbed(
                    self.data_directory,
                    dataset.directory,
                    seed=seed,
                    misconduct_rate=misconduct_rate,
                    submission_count=submission_count,
                )
            self._cache[key] = dataset
        return self._cache[key]

    def pool_results(
        self,
        source: str,
        misconduct_rate: float = DEFAULT_MISCONDUCT_RATE,
        submission_count: int | None = None,
    ) -> pd.DataFrame:
        """Return the concatenated `Dataset.results` of all seeds."""
        datasets = (self.get_dataset(source, seed, misconduct_rate, submission_count) for seed in self.seeds)
        return pd.concat([dataset.results for dataset in datasets], ignore_index=True)

    def create_dataset(self, directory: Path | None = None) -> Dataset:
        """Return a dataset with a new database, for the tables in `directory` (default: a new path)."""
        parent_directory = Path(mkdtemp(dir=self.work_directory))
        return Dataset(directory or parent_directory / "log", parent_directory / "log.db")

    def write_dataset(self, tables: Mapping[str, pd.DataFrame], truth: pd.DataFrame) -> Dataset:
        dataset = self.create_dataset()
        dataset.directory.mkdir()
        for name, table in tables.items():
            table.to_csv(dataset.directory / f"{name}.csv", index=False)
        truth.to_csv(dataset.directory / "truth.csv")
        return dataset


def parse_columns(string_table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy with timestamps as datetimes, and booleans and `round` as floats."""
    table = string_table.copy()
    for column in table.filter(regex="(^|_)at$"):
        table[column] = pd.to_datetime(table[column], format="ISO8601")
    for column in table.columns.intersection(["suggested_by_author", "declined"]):
        table[column] = table[column].str.lower().map({"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0})
    return table.astype({"round": float}) if "round" in table else table

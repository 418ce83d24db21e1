"""Run the product on a log through its public functions."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

import pseudosiamese

from .planting import Planting, Tables


class ScoredLog(NamedTuple):
    scores: pd.DataFrame  # The table of `pseudosiamese.score`, indexed by `submission_id`.
    findings: pd.DataFrame  # The stored findings: `submission_id`, `signal` and `surprise`.


@dataclass(frozen=True)
class Scorer:
    """Scores logs at default settings. The last database of each `name` stays in `cache_directory`.

    A log is always ingested into a new database: loading a planted copy over its host would record the
    planting as changes to bylines. Only the text vectors, which are keyed by content, are reused.
    """

    cache_directory: Path

    def score_source(self, name: str, source: Path) -> ScoredLog:
        cached_database = self.cache_directory / f"{name}.db"
        with TemporaryDirectory(dir=self.cache_directory) as work_directory:
            database = Path(work_directory, "log.db")
            pseudosiamese.ingest(source, db=database)
            if cached_database.exists():
                _copy_text_vectors(cached_database, database)
            scores = pseudosiamese.score(db=database, all=True).table.set_index("submission_id")
            with closing(sqlite3.connect(database)) as connection:
                findings = pd.read_sql("SELECT submission_id, signal, surprise FROM findings", connection)
                with closing(sqlite3.connect(cached_database)) as target:
                    connection.backup(target)
        return ScoredLog(scores, findings)

    def score_tables(self, name: str, tables: Tables) -> ScoredLog:
        with TemporaryDirectory(dir=self.cache_directory) as source_directory:
            for table_name, table in tables.items():
                table.to_parquet(Path(source_directory, f"{table_name}.parquet"), index=False)
            return self.score_source(name, Path(source_directory))

    def score_planting(self, name: str, planting: Planting) -> pd.DataFrame:
        """Return the scores joined with the truth, and write the truth to `<name>-truth.csv`."""
        planting.truth.to_csv(self.cache_directory / f"{name}-truth.csv")
        scores = self.score_tables(name, planting.tables).scores
        if missing_count := len(planting.truth.index.difference(scores.index)):
            raise RuntimeError(f"{missing_count} planted submissions of {name!r} have no score.")
        results = scores.join(planting.truth)
        return results.assign(misconduct=results["misconduct"].eq(True))


def _copy_text_vectors(source_database: Path, target_database: Path) -> None:
    with closing(sqlite3.connect(target_database)) as connection, connection:
        connection.execute("ATTACH ? AS cache", [str(source_database)])
        connection.execute("INSERT OR IGNORE INTO text_vectors SELECT * FROM cache.text_vectors")

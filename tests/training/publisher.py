"""A simulated publisher in a database, and labels for it."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

import pseudosiamese


@dataclass(frozen=True)
class Publisher:
    db: Path
    truth: pd.DataFrame  # In order of arrival.

    def copy(self, directory):
        return Publisher(shutil.copy(self.db, directory / "desk.db"), self.truth)

    def load_tables(self, **tables):
        for name, rows in tables.items():
            rows.to_csv(self.db.with_name(f"{name}.csv"), index=False)
            pseudosiamese.ingest(self.db.with_name(f"{name}.csv"), db=self.db)
        return self

    def load_labels(self, rows):
        return self.load_tables(labels=rows.filter(["submission_id", "label", "kind", "labelled_at"]))

    def compute_scores(self, **options):
        table = pseudosiamese.score(db=self.db, all=True, **options).table
        return self.truth.merge(table.drop(columns=["kind", "related"]), on="submission_id")


def get_unlabelled_publisher(tmp_path_factory):
    """Built once for each test process, with its texts encoded."""
    return _build_publisher(tmp_path_factory.getbasetemp() / "unlabelled-publisher")


@cache
def _build_publisher(directory):
    truth = pseudosiamese.simulate(directory / "log", 900, 1008, misconduct=0.14, complete=True).truth
    pseudosiamese.ingest(directory / "log", db=directory / "desk.db")
    pseudosiamese.score(db=directory / "desk.db")
    return Publisher(directory / "desk.db", truth.assign(misconduct=truth["label"] == "misconduct"))

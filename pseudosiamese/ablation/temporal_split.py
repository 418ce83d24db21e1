"""Earlier labels with the snapshot of that date for training, later cases for testing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from etl.features import SignalResults, run_signals
from etl.signals import SIGNALS
from etl.snapshot.as_of import get_last_activity
from etl.snapshot.snapshot import Snapshot
from etl.text.sketch_cache import SketchCache
from pseudosiamese.ablation.counts import compute_count_features
from pseudosiamese.roles import Roles
from pseudosiamese.training.labels import split_labels

_TRAINING_SHARES = (0.5, 0.4, 0.3, 0.2)  # Shares of the labels, in order of preference.
_SUFFICIENT_TEST_CASES, _MIN_TEST_CASES = 8, 2  # Cases of each class in the test.
_MAX_TRAINING_LABELS = 2000


@dataclass(frozen=True)
class MeasuredSnapshot:
    """A snapshot with the features of each kind of model. Tables have a row per submission."""

    snapshot: Snapshot

    @cached_property
    def results(self) -> SignalResults:
        return run_signals(self.snapshot)

    def get_results(self, roles: Roles) -> SignalResults:
        """Return the results of ``roles``. The other role's signals then act through no signal either."""
        excluded = [name for name, signal in SIGNALS.items() if not roles.contains_role(signal.role)]
        return run_signals(self.snapshot, excluded) if excluded else self.results

    @cached_property
    def counts(self) -> pd.DataFrame:
        return compute_count_features(self.snapshot.log).reset_index(drop=True)

    @cached_property
    def surprisals(self) -> pd.DataFrame:
        """The maximum surprisal per submission, with a column per signal."""
        findings = {
            n: rows.groupby("submission")["surprise"].max() for n, rows in self.results.findings.items()
        }
        return pd.DataFrame(findings, pd.RangeIndex(self.results.submission_count)).fillna(0.0)

    def truncate_at(self, end: pd.Timestamp) -> Self:
        """Return the snapshot as of ``end``. Submissions are sorted by arrival and keep their indices."""
        snapshot = self.snapshot
        if end > get_last_activity(snapshot.tables_without_text):
            return self
        sketch_cache = SketchCache(snapshot.sketch_cache.engine)
        return type(self)(Snapshot(snapshot.log.truncate_at(end), sketch_cache, snapshot.tortured_phrases))


@dataclass(frozen=True)
class TemporalSplit:
    latest: MeasuredSnapshot
    labels: pd.DataFrame
    earlier: pd.DataFrame
    later: pd.DataFrame

    @property
    def cutoff(self) -> pd.Timestamp:
        """The end of the day on which the last label to learn from became known."""
        return self.earlier["labelled_at"].max().normalize() + pd.Timedelta(days=1)

    @cached_property
    def at_cutoff(self) -> MeasuredSnapshot:
        return self.latest.truncate_at(self.cutoff)

    @cached_property
    def training_labels(self) -> pd.DataFrame:
        """The earlier labels, evenly downsampled to at most ``_MAX_TRAINING_LABELS``."""
        kept = min(len(self.earlier), _MAX_TRAINING_LABELS)
        return self.earlier.iloc[np.linspace(0, len(self.earlier) - 1, kept).round().astype(int)]


@dataclass(frozen=True)
class ModelPredictions:
    """One model's scores and flags for every submission of the log."""

    name: str
    title: str
    group: str
    scores: np.ndarray  # Probabilities of misconduct.
    flagged: np.ndarray


def split_by_time(latest: MeasuredSnapshot, labels: pd.DataFrame) -> TemporalSplit | None:
    """Split the labels by time, unless that leaves too few later cases of either class to test on."""

    def count_test_cases(split: TemporalSplit) -> int:
        cases = split.later.drop_duplicates("case")["misconduct"]
        return min(cases.sum(), (~cases).sum(), _SUFFICIENT_TEST_CASES) if len(split.earlier) else 0

    splits = (
        TemporalSplit(latest, labels, *split_labels(labels, round(share * len(labels))))
        for share in _TRAINING_SHARES
    )
    best = max(splits, key=count_test_cases)
    return best if count_test_cases(best) >= _MIN_TEST_CASES else None

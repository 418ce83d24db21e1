"""Learnt pooling: the positive factors that scale surprisals before they are pooled into the 16 inputs."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from etl.features import SignalResults


class JournalWeight(NamedTuple):
    """A factor on one signal in one journal, for one article type or, if that is None, for all."""

    signal: str
    journal: str
    article_type: str | None
    factor: float


@dataclass(frozen=True)
class SignalWeights:
    """A surprisal is multiplied by its signal's shared factor and by each journal weight that matches.

    A signal that the model has never seen, such as a custom one, has the factor 1.
    """

    shared: dict[str, float] = field(default_factory=dict)
    by_journal: list[JournalWeight] = field(default_factory=list)

    def scale_surprisals(self, results: SignalResults) -> SignalResults:
        """Return ``results`` with weighted surprisals, and only the columns that pooling needs."""
        groups = results.strata.groupby(["journal", "article_type"])
        group_keys, group_indices = groups.size().index.to_frame(), groups.ngroup().to_numpy()
        journals, article_types = group_keys.to_numpy(object).T
        local_factors: dict[str, np.ndarray] = defaultdict(lambda: np.ones(len(group_keys)))
        for signal, journal, article_type, factor in self.by_journal:
            matches = (journals == journal) & (article_type is None or article_types == article_type)
            local_factors[signal][matches] *= factor
        findings = {}
        for name, rows in results.findings.items():
            submissions, people = rows["submission"].to_numpy(), rows["person"].to_numpy()
            factors = self.shared.get(name, 1.0) * local_factors[name][group_indices[submissions]]
            surprisals = rows["surprise"].to_numpy() * factors
            columns = {"submission": submissions, "person": people, "surprise": surprisals}
            findings[name] = pd.DataFrame(columns, copy=False)
        return SignalResults(findings, results.strata)

"""The inputs of the networks: feature tables for the left branches, matched references for the right ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from etl.features import FEATURE_COLUMNS
from etl.signals import Role, Statistic
from etl.snapshot.snapshot import MISSING_INDEX
from pseudosiamese.model.network import SURPRISAL_EXPONENT, SURPRISAL_SCALE


@dataclass(frozen=True)
class MatchedReferences:
    """Normal behaviour for each submission. By default no submission has a match."""

    surprisals: np.ndarray = field(
        default_factory=lambda: np.zeros((0, len(Statistic)))
    )  # A row per stratum.
    indices: np.ndarray | None = None  # Each submission's row of ``surprisals``, or MISSING_INDEX.

    def select_submissions(self, submissions: np.ndarray) -> Self:
        return type(self)(self.surprisals, self._get_indices(submissions))

    def get_tensors(self, role: Role, submissions: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return the references of ``role`` (strata, 8), and the row of each of ``submissions``."""
        columns = [statistic.role is role for statistic in Statistic]
        return torch.tensor(self.surprisals[:, columns]), torch.tensor(self._get_indices(submissions))

    def _get_indices(self, submissions: np.ndarray) -> np.ndarray:
        return np.full(len(submissions), MISSING_INDEX) if self.indices is None else self.indices[submissions]


@dataclass(frozen=True)
class FeatureBatch:
    """Both roles' feature tables for some submissions, which are numbered from zero."""

    submission_count: int
    tables: Mapping[Role, pd.DataFrame]
    references: MatchedReferences = field(default_factory=MatchedReferences)

    @classmethod
    def build_from_array(cls, surprisals: np.ndarray) -> Self:
        """Return one submission per row of ``surprisals``, which has a column per ``Statistic``."""
        tables = {
            role: pd.DataFrame(columns, columns=FEATURE_COLUMNS[role]).reset_index(names="submission")
            for role, columns in zip(Role, np.hsplit(surprisals.astype(float), len(Role)), strict=True)
        }
        return cls(len(surprisals), tables)

    def compute_top_inputs(self) -> np.ndarray:
        """Return (submissions, 16): the scaled inputs of each role's row with the largest sum."""
        parts = []
        for role in Role:
            table = self.tables[role]
            inputs = (table[FEATURE_COLUMNS[role]].to_numpy() / SURPRISAL_SCALE) ** SURPRISAL_EXPONENT
            top_rows = pd.Series(inputs.sum(axis=1)).groupby(table["submission"].to_numpy()).idxmax()
            parts.append(inputs[top_rows.to_numpy(int)])
        return np.hstack(parts)

    def compute_plain_sums(self) -> np.ndarray:
        """Return the baseline with no network: the sum of the scaled inputs. About 1 flags a submission."""
        return self.compute_top_inputs().sum(axis=1)

"""The classifier: both branch pairs, the decision module and the flag thresholds."""

import json
from collections.abc import Collection
from typing import Self

import numpy as np
import pandas as pd
import torch
import xxhash
from safetensors import torch as safetensors
from torch import Tensor, nn

from etl.features import FEATURE_COLUMNS, SignalResults
from etl.signals import Role
from pseudosiamese.model.features import FeatureBatch, MatchedReferences
from pseudosiamese.model.network import INPUT_COUNT, BranchPair, DecisionModule, max_pool_by_submission
from pseudosiamese.model.pooling import JournalWeight, SignalWeights
from pseudosiamese.model.references import match_references, summarize_quarters
from pseudosiamese.roles import Roles

REFERENCE_COUNT = 64  # Normal samples stored for each right branch.
# The false-alarm rates at which a model knows its threshold. Rates between them are interpolated.
FALSE_POSITIVE_RATES = np.geomspace(1e-4, 0.5, 38)


class MisconductClassifier(nn.Module):
    """Scores submissions from the findings of the signals.

    Attributes:
        version: Names the model in every score.
        signal_weights: The learnt factors on the surprisals.
        left_out: Signals that are ignored in every journal: by an ablation, or a model of an earlier release.
        matches_references: Whether the right branches were trained on matched references.
    """

    thresholds: Tensor

    def __init__(
        self, version: str = "untrained", left_out: Collection[str] = (), matches_references: bool = True
    ) -> None:
        super().__init__()
        self.version = version
        self.signal_weights = SignalWeights()
        self.left_out = sorted(left_out)
        self.matches_references = matches_references
        self.pairs = nn.ModuleDict(
            {
                role: BranchPair(torch.zeros(REFERENCE_COUNT, INPUT_COUNT, dtype=torch.float64))
                for role in Role
            }
        )
        self.decision = DecisionModule()
        self.register_buffer(
            "thresholds", torch.full((len(Roles), len(FALSE_POSITIVE_RATES)), 0.5, dtype=torch.float64)
        )

    def weight_results(self, results: SignalResults) -> SignalResults:
        """Return the surprisals of the signals that this model uses, times their weights."""
        findings = {name: rows for name, rows in results.findings.items() if name not in self.left_out}
        return self.signal_weights.scale_surprisals(SignalResults(findings, results.strata))

    def build_features(self, results: SignalResults) -> FeatureBatch:
        """Return this model's inputs for the ``results`` of a whole log."""
        weighted = self.weight_results(results)
        tables = {role: weighted.build_feature_table(role) for role in Role}
        batch = FeatureBatch(results.submission_count, tables)
        if not self.matches_references:
            return batch
        references = match_references(summarize_quarters(batch, results.strata), results.strata)
        return FeatureBatch(results.submission_count, tables, references)

    def compute_row_deviations(
        self, role: Role, table: pd.DataFrame, references: MatchedReferences
    ) -> Tensor:
        """Return the deviation of each row of a feature table."""
        surprisals = torch.tensor(table[FEATURE_COLUMNS[role]].to_numpy(float))
        return self.pairs[role](surprisals, *references.get_tensors(role, table["submission"].to_numpy()))

    def compute_deviations(self, batch: FeatureBatch) -> Tensor:
        """Return the maximum author and reviewer deviation per submission, with shape (submissions, 2)."""
        columns = [
            max_pool_by_submission(
                self.compute_row_deviations(role, batch.tables[role], batch.references),
                torch.tensor(batch.tables[role]["submission"].to_numpy()),
                batch.submission_count,
            )
            for role in Role
        ]
        return torch.stack(columns, dim=1)

    def combine_deviations(self, deviations: Tensor, roles: Roles = Roles.COMBINED) -> Tensor:
        """Return scores. The deviation of a role that is not in ``roles`` is set to zero."""
        return self.decision(deviations * deviations.new_tensor([roles.contains_role(role) for role in Role]))

    @torch.no_grad()
    def predict_scores(self, batch: FeatureBatch, roles: Roles = Roles.COMBINED) -> np.ndarray:
        return self.combine_deviations(self.compute_deviations(batch), roles).numpy()

    def get_threshold(self, false_alarms: float, roles: Roles = Roles.COMBINED) -> float:
        """Return the score that a share ``false_alarms`` of clean submissions exceeds."""
        return float(
            np.interp(
                np.log(false_alarms), np.log(FALSE_POSITIVE_RATES), self.thresholds[list(Roles).index(roles)]
            )
        )

    def assign_version(self, prefix: str) -> None:
        """Set ``version`` to ``prefix`` and a hash of the weights."""
        self.version = f"{prefix}-{xxhash.xxh32_hexdigest(self.to_bytes())[:6]}"

    def to_bytes(self) -> bytes:
        """Serialize the weights and metadata as safetensors."""
        metadata = {
            "version": self.version,
            "left_out": self.left_out,
            "matches_references": self.matches_references,
            "shared_weights": self.signal_weights.shared,
            "journal_weights": self.signal_weights.by_journal,
        }
        about = torch.tensor(list(json.dumps(metadata).encode()), dtype=torch.uint8)
        return safetensors.save({**self.state_dict(), "about": about})

    @classmethod
    def load_from_bytes(cls, data: bytes) -> Self:
        """Load a model. One of an earlier release gets the settings under which it scores as it did."""
        tensors = safetensors.load(data)
        metadata = json.loads(tensors.pop("about").numpy().tobytes())
        model = cls(metadata["version"], metadata["left_out"], metadata.get("matches_references", False))
        model.signal_weights = SignalWeights(
            metadata.get("shared_weights", {}),
            [JournalWeight(*row) for row in metadata.get("journal_weights", [])],
        )
        model.load_state_dict(tensors)
        return model

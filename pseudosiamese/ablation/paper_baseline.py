"""The paper's model as printed: plain counts in, and weights that are free and start at random."""

import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from etl.signals import Role
from pseudosiamese.model.classifier import REFERENCE_COUNT
from pseudosiamese.model.network import HIDDEN_UNIT_COUNT, INPUT_COUNT, compute_contrastive_loss
from pseudosiamese.training.optimization import ParameterGroup, minimize_loss

_L2_PENALTY, _MAX_ITERATIONS = 1e-4, 200


def compute_paper_deviations(
    training_features: pd.DataFrame, misconduct: np.ndarray, test_features: pd.DataFrame
) -> pd.DataFrame:
    """Return a column of deviations per role for ``test_features``, fitted on ``training_features``."""
    return pd.DataFrame(
        {
            role: _fit_and_predict_role(
                training_features.filter(regex=f"^{role}_"),
                misconduct,
                test_features.filter(regex=f"^{role}_"),
            )
            for role in Role
        }
    )


def _fit_and_predict_role(
    training_features: pd.DataFrame, misconduct: np.ndarray, test_features: pd.DataFrame
) -> np.ndarray:
    scaler = StandardScaler().fit(training_features)
    rows, is_misconduct = torch.tensor(scaler.transform(training_features)), torch.tensor(misconduct)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        left, right = _build_branch(), _build_branch()
    normal = rows[~is_misconduct][:REFERENCE_COUNT]

    def compute_distances(counts: Tensor) -> Tensor:
        return (left(counts) - right(normal).mean()).squeeze(-1).abs()

    def compute_loss() -> Tensor:
        # Training pairs are drawn evenly from the two classes.
        losses = compute_contrastive_loss(compute_distances(rows), is_misconduct)
        return losses[is_misconduct].mean() + losses[~is_misconduct].mean()

    group = ParameterGroup([*left.parameters(), *right.parameters()], _L2_PENALTY)
    minimize_loss(compute_loss, [group], _MAX_ITERATIONS)
    return compute_distances(torch.tensor(scaler.transform(test_features))).detach().numpy()


def _build_branch() -> nn.Module:
    # The paper puts softmax on the single output, which is constant.
    return nn.Sequential(
        nn.Linear(INPUT_COUNT, HIDDEN_UNIT_COUNT), nn.PReLU(), nn.Linear(HIDDEN_UNIT_COUNT, 1), nn.Sigmoid()
    ).double()

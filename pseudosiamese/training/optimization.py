"""What pretraining and fine-tuning share: a differentiable forward pass, the losses and the optimizer."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import optimize
from torch import Tensor, nn

from etl.features import FEATURE_COLUMNS, POOLING_POWER, SignalResults
from etl.signals import SIGNALS, Role
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.features import MatchedReferences
from pseudosiamese.model.network import compute_contrastive_loss, max_pool_by_submission
from pseudosiamese.roles import Roles

# Training never lowers the weight of these: no custom of a journal explains them.
PROTECTED_SIGNALS = ("self_review", "open_twice")
_EPSILON = 1e-12  # Keeps the gradients of roots and logarithms finite at zero.


class TrainingBatch:
    """Some submissions with their signals not yet pooled, so that the signals' weights have gradients."""

    def __init__(self, results: SignalResults, references: MatchedReferences) -> None:
        self.signal_names, self.submission_count = list(results.findings), results.submission_count
        self.is_protected = np.isin(self.signal_names, PROTECTED_SIGNALS)
        self._tensors = {}
        for role in Role:
            names = [name for name in self.signal_names if SIGNALS[name].role is role]
            keys, powers = results.sum_powers(role, {name: i for i, name in enumerate(names)}, len(names))
            submissions = keys["submission"].to_numpy()
            inputs = [FEATURE_COLUMNS[role].index(SIGNALS[name].statistic.column) for name in names]
            self._tensors[role] = (
                torch.tensor([self.signal_names.index(name) for name in names], dtype=torch.long),
                torch.tensor(powers),
                torch.tensor(np.eye(len(FEATURE_COLUMNS[role]))[inputs]),
                torch.tensor(submissions),
                references.get_tensors(role, submissions),
            )

    def compute_deviations(self, model: MisconductClassifier, log_weights: Tensor) -> Tensor:
        """Return deviations (submissions, 2), with each surprisal scaled by exp(``log_weights``).

        ``log_weights`` has shape (signals,) or (submissions, signals).
        """
        columns = []
        for role, (signals, powers, input_by_signal, submissions, references) in self._tensors.items():
            factors = (POOLING_POWER * log_weights[..., signals]).exp()
            if factors.dim() == 1:
                sums = powers @ (factors[:, None] * input_by_signal)
            else:
                sums = (powers * factors[submissions]) @ input_by_signal
            deviations = model.pairs[role]((sums + _EPSILON) ** (1 / POOLING_POWER), *references)
            columns.append(max_pool_by_submission(deviations, submissions, self.submission_count))
        return torch.stack(columns, dim=1)


def compute_submission_losses(
    deviations: Tensor, misconduct: Tensor, roles: Roles = Roles.COMBINED
) -> Tensor:
    """Return the contrastive loss per submission: summed over roles if clean, of the best role if not."""
    used = [roles.contains_role(role) for role in Role]
    losses = compute_contrastive_loss(deviations[:, used], misconduct[:, None])
    return torch.where(misconduct, losses.amin(dim=1), losses.sum(dim=1))


def compute_log_likelihoods(
    scores: Tensor, misconduct: np.ndarray, weights: np.ndarray, label_noise_rates: Sequence[float]
) -> Tensor:
    """Return the weighted log-likelihood of the labels for each of ``label_noise_rates``."""
    label_probabilities = torch.where(torch.tensor(misconduct), scores, 1 - scores)
    rates = scores.new_tensor(label_noise_rates)[:, None]
    return (rates + (1 - 2 * rates) * label_probabilities + _EPSILON).log() @ torch.tensor(weights)


class ParameterGroup(NamedTuple):
    """Parameters, the L2 penalty on their distance from their present values, and the bounds of that step.

    All but ``parameters`` are scalars, or arrays with a value per element of the flattened parameters.
    """

    parameters: Iterable[Tensor]
    l2_penalty: ArrayLike
    min_step: ArrayLike = -np.inf
    max_step: ArrayLike = np.inf
    initial_step: ArrayLike = 0.0


def minimize_loss(
    compute_loss: Callable[[], Tensor], groups: Sequence[ParameterGroup], max_iterations: int = 60
) -> None:
    """Minimize the loss plus the penalties of ``groups`` with L-BFGS-B, updating parameters in place."""
    parameters: list[Tensor] = []
    settings = []
    for group in groups:
        own_parameters = list(group.parameters)
        size = sum(parameter.numel() for parameter in own_parameters)
        parameters += own_parameters
        settings.append([np.broadcast_to(value, size) for value in group[1:]])
    penalties, min_steps, max_steps, initial_steps = map(np.concatenate, zip(*settings, strict=True))
    start = nn.utils.parameters_to_vector(parameters).detach().numpy()

    def compute_objective(step: np.ndarray) -> tuple[float, np.ndarray]:
        nn.utils.vector_to_parameters(torch.tensor(start + step), parameters)
        loss = compute_loss()
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        gradient = torch.cat([part.flatten() for part in gradients]).numpy()
        return loss.item() + penalties @ step**2, gradient + 2 * penalties * step

    # SciPy's optimizer supports bounds, and importing PyTorch's takes longer than the whole fit.
    result = optimize.minimize(
        compute_objective,
        initial_steps,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(min_steps, max_steps),
        options={"maxiter": max_iterations, "ftol": 1e-7},
    )
    nn.utils.vector_to_parameters(torch.tensor(start + result.x), parameters)


def sample_by_rank(scores: np.ndarray, top_count: int, rest_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the highest ``scores`` and of evenly spaced others, and sampling weights."""
    order = np.argsort(-scores, kind="stable")
    top, rest = order[:top_count], order[top_count:]
    sample = rest[np.linspace(0, len(rest) - 1, min(len(rest), rest_count)).astype(int)]
    return np.r_[top, sample], np.r_[np.ones(len(top)), np.full(len(sample), len(rest) / max(len(sample), 1))]

"""Combining the out-of-fold scores of several base models into calibrated probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..serialization import register_stored_class

DEFAULT_L2_PENALTY = 0.1  # On the deviations of the weights from their mean.
BIAS_PENALTY = 0.01  # Times the squared class count: with many classes, each has too few samples for a bias.
MIN_WEIGHT = 1e-3  # Preserves the ranking of the scores when too few samples show that they are informative.
STD_EPSILON = 1e-9


@register_stored_class("Blend")
@dataclass(frozen=True)
class Stacker:
    """A positively weighted sum of scores that have the shape (base models, samples, classes)."""

    weights: np.ndarray
    bias: np.ndarray

    def compute_logits(self, scores: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, scores, 1) + self.bias


def to_two_class_scores(scores: np.ndarray) -> np.ndarray:
    """Convert log odds of class 1 to logits for the classes 0 and 1, on a new last axis."""
    return np.stack([-scores, scores], axis=-1) / 2


def fit_stacker(
    scores: np.ndarray, targets: np.ndarray, *, balanced: bool = False, l2_penalty: float = DEFAULT_L2_PENALTY
) -> Stacker:
    """Fit by penalized maximum likelihood. `balanced` gives every class the same total sample weight."""
    model_count, sample_count, class_count = scores.shape
    std = (scores - scores.mean(axis=1, keepdims=True)).std(axis=(1, 2)) + STD_EPSILON
    scaled = scores / std[:, None, None]
    class_sizes = np.bincount(targets, minlength=class_count)[targets, None]
    # Label smoothing as in Platt scaling: n samples without an error support at most (n + 1) / (n + 2).
    smoothing = 1 / (class_sizes + 2) if class_count == 2 else 1 / (sample_count + 2)
    one_hot = np.eye(class_count, dtype=bool)[targets]
    soft_targets = np.where(one_hot, 1 - smoothing, smoothing / (class_count - 1))
    sample_weights = sample_count / class_count / class_sizes if balanced else np.ones((sample_count, 1))
    bias_penalty = BIAS_PENALTY * class_count**2

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = np.split(parameters, [model_count])
        log_probabilities = log_softmax(Stacker(weights, bias).compute_logits(scaled), axis=1)
        deviations = weights - weights.mean()
        residuals = sample_weights * (np.exp(log_probabilities) - soft_targets)
        weight_gradient = np.tensordot(scaled, residuals, 2) + 2 * l2_penalty * deviations
        bias_gradient = residuals.sum(axis=0) + 2 * bias_penalty * bias
        cross_entropy = -(sample_weights * soft_targets * log_probabilities).sum()
        loss = cross_entropy + l2_penalty * deviations @ deviations + bias_penalty * bias @ bias
        return loss, np.concatenate([weight_gradient, bias_gradient])

    bounds = [(MIN_WEIGHT, None)] * model_count + [(None, None)] * class_count
    initial = np.r_[np.full(model_count, 1 / model_count), np.zeros(class_count)]
    fitted = minimize(compute_loss_and_gradient, initial, jac=True, bounds=bounds).x
    return Stacker(fitted[:model_count] / std, fitted[model_count:])

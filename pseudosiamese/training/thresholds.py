"""Thresholds for a fine-tuned model, on a log in which not all clean submissions are known."""

import numpy as np
import torch

from etl.calibration.surprisal import HARD_FACT_SURPRISAL
from etl.signals import Statistic
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import (
    FALSE_POSITIVE_RATES,
    MisconductClassifier,
)
from pseudosiamese.model.features import FeatureBatch
from pseudosiamese.roles import Roles

# Probes are synthetic clean submissions with one non-zero input. They define the tail of the scores, where
# the log has no example. A probe weighs _PROBE_WEIGHT * exp(-surprisal / _PROBE_DECAY) submissions.
_PROBE_LEVELS = np.arange(0, 2 * HARD_FACT_SURPRISAL, 0.5)
_PROBE_WEIGHT, _PROBE_DECAY = 100, 1.2
# A threshold stays below the score of any single input of this surprisal that the start model flagged.
_ALWAYS_FLAGGED_SURPRISAL = 12.0
_CEILING_MARGIN = 0.99


def recalibrate_thresholds(
    start: MisconductClassifier,
    start_features: FeatureBatch,
    model: MisconductClassifier,
    features: FeatureBatch,
    clean_probability: np.ndarray,
    is_cleared: np.ndarray,
) -> None:
    """Set ``model.thresholds`` to flag as many clean submissions as ``start``, or fewer if that is too many.

    Both models are weighted by the same ``clean_probability``, so an error in it largely cancels.
    """
    probes = FeatureBatch.build_from_array(np.kron(_PROBE_LEVELS[:, None], np.eye(len(Statistic))))
    levels = np.repeat(_PROBE_LEVELS, len(Statistic))
    weights = np.r_[clean_probability, _PROBE_WEIGHT * np.exp(-levels / _PROBE_DECAY)]
    cleared_weights = np.r_[clean_probability * is_cleared, np.zeros(len(levels))] + 1e-12
    # One or two false alarms in a small log do not show that a rate is exceeded.
    expected_counts = FALSE_POSITIVE_RATES * clean_probability.sum()
    allowed_counts = expected_counts + 2 * np.sqrt(expected_counts) + 1
    rows = []
    for roles, old_thresholds in zip(Roles, start.thresholds.numpy(), strict=True):
        old_probes, new_probes = start.predict_scores(probes, roles), model.predict_scores(probes, roles)
        old_scores = np.r_[start.predict_scores(start_features, roles), old_probes]
        new_scores = np.r_[model.predict_scores(features, roles), new_probes]
        distinct_scores, tail_weights = _compute_tail_weights(old_scores, weights)
        old_counts = np.exp(np.interp(old_thresholds, distinct_scores, np.log(tail_weights)))
        thresholds = np.maximum(
            _interpolate_thresholds(new_scores, weights, old_counts),
            _interpolate_thresholds(new_scores, cleared_weights, allowed_counts),
        )
        is_strong = (levels >= _ALWAYS_FLAGGED_SURPRISAL) & (
            old_probes > start.get_threshold(DEFAULT_FALSE_POSITIVE_RATE, roles)
        )
        has_ceiling = old_thresholds < old_probes[is_strong].min()
        has_ceiling |= np.roll(FALSE_POSITIVE_RATES > DEFAULT_FALSE_POSITIVE_RATE, -1)
        ceiling = np.where(has_ceiling, _CEILING_MARGIN * new_probes[is_strong].min(), 1)
        rows.append(np.minimum.accumulate(np.minimum(thresholds, ceiling)))
    model.thresholds = torch.tensor(np.array(rows))


def _compute_tail_weights(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct scores in ascending order, and the weight above each plus half of its own."""
    distinct_scores, inverse = np.unique(scores, return_inverse=True)
    own_weights = np.bincount(inverse, weights)
    return distinct_scores, np.cumsum(own_weights[::-1])[::-1] - own_weights / 2


def _interpolate_thresholds(scores: np.ndarray, weights: np.ndarray, tail_counts: np.ndarray) -> np.ndarray:
    """Return the scores above which the ``weights`` sum to ``tail_counts``."""
    distinct_scores, tail_weights = _compute_tail_weights(scores, weights)
    return np.interp(-np.log(tail_counts), -np.log(tail_weights), distinct_scores)

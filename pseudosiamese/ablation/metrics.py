"""Metrics of each model on the test labels, with 95% intervals from a Bayesian bootstrap of cases."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from pseudosiamese.ablation.temporal_split import ModelPredictions

RECALL_FALSE_POSITIVE_RATE = 0.02
_BOOTSTRAP_DRAW_COUNT = 400
# Half a case of each outcome joins every draw, as in Jeffreys' interval, so that a perfect result on a few
# cases does not look certain.
_PRIOR_MISCONDUCT, _PRIOR_FLAGGED = np.array([True, True, False, False]), np.array([True, False, True, False])
_COMPARED_METRICS = ("average_precision", "recall_at_2pct")


def compute_metrics(
    predictions: Sequence[ModelPredictions], labels: pd.DataFrame, against: str
) -> pd.DataFrame:
    """Return a row per model: each metric with ``_low`` and ``_high``, and ``_gap`` to model ``against``."""
    case, indices = labels["case"].factorize()[0], labels["submission"].to_numpy()
    cases, rng = case.max() + 1, np.random.default_rng(0)
    weights = rng.gamma(
        np.r_[np.ones(cases), np.full(4, 0.5)][:, None], size=(cases + 4, 1 + _BOOTSTRAP_DRAW_COUNT)
    )
    weights[:, 0] = np.arange(cases + 4) < cases  # The labels as they are.
    case, misconduct = np.r_[case, cases + np.arange(4)], np.r_[labels["misconduct"], _PRIOR_MISCONDUCT]
    draws = {
        prediction.name: _compute_weighted_metrics(
            np.r_[prediction.scores[indices], _PRIOR_FLAGGED],
            np.r_[prediction.flagged[indices], _PRIOR_FLAGGED],
            misconduct,
            case,
            weights,
        )
        for prediction in predictions
    }
    rows = []
    for prediction in predictions:
        model_draws, flagged, is_misconduct = (
            draws[prediction.name],
            prediction.flagged[indices],
            labels["misconduct"].to_numpy(),
        )
        gaps = {f"{name}_gap": model_draws[name] - draws[against][name] for name in _COMPARED_METRICS}
        metrics = {name: _compute_interval(values) for name, values in (model_draws | gaps).items()}
        counts = {
            "caught": (flagged & is_misconduct).sum(),
            "missed": (~flagged & is_misconduct).sum(),
            "false_alarms": (flagged & ~is_misconduct).sum(),
            "passed": (~flagged & ~is_misconduct).sum(),
        }
        rows.append(
            {"model": prediction.name, "title": prediction.title, "group": prediction.group}
            | {name: value for name, (value, _, _) in metrics.items()}
            | counts
            | {"share_of_log_flagged": prediction.flagged.mean()}
            | {f"{n}_{end}": v[i] for n, v in metrics.items() for i, end in ((1, "low"), (2, "high"))}
        )
    return pd.DataFrame(rows)


def _compute_interval(draws: np.ndarray) -> tuple[float, float, float]:
    low, high = np.quantile(draws[1:], [0.025, 0.975])
    return draws[0], min(low, draws[0]), max(high, draws[0])


def _compute_weighted_metrics(
    scores: np.ndarray, flagged: np.ndarray, misconduct: np.ndarray, case: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Return each metric for each column of case ``weights``. An empty list has precision zero."""

    def sum_by_group(values: np.ndarray, group: np.ndarray) -> np.ndarray:
        return (
            sparse.csr_array((values.astype(float), (group, case)), (group.max() + 1, len(weights))) @ weights
        )

    ones = np.ones(len(scores))
    passed, false_alarms, missed, caught = sum_by_group(ones, 2 * misconduct + flagged)
    total = passed + false_alarms + missed + caught
    # Only the misconduct's scores matter to a ranking, so clean submissions between two of them are pooled.
    cut_points = np.unique(-scores[misconduct])
    step = np.searchsorted(cut_points, -scores) + np.searchsorted(cut_points, -scores, "right")
    is_misconduct, clean = sum_by_group(misconduct, step), sum_by_group(~misconduct, step)
    positives_above, negatives_above = is_misconduct.cumsum(axis=0), clean.cumsum(axis=0)
    allowed = _divide_or_zero(
        RECALL_FALSE_POSITIVE_RATE * negatives_above[-1] - negatives_above + clean, clean + 1e-9
    ).clip(0, 1)
    allowed = np.where(negatives_above <= RECALL_FALSE_POSITIVE_RATE * negatives_above[-1], 1, allowed)
    return {
        "accuracy": (caught + passed) / total,
        "precision": _divide_or_zero(caught, caught + false_alarms),
        "recall": caught / (caught + missed),
        "f1": 2 * caught / (2 * caught + false_alarms + missed),
        "average_precision": (
            is_misconduct * _divide_or_zero(positives_above, positives_above + negatives_above)
        ).sum(axis=0)
        / positives_above[-1],
        "roc_auc": (clean * (positives_above - is_misconduct / 2)).sum(axis=0)
        / (positives_above[-1] * negatives_above[-1]),
        "brier": sum_by_group((scores - misconduct) ** 2, np.zeros_like(case))[0] / total,
        "recall_at_2pct": (is_misconduct * allowed).sum(axis=0) / positives_above[-1],
    }


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)

"""Ground-truth labels, and the choice of which indicators each case shows."""

import numpy as np

from ..core.arrays import Array, format_integers
from ..core.log import Cases, Log

CARELESSNESS_RANGE = (0.5, 1.5)  # Per-case multiplier of all indicator probabilities.
MIN_INDICATORS_PER_CASE = 2
INDICATOR_CONSISTENCY = 0.9  # Probability that a submission shows each indicator of its case.


def label_misconduct(log: Log, cases: Cases, kind: str, case_prefix: str) -> None:
    """Set the submissions' `kind`, and their `case` to `case_prefix` and a serial number."""
    numbers = np.unique(cases.case, return_inverse=True)[1] + 1
    log.submissions.kind[cases.ids] = kind
    log.submissions.case[cases.ids] = f"{case_prefix}-" + format_integers(numbers)


def sample_indicators(log: Log, cases: Cases, probabilities: dict[str, float]) -> dict[str, Array]:
    """Return a mask over `cases.ids` for each indicator, given its per-case probability."""
    rng, shape = log.rng, (len(cases), len(probabilities))
    draws = cases.broadcast_first(rng.random(shape)) / np.array(list(probabilities.values()))
    carelessness = cases.broadcast_first(rng.uniform(*CARELESSNESS_RANGE, (len(cases), 1)))
    active = (draws < carelessness) | (draws <= np.sort(draws)[:, [MIN_INDICATORS_PER_CASE - 1]])
    return dict(zip(probabilities, (active & (rng.random(shape) < INDICATOR_CONSISTENCY)).T, strict=True))

"""Calibrate the flagging threshold on the log that is being scored.

A model's thresholds hold for the logs that it was trained on. A log with fewer columns gives lower honest
scores, and one with unusual customs higher ones. There are no labels, so misconduct is kept out of the
estimate in two ways: members of a group that is already flagged are not counted, and the honest share of the
highest scores is extrapolated from the scores below them.
"""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import special

CONFIDENCE = 0.95  # The threshold moves only as far as a count supports at this one-sided level.
RATE_FACTORS = 2 ** (np.arange(1, 6) / 2)  # Steps by which the model's false-alarm rate may be scaled.
# Below the model's threshold for this multiple of the rate, or for this rate, an editor has little to check.
MAX_LOWERING_FACTOR, MAX_LOWERED_RATE = 3, 0.03
LOWERED_RATE_SHARE = 0.5  # The rate is a bound, so a lower threshold may use only this share of it.
BAND_RATE_FACTOR = 4  # The scores that predict the honest tail lie between the thresholds for 1 and 4 rates.
MIN_GROUP_SURPRISAL = 4.0  # A finding this strong makes a submission a member of a group,
MIN_FLAGGED_GROUP_SIZE = 3  # if it names so many submissions above the model's threshold.


def calibrate_threshold(
    scores: np.ndarray,
    signal_findings: Iterable[pd.DataFrame],
    get_model_threshold: Callable[[float], float],
    rate: float,
) -> float:
    """Return the score that at most a share ``rate`` of this log's honest submissions exceeds.

    ``signal_findings`` has a table per signal, and ``get_model_threshold`` gives the model's threshold for a
    rate. A log that is too small to show otherwise gets ``get_model_threshold(rate)``.
    """
    threshold = get_model_threshold(rate)
    scores = scores[~_find_group_members(signal_findings, scores > threshold)]
    if not len(scores) or rate >= MAX_LOWERED_RATE:
        return threshold

    band_count = np.count_nonzero(
        (scores > get_model_threshold(BAND_RATE_FACTOR * rate)) & (scores <= threshold)
    )
    min_band_count = special.gammaincinv(band_count, 1 - CONFIDENCE) if band_count else 0
    excess_factor = min_band_count / ((BAND_RATE_FACTOR - 1) * rate * len(scores))
    if excess_factor >= RATE_FACTORS[0]:
        return get_model_threshold(rate / RATE_FACTORS[excess_factor >= RATE_FACTORS].max())

    for model_rate in np.minimum(rate * RATE_FACTORS[RATE_FACTORS <= MAX_LOWERING_FACTOR], MAX_LOWERED_RATE):
        candidate = get_model_threshold(model_rate)
        max_count = special.gammaincinv(np.count_nonzero(scores > candidate) + 1, CONFIDENCE)
        if max_count > LOWERED_RATE_SHARE * rate * len(scores):
            break
        threshold = candidate
    return threshold


def _find_group_members(signal_findings: Iterable[pd.DataFrame], is_flagged: np.ndarray) -> np.ndarray:
    """Return a mask of the submissions that one strong finding links to several flagged ones."""
    is_member = np.zeros_like(is_flagged)
    for findings in signal_findings:
        strong = findings[findings["surprise"] >= MIN_GROUP_SURPRISAL]
        related = strong["related"].explode().dropna().astype(int)
        flagged_counts = pd.Series(is_flagged[related], related.index).groupby(level=0).sum()
        is_member[strong["submission"][flagged_counts.index[flagged_counts >= MIN_FLAGGED_GROUP_SIZE]]] = True
    return is_member

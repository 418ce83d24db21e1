"""Surprisal: about -log of the probability of so extreme an observation in an honest case, in nats."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from etl.calibration.baselines import select_baseline_rows

if TYPE_CHECKING:
    from etl.snapshot.snapshot import Snapshot

HARD_FACT_SURPRISAL = 16.0  # Flags a submission by itself, with a margin: about 9 is the minimum that does.
MIN_REPORTED_SURPRISAL = 2.5  # Weaker findings count in the score, but are not shown to editors.
CONTEXT_SURPRISAL = 1e-9  # Of a fact that is shown beside the evidence, and changes no score.

T_DEGREES_OF_FREEDOM = 7  # Honest behavior has heavier tails than a normal distribution.
MIN_T_PROBABILITY = 1e-12  # Floor on Student's t tail probabilities.
MIN_COUNT_PROBABILITY = 1e-30  # Floor on Poisson and binomial tail probabilities.
MAX_CONTAMINATION_RATE = 0.08  # Up to about this rate in a journal, a pattern may be entirely misconduct.
MAX_ACTOR_PERCENTILE = 0.8  # Actors whose rate ranks higher are excluded from a baseline rate.
ACTOR_PSEUDOCOUNT = 3  # Negative observations added to each actor's rate.
OVERALL_PSEUDOCOUNT = 10  # Negative observations added to the rate over all journals.
JOURNAL_PSEUDOCOUNT = 20  # Observations at the overall rate added to each journal's rate.
EMPIRICAL_PSEUDOCOUNT = 2  # Observations added to an empirical tail, so that it is never empty.
SOFT_CAP_EXPONENT = 4  # Higher values bend more sharply at the cap.


def compute_t_surprisal(z_scores: ArrayLike) -> np.ndarray:
    """Return -log P(T > ``z_scores``) for Student's t distribution."""
    return -np.log(
        special.stdtr(T_DEGREES_OF_FREEDOM, -np.asarray(z_scores, float)).clip(min=MIN_T_PROBABILITY)
    )


def compute_bernoulli_surprisal(
    snapshot: "Snapshot",
    rows: pd.DataFrame,
    observed: pd.Series,
    prior_rate: float,
    actor_column: str | None = None,
) -> pd.Series:
    """Return -log of a pattern's honest rate in each row's journal where ``observed``, and zero elsewhere.

    ``rows`` needs a ``submission`` column. With ``actor_column``, the people in that column who show the
    pattern most often are excluded from the journal's rate.
    """
    columns = ["submission", *([actor_column] if actor_column else [])]
    rows = snapshot.join_submission_columns(rows[columns], "journal", "submitted")
    baseline = rows.assign(observed=observed)[select_baseline_rows(snapshot, rows["submitted"])]
    if actor_column:
        by_actor = baseline[baseline[actor_column] >= 0].groupby(actor_column)["observed"]
        actor_rate = by_actor.sum() / (by_actor.size() + ACTOR_PSEUDOCOUNT)
        is_excluded = actor_rate.rank(pct=True, method="min") > MAX_ACTOR_PERCENTILE
        baseline = baseline[~baseline[actor_column].map(is_excluded).eq(True)]
    counts = baseline.groupby("journal")["observed"].agg(["sum", "size"])
    overall_rate = counts["sum"].sum() / (counts["size"].sum() + OVERALL_PSEUDOCOUNT)
    journal_rate = (counts["sum"] + JOURNAL_PSEUDOCOUNT * overall_rate) / (
        counts["size"] + JOURNAL_PSEUDOCOUNT
    )
    rate = rows["journal"].map(journal_rate).fillna(overall_rate)
    return -np.log(estimate_honest_rate(rate, prior_rate)) * observed


def estimate_honest_rate(observed_rate: ArrayLike, prior_rate: float) -> np.ndarray:
    """Return the rate of a pattern among honest people.

    It is ``prior_rate`` while the pattern is rare enough to be misconduct, and approaches ``observed_rate``
    where the pattern is clearly common practice.
    """
    rate = np.asarray(observed_rate, float)
    return np.minimum(prior_rate + rate**3 / (rate**2 + MAX_CONTAMINATION_RATE**2), 1)


def compute_empirical_surprisal(snapshot: "Snapshot", rows: pd.DataFrame, values: pd.Series) -> np.ndarray:
    """Return -log of the fraction of baseline ``rows`` whose value is at least each of ``values``."""
    submitted = snapshot.join_submission_columns(rows, "submitted")["submitted"]
    baseline = np.sort(values[select_baseline_rows(snapshot, submitted)])
    codes, distinct_values = pd.factorize(values)
    tail_counts = len(baseline) - np.searchsorted(baseline, distinct_values)
    return -np.log((tail_counts + EMPIRICAL_PSEUDOCOUNT) / (len(baseline) + EMPIRICAL_PSEUDOCOUNT))[codes]


def compute_poisson_surprisal(count: ArrayLike, expected: ArrayLike) -> np.ndarray:
    """Return -log P(X >= ``count``) for X ~ Poisson(``expected``)."""
    probability = np.where(np.asarray(count) > 0, special.gammainc(count, expected), 1)
    return -np.log(probability.clip(min=MIN_COUNT_PROBABILITY))


def compute_binomial_surprisal(count: ArrayLike, trials: ArrayLike, rate: ArrayLike) -> np.ndarray:
    """Return -log P(X >= ``count``) for X ~ Binomial(``trials``, ``rate``)."""
    successes = np.asarray(count, float)
    probability = np.where(successes > 0, special.betainc(successes, trials - successes + 1, rate), 1)
    return -np.log(probability.clip(min=MIN_COUNT_PROBABILITY))


def apply_soft_cap(surprisal: ArrayLike, cap: ArrayLike) -> np.ndarray:
    """Return ``surprisal`` floored at zero and saturating smoothly at ``cap``.

    The cap is about -log of the probability that an innocent explanation holds.
    """
    value = np.maximum(np.asarray(surprisal, float), 0)
    return value / (1 + (value / cap) ** SOFT_CAP_EXPONENT) ** (1 / SOFT_CAP_EXPONENT)


def apply_ramp(values: ArrayLike, start: ArrayLike, end: ArrayLike) -> np.ndarray:
    """Return zero up to ``start``, one from ``end``, and a linear interpolation between them."""
    return np.clip((np.asarray(values, float) - start) / np.subtract(end, start), 0, 1)

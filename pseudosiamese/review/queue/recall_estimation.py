"""The share of misconduct that was flagged, estimated from verdicts with each journal as a stratum."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

DRAW_COUNT = 4000  # Monte Carlo draws from the posterior.
JEFFREYS_PRIOR = 0.5
QUANTILES = (0.025, 0.975)


@dataclass(frozen=True)
class RecallEstimate:
    """The fraction of all misconduct that was flagged, with its 95% interval."""

    estimate: float
    low: float
    high: float


def estimate_recall(strata: pd.DataFrame) -> RecallEstimate | None:
    """Return the recall over the journals that have an audited submission; None with no confirmed flag there.

    ``strata`` has a row per journal with the counts ``unflagged``, ``audited`` (of those), ``missed``
    (audited and confirmed), ``flagged``, ``judged`` (of those) and ``caught`` (judged and confirmed).
    """
    strata = strata[strata["audited"] > 0]
    if not strata["caught"].sum():
        return None
    random = np.random.default_rng(0)
    caught, caught_draws = _estimate_caught(strata, random)
    missed, missed_draws = _estimate_missed(strata, random)
    estimate = caught / (caught + missed)
    low, high = np.quantile(caught_draws / (caught_draws + missed_draws), QUANTILES)
    return RecallEstimate(float(estimate), float(min(low, estimate)), float(max(high, estimate)))


def _estimate_caught(strata: pd.DataFrame, random: np.random.Generator) -> tuple[float, np.ndarray]:
    """Return the estimated count of true flags, unjudged ones included, and draws of it."""
    caught, judged = strata["caught"].to_numpy(), strata["judged"].to_numpy()
    unjudged = strata["flagged"].to_numpy() - judged
    precision = np.where(judged > 0, caught / np.maximum(judged, 1), caught.sum() / judged.sum())
    draws = random.beta(caught + JEFFREYS_PRIOR, judged - caught + JEFFREYS_PRIOR, (DRAW_COUNT, len(strata)))
    # Editors judge the strongest flags first, so half of the draws discount the precision of the rest.
    discounts = np.minimum(random.uniform(0, 2, (DRAW_COUNT, 1)), 1)
    return (caught + unjudged * precision).sum(), (caught + random.binomial(unjudged, draws * discounts)).sum(
        1
    )


def _estimate_missed(strata: pd.DataFrame, random: np.random.Generator) -> tuple[float, np.ndarray]:
    """Return the estimated count of unflagged misconduct, and draws of it.

    Each journal's rate is weighted by its unaudited submissions. The interval uses Kish's effective sample
    size, so that many audits of a small journal do not vouch for a large one.
    """
    unaudited = (strata["unflagged"] - strata["audited"]).clip(lower=0)
    found, total = strata["missed"].sum(), unaudited.sum()
    if not total:
        return found, np.full(DRAW_COUNT, found)
    weights = unaudited / total
    rate = (weights * strata["missed"] / strata["audited"]).sum()
    sample_size = 1 / (weights**2 / strata["audited"]).sum()
    rates = random.beta(
        rate * sample_size + JEFFREYS_PRIOR, (1 - rate) * sample_size + JEFFREYS_PRIOR, DRAW_COUNT
    )
    return found + rate * total, found + random.binomial(total, rates)

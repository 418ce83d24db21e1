"""Robust per-journal baselines.

Baselines use completed calendar quarters, so that one more night of data, or one older row, changes few
scores. They use quantiles, so that misconduct in the history barely moves them.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from etl.snapshot.snapshot import Snapshot

MIN_BASELINE_ROWS = 200  # With fewer rows in completed quarters, the current quarter is used too.
BASELINE_QUARTER_COUNT = 12  # Preceding quarters in a rolling baseline.
FULL_QUARTER_SAMPLES = 5  # A quarter with fewer samples counts as a fraction of one.
WARM_UP_QUARTER_COUNT = 3.5  # A baseline with fewer quarters is extended with the following ones.
MAX_SAMPLES_PER_QUARTER = 40  # Larger quarters are downsampled to evenly spaced quantiles.
PRIOR_SAMPLE_SIZE = 8  # Weight of the wider baseline, in samples of the group's own.
MIN_JOURNAL_SAMPLES = 5  # With fewer, a journal has no usual duration, and its durations are not judged.
MIN_TYPE_SAMPLES = 10  # With fewer, an article type has its journal's baseline.
MIN_TYPE_QUARTER_COUNT = 6  # A type used in fewer quarters may be a special issue, and has no baseline.
NORMAL_IQR = 1.349  # Interquartile range of the standard normal distribution.
SLOW_SIGMA_QUANTILE = 0.84  # One standard deviation above the median.
MAX_SCALE_RATIO = 1.5  # Of the scale to that of the slow half, which fast misconduct does not inflate.
PRIOR_LOG_DURATION_SCALE = 0.9  # Standard deviation of log days, before any data.
MIN_LOG_DURATION_SCALE = 0.35  # Floor on that standard deviation.
MIN_VALID_DURATION_DAYS = -1.5  # A date without a time may precede its start by this much.


def select_baseline_rows(snapshot: "Snapshot", times: ArrayLike) -> np.ndarray:
    """Return a mask of the ``times`` in completed quarters, or all true if those are too few."""
    is_completed = snapshot.get_quarters(times) < snapshot.get_quarters(snapshot.today)
    return is_completed if is_completed.sum() >= MIN_BASELINE_ROWS else np.ones_like(is_completed)


@dataclass(frozen=True)
class RollingBaseline:
    """``table`` has ``location``, ``scale`` and sample ``count``, indexed by ``group`` and ``quarter``."""

    table: pd.DataFrame

    @classmethod
    def fit(cls, values: pd.Series, quarters: ArrayLike, groups: ArrayLike, current_quarter: int) -> Self:
        """Estimate each group's baseline, in each quarter in which it has ``values``, from earlier ones."""
        rows = pd.DataFrame({"value": values, "source": quarters, "group": groups}).astype({"source": int})
        rows = rows.take(np.argsort(rows["value"].to_numpy()))
        by_quarter = rows.groupby(["group", "source"])
        step = MAX_SAMPLES_PER_QUARTER / by_quarter["value"].transform("size").clip(
            lower=MAX_SAMPLES_PER_QUARTER
        )
        rank = by_quarter.cumcount()
        samples = rows[np.floor(rank * step + 0.5) < np.floor((rank + 1) * step + 0.5)]
        windows = _select_source_quarters(by_quarter.size().reset_index(name="size"), current_quarter)
        by_window = windows.merge(samples).groupby(["group", "quarter"])["value"]
        levels = np.array([0.25, 0.5, 0.75, SLOW_SIGMA_QUANTILE])
        lower, median, upper, slow = by_window.quantile(levels).to_numpy().reshape(-1, len(levels)).T
        scale = np.minimum((upper - lower) / NORMAL_IQR, MAX_SCALE_RATIO * (slow - median))
        return cls(pd.DataFrame({"count": by_window.size(), "location": median, "scale": scale}))

    def get_estimates(self, quarters: ArrayLike, groups: ArrayLike) -> pd.DataFrame:
        """Return a row of ``table`` per quarter and group, with zeros where there is no baseline."""
        keys = pd.DataFrame({"group": np.asarray(groups), "quarter": np.asarray(quarters, int)})
        return keys.join(self.table, on=["group", "quarter"]).fillna(0)


def _select_source_quarters(sizes: pd.DataFrame, current_quarter: int) -> pd.DataFrame:
    """Return ``group``, ``quarter`` and each ``source`` quarter whose samples form that baseline."""
    pairs = sizes[["group", "source"]].rename(columns={"source": "quarter"}).merge(sizes)
    pairs = pairs[(pairs["source"] - pairs["quarter"]).abs() <= BASELINE_QUARTER_COUNT]
    pairs = pairs.sort_values(["group", "quarter", "source"])
    fraction = (pairs["size"] / FULL_QUARTER_SAMPLES).clip(upper=1)
    earlier_count = fraction.groupby([pairs["group"], pairs["quarter"]]).cumsum() - fraction
    required_count = np.where(pairs["source"] < current_quarter, WARM_UP_QUARTER_COUNT, 1)
    is_used = (pairs["source"] < pairs["quarter"]) | (earlier_count.round(6) < required_count)
    return pairs.loc[is_used, ["group", "quarter", "source"]]


def standardize_durations(
    snapshot: "Snapshot",
    rows: pd.DataFrame,
    days: pd.Series,
    times: pd.Series,
    prior_days: float,
    offset_days: float,
) -> pd.DataFrame:
    """Return the ``rows`` that have a duration and a baseline, compared with that baseline at ``times``.

    The baseline is that of the row's ``journal``, or of its ``article_type`` if ``rows`` has that column.
    Adds ``days``, ``typical_days`` (the baseline's own median), ``log_scale`` (its scale) and ``speed_z``,
    the negated z-score of the log duration. ``offset_days`` is added before the logarithm, so that
    differences of hours do not dominate where only dates are known.
    """
    days = days.where(days >= MIN_VALID_DURATION_DAYS).clip(lower=0)
    rows = rows.assign(days=days, at=times).dropna(subset=["days", "at"])
    log_days, quarters = np.log(rows["days"] + offset_days), snapshot.get_quarters(rows["at"])
    current_quarter = int(snapshot.get_quarters(snapshot.today))

    def estimate_baselines(groups: ArrayLike) -> pd.DataFrame:
        baseline = RollingBaseline.fit(log_days, quarters, groups, current_quarter)
        return baseline.get_estimates(quarters, groups)

    estimate = np.full(len(rows), np.log(prior_days)), np.full(len(rows), PRIOR_LOG_DURATION_SCALE)
    if rows["journal"].nunique() > 1:
        estimate = _shrink_estimates(estimate_baselines(np.zeros(len(rows), int)), *estimate)
    journals = estimate_baselines(rows["journal"])
    estimate, median = _shrink_estimates(journals, *estimate), journals["location"].to_numpy()
    if "article_type" in rows and rows["article_type"].nunique() > 1:
        types = estimate_baselines(rows["article_type"])
        is_established = types.groupby("group")["quarter"].transform("nunique") >= MIN_TYPE_QUARTER_COUNT
        types["count"] *= is_established & (types["group"] >= 0) & (types["count"] >= MIN_TYPE_SAMPLES)
        estimate = _shrink_estimates(types, *estimate)
        median = np.where(types["count"] > 0, types["location"], median)
    # A wider baseline may excuse speed, but never makes the journal's own pace look fast.
    location, scale = np.minimum(estimate[0], median), estimate[1].clip(min=MIN_LOG_DURATION_SCALE)
    rows = rows.assign(
        typical_days=np.exp(median) - offset_days, log_scale=scale, speed_z=(location - log_days) / scale
    )
    return rows[journals["count"].to_numpy() >= MIN_JOURNAL_SAMPLES]


def _shrink_estimates(
    baselines: pd.DataFrame, location: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the location and scale of ``baselines``, shrunk towards the wider ``location`` and ``scale``."""
    count, own_location, own_scale = (baselines[name].to_numpy() for name in ("count", "location", "scale"))
    weight = count / (count + PRIOR_SAMPLE_SIZE)
    # Disagreement between the two locations widens the scale, as in a mixture distribution.
    between_variance = weight * (1 - weight) * (own_location - location) ** 2
    return (
        weight * own_location + (1 - weight) * location,
        np.sqrt(weight * own_scale**2 + (1 - weight) * scale**2 + between_variance),
    )

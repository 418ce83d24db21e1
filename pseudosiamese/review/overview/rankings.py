"""Compare groups with their peers. Estimates are shrunk towards the peers, so small groups rank low."""

from enum import StrEnum

import numpy as np
import pandas as pd
from scipy import special

from etl.grouping import build_composite_key

PRIOR_SAMPLE_SIZE = 20  # Rows at the peers' value that are added to every group.
MIN_GROUP_SIZE = 5  # A measure with fewer rows has no departure: one case can flag them all.
MIN_PRIOR_RATE = (
    0.005  # Of either outcome. Where peers have no flags, one flag would otherwise be a departure.
)
MIN_PEER_COUNT = 10  # With fewer rows outside the group, a measure is not compared.
STRATUM_PSEUDOCOUNT = 5  # Rows at the wider mean that are added to each stratum.
INTERVAL_QUANTILES = 0.025, 0.975
MAX_DURATION_Z = 3  # Residuals are winsorized, so that a few extreme durations cannot move a group.
MIN_LOG_DURATION_SCALE = 0.2
MEASURES = "days", "favourable", "flagged"
STATISTICS = "count", "observed", "peers", "estimate", "low", "high", "departure"


class GroupType(StrEnum):
    """Each value is also the key column in the facts."""

    JOURNAL = "journal"
    SECTION = "section"
    EDITOR = "editor"
    REVIEWER = "reviewer"


def rank_groups(rows: pd.DataFrame, group_type: GroupType) -> pd.DataFrame:
    """Return a row per group, indexed by key, in descending order of ``departure``.

    Columns: journal, submissions, departure, and ``MEASURE_STATISTIC`` for each of ``MEASURES`` and
    ``STATISTICS``. A measure's departure is the effect size (Cohen's d or h) at the end of its interval that
    is nearer to the peers, or zero unless the group is faster, more favourable or more often flagged.
    ``departure`` is their L2 norm.
    """
    codes, keys = pd.factorize(rows[group_type], sort=True)
    scopes = np.zeros(len(rows), int) if group_type is GroupType.JOURNAL else rows["journal"].factorize()[0]
    rows = rows.assign(group=codes, scope=scopes, year=rows["month"].dt.year)
    rows["type"] = 0 if group_type is GroupType.JOURNAL else rows["article_type"] + 1
    rows["stratum"] = build_composite_key(rows, "scope", "year", "type")
    members = rows[codes >= 0]
    journals = members.groupby(["group", "journal"]).size().sort_values(kind="stable").reset_index()
    table = pd.DataFrame(
        {
            "journal": journals.groupby("group")["journal"].last(),  # The one with most of its rows.
            "submissions": members.groupby("group").size(),
        }
    )
    for measure in MEASURES:
        compare = _compare_durations if measure == "days" else _compare_rates
        comparison = compare(rows.dropna(subset=measure), measure)
        comparison["departure"] *= comparison["count"] >= MIN_GROUP_SIZE
        table = table.join(comparison[list(STATISTICS)].add_prefix(f"{measure}_"))
        table[f"{measure}_count"] = table[f"{measure}_count"].fillna(0).astype(int)
    departures = table[[f"{measure}_departure" for measure in MEASURES]].fillna(0)
    table.insert(2, "departure", np.sqrt((departures**2).sum(axis=1)))
    table = table.set_axis(keys.take(table.index))
    return table.sort_values(["departure", "submissions"], ascending=False, kind="stable")


def _estimate_peer_values(rows: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    """Return per row the mean (``peers``) of its stratum outside its group, and its scope's ``peer_count``.

    Leaving the group out keeps a special issue that fills its journal from being its own baseline.
    """

    def sum_outside_group(column: str) -> tuple[pd.Series, pd.Series]:
        wide, own = values.groupby(rows[column]), values.groupby([rows[column], rows["group"]])
        return wide.transform("sum") - own.transform("sum"), wide.transform("size") - own.transform("size")

    scope_sum, scope_count = sum_outside_group("scope")
    stratum_sum, stratum_count = sum_outside_group("stratum")
    scope_mean = (scope_sum / scope_count).where(scope_count >= MIN_PEER_COUNT)
    peers = (stratum_sum + STRATUM_PSEUDOCOUNT * scope_mean) / (stratum_count + STRATUM_PSEUDOCOUNT)
    return pd.DataFrame({"group": rows["group"], "value": values, "peers": peers, "peer_count": scope_count})


def _aggregate_by_group(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("group").agg(
        count=("value", "size"),
        observed=("value", "mean"),
        peers=("peers", "mean"),
        peer_count=("peer_count", "mean"),
    )


def _compare_durations(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Compare geometric means, with a normal prior on the mean residual of log(1 + days)."""
    rows = _estimate_peer_values(rows, np.log1p(rows[column]))
    groups, residuals = _aggregate_by_group(rows), rows["value"] - rows["peers"]
    by_group = residuals.groupby(rows["group"])
    within_sum = ((residuals - by_group.transform("mean")) ** 2).sum()
    degrees_of_freedom = (by_group.count() - 1).clip(lower=0).sum()
    scale = np.sqrt(within_sum / degrees_of_freedom) if degrees_of_freedom else residuals.std()
    scale = np.fmax(scale, MIN_LOG_DURATION_SCALE)
    z_scores = (residuals / scale).clip(-MAX_DURATION_Z, MAX_DURATION_Z).groupby(rows["group"])
    sample_size = z_scores.count() + PRIOR_SAMPLE_SIZE
    effect = z_scores.sum() / sample_size
    margin = special.ndtri(INTERVAL_QUANTILES[1]) * np.sqrt(1 / sample_size + 1 / groups["peer_count"])
    bounds = {"estimate": effect, "low": effect - margin, "high": effect + margin}
    return groups.assign(
        **{name: np.expm1(groups["peers"] + scale * z).clip(lower=0) for name, z in bounds.items()},
        observed=np.expm1(groups["observed"]),
        peers=np.expm1(groups["peers"]),
        departure=(-bounds["high"]).clip(lower=0).where(groups["peers"].notna()),
    )


def _compare_rates(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Compare shares, with a beta prior whose mean is the peers' share."""
    groups = _aggregate_by_group(_estimate_peer_values(rows, rows[column]))
    prior = (groups["peers"] * groups["peer_count"] + 0.5) / (groups["peer_count"] + 1)  # Jeffreys.
    prior = prior.clip(MIN_PRIOR_RATE, 1 - MIN_PRIOR_RATE)
    sample_size = groups["count"] + PRIOR_SAMPLE_SIZE
    estimate = (groups["observed"] * groups["count"] + PRIOR_SAMPLE_SIZE * prior) / sample_size
    low, high = (
        special.betaincinv(estimate * sample_size, (1 - estimate) * sample_size, quantile)
        for quantile in INTERVAL_QUANTILES
    )
    # A nearly degenerate posterior has its mean outside its central quantiles.
    low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    effect = 2 * (np.arcsin(np.sqrt(low)) - np.arcsin(np.sqrt(prior)))
    return groups.assign(estimate=estimate, low=low, high=high, departure=effect.clip(lower=0))

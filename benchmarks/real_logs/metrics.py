"""Totals over score tables. No function returns the id of a submission."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.reporting import Row, format_rate

MAX_FALSE_POSITIVE_RATE = 0.005
MIN_RECALL = 0.75
MAX_LOOK_ALIKE_RATE = 0.05
SURPRISAL_LEVELS = (3, 5, 7, 9)  # Findings below 2.5 are not stored, unless their submission is flagged.
MAX_COUNTRY_RATIO = 1.5
MIN_COUNTRY_SUBMISSIONS = 100
SIGNIFICANCE_LEVEL = 0.05


def format_target(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def count_case_sizes(results: pd.DataFrame) -> pd.Series:
    """Return the number of flagged submissions in each case, largest first."""
    return results.loc[results["flagged"], "case_id"].value_counts().reset_index(drop=True)


def flag_at_false_positive_limit(results: pd.DataFrame) -> pd.Series:
    """Flag by the lowest threshold that `MAX_FALSE_POSITIVE_RATE` or less of the honest scores exceed."""
    honest_scores = results.loc[~results["misconduct"], "score"]
    return results["score"] > honest_scores.quantile(1 - MAX_FALSE_POSITIVE_RATE, interpolation="higher")


def summarize_schemes(results: pd.DataFrame) -> Iterator[Row]:
    """Yield each scheme's flag rates, averaged over its variants so that a large one hides no other."""
    for scheme, rows in results.groupby("scheme"):
        rates = rows.groupby(["misconduct", "variant"])["flagged"].mean().groupby("misconduct").mean()
        yield {
            "scheme": scheme,
            "misconduct flagged": f"{rates[True]:.0%}",
            "look-alikes flagged": f"{rates[False]:.1%}",
            "target": format_target(rates[True] >= MIN_RECALL and rates[False] <= MAX_LOOK_ALIKE_RATE),
        }


def summarize_variants(results: pd.DataFrame) -> Iterator[Row]:
    percentiles = results["score"].rank(pct=True, method="min")
    for (scheme, misconduct, variant), rows in results.groupby(["scheme", "misconduct", "variant"]):
        yield {
            "scheme": scheme,
            "variant": variant,
            "truth": "misconduct" if misconduct else "look-alike",
            "flagged": format_rate(rows["flagged"]),
            "median percentile": f"{100 * percentiles[rows.index].median():.0f}",
        }


def summarize_cases(results: pd.DataFrame, scheme: str) -> Iterator[Row]:
    """Yield, for each group of misconduct in `scheme`, how its flagged submissions are split into cases."""
    for group, rows in results[(results["scheme"] == scheme) & results["misconduct"]].groupby("group"):
        case_ids = rows.loc[rows["flagged"], "case_id"].unique()
        outsider_count = (results["case_id"].isin(case_ids) & (results["group"] != group)).sum()
        yield {
            "group": group,
            "flagged": format_rate(rows["flagged"]),
            "cases": len(case_ids),
            "other submissions in them": outsider_count,
            "target": format_target(len(case_ids) == 1 and rows["flagged"].mean() >= MIN_RECALL),
        }


def summarize_surprisals(findings: pd.DataFrame, submission_count: int) -> Iterator[Row]:
    """Yield, per signal, the share of submissions whose strongest finding reaches each level."""
    yield {"signal": "calibrated: exp(-level)"} | {
        f"≥ {level}": f"{np.exp(-level):.3%}" for level in SURPRISAL_LEVELS
    }
    maxima = findings.groupby(["signal", "submission_id"])["surprise"].max()
    for signal, surprisals in maxima[maxima >= min(SURPRISAL_LEVELS)].groupby("signal"):
        yield {"signal": signal} | {
            f"≥ {level}": f"{(surprisals >= level).sum() / submission_count:.3%}"
            for level in SURPRISAL_LEVELS
        }


def compare_countries(is_selected: pd.Series, countries: pd.Series) -> Iterator[Row]:
    """Yield each large country's rate of `is_selected`, tested against `MAX_COUNTRY_RATIO` times the rest's.

    The test is the exact one-sided binomial test of a rate ratio, with a Bonferroni correction.
    """
    countries = countries.reindex(is_selected.index).dropna()
    is_selected = is_selected[countries.index]
    sizes = countries.value_counts().loc[lambda counts: counts >= MIN_COUNTRY_SUBMISSIONS]
    for country, size in sizes.items():
        inside, outside = is_selected[countries == country], is_selected[countries != country]
        null_share = MAX_COUNTRY_RATIO * size / (MAX_COUNTRY_RATIO * size + len(outside))
        p_value = binom.sf(inside.sum() - 1, is_selected.sum(), null_share)
        yield {
            "country": country,
            "rate": format_rate(inside),
            "ratio to the rest": f"{inside.mean() / outside.mean():.2f}" if outside.any() else "none",
            "p": f"{p_value:.3f}",
            "target": format_target(p_value >= SIGNIFICANCE_LEVEL / len(sizes)),
        }

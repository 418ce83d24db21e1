"""Average precision against PyOD baselines, and flag rates at default settings.

`results` has the columns of `Dataset.results`.
"""

from collections.abc import Iterator

import pandas as pd
from pyod.models.ecod import ECOD
from pyod.models.iforest import IForest
from scipy.stats import fisher_exact
from sklearn.metrics import average_precision_score

from benchmarks.datasets import (
    DEFAULT_MISCONDUCT_RATE,
    SOURCES,
    SOURCES_CAPTION,
    Dataset,
    DatasetFactory,
    parse_columns,
)
from benchmarks.metrics import format_false_positive_rate
from benchmarks.reporting import ResultTable, Row, format_rate
from pseudosiamese.ablation.counts import compute_count_features

MISCONDUCT_RATES = (DEFAULT_MISCONDUCT_RATE, 0.02)
MIN_COUNTRY_SUBMISSIONS = 100  # Honest submissions for a country to get a row.


def measure_ranking(factory: DatasetFactory) -> Iterator[ResultTable]:
    yield ResultTable(
        "Average precision",
        f"{SOURCES_CAPTION} The baselines are PyOD's, on sixteen plain counts. The shortfall ratio is our "
        "distance from 1 over the better baseline's; the aim is 0.20 or less.",
        [
            {"log": source, "misconduct": f"{rate:.0%}", "seed": seed}
            | compare_with_baselines(factory.get_dataset(source, seed, rate))
            for rate in MISCONDUCT_RATES
            for source in SOURCES
            for seed in factory.seeds
        ],
    )
    results = {source: factory.pool_results(source) for source in SOURCES}
    yield ResultTable(
        "Misconduct flagged",
        "At 7% misconduct, seeds pooled. The aim is 70% of each kind.",
        [{"log": source} | row for source in SOURCES for row in summarize_by_kind(results[source])],
    )
    yield ResultTable(
        "False alarms",
        "Seeds pooled. The aim is at most 2% of honest submissions, and nearly none with no misconduct.",
        [
            {"log": source, "misconduct": f"{rate:.0%}"}
            | summarize_false_positives(factory.pool_results(source, rate))
            for source in SOURCES
            for rate in (*MISCONDUCT_RATES, 0.0)
        ],
    )
    for source in SOURCES:
        yield ResultTable(
            f"Honest look-alikes flagged: {source}",
            "At 7% misconduct, seeds pooled. The aim is at most 10% of each.",
            summarize_by_look_alike(results[source]),
        )
    for source in SOURCES:
        yield ResultTable(
            f"False alarms by country: {source}",
            f"Countries are invented; shown are those with {MIN_COUNTRY_SUBMISSIONS} honest submissions or "
            "more, at 7% misconduct. The aim is a ratio of at most 1.5. Counts are small, so p (Fisher's "
            "exact test, one-sided) says how often chance alone would give so high a ratio.",
            summarize_by_country(results[source]),
        )


def compare_with_baselines(dataset: Dataset) -> Row:
    """Return the average precision of our score and of each baseline, and the shortfall ratio."""
    results = dataset.results
    tables = {name: parse_columns(table) for name, table in dataset.read_tables().items()}
    features = compute_count_features(tables).loc[results.index].to_numpy()
    baselines = {"IsolationForest": IForest(random_state=0), "ECOD": ECOD()}
    scores = {"ours": results["score"]}
    scores |= {name: detector.fit(features).decision_scores_ for name, detector in baselines.items()}
    metrics = {name: average_precision_score(results["misconduct"], score) for name, score in scores.items()}
    metrics["shortfall ratio"] = (1 - metrics["ours"]) / (1 - max(metrics[name] for name in baselines))
    return {name: f"{value:.3f}" for name, value in metrics.items()}


def summarize_by_kind(results: pd.DataFrame) -> list[Row]:
    """Return, per kind of misconduct, the recall and the accuracy of the flagged rows' predicted kind."""
    positives = results[results["misconduct"]]
    return [
        {
            "kind": kind,
            "flagged": format_rate(group["flagged"]),
            "of those, kind right": format_rate((group["predicted_kind"] == group["kind"])[group["flagged"]]),
        }
        for kind, group in [*positives.groupby("kind"), ("all", positives)]
    ]


def summarize_false_positives(results: pd.DataFrame) -> Row:
    """Return the false-positive rate and the precision."""
    return {
        "honest flagged": format_false_positive_rate(results),
        "flagged that are misconduct": format_rate(results.loc[results["flagged"], "misconduct"]),
    }


def summarize_by_look_alike(results: pd.DataFrame) -> list[Row]:
    """Return the false-positive rate per look-alike tag, highest first."""
    negatives = results[~results["misconduct"]]
    tagged = negatives.assign(look_alike=negatives["look_alike"].str.split(";")).explode("look_alike")
    groups = sorted(tagged.groupby("look_alike")["flagged"], key=lambda group: -group[1].mean())
    return [{"look-alike": name, "flagged": format_rate(flagged)} for name, flagged in groups]


def summarize_by_country(results: pd.DataFrame) -> list[Row]:
    """Return each country's false-positive rate against all other countries', with the ratio and p-value."""
    negatives = results[~results["misconduct"]]
    counts = negatives["country"].value_counts()
    rows: list[Row] = []
    for country in counts.index[(counts >= MIN_COUNTRY_SUBMISSIONS) & (counts < len(negatives))]:
        in_country = negatives["country"] == country
        country_flags, other_flags = (
            negatives.loc[in_country, "flagged"],
            negatives.loc[~in_country, "flagged"],
        )
        contingency_table = [[flags.sum(), (~flags).sum()] for flags in (country_flags, other_flags)]
        rows.append(
            {
                "country": country,
                "flagged": format_rate(country_flags),
                "the rest": format_rate(other_flags),
                "ratio": f"{country_flags.mean() / other_flags.mean():.2f}" if other_flags.any() else "none",
                "p": f"{fisher_exact(contingency_table, alternative='greater').pvalue:.2f}",
            }
        )
    return rows

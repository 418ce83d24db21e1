"""The parts of the benchmark. Each scores one or two logs and yields tables of totals."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.journal_custom import measure_custom
from benchmarks.network import measure_network
from benchmarks.reporting import ResultTable, Row, format_rate

from . import metrics
from .growing_mill import STAGES, plant_growing_mill
from .host_logs import (
    HOST_JOURNALS,
    build_title_log,
    read_foreign_texts,
    read_foreign_titles,
    read_log,
    reduce_authors_to_names,
    sample_period,
)
from .planting import Tables, compute_turnaround_days, parse_dates
from .schemes import email_domains, mills, plant_schemes
from .scoring import ScoredLog, Scorer

MAX_FLAG_RATES = {"elife": 0.003, "peerj": 0.005, "mdpi": 0.005}
MAX_ELIFE_CASE_SIZE = 10
TOP_SCORE_SHARE = 0.02  # Countries are also compared at this share, since few flags give the test no power.
PLOS_YEARS = (2020, 2022)
TITLE_LOG_SIZE = 5000
LARGE_MILL_SHARE, SMALL_MILL_SHARE = 0.08, 0.015


@dataclass(frozen=True)
class Settings:
    data_directory: Path
    scorer: Scorer
    seed: int
    sample_size: int | None
    schemes: Collection[str]

    def read_sample(self, name: str) -> Tables:
        return sample_period(read_log(self.data_directory, name), self.sample_size)


def measure_unplanted_log(name: str, settings: Settings) -> Iterator[ResultTable]:
    tables = settings.read_sample(name)
    scored = settings.scorer.score_tables(name, tables)
    flagged, case_sizes = scored.scores["flagged"], metrics.count_case_sizes(scored.scores)
    largest_case_size = max(case_sizes, default=0)
    is_met = flagged.mean() <= MAX_FLAG_RATES[name]
    target = f"at most {MAX_FLAG_RATES[name]:.1%} flagged"
    if name == "elife":
        is_met &= largest_case_size <= MAX_ELIFE_CASE_SIZE
        target += f", and no case above {MAX_ELIFE_CASE_SIZE} submissions"
    kind_counts = scored.scores.loc[flagged, "kind"].value_counts()
    row = {
        "flagged": format_rate(flagged),
        "cases": len(case_sizes),
        "largest case": largest_case_size,
        "kinds": ", ".join(f"{kind} {count}" for kind, count in kind_counts.items()),
        "target": metrics.format_target(is_met),
    }
    yield ResultTable(f"{name}: flags", f"Real data with no labels. Target: {target}.", [row])
    yield _tabulate_surprisals(name, scored)
    if "people" in tables:
        yield from _tabulate_countries(name, tables, scored.scores)


def measure_schemes(settings: Settings, *, names_only: bool) -> Iterator[ResultTable]:
    name = "schemes-names" if names_only else "schemes"
    schemes = set(settings.schemes) - ({email_domains.SCHEME} if names_only else set())
    if not schemes:
        return
    foreign_texts = read_foreign_texts(settings.data_directory)
    planting = plant_schemes(settings.read_sample("elife"), foreign_texts, settings.seed, schemes)
    results = settings.scorer.score_planting(
        name, reduce_authors_to_names(planting) if names_only else planting
    )
    if len(results) != (submission_count := len(planting.tables["submissions"])):
        raise RuntimeError(f"{name!r} has {submission_count} submissions, but {len(results)} were scored.")
    host = "the real eLife log" + (", with authors known only by name" if names_only else "")
    yield ResultTable(
        f"{name}: by scheme",
        f"Simulated misconduct in {host}. Target: {metrics.MIN_RECALL:.0%} of the misconduct and at most "
        f"{metrics.MAX_LOOK_ALIKE_RATE:.0%} of the look-alikes, as means over variants. Of the host's other "
        f"submissions, {format_rate(results.loc[results['scheme'].isna(), 'flagged'])} are flagged.",
        list(metrics.summarize_schemes(results)),
    )
    caption = "The percentile is the rank of the score among all submissions."
    yield ResultTable(f"{name}: by variant", caption, list(metrics.summarize_variants(results)))
    if mills.SCHEME in schemes:
        caption = f"Target: a mill of {mills.MILL_SIZE} submissions is one case."
        yield ResultTable(f"{name}: cases", caption, list(metrics.summarize_cases(results, mills.SCHEME)))


def measure_growing_mill(name: str, settings: Settings) -> Iterator[ResultTable]:
    tables = build_title_log(settings.data_directory, name, settings.sample_size or TITLE_LOG_SIZE)
    variants = {
        "large": (LARGE_MILL_SHARE, read_foreign_texts(settings.data_directory)["title"]),
        "small": (SMALL_MILL_SHARE, read_foreign_titles(settings.data_directory)),
    }
    rows = []
    for variant, (share, foreign_titles) in variants.items():
        mill_size = round(share * len(tables["submissions"]))
        planting = plant_growing_mill(tables, foreign_titles, settings.seed, mill_size)
        results = settings.scorer.score_planting(f"mill-{name}-{variant}", planting)
        is_mill, flagged = results["misconduct"], results["flagged"]
        is_met = flagged[is_mill].mean() >= metrics.MIN_RECALL
        is_met &= flagged[~is_mill].mean() <= metrics.MAX_FALSE_POSITIVE_RATE
        rows.append(
            {
                "mill": variant,
                "flagged": format_rate(flagged[is_mill]),
                **{stage: format_rate(flagged[results["variant"] == stage]) for stage in STAGES},
                "false alarms": format_rate(flagged[~is_mill]),
                "cases": len(metrics.count_case_sizes(results[is_mill])),
                "recall at the limit": f"{metrics.flag_at_false_positive_limit(results)[is_mill].mean():.0%}",
                "average precision": f"{average_precision_score(is_mill, results['score']):.2f}",
                "target": metrics.format_target(is_met),
            }
        )
    yield ResultTable(
        f"mill-{name}: a mill that grows over a year",
        f"A simulated mill among the real dates of {HOST_JOURNALS[name]}, with only titles and author names. "
        f"Target: {metrics.MIN_RECALL:.0%} flagged at default settings, with at most "
        f"{metrics.MAX_FALSE_POSITIVE_RATE:.1%} false alarms. Recall at the limit uses the best threshold.",
        rows,
    )


def measure_plos(settings: Settings, *, with_history: bool) -> Iterator[ResultTable]:
    name = "plos-history" if with_history else "plos"
    submissions = read_log(settings.data_directory, "plos")["submissions"]
    years = parse_dates(submissions["submitted_at"]).dt.year
    evaluated = submissions[(submissions["journal"] == "pone") & years.between(*PLOS_YEARS)]
    scored = settings.scorer.score_tables(name, {"submissions": submissions if with_history else evaluated})
    scores = scored.scores.loc[evaluated["submission_id"]]
    retracted_ids = pd.read_csv(settings.data_directory / "logs" / "plos-retracted.csv")["submission_id"]
    is_retracted = scores.index.isin(retracted_ids)
    turnaround_days = compute_turnaround_days(evaluated).where(lambda days: days >= 0)
    auc = roc_auc_score(is_retracted, scores["score"])
    baseline_auc = roc_auc_score(is_retracted, -turnaround_days.fillna(turnaround_days.median()))
    row: Row = {
        "AUC": f"{auc:.3f}",
        "AUC of turnaround": f"{baseline_auc:.3f}",
        "retracted flagged": format_rate(scores.loc[is_retracted, "flagged"]),
        "others flagged": format_rate(scores.loc[~is_retracted, "flagged"]),
        "target": metrics.format_target(auc > baseline_auc),
    }
    yield ResultTable(
        f"{name}: retractions at PLOS ONE, submitted {PLOS_YEARS[0]} to {PLOS_YEARS[1]}",
        f"Real dates, scored {'within the whole PLOS log' if with_history else 'alone'}. Retractions are "
        "labelled by Retraction Watch. Target: an AUC above turnaround's.",
        [row],
    )
    yield _tabulate_surprisals(name, scored)


def measure_vendor_export(settings: Settings) -> Iterator[ResultTable]:
    directory = settings.data_directory.resolve().parent / "cases" / "vendor-export"
    scores = settings.scorer.score_source("vendor", directory / "scholarone-three-reports.xlsx").scores
    labels = pd.read_csv(directory / "scholarone-truth.csv", index_col="submission_id")["truth"]
    labels = labels[labels != "not_judged"]
    rows = []
    for label, flagged in scores.loc[labels.index, "flagged"].groupby(labels):
        rate = flagged.mean()
        is_met = (
            rate <= metrics.MAX_LOOK_ALIKE_RATE if label.startswith("honest") else rate >= metrics.MIN_RECALL
        )
        rows.append(
            {"truth": label, "flagged": format_rate(flagged), "target": metrics.format_target(is_met)}
        )
    caption = "A synthetic ScholarOne workbook, with no mapping file, rules or verdicts."
    yield ResultTable("vendor: by label", caption, rows)


def _tabulate_surprisals(name: str, scored: ScoredLog) -> ResultTable:
    return ResultTable(
        f"{name}: surprisals",
        "The share of submissions with a finding at or above each level. A signal with none is omitted.",
        list(metrics.summarize_surprisals(scored.findings, len(scored.scores))),
    )


def _tabulate_countries(name: str, tables: Tables, scores: pd.DataFrame) -> Iterator[ResultTable]:
    authors = tables["authorships"].merge(tables["people"]).sort_values("position", key=pd.to_numeric)
    countries = authors.groupby("submission_id")["country"].last()
    selections = {
        "flags": scores["flagged"],
        f"the top {TOP_SCORE_SHARE:.0%} of scores": scores["score"]
        > scores["score"].quantile(1 - TOP_SCORE_SHARE),
    }
    for description, is_selected in selections.items():
        yield ResultTable(
            f"{name}: {description} by the last author's country",
            f"Target: no ratio above {metrics.MAX_COUNTRY_RATIO} beyond chance. Each p is uncorrected.",
            list(metrics.compare_countries(is_selected, countries)),
        )


PARTS: dict[str, Callable[[Settings], Iterator[ResultTable]]] = {
    **{name: partial(measure_unplanted_log, name) for name in MAX_FLAG_RATES},
    "plos": partial(measure_plos, with_history=False),
    "plos-history": partial(measure_plos, with_history=True),
    "schemes": partial(measure_schemes, names_only=False),
    "schemes-names": partial(measure_schemes, names_only=True),
    **{f"mill-{name}": partial(measure_growing_mill, name) for name in HOST_JOURNALS},
    "vendor": measure_vendor_export,
    "custom": lambda settings: measure_custom(),
    "network": lambda settings: measure_network(settings.data_directory),
}

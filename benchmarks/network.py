"""Compare the network with a plain sum of the same signals, on real logs that it was not trained on."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.real_logs.growing_mill import plant_growing_mill
from benchmarks.real_logs.host_logs import (
    build_title_log,
    read_foreign_texts,
    read_foreign_titles,
    read_log,
    select_submissions,
)
from benchmarks.real_logs.planting import Planting, Tables
from benchmarks.real_logs.schemes import plant_schemes
from benchmarks.reporting import ResultTable, Row
from benchmarks.starter import PLANTED_SHARE, TRAINING_SIZES, ingest_tables, rank_by_date
from db.repositories.editorial_log import cast_log
from etl.features import SignalResults, run_signals
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.current import load_starter_model
from pseudosiamese.simulation.planting import plant
from pseudosiamese.training.labels import build_label_table
from pseudosiamese.training.train import train_and_evaluate_candidate

SEED = 1001
LOG_SIZE = 4000
MILL_SIZE = 120
LABEL_COUNT = 400  # Half are the highest scores, and half are random.
LABELLED_MODEL = f"{LABEL_COUNT} labels"


class EvaluationLog(NamedTuple):
    """`labels` has a row per submission index. `folds` splits them in two, and keeps each case whole."""

    results: SignalResults
    labels: pd.DataFrame
    folds: np.ndarray


def read_unseen_period(data_directory: Path, name: str) -> Tables:
    """Return the latest submissions of a log, none of which the starter model was trained on."""
    tables = read_log(data_directory, name)
    ranks = rank_by_date(tables)
    return select_submissions(tables, ranks > max(TRAINING_SIZES[name], len(ranks) - LOG_SIZE))


def measure_log(snapshot: Snapshot, cases: pd.Series) -> EvaluationLog:
    """`cases` gives the planted case of each misconduct submission, by `submission_id`."""
    results, submission_ids = run_signals(snapshot), snapshot.submission_ids
    label = np.where(submission_ids.isin(cases.index), "misconduct", "clean")
    rows = pd.DataFrame(
        {"submission_id": submission_ids, "label": label, "kind": None, "labelled_at": pd.NaT}
    )
    labels = build_label_table(snapshot, results, rows).sort_values("submission", ignore_index=True)
    case_codes = submission_ids.map(cases).factorize()[0]
    return EvaluationLog(results, labels, np.where(case_codes < 0, np.arange(len(rows)), case_codes) % 2)


def measure_planting(planting: Planting) -> EvaluationLog:
    misconduct = planting.truth[planting.truth["misconduct"]]
    with TemporaryDirectory() as directory:
        return measure_log(ingest_tables(planting.tables, Path(directory)), misconduct["group"])


def measure_simulator_planting(tables: Tables) -> EvaluationLog:
    with TemporaryDirectory() as directory:
        publisher = plant(dict(ingest_tables(tables, Path(directory)).log), SEED, PLANTED_SHARE)
    misconduct = publisher.truth[publisher.truth["label"] == "misconduct"].set_index("submission_id")
    return measure_log(Snapshot(cast_log(publisher.tables)), misconduct["case"])


def build_evaluation_logs(data_directory: Path) -> Iterator[tuple[str, EvaluationLog]]:
    elife, peerj = (read_unseen_period(data_directory, name) for name in ("elife", "peerj"))
    schemes = plant_schemes(elife, read_foreign_texts(data_directory), SEED)
    yield "eLife, careful schemes", measure_planting(schemes)
    yield "eLife, the simulator's misconduct", measure_simulator_planting(elife)
    yield "PeerJ, the simulator's misconduct", measure_simulator_planting(peerj)
    for name, title in (("plos", "PLOS Pathogens"), ("mdpi", "Cells")):
        host = build_title_log(data_directory, name, LOG_SIZE)
        mill = plant_growing_mill(host, read_foreign_titles(data_directory), SEED, MILL_SIZE)
        yield f"{title}, a growing mill", measure_planting(mill)


def find_misses(scores: np.ndarray, misconduct: np.ndarray) -> np.ndarray:
    """Return a mask of the misconduct that is not above the default rate's quantile of the clean scores."""
    return misconduct & (scores <= np.quantile(scores[~misconduct], 1 - DEFAULT_FALSE_POSITIVE_RATE))


def count_misses_after_training(log: EvaluationLog, starter: MisconductClassifier) -> int:
    """Train on labels from each fold as `train` does, and count the misses in the other fold."""
    misconduct, miss_count = log.labels["misconduct"].to_numpy(), 0
    starter_scores = pd.Series(starter.predict_scores(starter.build_features(log.results)))
    for fold in (0, 1):
        ranked = starter_scores[log.folds == fold].sort_values(ascending=False, kind="stable").index
        top, rest = np.split(ranked.to_numpy(), [LABEL_COUNT // 2])
        sample = np.r_[top, np.random.default_rng(SEED).choice(rest, LABEL_COUNT // 2, replace=False)]
        labels = log.labels.loc[np.sort(sample)].reset_index(drop=True)
        training, candidate = train_and_evaluate_candidate(starter, [], log.results, labels)
        model = candidate if candidate and training.adopted else starter
        misses = find_misses(model.predict_scores(model.build_features(log.results)), misconduct)
        miss_count += misses[log.folds != fold].sum()
    return miss_count


def count_misses(log: EvaluationLog, starter: MisconductClassifier) -> dict[str, int]:
    untrained, misconduct = MisconductClassifier(), log.labels["misconduct"].to_numpy()
    features = untrained.build_features(log.results)
    scores = {
        "plain sum": features.compute_plain_sums(),
        "untrained": untrained.predict_scores(features),
        "starter": starter.predict_scores(starter.build_features(log.results)),
    }
    counts = {name: find_misses(values, misconduct).sum() for name, values in scores.items()}
    return {"planted": misconduct.sum(), **counts, LABELLED_MODEL: count_misses_after_training(log, starter)}


def measure_network(data_directory: Path) -> Iterator[ResultTable]:
    starter = load_starter_model()
    counts = {name: count_misses(log, starter) for name, log in build_evaluation_logs(data_directory)}
    table = pd.DataFrame(counts).T
    table.loc["All"] = table.sum()
    rows: list[Row] = [{"log": name, **row} for name, row in table.iterrows()]
    reductions = 1 - table.loc["All"] / table.loc["All", "plain sum"]
    yield ResultTable(
        "The network against a plain sum",
        f"Misses at {DEFAULT_FALSE_POSITIVE_RATE:.1%} false alarms, of simulated misconduct in real logs. "
        f"Labels never come from the case that is tested. The starter misses {reductions['starter']:.0%} "
        f"fewer than the plain sum (target: 20%), and with labels {reductions[LABELLED_MODEL]:.0%} fewer "
        "(target: 33%).",
        rows,
    )

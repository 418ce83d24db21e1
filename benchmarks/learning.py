"""Measure how labels change detection, and how long training takes. Prints Markdown tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.metrics import average_precision_score

import pseudosiamese
from benchmarks.datasets import DEFAULT_MISCONDUCT_RATE, SOURCES, SOURCES_CAPTION, Dataset, DatasetFactory
from benchmarks.metrics import flag_at_fixed_false_positive_rate
from benchmarks.options import build_parser
from benchmarks.reporting import ResultTable, Row, print_tables
from benchmarks.timing import time_command
from db.engine import open_database
from pseudosiamese.ablation.temporal_split import MeasuredSnapshot
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.current import load_starter_model
from pseudosiamese.roles import Roles
from pseudosiamese.scoring.snapshot_loader import load_snapshot
from pseudosiamese.training.fine_tuning import fine_tune
from pseudosiamese.training.labels import build_label_table
from pseudosiamese.training.train import train_and_evaluate_candidate

SEEDS = [1021, 1022, 1023]  # No model was trained on these.
MAX_LABEL_COUNT = 400
LABEL_COUNTS = (10, 50, MAX_LABEL_COUNT)
LABEL_NOISE_RATES = (0, 0.1)  # Fractions of the labels that are flipped.
COST_SUBMISSION_COUNT, COST_LABEL_COUNT = 9_000, 800  # Of the log on which the commands are timed.


@dataclass(frozen=True)
class Experiment:
    """A log split at its median submission date: labels come from the first half, and the second is the test.

    The `evaluate_*` methods return the test rows of `truth`, with `score`, `flagged` (at the model's
    threshold) and `detected` (at the fixed false-positive rate).
    """

    first_half: MeasuredSnapshot
    full_log: MeasuredSnapshot
    truth: pd.DataFrame  # One row per submission, in submission order.
    label_pool: pd.DataFrame  # The first half's flagged rows and a random sample of the others, shuffled.

    def build_labels(self, count: int, noise_rate: float = 0) -> pd.DataFrame:
        rows = self.label_pool.head(count)
        is_flipped = np.arange(count) < round(noise_rate * count)
        labels = np.where(rows["misconduct"] ^ is_flipped, "misconduct", "clean")
        return build_label_table(
            self.first_half.snapshot, self.first_half.results, rows.assign(label=labels, labelled_at=pd.NaT)
        )

    def evaluate_scores(self, scores: np.ndarray, threshold: float) -> pd.DataFrame:
        """Evaluate one score per submission, excluding the cases that began in the first half."""
        split_index = len(self.first_half.snapshot.submission_ids)
        rows = self.truth.assign(score=scores, flagged=scores > threshold)[split_index:]
        rows = rows[~rows["case"].isin(self.truth["case"][:split_index].dropna())]
        return rows.assign(detected=flag_at_fixed_false_positive_rate(rows["score"], rows["misconduct"]))

    def evaluate_model(self, model: MisconductClassifier, roles: Roles = Roles.COMBINED) -> pd.DataFrame:
        features = model.build_features(self.full_log.results)
        threshold = model.get_threshold(DEFAULT_FALSE_POSITIVE_RATE, roles)
        return self.evaluate_scores(model.predict_scores(features, roles), threshold)

    def evaluate_training(self, label_count: int, noise_rate: float) -> pd.DataFrame:
        """Evaluate the model that `train` leaves in use: the candidate if adopted, else the starter model."""
        labels = self.build_labels(label_count, noise_rate)
        training, model = train_and_evaluate_candidate(
            load_starter_model(), [], self.first_half.results, labels
        )
        return self.evaluate_model(model if model and training.adopted else load_starter_model())

    def evaluate_single_role(self, role: Roles) -> pd.DataFrame:
        model = fine_tune(
            load_starter_model(), self.first_half.results, self.build_labels(MAX_LABEL_COUNT), role
        )
        return self.evaluate_model(model, role)

    def evaluate_catboost(self) -> pd.DataFrame:
        labels = self.build_labels(MAX_LABEL_COUNT)
        model = CatBoostClassifier(verbose=False, allow_writing_files=False, random_seed=0)
        model.fit(self.first_half.counts.iloc[labels["submission"]], labels["misconduct"])
        return self.evaluate_scores(model.predict_proba(self.full_log.counts)[:, 1], threshold=0.5)


def build_experiment(dataset: Dataset) -> Experiment:
    pseudosiamese.ingest(dataset.directory, db=dataset.database)
    snapshot = load_snapshot(open_database(dataset.database))
    full_log = MeasuredSnapshot(snapshot)
    first_half = full_log.truncate_at(snapshot.log["submissions"]["submitted_at"].median())
    truth, model = dataset.truth.loc[snapshot.submission_ids].reset_index(), load_starter_model()
    scores = model.predict_scores(model.build_features(first_half.results))
    flagged = scores > model.get_threshold(DEFAULT_FALSE_POSITIVE_RATE)
    candidates = truth[: len(flagged)].assign(flagged=flagged).sample(frac=1, random_state=0)
    label_pool = candidates.sort_values("flagged", ascending=False, kind="stable").head(MAX_LABEL_COUNT)
    return Experiment(first_half, full_log, truth, label_pool.sample(frac=1, random_state=0))


def evaluate_models(experiment: Experiment) -> dict[str, pd.DataFrame]:
    """Return each model's test rows, by the model's name in the table."""
    results = {"no labels": experiment.evaluate_model(load_starter_model())}
    for noise_rate, count in product(LABEL_NOISE_RATES, LABEL_COUNTS):
        name = f"{count} labels{', a tenth wrong' if noise_rate else ''}"
        results[name] = experiment.evaluate_training(count, noise_rate)
    for role in (Roles.AUTHOR, Roles.REVIEWER):
        results[f"{MAX_LABEL_COUNT} labels, {role}s only"] = experiment.evaluate_single_role(role)
    results[f"{MAX_LABEL_COUNT} labels, CatBoost on plain counts"] = experiment.evaluate_catboost()
    return results


def summarize_seeds(seed_results: list[pd.DataFrame]) -> Row:
    """Return the mean average precision of the seeds, and the error rates of their pooled rows."""
    pooled = pd.concat(seed_results)
    positives, negatives = pooled[pooled["misconduct"]], pooled[~pooled["misconduct"]]
    precisions = [
        average_precision_score(results["misconduct"], results["score"])
        for results in seed_results
        if results["misconduct"].any()
    ]
    return {
        "average precision": f"{np.mean(precisions):.3f}",
        "missed at 2% false alarms": f"{(~positives['detected']).sum()} of {len(positives)}",
        "misconduct flagged": f"{positives['flagged'].mean():.1%}",
        "honest flagged": f"{negatives['flagged'].mean():.2%}",
    }


def measure_label_effect(factory: DatasetFactory) -> Iterator[ResultTable]:
    for source in SOURCES:
        runs = [
            evaluate_models(build_experiment(factory.get_dataset(source, seed))) for seed in factory.seeds
        ]
        rows = [{"model": name} | summarize_seeds([run[name] for run in runs]) for name in runs[0]]
        yield ResultTable(f"Later and unseen cases: {source}", SOURCES_CAPTION, rows)


def measure_training_cost(factory: DatasetFactory) -> Iterator[ResultTable]:
    dataset = factory.create_dataset()
    publisher = pseudosiamese.simulate(
        dataset.directory, COST_SUBMISSION_COUNT, SEEDS[0], misconduct=DEFAULT_MISCONDUCT_RATE, complete=True
    )
    labels = publisher.truth[["submission_id", "label", "kind"]].sample(COST_LABEL_COUNT, random_state=0)
    labels.to_csv(dataset.directory / "labels.csv", index=False)
    db_option = ("--db", dataset.database)
    baseline = time_command("ingest", dataset.directory, *db_option) + time_command("score", *db_option)
    timings = {
        "ingest and first score": baseline,
        "train": time_command("train", *db_option),
        "ablate": time_command("ablate", "--out", factory.work_directory / "report", *db_option),
    }
    yield ResultTable(
        "Cost",
        f"Simulated: {len(publisher.tables['people']):,} users, {len(labels)} labels.",
        [
            {
                "command": name,
                "seconds": f"{timing.seconds:.1f}",
                "over the first": f"{timing.seconds / baseline.seconds:.2f}",
            }
            for name, timing in timings.items()
        ],
    )


PARTS = {"worth": measure_label_effect, "cost": measure_training_cost}


def main() -> None:
    options = build_parser("learning", __doc__, PARTS).parse_args()
    with TemporaryDirectory() as work_directory:
        factory = DatasetFactory(options.data, Path(work_directory), SEEDS)
        for part in options.only or PARTS:
            print_tables(PARTS[part](factory))


if __name__ == "__main__":
    main()

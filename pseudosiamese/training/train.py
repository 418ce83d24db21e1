"""The ``train`` command: learn from the stored labels, and keep the better model."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from db.clock import get_utc_now
from db.engine import begin_read, begin_write, open_database
from db.errors import InputError
from db.repositories.models import read_models, set_current_model, write_model
from etl.features import SignalResults, run_signals
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.current import load_current_model, load_starter_model
from pseudosiamese.review.i18n import N_
from pseudosiamese.scoring.snapshot_loader import load_snapshot
from pseudosiamese.training.fine_tuning import fine_tune
from pseudosiamese.training.influence import describe_journal_weights, measure_influence
from pseudosiamese.training.labels import build_label_table, read_labels
from pseudosiamese.training.validation import (
    MIN_VALIDATION_LABELS,
    Comparison,
    compare_models,
    split_validation_labels,
)

TOO_FEW_LABELS_REASON = N_(
    "Labels that it has not learnt from: %(count)s. A new model can be tested once about "
    "ten have come, from several cases."
)


@dataclass(frozen=True)
class Training:
    """What ``train`` did. ``model_version`` is the model in use afterwards."""

    previous_version: str
    new_version: str | None  # None when there were too few new labels to try one.
    adopted: bool
    why: str
    confirmed: int
    cleared: int
    comparison: Comparison | None
    signals: pd.DataFrame  # ``measure_influence``, and ``lowered_in``: the new model's journal weights.

    @property
    def model_version(self) -> str:
        return self.new_version if self.new_version and self.adopted else self.previous_version

    @property
    def left_out(self) -> list[str]:
        """The signals that the new model discounts, in the journals that ``signals["lowered_in"]`` names."""
        return sorted(self.signals.index[self.signals["lowered_in"] != ""])


def train(*, db: str | Path | None = None) -> Training:
    """Learn from the stored labels and editors' verdicts. Later scores use the result if it is better.

    The new model is compared with the current one on the latest labels, which are held back for this.
    It is stored either way; ``models`` lists the versions and goes back to any of them.
    """
    engine = open_database(db, create=False)
    snapshot = load_snapshot(engine)
    stored_labels = read_labels(engine, snapshot)
    if stored_labels.empty:
        raise InputError(
            "There are no labels to learn from, and scoring needs none. Confirm or explain cases in the "
            "queue (`pseudosiamese serve`), or load a labels.csv with the columns submission_id and label "
            "(misconduct or clean)."
        )
    with begin_read(engine) as connection:
        current = load_current_model(connection)
        seen_hashes: list[int] = next(
            (row.report["labels"] for row in read_models(connection) if row.current), []
        )
    results = run_signals(snapshot)
    labels = build_label_table(snapshot, results, stored_labels)
    training, model = train_and_evaluate_candidate(current, seen_hashes, results, labels)
    if model:
        report = {
            "labels": sorted(_hash_labels(labels)),
            "left_out": model.left_out,
            "compared_with": current.version,
            "comparison": training.comparison and asdict(training.comparison),
            "why": training.why,
        }
        with begin_write(engine) as connection:
            write_model(connection, model.version, get_utc_now(), model.to_bytes(), report)
            if training.adopted:
                set_current_model(connection, model.version)
    return training


def train_and_evaluate_candidate(
    current: MisconductClassifier, seen_hashes: Collection[int], results: SignalResults, labels: pd.DataFrame
) -> tuple[Training, MisconductClassifier | None]:
    """Train a candidate and decide whether it replaces ``current``. Nothing is stored.

    ``seen_hashes`` identifies the labels that ``current`` was trained on.
    """
    starter = load_starter_model()
    # A model that ignores signals in every journal is replaced even where that blindness suits the labels.
    is_outdated = bool(current.left_out)
    baseline = starter if is_outdated else current
    is_seen = np.isin(_hash_labels(labels), [] if is_outdated else list(seen_hashes))
    training_labels, validation_labels = split_validation_labels(labels, is_seen)
    model, comparison, adopted = None, None, False
    why = TOO_FEW_LABELS_REASON % {"count": (~is_seen).sum()}
    if len(validation_labels) >= MIN_VALIDATION_LABELS:
        model = train_model(results, labels)
        comparison = compare_models(
            baseline, train_model(results, training_labels), results, validation_labels
        )
        adopted, why = comparison.better, comparison.why
        # The stored model learns from the validation labels too, so it needs a check of its own.
        if adopted and compare_models(baseline, model, results, labels).more_mistakes:
            adopted, why = False, N_("The new model made more mistakes on the labels as a whole.")
    if is_outdated:
        model = model or train_model(results, labels)
        adopted, why = True, f"It uses the signals that {current.version} left out of every journal."
    signals = measure_influence(starter, results, labels)
    descriptions = describe_journal_weights(model or current)
    signals["lowered_in"] = [descriptions.get(name, "") for name in signals.index]
    training = Training(
        previous_version=current.version,
        new_version=model.version if model else None,
        adopted=adopted,
        why=why,
        confirmed=int(labels["misconduct"].sum()),
        cleared=int((~labels["misconduct"]).sum()),
        comparison=comparison,
        signals=signals,
    )
    return training, model


def train_model(results: SignalResults, labels: pd.DataFrame) -> MisconductClassifier:
    """Return the starter model fine-tuned on ``labels``."""
    model = fine_tune(load_starter_model(), results, labels)
    model.assign_version("trained")
    return model


def _hash_labels(labels: pd.DataFrame) -> list[int]:
    """Return a hash per label. A stored model keeps these, so that it lists no accused submission."""
    keys = labels["submission_id"] + labels["misconduct"].astype("str")
    return [xxhash.xxh32_intdigest(key.encode()) for key in keys]

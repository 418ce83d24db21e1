"""Comparing a new model with the current one, on labels that neither has learnt from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from etl.features import SignalResults
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.review.i18n import N_

MIN_VALIDATION_LABELS = 3
_VALIDATION_SHARE = 0.4


@dataclass(frozen=True)
class ValidationMetrics:
    """How one model did on the held-back labels, at the default false-alarm rate."""

    missed: int
    false_alarms: int
    brier: float  # The mean squared error of the scores. Zero is perfect.

    @property
    def mistakes(self) -> int:
        return self.missed + self.false_alarms


@dataclass(frozen=True)
class Comparison:
    confirmed: int
    cleared: int
    current: ValidationMetrics
    new: ValidationMetrics

    @property
    def more_mistakes(self) -> bool:
        return self.new.mistakes > self.current.mistakes

    @property
    def better(self) -> bool:
        """Whether the new model wins. With one class, moving every score one way would lower the error."""
        if self.new.mistakes != self.current.mistakes:
            return self.new.mistakes < self.current.mistakes
        return min(self.confirmed, self.cleared) > 0 and self.new.brier < self.current.brier

    @property
    def why(self) -> str:
        if self.more_mistakes:
            return N_("The new model made more mistakes on the held-back labels.")
        if self.new.mistakes < self.current.mistakes:
            return N_("The new model made fewer mistakes on the held-back labels.")
        if self.better:
            return N_("Both made as many mistakes on the held-back labels, and the new scores were closer.")
        return N_("The new model did no better on the held-back labels.")


def split_validation_labels(labels: pd.DataFrame, seen: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return training labels, and validation labels from the latest that the current model has not ``seen``.

    Misconduct of a case that began among the training labels is in neither. Clean labels are not restricted,
    because recognizing more instances of an explained custom is what training is for.
    """
    labels = pd.concat([labels[seen], labels[~seen]])
    start = len(labels) - round(_VALIDATION_SHARE * (~seen).sum())
    earlier, later = labels.iloc[:start], labels.iloc[start:]
    return earlier, later[~(later["misconduct"] & later["case"].isin(earlier["case"]))]


def compare_models(
    current: MisconductClassifier, new: MisconductClassifier, results: SignalResults, labels: pd.DataFrame
) -> Comparison:
    misconduct = labels["misconduct"].to_numpy()

    def evaluate_model(model: MisconductClassifier) -> ValidationMetrics:
        scores = model.predict_scores(model.build_features(results))[labels["submission"]]
        flagged = scores > model.get_threshold(DEFAULT_FALSE_POSITIVE_RATE)
        errors = (scores - misconduct) ** 2
        return ValidationMetrics(
            int(sum(misconduct & ~flagged)), int(sum(flagged & ~misconduct)), float(errors.mean())
        )

    return Comparison(
        int(misconduct.sum()), int((~misconduct).sum()), evaluate_model(current), evaluate_model(new)
    )

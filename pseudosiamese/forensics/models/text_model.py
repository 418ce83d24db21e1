"""The methods of each task, and `TextModel`, the trained model that is saved and loaded."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from db.errors import InputError

from ..datasets.corpus import Corpus, Task
from ..options import EncoderOptions
from ..serialization import register_stored_class
from .baselines import LOGISTIC_METHODS, DeltaScorer, fit_delta, fit_logistic, fit_svm
from .change_detection import ChangeDetector, fit_change_detector, fit_combined_detector
from .linear import LinearScorer, fit_stacked_ridge
from .training_profile import ClassProfile, find_outliers
from .transformer.scorer import TransformerScorer, fit_transformer
from .verification import Verifier, fit_verifier

logger = logging.getLogger(__name__)

# Each has `compute_scores(corpus)`, which returns logits with shape (samples, classes).
Scorer = LinearScorer | DeltaScorer | Verifier | ChangeDetector | TransformerScorer
FitFunction = Callable[[Corpus, EncoderOptions], Scorer]

ABSTENTION_LABEL = "none of these"
MAX_CLASSES = 1000
TRANSFORMER_METHODS = ("transformer", "last-layer")
_ENCODER_METHODS = {"combined", "word-vectors", "embeddings", *TRANSFORMER_METHODS}

_PAIRWISE_METHODS: dict[str, FitFunction] = {
    "transformer": partial(fit_transformer, "every-layer"),
    "last-layer": partial(fit_transformer, "last-layer"),
}
_SINGLE_TEXT_METHODS: dict[str, FitFunction] = {
    "style": lambda corpus, _: fit_stacked_ridge(corpus),
    "svm": lambda corpus, _: fit_svm(corpus),
    **{method: partial(fit_logistic, method) for method in LOGISTIC_METHODS},
    "delta": lambda corpus, _: fit_delta(corpus),
    "transformer": partial(fit_transformer, "average"),
}
# The first method of a task is its default.
METHODS: dict[Task, dict[str, FitFunction]] = {
    Task.VERIFY: {"style": lambda corpus, _: fit_verifier(corpus), **_PAIRWISE_METHODS},
    Task.CHANGES: {
        "combined": fit_combined_detector,
        "style": lambda corpus, _: fit_change_detector(corpus),
        **_PAIRWISE_METHODS,
    },
    Task.ATTRIBUTE: _SINGLE_TEXT_METHODS,
    Task.CLASSIFY: _SINGLE_TEXT_METHODS,
}


@register_stored_class("Model", classes="labels")
@dataclass(frozen=True)
class TextModel:
    task: str
    method: str
    classes: Sequence[str]
    scorer: Scorer
    profiles: Sequence[ClassProfile] | None = None  # Per class, for `classify`. Older saved models have none.

    def predict_probabilities(self, corpus: Corpus) -> np.ndarray:
        """Return an array of shape (samples, classes)."""
        return softmax(self._compute_scores(corpus), axis=1)

    def predict(self, corpus: Corpus, *, abstain: bool = False) -> pd.DataFrame:
        """Return a row per sample: `prediction`, `probability` and, for `classify`, `probability_LABEL`.

        `probability` is that of class 1 for pairwise tasks, and otherwise that of the most probable class.
        With `profiles`, `unlike_training` tells whether the text is unlike its predicted class's examples.
        """
        scores = self._compute_scores(corpus)
        probabilities, class_indices = softmax(scores, axis=1), scores.argmax(axis=1)
        if corpus.task.is_pairwise:
            return pd.DataFrame({"prediction": class_indices, "probability": probabilities[:, 1]})
        predictions = np.array(self.classes, dtype=object)[class_indices]
        if abstain and isinstance(self.scorer, LinearScorer) and self.scorer.abstention and len(scores):
            predictions[self.scorer.abstention.should_abstain(corpus.texts, scores)] = ABSTENTION_LABEL
        table = pd.DataFrame(
            {"prediction": pd.Series(predictions, dtype="str"), "probability": probabilities.max(axis=1)}
        )
        if corpus.task is Task.CLASSIFY:
            table = table.join(pd.DataFrame(probabilities, columns=self.classes).add_prefix("probability_"))
        if self.profiles is not None:
            is_outlier = find_outliers(self.profiles, corpus.texts, class_indices)
            table["unlike_training"] = pd.array(is_outlier, dtype="boolean")
        return table

    def _compute_scores(self, corpus: Corpus) -> np.ndarray:
        if not len(corpus.sample_rows):
            return np.zeros((0, len(self.classes)))
        return self.scorer.compute_scores(corpus).astype(float)


def validate_methods(task: Task, methods: Sequence[str], options: EncoderOptions) -> None:
    """Raise `InputError` for an unknown method, or for an option that all of `methods` would ignore."""
    for method in methods:
        if method not in METHODS[task]:
            raise InputError(f"'{task}' has no method '{method}'. Choose one of: {', '.join(METHODS[task])}.")
    if (options.frozen or options.search) and not set(methods).intersection(TRANSFORMER_METHODS):
        raise InputError("--frozen and --search apply to a transformer. Add --method transformer.")
    if options.encoder and not _ENCODER_METHODS.intersection(methods):
        raise InputError(
            f"The method '{methods[0]}' uses no encoder. Add --method transformer, or drop --encoder."
        )


def fit_model(corpus: Corpus, method: str, options: EncoderOptions) -> TextModel:
    classes = corpus.classes
    if len(classes) < 2:
        raise InputError(f"{corpus.name}: every label is '{classes[0]}'. Add examples of another.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{corpus.name}, column 'label': {len(classes):,} different labels, over the limit of "
            f"{MAX_CLASSES:,}. Check that this column holds labels and not ids."
        )
    if corpus.task.is_pairwise and corpus.rows["group"].nunique() < 2:
        raise InputError(f"{corpus.name} is one document or group; training needs at least two. Add others.")
    logger.info("Fitting %s (%s) on %d rows with %d classes", corpus.task, method, len(corpus), len(classes))
    return TextModel(str(corpus.task), method, classes, METHODS[corpus.task][method](corpus, options))

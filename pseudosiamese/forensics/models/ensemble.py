"""A binary classifier that averages boosted trees and perceptrons, stored as arrays instead of pickles."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from etl.progress import track_progress

from ..datasets.corpus import Fold
from ..serialization import register_stored_class
from .stacking import Stacker, fit_stacker, to_two_class_scores

TREE_COUNT, TREE_DEPTH, TREE_LEARNING_RATE = 300, 4, 0.05  # Saved models depend on the depth.
MIN_LEAF_SAMPLES, LEAF_SIZE_DIVISOR = 30, 10  # A small dataset uses its size over the divisor instead.
PERCEPTRONS_PER_FOLD = 3
PERCEPTRON_HIDDEN_SIZE, PERCEPTRON_L2_PENALTY, PERCEPTRON_EPOCHS = 64, 0.4, 15
MAX_BATCH_SIZE, BATCH_SIZE_DIVISOR = 128, 8  # A small dataset uses its size over the divisor instead.
STACKER_L2_PENALTY = 5
MIN_FEATURE_STD = 1e-6  # A feature with a smaller standard deviation is set to 0.
MAX_Z_SCORE = 4  # Standardized features are clipped to this magnitude.


@register_stored_class("Trees")
@dataclass(frozen=True)
class BoostedTrees:
    """The nodes of all trees, concatenated. Both children of a leaf are the leaf itself."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    value: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, targets: np.ndarray, seed: int) -> "BoostedTrees":
        classifier = GradientBoostingClassifier(
            n_estimators=TREE_COUNT,
            learning_rate=TREE_LEARNING_RATE,
            max_depth=TREE_DEPTH,
            max_features="sqrt",
            min_samples_leaf=min(MIN_LEAF_SAMPLES, len(features) // LEAF_SIZE_DIVISOR + 1),
            init="zero",
            random_state=seed,
        )
        trees = [estimator.tree_ for estimator in classifier.fit(features, targets).estimators_[:, 0]]
        node_counts = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *node_counts[:-1]])
        children = np.hstack([[tree.children_left, tree.children_right] for tree in trees])
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees]).clip(0),
            np.concatenate([tree.threshold for tree in trees]),
            np.where(children < 0, np.arange(sum(node_counts)), children + np.repeat(roots, node_counts)),
            np.concatenate([tree.value[:, 0, 0] for tree in trees]) * classifier.learning_rate,
        )

    def compute_log_odds(self, features: np.ndarray) -> np.ndarray:
        nodes = np.tile(self.roots, (len(features), 1))
        for _ in range(TREE_DEPTH):
            goes_right = np.take_along_axis(features, self.feature[nodes], axis=1) > self.threshold[nodes]
            nodes = self.children[goes_right.astype(int), nodes]
        return self.value[nodes].sum(axis=1)


@register_stored_class("Perceptron")
@dataclass(frozen=True)
class Perceptron:
    """A multilayer perceptron with one hidden ReLU layer."""

    weights: Sequence[np.ndarray]
    biases: Sequence[np.ndarray]

    @classmethod
    def fit(cls, features: np.ndarray, targets: np.ndarray, seed: int) -> "Perceptron":
        classifier = MLPClassifier(
            [PERCEPTRON_HIDDEN_SIZE],
            alpha=PERCEPTRON_L2_PENALTY,
            max_iter=PERCEPTRON_EPOCHS,
            batch_size=min(MAX_BATCH_SIZE, len(features) // BATCH_SIZE_DIVISOR + 1),
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(features, targets)
        return cls(classifier.coefs_, classifier.intercepts_)

    def compute_log_odds(self, features: np.ndarray) -> np.ndarray:
        hidden = np.maximum(features @ self.weights[0] + self.biases[0], 0)
        return (hidden @ self.weights[1] + self.biases[1])[:, 0]


@register_stored_class("Committee", mean="centre", std="spread", perceptrons="networks", stacker="blend")
@dataclass(frozen=True)
class Ensemble:
    mean: np.ndarray
    std: np.ndarray
    trees: Sequence[BoostedTrees]
    perceptrons: Sequence[Perceptron]
    stacker: Stacker

    def compute_scores(self, features: np.ndarray) -> np.ndarray:
        features = _standardize_features(features, self.mean, self.std)
        log_odds = _average_log_odds(features, self.trees, self.perceptrons)
        return self.stacker.compute_logits(to_two_class_scores(log_odds))


def fit_ensemble(features: np.ndarray, targets: np.ndarray, folds: list[Fold]) -> Ensemble:
    """Fit members on each fold, and the stacker on their out-of-fold scores. `features` may contain NaN."""
    masked = np.ma.masked_invalid(features)
    mean, std = masked.mean(axis=0).filled(0), masked.std(axis=0).filled(0)
    std[std < MIN_FEATURE_STD] = np.inf
    features, out_of_fold = _standardize_features(features, mean, std), np.zeros((2, len(features)))
    trees: list[BoostedTrees] = []
    perceptrons: list[Perceptron] = []
    for train, test in track_progress(folds, "Learning"):
        if len(set(targets[train])) < 2:
            train = np.arange(len(features))
        trees.append(BoostedTrees.fit(features[train], targets[train], seed=len(trees)))
        for _ in range(PERCEPTRONS_PER_FOLD):
            perceptrons.append(Perceptron.fit(features[train], targets[train], seed=len(perceptrons)))
        out_of_fold[:, test] = _average_log_odds(
            features[test], trees[-1:], perceptrons[-PERCEPTRONS_PER_FOLD:]
        )
    stacker = fit_stacker(to_two_class_scores(out_of_fold), targets, l2_penalty=STACKER_L2_PENALTY)
    return Ensemble(mean, std, trees, perceptrons, stacker)


def _average_log_odds(features: np.ndarray, *families: Sequence[BoostedTrees | Perceptron]) -> np.ndarray:
    """Return the mean over each family's members, with shape (families, samples)."""
    return np.array(
        [np.mean([member.compute_log_odds(features) for member in family], axis=0) for family in families]
    )


def _standardize_features(features: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    return np.nan_to_num((features - mean) / std).clip(-MAX_Z_SCORE, MAX_Z_SCORE).astype(np.float32)

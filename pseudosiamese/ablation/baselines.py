"""Baseline methods trained on the same labels. Each flags a probability above 0.5."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from pseudosiamese.ablation.paper_baseline import compute_paper_deviations
from pseudosiamese.ablation.temporal_split import ModelPredictions, TemporalSplit
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.review.i18n import N_


def predict_baselines(split: TemporalSplit) -> list[ModelPredictions]:
    """Return the predictions of each baseline. Supervised ones need training labels of both classes."""
    at_cutoff, latest = split.at_cutoff, split.latest
    indices, misconduct = (
        split.training_labels["submission"].to_numpy(),
        split.training_labels["misconduct"].to_numpy(),
    )
    base_rate = np.full(len(latest.counts), misconduct.mean())
    random_flags = np.random.default_rng(0).random(len(base_rate)) < base_rate
    predictions = [ModelPredictions("chance", N_("Drawing lots"), "baseline", base_rate, random_flags)]

    def add_prediction(name: str, title: str, scores: np.ndarray) -> None:
        predictions.append(ModelPredictions(name, title, "baseline", scores, scores > 0.5))

    # IsolationForest is unsupervised; the labels only calibrate its score.
    forest = IsolationForest(random_state=0).fit(at_cutoff.counts)
    anomaly_scores = -forest.score_samples(latest.counts)
    probabilities = _calibrate_monotonically(
        -forest.score_samples(at_cutoff.counts.iloc[indices]), misconduct, anomaly_scores
    )
    add_prediction("isolation_forest", N_("Outlier search (IsolationForest) on plain counts"), probabilities)
    if misconduct.all() or not misconduct.any():
        return predictions

    surprisals = at_cutoff.surprisals.reindex(columns=latest.surprisals.columns, fill_value=0.0)
    for name, title, training_features, test_features in (
        ("counts", N_("Gradient boosting on plain counts"), at_cutoff.counts, latest.counts),
        ("signals", N_("Gradient boosting on our signals"), surprisals, latest.surprisals),
    ):
        classifier = HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_iter=200,
            max_depth=4,
            min_samples_leaf=5,
            l2_regularization=1,
            random_state=0,
        ).fit(training_features.iloc[indices], misconduct)
        add_prediction(f"boosting_{name}", title, classifier.predict_proba(test_features)[:, 1])

    training_features = at_cutoff.counts.iloc[indices]
    deviations = compute_paper_deviations(
        training_features, misconduct, pd.concat([training_features, latest.counts])
    )
    decision = LogisticRegression(C=100).fit(deviations[: len(indices)], misconduct)
    probabilities = decision.predict_proba(deviations[len(indices) :])[:, 1]
    add_prediction("paper_as_printed", N_("The paper's model as printed, on plain counts"), probabilities)
    return predictions


def predict_signal_baselines(split: TemporalSplit, flag_count: int) -> list[ModelPredictions]:
    """Return the plain sum and the untrained network. Each flags its ``flag_count`` highest scores."""
    untrained, labels = MisconductClassifier(), split.training_labels
    features = untrained.build_features(split.latest.results)
    sums, misconduct = np.log1p(features.compute_plain_sums()), labels["misconduct"].to_numpy()
    scores = {
        ("plain_sum", N_("A plain sum of our signals")): _calibrate_monotonically(
            sums[labels["submission"]], misconduct, sums
        ),
        ("untrained", N_("The network, never trained")): untrained.predict_scores(features),
    }
    return [
        ModelPredictions(name, title, "baseline", values, rankdata(-values, method="max") <= flag_count)
        for (name, title), values in scores.items()
    ]


def _calibrate_monotonically(
    training_features: np.ndarray, misconduct: np.ndarray, test_features: np.ndarray
) -> np.ndarray:
    """Return increasing probabilities for the scores. Two synthetic labels allow a one-class fit."""
    scaler = StandardScaler().fit(test_features[:, None])
    scores = scaler.transform(np.r_[training_features, test_features.min(), test_features.max()][:, None])
    fitted = LogisticRegression().fit(scores, np.r_[misconduct, False, True])
    fitted.coef_ = fitted.coef_.clip(min=1e-3)
    return fitted.predict_proba(scaler.transform(test_features[:, None]))[:, 1]

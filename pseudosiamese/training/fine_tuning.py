"""Fine-tune a model on stored labels.

Only a journal's own weights can lower a signal. The weights that journals share can only rise, so the labels
of one journal never hide misconduct in another.
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from etl.features import SignalResults
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.features import FeatureBatch
from pseudosiamese.roles import Roles
from pseudosiamese.training.journal_weights import fit_journal_weights
from pseudosiamese.training.optimization import (
    ParameterGroup,
    TrainingBatch,
    compute_log_likelihoods,
    compute_submission_losses,
    minimize_loss,
    sample_by_rank,
)
from pseudosiamese.training.thresholds import recalibrate_thresholds

# L2 penalties against the summed loss, so that ten labels move the weights little and four hundred more.
_SIGNAL_PENALTY, _PAIR_PENALTY, _DECISION_PENALTY = 0.3, 4.0, 4.0
_MAX_SIGNAL_GAIN = 2.0  # The largest factor by which labels raise a signal's shared weight.
_LABEL_NOISE_RATES = (0.002, 0.01, 0.03, 0.06, 0.1, 0.15)  # The possible shares of wrong labels.
_TOP_UNLABELLED_COUNT, _OTHER_UNLABELLED_COUNT = 200, 200  # Unlabelled submissions sampled by rank.
_UNLABELLED_WEIGHT = 0.5  # Of one unlabelled submission, relative to one label.


def fine_tune(
    start: MisconductClassifier, results: SignalResults, labels: pd.DataFrame, roles: Roles = Roles.COMBINED
) -> MisconductClassifier:
    """Return a copy of ``start`` trained on ``labels``. ``results`` covers the whole log."""
    adapted = deepcopy(start)
    if labels.empty:
        return adapted
    features = start.build_features(results)
    if journal_weights := fit_journal_weights(start, results, features, labels, roles):
        adapted.signal_weights = replace(start.signal_weights, by_journal=journal_weights)
        features = adapted.build_features(results)
    # Labels of one class show neither which signals discriminate nor how common misconduct is.
    if labels["misconduct"].nunique() < 2:
        return adapted

    model, scores_before = deepcopy(adapted), adapted.predict_scores(features, roles)
    _raise_shared_weights(model, results, features, scores_before, labels, roles)
    new_features = model.build_features(results)
    _fit_decision(model, new_features, labels, roles)
    scores_after, submissions = model.predict_scores(new_features, roles), labels["submission"].to_numpy()
    # Neither model decides alone which of its unlabelled flags are right.
    clean_probability = 1 - (scores_before + scores_after) / 2
    clean_probability[submissions] = _estimate_clean_probability(scores_after[submissions], labels)
    is_cleared = np.isin(np.arange(results.submission_count), submissions[~labels["misconduct"]])
    recalibrate_thresholds(adapted, features, model, new_features, clean_probability, is_cleared)
    return model


def _raise_shared_weights(
    model: MisconductClassifier,
    results: SignalResults,
    features: FeatureBatch,
    scores: np.ndarray,
    labels: pd.DataFrame,
    roles: Roles,
) -> None:
    """Fit the shared signal weights and the branches by contrastive loss. No input weight falls.

    Labels come mostly from the top of the list, so a sample of the unlabelled submissions is held at its
    present deviations, each in proportion to its probability of being clean.
    """
    unlabelled = np.setdiff1d(np.arange(len(scores)), labels["submission"])
    sample, sample_weights = sample_by_rank(
        scores[unlabelled], _TOP_UNLABELLED_COUNT, _OTHER_UNLABELLED_COUNT
    )
    anchor_weights = torch.tensor(_UNLABELLED_WEIGHT * sample_weights * (1 - scores[unlabelled[sample]]))
    submissions, label_count = np.r_[labels["submission"], unlabelled[sample]], len(labels)
    batch = TrainingBatch(
        model.weight_results(results.select_submissions(submissions)),
        features.references.select_submissions(submissions),
    )
    misconduct, weights = (torch.tensor(labels[column].to_numpy()) for column in ("misconduct", "weight"))
    log_gains = torch.zeros(len(batch.signal_names), dtype=torch.float64, requires_grad=True)
    anchors = batch.compute_deviations(model, log_gains)[label_count:].detach()

    def compute_loss() -> Tensor:
        deviations = batch.compute_deviations(model, log_gains)
        label_loss = weights @ compute_submission_losses(deviations[:label_count], misconduct, roles)
        return label_loss + anchor_weights @ (deviations[label_count:] ** 2 - anchors**2).sum(dim=1) / 2

    named_parameters = list(model.pairs.named_parameters())
    left_weights = [p for name, p in named_parameters if "left.hidden" in name and "weight" in name]
    right_parameters = [p for name, p in named_parameters if "right" in name]
    groups = [
        ParameterGroup([log_gains], _SIGNAL_PENALTY, min_step=0.0, max_step=np.log(_MAX_SIGNAL_GAIN)),
        ParameterGroup(left_weights, _PAIR_PENALTY, min_step=0.0),
        ParameterGroup(right_parameters, _PAIR_PENALTY),
    ]
    minimize_loss(compute_loss, groups)
    shared = model.signal_weights.shared
    gains = zip(batch.signal_names, log_gains.exp().tolist(), strict=True)
    raised = {name: shared.get(name, 1.0) * gain for name, gain in gains}
    model.signal_weights = replace(model.signal_weights, shared=shared | raised)


def _fit_decision(
    model: MisconductClassifier, features: FeatureBatch, labels: pd.DataFrame, roles: Roles
) -> None:
    """Fit the decision module's intercept by likelihood, so that a score reads as a probability.

    Its two weights stay: changing their ratio would weaken one role's evidence in every journal.
    """
    with torch.no_grad():
        deviations = model.compute_deviations(features)[labels["submission"].tolist()]

    def compute_loss() -> Tensor:
        return -_compute_label_likelihoods(model.combine_deviations(deviations, roles), labels).logsumexp(0)

    minimize_loss(compute_loss, [ParameterGroup([model.decision.combine.bias], _DECISION_PENALTY)])


def _compute_label_likelihoods(scores: Tensor, labels: pd.DataFrame) -> Tensor:
    misconduct, weights = labels["misconduct"].to_numpy(), labels["weight"].to_numpy()
    return compute_log_likelihoods(scores, misconduct, weights, _LABEL_NOISE_RATES)


def _estimate_clean_probability(scores: np.ndarray, labels: pd.DataFrame) -> np.ndarray:
    """Return the probability that each labelled submission is clean, given that a label can be wrong."""
    posterior = _compute_label_likelihoods(torch.tensor(scores), labels).softmax(dim=0).numpy()
    noise_rate = posterior @ _LABEL_NOISE_RATES
    likelihood_if_clean = np.where(labels["misconduct"], noise_rate, 1 - noise_rate)
    clean = (1 - scores) * likelihood_if_clean
    return clean / (clean + scores * (1 - likelihood_if_clean))

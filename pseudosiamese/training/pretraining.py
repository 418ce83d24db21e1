"""Fit the starter model to logs whose misconduct is known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.features import FEATURE_COLUMNS, SignalResults
from etl.signals import Statistic
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import FALSE_POSITIVE_RATES, REFERENCE_COUNT, MisconductClassifier
from pseudosiamese.model.features import FeatureBatch
from pseudosiamese.model.pooling import SignalWeights
from pseudosiamese.roles import Roles
from pseudosiamese.training.optimization import (
    ParameterGroup,
    TrainingBatch,
    compute_log_likelihoods,
    compute_submission_losses,
    minimize_loss,
    sample_by_rank,
)

_HARD_NEGATIVE_COUNT, _OTHER_NEGATIVE_COUNT = 3000, 2000  # Clean submissions sampled from all logs.
# L2 penalties on the mean loss. Unseen journals differ from these logs, so the model stays near a plain sum.
_PAIR_PENALTY, _SIGNAL_PENALTY, _DECISION_PENALTY = 4e-3, 5e-4, 1e-3
_LIKELIHOOD_WEIGHT = 0.25  # Of the decision's log loss beside the contrastive loss.
# Bounds of a signal's weight: a hard fact still flags alone, and a capped signal still does not.
_MIN_SIGNAL_WEIGHT, _MAX_SIGNAL_WEIGHT = 0.85, 1.2
# A signal seen in fewer misconduct submissions keeps its weight: the logs cannot show what it is worth.
_MIN_POSITIVES_PER_SIGNAL = 20
# At the default rate, one input of this surprisal does not flag alone. The signals' caps rely on that.
_MAX_UNFLAGGED_SURPRISAL = 8.0
# The right output starts below the left one's minimum, above which it is clipped and has no gradient.
_RIGHT_BIAS_OFFSET = -1.5


class LabelledLog(NamedTuple):
    results: SignalResults
    misconduct: np.ndarray  # A boolean per submission.
    weight: float = 1.0  # Of each of its submissions in the loss.


def train_starter(logs: Sequence[LabelledLog]) -> MisconductClassifier:
    """Return a model with signal weights, branches, decision module and thresholds fitted to ``logs``."""
    model, (results, misconduct, _) = MisconductClassifier(), _concatenate_logs(logs)
    features = model.build_features(results)
    for role, table in features.tables.items():
        normal = table.loc[~misconduct[table["submission"]], FEATURE_COLUMNS[role]].to_numpy()
        pair = model.pairs[role]
        pair.references = torch.tensor(normal[np.linspace(0, len(normal) - 1, REFERENCE_COUNT).astype(int)])
        pair.get_parameter("right.output.bias").data += _RIGHT_BIAS_OFFSET

    positives, negatives = np.flatnonzero(misconduct), np.flatnonzero(~misconduct)
    sample, weights = sample_by_rank(
        features.compute_plain_sums()[negatives], _HARD_NEGATIVE_COUNT, _OTHER_NEGATIVE_COUNT
    )
    submissions = np.r_[positives, negatives[sample]]
    source_weights = np.repeat([log.weight for log in logs], [len(log.misconduct) for log in logs])
    weights = np.r_[np.ones(len(positives)), weights] * source_weights[submissions]
    weights, labels = weights / weights.sum(), misconduct[submissions]
    batch = TrainingBatch(
        results.select_submissions(submissions), features.references.select_submissions(submissions)
    )
    log_weights = torch.zeros(len(batch.signal_names), dtype=torch.float64, requires_grad=True)

    def compute_loss() -> Tensor:
        deviations = batch.compute_deviations(model, log_weights)
        contrastive_loss = torch.tensor(weights) @ compute_submission_losses(deviations, torch.tensor(labels))
        log_likelihood = compute_log_likelihoods(model.combine_deviations(deviations), labels, weights, [0.0])
        return contrastive_loss - _LIKELIHOOD_WEIGHT * log_likelihood[0]

    is_learnt = _count_positives(results, misconduct) >= _MIN_POSITIVES_PER_SIGNAL
    min_steps = np.log(_MIN_SIGNAL_WEIGHT) * (is_learnt & ~batch.is_protected)
    groups = [
        ParameterGroup([log_weights], _SIGNAL_PENALTY, min_steps, np.log(_MAX_SIGNAL_WEIGHT) * is_learnt),
        ParameterGroup(model.pairs.parameters(), _PAIR_PENALTY),
        ParameterGroup(model.decision.parameters(), _DECISION_PENALTY),
    ]
    minimize_loss(compute_loss, groups)
    model.signal_weights = SignalWeights(
        dict(zip(batch.signal_names, log_weights.exp().tolist(), strict=True))
    )

    _set_thresholds(model, model.build_features(results), negatives)
    model.assign_version("starter")
    return model


def _set_thresholds(model: MisconductClassifier, features: FeatureBatch, negatives: np.ndarray) -> None:
    """Set each threshold to a quantile of the clean scores, with a floor up to the default rate."""
    probes = FeatureBatch.build_from_array(_MAX_UNFLAGGED_SURPRISAL * np.eye(len(Statistic)))
    has_floor = np.r_[0, FALSE_POSITIVE_RATES[:-1]] < DEFAULT_FALSE_POSITIVE_RATE
    rows = [
        np.maximum(
            np.quantile(model.predict_scores(features, roles)[negatives], 1 - FALSE_POSITIVE_RATES),
            has_floor * model.predict_scores(probes, roles).max(),
        )
        for roles in Roles
    ]
    model.thresholds = torch.tensor(np.array(rows))


def _concatenate_logs(logs: Sequence[LabelledLog]) -> LabelledLog:
    """Return ``logs`` as one log, in which no two of them share a journal."""
    parts: dict[str, list[pd.DataFrame]] = {}
    strata, offset = [], 0
    for index, (results, *_) in enumerate(logs):
        for name, rows in results.findings.items():
            shifted = rows[["person", "surprise"]].assign(submission=rows["submission"] + offset)
            parts.setdefault(name, []).append(shifted)
        strata.append(results.strata.assign(journal=f"{index}:" + results.strata["journal"]))
        offset += results.submission_count
    findings = {name: pd.concat(rows, ignore_index=True) for name, rows in parts.items()}
    misconduct = np.concatenate([log.misconduct for log in logs])
    return LabelledLog(SignalResults(findings, pd.concat(strata, ignore_index=True)), misconduct)


def _count_positives(results: SignalResults, misconduct: np.ndarray) -> np.ndarray:
    """Return, per signal, the number of misconduct submissions in which it has a reportable finding."""
    submissions = (
        rows.loc[rows["surprise"] >= MIN_REPORTED_SURPRISAL, "submission"].unique()
        for rows in results.findings.values()
    )
    return np.array([misconduct[indices].sum() for indices in submissions])

"""Learn a journal's customs from its labels, as factors below 1 on the signals that the customs trigger."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.features import SignalResults
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.features import FeatureBatch
from pseudosiamese.model.pooling import JournalWeight
from pseudosiamese.roles import Roles
from pseudosiamese.training.optimization import (
    PROTECTED_SIGNALS,
    ParameterGroup,
    TrainingBatch,
    compute_submission_losses,
    minimize_loss,
)

# L2 penalties on a log factor, against a loss of about 0.5 per confident error. The narrower scope is the
# cheaper one, so a custom of one article type leaves the journal's other types almost as they were.
_ARTICLE_TYPE_PENALTY, _JOURNAL_PENALTY = 0.03, 0.6
_MIN_FACTOR = 0.1
_FALSE_ALARM_RATE = 0.01  # Clean labels count where the submission is flagged at this rate.
# A signal may be lowered in a scope only if it is reported on this many clean submissions there, and they are
# this share of the labelled ones. Fewer may be wrong labels, or the rare errors of a useful signal.
_MIN_CLEAN_COUNT, _MIN_CLEAN_SHARE = 4, 0.5
_MAX_STORED_FACTOR = 0.95  # A factor above this is dropped.


def fit_journal_weights(
    model: MisconductClassifier,
    results: SignalResults,
    features: FeatureBatch,
    labels: pd.DataFrame,
    roles: Roles,
) -> list[JournalWeight]:
    """Return the factors that minimize the contrastive loss. A label affects only its own journal."""
    # A clean submission that was never near the threshold shows no custom, only the usual spread of a signal.
    scores = model.predict_scores(features, roles)[labels["submission"]]
    labels = labels[labels["misconduct"] | (scores > model.get_threshold(_FALSE_ALARM_RATE, roles))]
    if (~labels["misconduct"]).sum() < _MIN_CLEAN_COUNT:
        return []
    submissions = labels["submission"].to_numpy()
    selected = model.weight_results(results.select_submissions(submissions))
    candidates = _find_candidates(selected, labels["misconduct"].to_numpy())
    if candidates.empty:
        return []
    batch = TrainingBatch(selected, features.references.select_submissions(submissions))
    is_journal_wide = candidates["article_type"].isna().to_numpy()
    is_equal = {
        column: selected.strata[column].to_numpy(object)[:, None] == candidates[column].to_numpy(object)
        for column in ("journal", "article_type")
    }
    in_scope = torch.tensor(is_equal["journal"] & (is_journal_wide | is_equal["article_type"])).double()
    signal_matrix = torch.tensor(candidates[["signal"]].to_numpy(object) == batch.signal_names).double()
    misconduct, weights = (torch.tensor(labels[column].to_numpy()) for column in ("misconduct", "weight"))
    log_factors = torch.zeros(len(candidates), dtype=torch.float64, requires_grad=True)

    def compute_loss() -> Tensor:
        deviations = batch.compute_deviations(model, (in_scope * log_factors) @ signal_matrix)
        return weights @ compute_submission_losses(deviations, misconduct, roles)

    # A confident false alarm saturates the sigmoid and has no gradient, so the search starts from below.
    group = ParameterGroup(
        [log_factors],
        np.where(is_journal_wide, _JOURNAL_PENALTY, _ARTICLE_TYPE_PENALTY),
        min_step=np.log(_MIN_FACTOR),
        max_step=0.0,
        initial_step=np.log(_MIN_FACTOR) / 2,
    )
    minimize_loss(compute_loss, [group])
    rows = candidates.assign(factor=log_factors.exp().tolist()).query(f"factor <= {_MAX_STORED_FACTOR}")
    return [JournalWeight(*row) for row in rows.to_numpy(object, na_value=None)]


def _find_candidates(results: SignalResults, misconduct: np.ndarray) -> pd.DataFrame:
    """Return the signal, journal and article_type (null for all types) of each factor that may be lowered."""
    columns = ["signal", "journal", "article_type"]
    parts = [pd.DataFrame(columns=[*columns, "is_clean"])]
    for name, rows in results.findings.items():
        if name not in PROTECTED_SIGNALS and len(rows):
            reported = rows.loc[rows["surprise"] >= MIN_REPORTED_SURPRISAL, "submission"].unique()
            parts.append(results.strata.take(reported).assign(signal=name, is_clean=~misconduct[reported]))
    rows = pd.concat(parts).astype({"is_clean": bool})
    rows = pd.concat([rows, rows.assign(article_type=None)])
    counts = rows.groupby(columns, dropna=False)["is_clean"].agg(["sum", "mean"])
    is_candidate = (counts["sum"] >= _MIN_CLEAN_COUNT) & (counts["mean"] >= _MIN_CLEAN_SHARE)
    return counts[is_candidate].index.to_frame(index=False)

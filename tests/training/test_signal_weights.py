"""Signal weights and matched references, on hand-made findings."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from etl.features import SignalResults
from etl.signals import Statistic
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.current import load_starter_model
from pseudosiamese.model.pooling import JournalWeight, SignalWeights
from pseudosiamese.training.optimization import TrainingBatch
from pseudosiamese.training.pretraining import LabelledLog, train_starter
from pseudosiamese.training.train import train_and_evaluate_candidate

HANDLING_COLUMN = list(Statistic).index(Statistic.HANDLING)


def build_results(surprisals, journal="a", article_type="", quarter=0):
    """Return results from a dense array of surprisals for each signal."""
    table = pd.DataFrame(surprisals, dtype=float)
    findings = {
        name: pd.DataFrame({"submission": table.index, "person": -1, "surprise": column})[column > 0]
        for name, column in table.items()
    }
    strata = pd.DataFrame({"journal": journal, "article_type": article_type, "quarter": quarter}, table.index)
    return SignalResults(findings, strata)


def predict(model, results):
    return model.predict_scores(model.build_features(results))


def get_handling_references(results):
    references = MisconductClassifier().build_features(results).references
    return np.r_[references.surprisals[:, HANDLING_COLUMN], np.nan][references.indices]


def test_reference_comes_from_earlier_quarters_of_the_same_journal_and_article_type():
    strata = pd.DataFrame(
        [("a", "article", 0, 1)] * 30
        + [("a", "letter", 0, 4)] * 30
        + [("b", "article", 0, 2)] * 30
        + [("a", "article", 0, 16)] * 5  # Not normal behaviour.
        + [("a", "article", 1, 3), ("a", "letter", 5, 0), ("b", "letter", 1, 0), ("c", "article", 1, 0)],
        columns=["journal", "article_type", "quarter", "quick_acceptance"],
    )
    references = get_handling_references(build_results(strata[["quick_acceptance"]], **strata.iloc[:, :3]))
    np.testing.assert_array_equal(references, [np.nan] * 95 + [1, 4, 2, np.nan])


def test_surge_counts_as_one_quarter_in_a_reference():
    quarters = np.repeat([0, 1, 2, 3, 4], [40, 40, 40, 4000, 1])
    results = build_results({"quick_acceptance": np.where(quarters == 3, 6, 0)}, quarter=quarters)
    assert get_handling_references(results)[-1] == round(6 * 0.25 ** (1 / 1.5), 1)


def test_same_evidence_scores_lower_where_it_is_normal():
    journals, quarters = np.repeat(["a", "b", "a", "b"], [30, 30, 1, 1]), np.repeat([0, 1], [60, 2])
    surprisals = np.repeat([0, 4, 5, 5], [30, 30, 1, 1])
    results = build_results({"quick_acceptance": surprisals}, journals, quarter=quarters)
    in_quiet_journal, in_fast_journal = predict(load_starter_model(), results)[-2:]
    assert in_quiet_journal > in_fast_journal


def test_weights_apply_to_their_scope_and_an_unknown_signal_keeps_its_surprisal():
    weights = SignalWeights(
        {"quick_acceptance": 2.0},
        [
            JournalWeight("quick_acceptance", "a", None, 0.5),
            JournalWeight("quick_acceptance", "a", "x", 0.25),
        ],
    )
    results = build_results({"quick_acceptance": [4] * 3, "late_edits": [4] * 3}, list("aab"), list("xyx"))
    findings = weights.scale_surprisals(results).findings
    assert findings["quick_acceptance"]["surprise"].tolist() == [1, 4, 8]
    assert findings["late_edits"]["surprise"].tolist() == [4, 4, 4]


def test_training_and_scoring_compute_the_same_deviations():
    rng, model = np.random.default_rng(0), load_starter_model()
    names = ["quick_acceptance", "quick_publication", "quick_report"]
    results = build_results(
        dict(zip(names, rng.exponential(2, (3, 100)), strict=True)), quarter=np.arange(100) // 40
    )
    features = model.build_features(results)
    log_weights = torch.tensor(np.log([model.signal_weights.shared.get(name, 1) for name in names]))
    deviations = TrainingBatch(results, features.references).compute_deviations(model, log_weights)
    torch.testing.assert_close(deviations, model.compute_deviations(features), atol=1e-5, rtol=0)


def test_pretraining_tells_apart_two_signals_of_one_statistic():
    rng = np.random.default_rng(0)
    misconduct = rng.random(1500) < 0.1
    noise, evidence = rng.exponential(2.5, 1500), rng.exponential(1, 1500) + 5 * misconduct
    results = build_results(
        {"quick_publication": noise, "quick_acceptance": evidence, "late_edits": noise / 99}
    )
    model = MisconductClassifier.load_from_bytes(train_starter([LabelledLog(results, misconduct)]).to_bytes())
    weights = model.signal_weights.shared
    assert weights["quick_publication"] < weights["late_edits"] == 1 < weights["quick_acceptance"]
    before, after = (roc_auc_score(misconduct, predict(m, results)) for m in (MisconductClassifier(), model))
    assert after > before + 0.02


@pytest.mark.parametrize("surprisal", [9, 16])
def test_thirty_verdicts_discount_a_custom_for_its_journal_and_article_type_only(surprisal):
    scopes = [("a", "review")] * 60 + [("a", "article"), ("b", "review")] + [("a", "article")] * 300
    evidence = np.where(np.arange(len(scopes)) < 62, surprisal, 0)
    names = ["quick_acceptance", "accepted_without_review", "easy_ride"]
    results = build_results(dict.fromkeys(names, evidence), *map(list, zip(*scopes, strict=True)))
    labels = pd.DataFrame({"submission": range(30), "misconduct": False, "case": 0, "weight": 30**-0.5})
    labels["submission_id"] = labels["submission"].astype("str")
    training, model = train_and_evaluate_candidate(load_starter_model(), [], results, labels)
    assert training.adopted
    scores = predict(model, results)
    flagged = scores > model.get_threshold(DEFAULT_FALSE_POSITIVE_RATE)
    assert np.flatnonzero(flagged).tolist() == [60, 61]
    assert scores[61] == predict(load_starter_model(), results)[61]

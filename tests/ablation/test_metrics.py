import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from pseudosiamese.ablation.metrics import compute_metrics
from pseudosiamese.ablation.temporal_split import ModelPredictions


def compute_row(scores, misconduct, case=None):
    indices = np.arange(len(scores))
    labels = pd.DataFrame(
        {"submission": indices, "misconduct": misconduct, "case": indices if case is None else case}
    )
    return compute_metrics([ModelPredictions("m", "M", "role", scores, scores > 0.5)], labels, "m").iloc[0]


@given(seed=st.integers(0, 1000), size=st.integers(4, 300), digits=st.integers(0, 4))
def test_figures_agree_with_scikit_learn(seed, size, digits):
    rng = np.random.default_rng(seed)
    is_misconduct = np.r_[True, False, rng.random(size - 2) < 0.3]
    scores = (0.7 * rng.random(size) + 0.3 * is_misconduct).round(digits)
    row, flagged = compute_row(scores, is_misconduct), scores > 0.5
    expected = {
        "accuracy": metrics.accuracy_score(is_misconduct, flagged),
        "precision": metrics.precision_score(is_misconduct, flagged, zero_division=0),
        "recall": metrics.recall_score(is_misconduct, flagged),
        "f1": metrics.f1_score(is_misconduct, flagged),
        "average_precision": metrics.average_precision_score(is_misconduct, scores),
        "roc_auc": metrics.roc_auc_score(is_misconduct, scores),
        "brier": metrics.brier_score_loss(is_misconduct, scores),
        "recall_at_2pct": np.interp(0.02 + 1e-12, *metrics.roc_curve(is_misconduct, scores)[:2]),
    }
    for name, value in expected.items():
        assert row[name] == pytest.approx(value, abs=1e-6), name
        assert 0 <= row[f"{name}_low"] <= row[name] <= row[f"{name}_high"] <= 1 + 1e-9
    counts = row[["passed", "false_alarms", "missed", "caught"]]
    assert counts.tolist() == metrics.confusion_matrix(is_misconduct, flagged).ravel().tolist()


def test_a_perfect_result_on_three_cases_is_not_certain():
    is_misconduct = np.arange(100) < 3
    row = compute_row(is_misconduct * 0.9, is_misconduct)
    assert row["recall"] == 1
    assert row["recall_low"] == pytest.approx(0.46, abs=0.08)


def test_papers_of_one_mill_count_as_one_case():
    is_misconduct, scores = np.arange(200) < 80, np.where(np.arange(200) < 40, 0.9, 0.1)
    apart, in_mills = (
        compute_row(scores, is_misconduct),
        compute_row(scores, is_misconduct, np.arange(200) // 20),
    )
    assert apart["recall"] == in_mills["recall"] == 0.5
    assert in_mills["recall_low"] < 0.25 < 0.35 < apart["recall_low"]

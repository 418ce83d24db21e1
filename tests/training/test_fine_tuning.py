"""What must hold of a fine-tuned model, whatever it was taught."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import average_precision_score

from db.engine import open_database
from etl.calibration.surprisal import HARD_FACT_SURPRISAL
from etl.features import run_signals
from etl.signals import Role
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.current import load_starter_model
from pseudosiamese.model.features import FeatureBatch
from pseudosiamese.roles import Roles
from pseudosiamese.scoring.snapshot_loader import load_snapshot
from pseudosiamese.training.labels import build_label_table, split_labels
from pseudosiamese.training.train import train_and_evaluate_candidate, train_model
from tests.training.publisher import get_unlabelled_publisher

pytestmark = pytest.mark.slow


def flip_labels(rows, every=1):
    wrong = np.arange(len(rows)) % every == 0
    return rows.assign(label=np.where(rows["misconduct"] ^ wrong, "misconduct", "clean"))


VALID_LABEL_SETS = {
    "ten": lambda log: log.nlargest(100, "score").sample(10, random_state=0),
    "confirmed only": lambda log: log[log["misconduct"]].head(40),
    "cleared only": lambda log: log[~log["misconduct"]].nlargest(40, "score"),
    "a tenth wrong": lambda log: flip_labels(log.nlargest(200, "score"), 10),
    "random": lambda log: log.sample(400, random_state=0),
}
MISLEADING_LABEL_SETS = {
    "all wrong": lambda log: flip_labels(log.sample(400, random_state=0)),
    "duplicates excused": lambda log: log.assign(
        label=log["label"].mask(log["kind"] == "duplicate", "clean")
    ),
}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    publisher = get_unlabelled_publisher(tmp_path_factory)
    snapshot = load_snapshot(open_database(publisher.db))
    results, truth = (
        run_signals(snapshot),
        publisher.truth.set_index("submission_id").loc[snapshot.submission_ids],
    )
    truth = truth.reset_index().assign(
        labelled_at=pd.NaT,
        score=predict(load_starter_model(), results),
    )

    def build_labels(name):
        return build_label_table(snapshot, results, (VALID_LABEL_SETS | MISLEADING_LABEL_SETS)[name](truth))

    @cache
    def get_trained_model(name):
        model = train_model(results, build_labels(name))
        return MisconductClassifier.load_from_bytes(model.to_bytes())

    return SimpleNamespace(
        snapshot=snapshot,
        results=results,
        truth=truth,
        build_labels=build_labels,
        get_trained_model=get_trained_model,
    )


def predict(model, results, roles=Roles.COMBINED):
    return model.predict_scores(model.build_features(results), roles)


@pytest.mark.parametrize("label_set", VALID_LABEL_SETS)
def test_the_list_is_no_worse(log, label_set):
    model, is_misconduct = log.get_trained_model(label_set), log.truth["misconduct"]
    scores, before = (
        predict(model, log.results),
        log.truth["score"],
    )
    assert log.build_labels(label_set)["misconduct"].nunique() == 1 or not np.allclose(scores, before)
    assert (
        average_precision_score(is_misconduct, scores)
        > average_precision_score(is_misconduct, before) - 0.015
    )
    if train_and_evaluate_candidate(load_starter_model(), [], log.results, log.build_labels(label_set))[
        0
    ].adopted:
        caught = scores > model.get_threshold(DEFAULT_FALSE_POSITIVE_RATE)
        assert (
            caught[is_misconduct].mean()
            > (before > load_starter_model().get_threshold(DEFAULT_FALSE_POSITIVE_RATE))[is_misconduct].mean()
            - 0.05
        )


@pytest.mark.parametrize("label_set", VALID_LABEL_SETS | MISLEADING_LABEL_SETS)
def test_the_false_alarm_rates_still_hold(log, label_set):
    model, honest = log.get_trained_model(label_set), ~log.truth["misconduct"]
    for roles in Roles:
        new, old = (predict(m, log.results, roles) for m in (model, load_starter_model()))
        for rate in (0.001, DEFAULT_FALSE_POSITIVE_RATE, 0.02, 0.1):
            expected = max(
                rate * honest.sum(), (old[honest] > load_starter_model().get_threshold(rate, roles)).sum()
            )
            assert (new[honest] > model.get_threshold(rate, roles)).sum() <= expected + 2 * expected**0.5
    assert (model.thresholds.diff() <= 0).all()


@pytest.mark.parametrize("label_set", VALID_LABEL_SETS | MISLEADING_LABEL_SETS)
def test_a_hard_fact_flags_alone_and_no_evidence_does_not(log, label_set):
    model, rows = log.get_trained_model(label_set), np.r_[HARD_FACT_SURPRISAL * np.eye(16), np.zeros((1, 16))]
    assert {"self_review", "open_twice"}.isdisjoint(row.signal for row in model.signal_weights.by_journal)
    for roles in Roles:
        judged = [roles.contains_role(role) for role in Role for _ in range(8)]
        flagged = model.predict_scores(FeatureBatch.build_from_array(rows), roles) > model.get_threshold(
            DEFAULT_FALSE_POSITIVE_RATE, roles
        )
        assert flagged.tolist() == [*judged, False]


@pytest.mark.parametrize("label_set", VALID_LABEL_SETS | MISLEADING_LABEL_SETS)
def test_labels_never_lower_a_shared_weight(log, label_set):
    model, starter = log.get_trained_model(label_set), load_starter_model()
    assert not model.left_out
    for name in log.results.findings:
        assert model.signal_weights.shared.get(name, 1) >= starter.signal_weights.shared.get(name, 1)
    for role in Role:
        assert (model.pairs[role].left.hidden.weight >= starter.pairs[role].left.hidden.weight).all()


@given(
    label_set=st.sampled_from([*VALID_LABEL_SETS, *MISLEADING_LABEL_SETS]),
    row=arrays(float, 16, elements=st.floats(0, 25)),
    rise=st.floats(0.001, 20),
)
def test_raising_an_input_never_lowers_a_score(log, label_set, row, rise):
    scores = log.get_trained_model(label_set).predict_scores(
        FeatureBatch.build_from_array(np.r_[[row], row + rise * np.eye(16)])
    )
    assert (scores[1:] >= scores[0] - 1e-15).all()


def test_a_model_that_does_worse_on_later_labels_is_not_adopted(log):
    labels = log.build_labels("random")
    misled = labels.assign(misconduct=labels["misconduct"] ^ (labels.index < 240))
    training, _ = train_and_evaluate_candidate(load_starter_model(), [], log.results, misled)
    assert not training.adopted
    assert training.model_version == load_starter_model().version


@pytest.mark.parametrize("kinds", ["given", "unknown"])
def test_a_split_respects_time_and_keeps_rings_whole(log, kinds):
    stored_labels = log.truth if kinds == "given" else log.truth.assign(kind=None)
    earlier, later = split_labels(build_label_table(log.snapshot, log.results, stored_labels), 450)
    assert earlier["labelled_at"].max() <= later["labelled_at"].min()
    rings = log.truth["case"].where(log.truth["kind"].isin(["collusion", "fake_reviewer", "mill"]))
    early, late = (set(rings[side["submission"]].dropna()) for side in (earlier, later))
    assert early & set(rings[450:]), "no ring runs across the split, so this would test nothing"
    assert late
    assert not early & late

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.current import STARTER_MODEL_PATH
from pseudosiamese.model.features import FeatureBatch
from pseudosiamese.model.network import compute_contrastive_loss

STARTER_MODEL = MisconductClassifier.load_from_bytes(STARTER_MODEL_PATH.read_bytes())


def build_batch(rows):
    return FeatureBatch.build_from_array(np.atleast_2d(rows))


def test_four_branches_of_eight_five_one_share_no_parameter():
    branches = [side for pair in STARTER_MODEL.pairs.values() for side in (pair.left, pair.right)]
    assert len(branches) == 4
    for branch in branches:
        assert (branch.hidden.weight.shape, branch.output.weight.shape) == ((5, 8), (1, 5))
        assert isinstance(branch.activation, nn.PReLU)
    pointers = [weights.data_ptr() for branch in branches for weights in branch.parameters()]
    assert len(pointers) == len(set(pointers)) == 4 * 5


def test_the_loss_matches_values_worked_out_on_paper():
    distances = torch.tensor([0.0, 0.4, 0.4, 0.9, 1.0], dtype=torch.float64)
    misconduct = torch.tensor([False, False, True, True, True])
    # 0.4² / 2 for the normal sample, and (0.9 - 0.4)² / 2 for the one short of the margin.
    assert compute_contrastive_loss(distances, misconduct, margin=0.9).tolist() == pytest.approx(
        [0, 0.08, 0.125, 0, 0]
    )


@given(st.lists(st.floats(0, 30), min_size=16, max_size=16), st.floats(0.01, 20), st.integers(0, 99))
def test_raising_an_input_never_lowers_a_score(row, rise, seed):
    perturbed, generator = MisconductClassifier(), torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weights in perturbed.parameters():
            weights += torch.randn(weights.shape, generator=generator)
    for model in (STARTER_MODEL, perturbed):
        first, *raised = model.predict_scores(build_batch(np.r_[[row], row + rise * np.eye(16)]))
        assert min(raised) >= first - 1e-15


def test_a_hard_fact_flags_alone_and_faint_hints_do_not():
    threshold = STARTER_MODEL.get_threshold(0.005)
    assert (STARTER_MODEL.predict_scores(build_batch(16 * np.eye(16))) > threshold).all()
    assert STARTER_MODEL.predict_scores(build_batch(np.ones(16))) < threshold


def test_the_strongest_cases_do_not_tie():
    assert (
        np.diff(STARTER_MODEL.predict_scores(build_batch(np.arange(10, 30)[:, None] * np.ones(16)))) > 0
    ).all()

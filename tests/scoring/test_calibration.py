"""Baselines, waves and the flagging threshold come from the log that is being scored."""

import numpy as np
import pandas as pd
import pytest

from db.repositories.editorial_log import cast_log
from etl.relations.review_statistics import get_research_submissions
from etl.signals import SIGNALS
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.model.current import load_starter_model
from pseudosiamese.scoring.pipeline import compute_scores
from pseudosiamese.scoring.threshold import calibrate_threshold
from tests.scoring.journal import Journal, build_title_log

RATE = 0.005


def build_snapshot(submissions):
    return Snapshot(cast_log({"submissions": submissions}))


def get_durations(snapshot):
    rows = get_research_submissions(snapshot)
    return rows.set_axis(snapshot.submission_ids[rows.index])[["typical_days", "speed_z"]]


def test_one_older_row_does_not_move_baselines():
    journal = Journal(None)
    expected = get_durations(journal.build_snapshot())
    journal.add_submission("old", -2000.3)
    pd.testing.assert_frame_equal(get_durations(journal.build_snapshot()).loc[expected.index], expected)


@pytest.mark.parametrize(("size", "expected_days"), [(2, np.nan), (8, 10)])
def test_usual_duration_is_the_journals_own_or_unknown(size, expected_days):
    journal = Journal(None, size=0)
    for number in range(size):
        journal.add_submission(f"S{number}", number, reviewers=[], days=10)
    durations = get_durations(journal.build_snapshot())
    assert durations["typical_days"].tolist() == pytest.approx([expected_days] * size, nan_ok=True)
    assert not (durations["speed_z"] > 0.01).any()


@pytest.mark.parametrize(("gap_days", "is_quick"), [(24, False), (3, True)])
def test_only_long_standing_article_type_has_its_own_baseline(gap_days, is_quick):
    journal = Journal(None)
    for number in range(30):
        journal.add_submission(f"B{number}", 700 - gap_days * number, days=15, article_type="Brief report")
    assert (get_durations(journal.build_snapshot()).loc["B0", "speed_z"] > 2) == is_quick


def test_growing_mill_is_flagged_from_titles_and_dates_with_its_early_members():
    submissions, member_ids = build_title_log(seed=1, quick_days=20)
    scores = compute_scores(build_snapshot(submissions), load_starter_model()).scores
    is_member = scores["submission_id"].isin(member_ids)
    assert scores["flagged"][is_member].mean() > 0.85 and scores["flagged"][~is_member].mean() <= RATE
    assert scores["flagged"][is_member].head(10).mean() > 0.5
    assert set(scores["kind"][is_member].dropna()) == {"mill"}


@pytest.mark.parametrize(
    "options",
    [{"quick_days": 120}, {"quick_days": 20, "wave_days": (-3000, 3000), "wave_share": 0.08}],
    ids=["new subject at the usual speed", "kind of paper that is always quick"],
)
def test_honest_group_of_like_titles_is_no_wave(options):
    submissions, _ = build_title_log(seed=1, **options)
    assert SIGNALS["quick_wave"].compute_findings(build_snapshot(submissions)).empty


def calibrate(honest_scale, count=20_000, mill_share=0.0):
    """Return the threshold and the honest scores, for a model whose honest scores are exponential."""
    honest = np.random.default_rng(0).exponential(1, count) + np.log(honest_scale)
    members = np.arange(count, count + int(mill_share * count))
    findings = pd.DataFrame(
        {"submission": members, "surprise": 9.0, "related": [members[-5:].tolist()] * len(members)}
    )
    scores = np.r_[honest, np.linspace(3, 12, len(members))]
    return calibrate_threshold(scores, [findings], lambda rate: -np.log(rate), RATE), honest


@pytest.mark.parametrize("mill_share", [0, 0.1])
@pytest.mark.parametrize("honest_scale", [0.15, 1, 4])
def test_threshold_follows_honest_scores_and_ignores_mill(honest_scale, mill_share):
    threshold, honest = calibrate(honest_scale, mill_share=mill_share)
    assert 0.25 * RATE < (honest > threshold).mean() < 1.5 * RATE


def test_threshold_is_a_bound_and_not_a_quota():
    threshold, honest = calibrate(honest_scale=1e-5)
    assert not (honest > threshold).any()


def test_small_log_keeps_model_threshold():
    assert calibrate(honest_scale=0.1, count=300)[0] == -np.log(RATE)

"""The truth table agrees with the exported tables."""

import re
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.simulator import summarize_log, summarize_simulated_log
from pseudosiamese.simulation.publisher import draw_publisher
from pseudosiamese.simulation.text.rewriting import HAN_PATTERN

pytestmark = pytest.mark.slow


def filter_by_look_alike(submissions, look_alike):
    return submissions[submissions["look_alike"].str.split(";").map(lambda names: look_alike in names)]


def test_look_alike_values_match_documentation(publisher):
    documentation = (Path(__file__).parents[2] / "docs" / "simulator.md").read_text("utf-8")
    documented = set(
        re.findall(r"`(\w+)`", documentation.split("## Honest look-alikes")[1].split("\n## ")[0])
    )
    truth = pd.concat([publisher.truth, *(draw_publisher(500, seed).truth for seed in range(14))])
    assert set(truth["look_alike"].str.split(";").explode()) - {""} == documented - {"look_alike"}
    assert (truth["look_alike"][truth["label"] == "misconduct"] == "").all()


def test_duplicate_has_other_authors_or_an_open_original(submissions, author_sets):
    copies = submissions[submissions["kind"] == "duplicate"]
    originals = submissions.loc[copies["related"]].set_axis(copies.index)
    same_team = pd.Series(
        [bool(author_sets[copy] & author_sets[original]) for copy, original in copies["related"].items()],
        copies.index,
    )
    closed = (originals["decided_at"] < copies["submitted_at"]) & (originals["decision"] != "revise")
    assert (originals["label"] == "clean").all()
    assert (originals["submitted_at"].dt.date < copies["submitted_at"].dt.date).all()
    assert not (same_team & closed).any()
    for mask in (
        same_team,
        closed,
        copies["journal"] == originals["journal"],
        copies["abstract"] == originals["abstract"],
        copies["abstract"].str.contains(HAN_PATTERN) == originals["abstract"].str.contains(HAN_PATTERN),
    ):
        assert 0.05 < mask.mean() < 0.95


def test_resubmission_follows_previous_decision(submissions):
    repeats = submissions.dropna(subset="previous_id")
    earlier = submissions.loc[repeats["previous_id"]].set_axis(repeats.index)
    assert len(repeats) > 30
    assert (repeats["label"] == "clean").all()
    assert (earlier["decided_at"] < repeats["submitted_at"]).all()


def test_self_review_occurs_only_in_misconduct():
    publisher = draw_publisher(6000, 2, misconduct=0.45, complete=True)
    self_reviews = publisher.tables["reviews"].merge(
        publisher.tables["authorships"],
        left_on=["submission_id", "reviewer_id"],
        right_on=["submission_id", "person_id"],
    )
    assert set(self_reviews.merge(publisher.truth, on="submission_id")["label"]) == {"misconduct"}


def test_ring_submissions_are_reviewed_by_ring_members(publisher, submissions, author_sets):
    reviewers = (
        publisher.tables["reviews"]
        .dropna(subset="completed_at")
        .groupby("submission_id")["reviewer_id"]
        .agg(set)
    )
    for _, ring in submissions[submissions["kind"] == "collusion"].groupby("case"):
        members = set().union(*author_sets[ring.index])
        assert all(reviewers[submission_id] & members for submission_id in ring.index)


def test_editor_case_has_one_editor_and_fast_decisions(submissions):
    submissions = submissions.assign(decision_time=submissions["decided_at"] - submissions["submitted_at"])
    rogue_edited = submissions[submissions["kind"] == "editor"]
    assert (rogue_edited.groupby("case")["editor_id"].nunique() == 1).all()
    assert (
        rogue_edited["decision_time"].median()
        < 0.7 * submissions.query("decision == 'accept' and kind == ''")["decision_time"].median()
    )


def test_only_some_paper_mills_share_a_device(publisher, submissions):
    submit_events = (
        publisher.tables["events"]
        .query("action == 'submit'")
        .merge(submissions.query("kind == 'mill'").reset_index())
    )
    devices_per_submission = (
        submit_events.groupby("case")["device"].nunique() / submit_events.groupby("case").size()
    )
    assert devices_per_submission.min() < 0.4
    assert devices_per_submission.max() > 0.8


def test_look_alike_tags_match_tables(publisher, submissions, author_sets):
    reviewed = set(publisher.tables["reviews"]["submission_id"])
    editorials = filter_by_look_alike(submissions, "editorial")
    assert all(
        editor in author_sets[submission_id] for submission_id, editor in editorials["editor_id"].items()
    )
    assert not reviewed & {
        *editorials.index,
        *filter_by_look_alike(submissions, "reviews_held_elsewhere").index,
    }
    assert author_sets[filter_by_look_alike(submissions, "consortium").index].map(len).median() > 15
    submitters = filter_by_look_alike(submissions, "secretary")["submitter_id"]
    assert (
        sum(submitter not in author_sets[submission_id] for submission_id, submitter in submitters.items())
        > len(submitters) / 3
    )


def test_peerj_statistics_are_within_simulated_range(shared_data):
    logs = shared_data / "logs" / "peerj"
    real = summarize_log(
        pd.read_csv(logs / "submissions.csv.gz", parse_dates=["submitted_at", "decided_at"]),
        pd.read_csv(logs / "reviews.csv.gz", parse_dates=["completed_at"]),
    )
    simulated = pd.DataFrame([summarize_simulated_log(1000, seed) for seed in range(12)])
    for statistic in real.filter(like="days").index:
        assert simulated[statistic].min() <= real[statistic] <= simulated[statistic].max(), statistic
    for statistic in ("first-round reports a paper", "second-round reports a paper", "rounds a paper"):
        assert simulated[statistic].median() == pytest.approx(real[statistic], rel=0.1), statistic

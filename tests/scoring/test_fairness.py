"""Attributes that must never be evidence: changing them changes no score."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pseudosiamese
from etl.snapshot.snapshot import Snapshot
from tests.scoring.journal import load_and_score

pytestmark = pytest.mark.slow

few_examples = settings(max_examples=2)
GET_QUARTERS = Snapshot.get_quarters
PERSON_COLUMNS = ("person_id", "reviewer_id", "submitter_id", "editor_id")


def assert_scores_equal(actual, expected):
    np.testing.assert_allclose(actual["score"][expected.index], expected["score"], rtol=1e-6)


def shift_timestamps(tables, offset):
    """Add ``offset`` to every timestamp, which preserves all durations."""
    return {
        name: rows.assign(**dict((rows.select_dtypes("datetime") + offset).items()))
        for name, rows in tables.items()
    }


@pytest.fixture(scope="module")
def assert_scores_unchanged(baseline_scores, tmp_path_factory):
    return lambda tables: assert_scores_equal(
        load_and_score(tmp_path_factory.mktemp("changed"), tables), baseline_scores
    )


@few_examples
@given(seed=st.integers(0, 99))
def test_scores_ignore_countries(publisher, assert_scores_unchanged, seed):
    people = publisher.tables["people"]
    countries = np.random.default_rng(seed).choice(["CN", "US", "IR", "NG", None], len(people))
    assert_scores_unchanged(publisher.tables | {"people": people.assign(country=countries)})


@few_examples
@given(seed=st.integers(0, 99))
def test_scores_ignore_names_and_ids(publisher, assert_scores_unchanged, seed):
    rng, people = np.random.default_rng(seed), publisher.tables["people"]
    ids = dict(
        zip(people["person_id"], (f"u{number}" for number in rng.permutation(len(people))), strict=True)
    )
    tables = {
        name: rows.assign(**{column: rows[column].map(ids) for column in PERSON_COLUMNS if column in rows})
        for name, rows in publisher.tables.items()
    }
    letters = "abcdefghijklmnopqrstuvwxyz"
    cipher = "".join(rng.permutation(list(letters)))
    names = people["name"].str.translate(str.maketrans(letters + letters.upper(), cipher + cipher.upper()))
    assert_scores_unchanged(tables | {"people": tables["people"].assign(name=names)})


def shift_quarter_boundaries(monkeypatch, offset):
    """Move the calendar quarters by ``offset``, so that shifted rows stay in their baseline periods."""
    monkeypatch.setattr(
        Snapshot,
        "get_quarters",
        lambda self, times: GET_QUARTERS(self, times - offset / pd.Timedelta(days=1)),
    )


@pytest.mark.parametrize(("days", "hours"), [(-1, 7), (-3000, 15.5)])
def test_scores_ignore_date_and_hour_of_day(publisher, assert_scores_unchanged, monkeypatch, days, hours):
    offset = pd.Timedelta(days=days, hours=hours)
    shift_quarter_boundaries(monkeypatch, offset)
    assert_scores_unchanged(shift_timestamps(publisher.tables, offset))


def test_hour_shift_exposes_signal_that_reads_hour_of_day(publisher, tmp_path, monkeypatch):
    """Show that the test above can fail, and that a shift by whole days could not."""

    @pseudosiamese.signal(
        statistic=pseudosiamese.Statistic.ACCESS,
        kind=pseudosiamese.Kind.MILL,
        needs="submissions.submitted_at",
        title="Submitted at night",
        sentence="It was submitted at night.",
        innocent="The authors are in another time zone.",
    )
    def detect_night_submissions(snapshot):
        hours = snapshot.log["submissions"]["submitted_at"].dt.hour
        return snapshot.all_submissions[hours < 6].assign(surprise=5.0)

    def score_shifted_log(offset):
        shift_quarter_boundaries(monkeypatch, offset)
        return load_and_score(tmp_path, shift_timestamps(publisher.tables, offset))

    try:
        original, days_shifted, hours_shifted = (
            score_shifted_log(pd.Timedelta(hours=hours)) for hours in (0, -24, -17)
        )
    finally:
        pseudosiamese.remove_signal("detect_night_submissions")
    assert_scores_equal(days_shifted, original)
    with pytest.raises(AssertionError):
        assert_scores_equal(hours_shifted, original)


def test_scores_ignore_row_order(publisher, assert_scores_unchanged):
    assert_scores_unchanged(
        {name: rows.sample(frac=1, random_state=0) for name, rows in publisher.tables.items()}
    )


def test_scores_ignore_free_versus_institutional_email(journal):
    expected = journal.compute_scores()["score"]
    for person_id in journal.people:
        journal.add_person(person_id, email=f"{person_id}.x@{person_id}.edu")
    assert journal.compute_scores()["score"].to_dict() == expected.to_dict()

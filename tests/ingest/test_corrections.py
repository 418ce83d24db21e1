"""Corrections at the source: deleted, reassigned and renumbered rows, renamed journals, and unload."""

import numpy as np
import pandas as pd
import pytest

import pseudosiamese
from db.engine import open_database
from etl.snapshot.editorial_log import EditorialLog

pytestmark = pytest.mark.slow

COUNT = 60
NUMBERS = np.arange(COUNT)
START = pd.Timestamp("2024-01-01 09:30") + pd.to_timedelta(NUMBERS * 3, unit="D")
SUBMISSIONS = pd.DataFrame(
    {
        "submission_id": [f"S{number}" for number in NUMBERS],
        "submitted_at": START,
        "journal": "Alpha",
        "section": np.where(NUMBERS % 20 == 5, "Letters", "Articles"),
        "decision": np.where(NUMBERS % 20 == 7, "reject", "accept"),
        "decided_at": START + pd.Timedelta(days=40),
    }
)
REVIEWS = pd.concat(
    [
        SUBMISSIONS[["submission_id"]].assign(
            reviewer_id=[f"R{(number + offset) % 30}" for number in NUMBERS],
            invited_at=START + pd.Timedelta(days=2),
            completed_at=START + pd.Timedelta(days=20 + offset),
        )
        for offset in (0, 7)
    ],
    ignore_index=True,
)
PEOPLE = pd.DataFrame(
    [(f"R{number}", f"Name{number} Family", f"r{number}@example.edu") for number in range(30)],
    columns=["person_id", "name", "email"],
)
LOG = {"submissions": SUBMISSIONS, "reviews": REVIEWS, "people": PEOPLE}


def assert_cache_equals_rows(desk):
    cached = EditorialLog.load_from_database(open_database(desk.db))
    for name, rows in desk.log.items():
        pd.testing.assert_frame_equal(cached[name], rows, obj=name)


def test_deleted_rows_are_retired_reported_and_count_again_on_return(any_desk):
    any_desk.load(**LOG)
    before = any_desk.log
    load = any_desk.load(submissions=SUBMISSIONS.drop(30), reviews=REVIEWS.drop([30, 90, 40]))
    assert load.retired == {"submissions": ["S30"], "reviews": ["S40"]}
    assert "no longer in the source" in load.warnings[0]
    assert (len(any_desk.log["submissions"]), len(any_desk.log["reviews"])) == (COUNT - 1, 2 * COUNT - 3)
    assert_cache_equals_rows(any_desk)
    assert "back in the source" in any_desk.load(**LOG).warnings[0]
    any_desk.assert_holds(before)
    assert_cache_equals_rows(any_desk)


@pytest.mark.parametrize(
    "tables",
    [
        pytest.param(
            {"submissions": SUBMISSIONS[10:], "reviews": REVIEWS.drop(range(10))[:50]}, id="one each"
        ),
        pytest.param({"submissions": SUBMISSIONS[3:]}, id="rolling window"),
        pytest.param({"submissions": SUBMISSIONS[:-3]}, id="older export"),
        pytest.param({"submissions": SUBMISSIONS.query("decision == 'accept'")}, id="accepted only"),
        pytest.param({"submissions": SUBMISSIONS.query("section == 'Articles'")}, id="one section"),
        pytest.param({"submissions": SUBMISSIONS[::2]}, id="half"),
        pytest.param({"submissions": SUBMISSIONS.drop(30).assign(decision="withdrawn")}, id="delta"),
        pytest.param({"submissions": SUBMISSIONS, "reviews": REVIEWS[3:]}, id="window on reviews"),
        pytest.param(
            {"submissions": SUBMISSIONS.assign(submitted_at=START.astype(str).where(NUMBERS != 30, "never"))},
            id="unreadable row",
        ),
    ],
)
def test_incomplete_source_retires_nothing(desk, tables):
    desk.load(**LOG)
    assert desk.load(**tables).retired == {}


def test_corrected_reviewer_replaces_the_stored_one(desk):
    row = "submission_id,reviewer_id,invited_at,completed_at\nA,{},2024-03-01,2024-04-01\n"
    for reviewer_id in ("mistyped", "correct"):
        desk.load(submissions="submission_id,submitted_at\nA,2024-01-01\n", reviews=row.format(reviewer_id))
    assert desk.column("reviews", "reviewer_id") == ["correct"]


def test_second_reviewer_in_a_delta_replaces_nobody(desk):
    desk.load(**LOG)
    desk.load(submissions=SUBMISSIONS[:1], reviews=REVIEWS[:1].assign(reviewer_id="third"))
    assert len(desk.log["reviews"]) == 2 * COUNT + 1


def test_review_id_identifies_a_review_even_in_a_delta(desk):
    reviews = REVIEWS.assign(review_id=REVIEWS.index)
    desk.load(submissions=SUBMISSIONS, reviews=reviews)
    counts = desk.load(reviews=reviews[:1].assign(reviewer_id="correct")).counts["reviews"]
    assert (counts.added, counts.updated) == (0, 1)
    assert desk.load(reviews=reviews[1:2].assign(review_id=999)).counts["reviews"].added == 1


def test_renumbered_ids_add_no_rows_now_or_in_later_deltas(desk):
    desk.load(**LOG)
    before = desk.log
    renumbered = {
        name: rows.assign(**{column: "new-" + rows[column] for column in rows.filter(like="_id")})
        for name, rows in LOG.items()
    }
    assert sum("renumbered" in warning for warning in desk.load(**renumbered).warnings) == 2
    assert desk.load(**{name: rows[:1] for name, rows in renumbered.items()}).changed == 0
    desk.assert_holds(before)


def test_renamed_journal_keeps_its_editors_but_a_merger_grants_nothing(desk):
    other = SUBMISSIONS[:1].assign(submission_id="other", journal="Beta")
    desk.load(submissions=pd.concat([SUBMISSIONS, other]))
    pseudosiamese.accounts.add("editor@example.org", journals=["Alpha"], db=desk.db)
    assert "is now called" in desk.load(submissions=SUBMISSIONS.assign(journal="Alpha 2")).warnings[0]
    assert "have moved" in desk.load(submissions=SUBMISSIONS.assign(journal="Beta")).warnings[0]
    assert pseudosiamese.accounts.show(db=desk.db)[0].journals == ["Alpha", "Alpha 2"]


def test_unload_restores_each_earlier_state_and_import_options(any_desk):
    states = []
    any_desk.load(submissions=SUBMISSIONS[:40], reviews=REVIEWS[:40])
    for options, tables in (
        ({}, LOG),
        ({}, {"submissions": SUBMISSIONS.drop(30), "reviews": REVIEWS.replace("R1", "R2").drop(40)}),
        ({"time_zone": "Asia/Shanghai"}, {"submissions": SUBMISSIONS}),
    ):
        states.append(any_desk.log)
        any_desk.load(options, **tables)
    for state in reversed(states):
        pseudosiamese.unload(db=any_desk.db)
        any_desk.assert_holds(state)
        assert_cache_equals_rows(any_desk)
    assert any_desk.load(submissions=SUBMISSIONS[:40]).changed == 0
    assert pseudosiamese.unload(db=any_desk.db).counts["submissions"].added == 40
    with pytest.raises(pseudosiamese.InputError, match="No load can be undone"):
        pseudosiamese.unload(db=any_desk.db)

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from pseudosiamese import InputError
from pseudosiamese.simulation.publisher import draw_publisher

pytestmark = pytest.mark.slow

KINDS = {"mill", "duplicate", "fake_reviewer", "collusion", "editor"}


@settings(max_examples=20)
@given(size=st.integers(20, 400), seed=st.integers(0, 2**40), misconduct=st.floats(0, 0.5))
def test_draw_publisher_tables_are_consistent(assert_consistent, size, seed, misconduct):
    publisher = draw_publisher(size, seed, misconduct=misconduct, complete=True)
    assert len(publisher.tables["submissions"]) == size
    assert publisher.truth["submission_id"].equals(publisher.tables["submissions"]["submission_id"])
    assert_consistent(publisher.tables)


def test_large_publisher_tables_are_consistent(publisher, assert_consistent):
    assert_consistent(publisher.tables)


def test_draw_publisher_is_deterministic():
    first, second = draw_publisher(150, 7), draw_publisher(150, 7)
    assert first.truth.equals(second.truth)
    assert all(table.equals(second.tables[name]) for name, table in first.tables.items())


def test_exported_columns_vary_by_seed_and_complete_restores_them():
    layouts, with_times = set(), set()
    for seed in range(8):
        partial, full = draw_publisher(100, seed), draw_publisher(100, seed, complete=True)
        assert partial.truth.drop(columns="look_alike").equals(full.truth.drop(columns="look_alike"))
        partial_submissions, full_submissions = partial.tables["submissions"], full.tables["submissions"]
        assert partial_submissions.select_dtypes("str").equals(
            full_submissions[partial_submissions.select_dtypes("str").columns]
        )
        assert partial_submissions["submitted_at"].dt.date.equals(full_submissions["submitted_at"].dt.date)
        layouts.add(tuple(column for table in partial.tables.values() for column in table))
        with_times.add(partial_submissions["submitted_at"].dt.hour.any())
    assert len(layouts) > 5
    assert with_times == {True, False}


def test_recent_submissions_are_undecided(publisher, submissions):
    latest_time = max(table.select_dtypes("datetime").max().max() for table in publisher.tables.values())
    assert latest_time - submissions["submitted_at"].max() < pd.Timedelta(days=4)
    assert (
        submissions["decision"][submissions["submitted_at"] > latest_time - pd.Timedelta(days=14)]
        .isna()
        .mean()
        > 0.5
    )
    assert (
        submissions["decision"][submissions["submitted_at"] < latest_time - pd.Timedelta(days=400)]
        .notna()
        .mean()
        > 0.99
    )


def test_misconduct_share_matches_argument(submissions):
    assert (submissions["label"] == "misconduct").mean() == pytest.approx(0.15, abs=0.005)
    assert set(submissions["kind"]) == KINDS | {""}
    assert ((submissions["kind"] == "") == (submissions["case"] == "")).all()
    assert set(draw_publisher(300, 1, misconduct=0).truth["label"]) == {"clean"}


def test_misconduct_includes_rejected_and_undecided_submissions(submissions):
    assert {"accept", "reject", "open"} <= set(
        submissions["decision"][submissions["label"] == "misconduct"].fillna("open")
    )


def test_id_email_time_and_country_do_not_predict_label(publisher, submissions):
    first = publisher.tables["authorships"].query("position == 1").drop_duplicates("submission_id")
    first = first.merge(publisher.tables["people"]).set_index("submission_id").loc[submissions.index]
    for name, feature in {
        "account number": first["person_id"].rank(),
        "free mail": first["email"].str.contains("gmail|outlook|yahoo|hotmail|163|qq|126"),
        "night": submissions["submitted_at"].dt.hour < 6,
        "weekend": submissions["submitted_at"].dt.day_of_week > 4,
        "country": submissions["country"] == submissions["country"].mode()[0],
    }.items():
        assert roc_auc_score(submissions["label"] == "misconduct", feature) == pytest.approx(0.5, abs=0.06), (
            name
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"submissions": 0}, "Pass 20 to"),
        ({"submissions": 10**9}, "Pass 20 to"),
        ({"seed": -1}, "negative"),
        ({"misconduct": 7}, "0.07 for 7%"),
        ({"misconduct": float("nan")}, "0.07 for 7%"),
    ],
)
def test_draw_publisher_rejects_out_of_range_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        draw_publisher(**arguments)

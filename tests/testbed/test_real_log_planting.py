"""The planters of `benchmarks.real_logs` alter only what they label, and its metrics detect failures."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.real_logs import metrics
from benchmarks.real_logs.growing_mill import plant_growing_mill
from benchmarks.real_logs.host_logs import (
    read_foreign_texts,
    read_log,
    reduce_authors_to_names,
    sample_period,
)
from benchmarks.real_logs.planting import compute_turnaround_days
from benchmarks.real_logs.schemes import SCHEMES, plant_schemes
from benchmarks.real_logs.scoring import Scorer

pytestmark = pytest.mark.slow


def test_plant_schemes_labels_every_altered_text_and_date(shared_data):
    host = sample_period(read_log(shared_data, "elife"), 3000)
    original = {name: table.copy() for name, table in host.items()}
    planting = plant_schemes(host, read_foreign_texts(shared_data), seed=0)
    tables, truth = planting

    assert all(table.equals(original[name]) for name, table in host.items())
    assert truth.groupby("scheme")["misconduct"].nunique().to_dict() == dict.fromkeys(SCHEMES, 2)
    for name, columns in {"submissions": ["title", "abstract", "decided_at"], "reviews": ["text"]}.items():
        before, after = host[name].reset_index(drop=True).fillna(""), tables[name].fillna("")
        altered_ids = after.loc[(before[columns] != after[columns]).any(axis=1), "submission_id"]
        assert len(altered_ids) and altered_ids.isin(truth.index).all()
    assert set(tables["authorships"]["person_id"]) <= set(tables["people"]["person_id"])

    tables, truth = reduce_authors_to_names(planting)
    author_counts = tables["submissions"].set_index("Manuscript ID")["authors"].str.count(";")
    sold_ids = truth.index[truth["variant"] == "same_outsiders"]
    assert set(author_counts[sold_ids + ".R1"].to_numpy() - author_counts[sold_ids].to_numpy()) == {3}


def test_growing_mill_accelerates_and_is_scored(tmp_path):
    dates = pd.date_range("2018-01-01", periods=900)
    host = pd.DataFrame(
        {
            "submission_id": [f"s{index}" for index in range(len(dates))],
            "title": "Membrane transport in yeast cells under stress",
            "submitted_at": dates.strftime("%Y-%m-%d"),
            "decision": "accept",
            "decided_at": (dates + pd.Timedelta(days=20)).strftime("%Y-%m-%d"),
        }
    )
    arguments = ({"submissions": host}, pd.Series(["Online Teaching of Basketball"]), 0, 90)
    planting = plant_growing_mill(*arguments)
    submissions = planting.tables["submissions"]
    assert submissions.equals(plant_growing_mill(*arguments).tables["submissions"])

    by_id = submissions.set_index("submission_id")
    assert set(by_id.index[by_id["title"].str.contains("basketball")]) == set(planting.truth.index)
    days = compute_turnaround_days(by_id).groupby(planting.truth["variant"])
    assert days.min()["early"] > 10 > days.max()["late"]
    assert days.size()["late"] > days.size()["early"]

    dates_only = planting._replace(tables={"submissions": submissions.drop(columns="title")})
    results = Scorer(tmp_path).score_planting("mill", dates_only)
    assert (len(results), results["misconduct"].sum()) == (900, 90)
    assert results.equals(Scorer(tmp_path).score_planting("mill", dates_only))


def test_flag_at_false_positive_limit_excludes_tied_scores():
    results = pd.DataFrame(
        {"score": [0.1] * 98 + [0.5] * 3 + [0.9], "misconduct": [False] * 100 + [True] * 2}
    )
    assert metrics.flag_at_false_positive_limit(results).tolist() == [False] * 101 + [True]


@pytest.mark.parametrize(("flag_count", "expected"), [(5, "met"), (20, "MISSED")])
def test_compare_countries_reports_only_a_significant_excess(flag_count, expected):
    countries = pd.Series(["A"] * 200 + ["B"] * 2000)
    is_flagged = pd.Series(np.r_[np.arange(200) < flag_count, np.arange(2000) < 20])
    targets = {row["country"]: row["target"] for row in metrics.compare_countries(is_flagged, countries)}
    assert targets == {"A": expected, "B": "met"}

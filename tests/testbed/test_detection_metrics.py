import pandas as pd
import pytest

from benchmarks.detection import missing_data, ranking, rewrites, timeliness
from benchmarks.reporting import ResultTable

RESULTS = pd.DataFrame(
    {
        "misconduct": [True, True, True, False, False, False],
        "flagged": [True, True, False, True, False, False],
        "kind": ["mill", "mill", "editor", None, None, None],
        "predicted_kind": ["mill", "editor", "editor", "mill", None, None],
        "look_alike": [None, None, None, "secretary;large_lab", "large_lab", None],
    }
)


def test_summarize_by_kind_checks_kind_of_flagged_rows_only():
    assert ranking.summarize_by_kind(RESULTS) == [
        {"kind": "editor", "flagged": "0.0% (0/1)", "of those, kind right": "none"},
        {"kind": "mill", "flagged": "100.0% (2/2)", "of those, kind right": "50.0% (1/2)"},
        {"kind": "all", "flagged": "66.7% (2/3)", "of those, kind right": "50.0% (1/2)"},
    ]


def test_summarize_by_look_alike_counts_each_tag_of_a_submission():
    table = ResultTable("Look-alikes", "Simulated.", ranking.summarize_by_look_alike(RESULTS))
    assert [line.replace(" ", "") for line in table.to_markdown().splitlines()[-2:]] == [
        "|secretary|100.0%(1/1)|",
        "|large_lab|50.0%(1/2)|",
    ]


def test_summarize_by_country_compares_with_other_countries():
    flagged = [True] * 4 + [False] * 96 + [True] + [False] * 49
    results = pd.DataFrame({"misconduct": False, "flagged": flagged, "country": ["A"] * 100 + ["B"] * 50})
    [row] = ranking.summarize_by_country(results)
    assert (row["country"], row["the rest"], row["ratio"]) == ("A", "2.0% (1/50)", "2.00")


def test_timeliness_distinguishes_flags_after_decision():
    start, day = pd.Timestamp("2024-01-01"), pd.Timedelta(days=1)
    history = pd.DataFrame(
        [
            ("old", -50, -10, 0, False),
            ("early", 10, None, 30, True),
            ("late", 10, 40, 30, False),
            ("early", 10, None, 120, True),
            ("late", 10, 40, 120, True),
        ],
        columns=["submission_id", "submitted_at", "decided_at", "run_at", "flagged"],
    ).assign(misconduct=True, kind="mill")
    for column in ("submitted_at", "decided_at", "run_at"):
        history[column] = start + history[column] * day
    assert {"papers": "all misconduct", "flagged": "66.7% (2/3)"} in timeliness.summarize_undecided(history)
    assert list(timeliness.summarize_delays(history)[-1].values()) == [
        "all",
        "100.0% (2/2)",
        "50.0% (1/2)",
        "65",
    ]


def test_rewrite_recall_requires_flag_and_link_to_original():
    results = pd.DataFrame(
        {
            "misconduct": [True, True, True, True, False],
            "flagged": [True, True, True, False, False],
            "source": "en",
            "related": ["1", "2", "3", "4", None],
            "predicted_related": ["9;1", "22", None, "4", ""],
        }
    )
    assert rewrites.summarize_rewrite_recall(results)["en"] == "25.0% (1/4)"


@pytest.mark.parametrize("same_team", [True, False])
def test_build_rewrite_log_includes_every_pair(shared_data, same_team):
    tables, truth = rewrites.build_rewrite_log(shared_data, 1, same_team=same_team)
    submissions = tables["submissions"].set_index("submission_id")
    submissions["team"] = tables["authorships"].groupby("submission_id")["person_id"].min()
    original_ids = truth["related"].dropna()
    copies, originals = (
        submissions.loc[original_ids.index],
        submissions.loc[original_ids].set_axis(original_ids.index),
    )
    assert truth.loc[original_ids.index, "source"].value_counts().to_dict() == {
        "zh": 616,
        "en": 296,
        "zh-to-en": 101,
    }
    assert (originals["submitted_at"] < copies["submitted_at"]).all()
    assert set(originals["team"] == copies["team"]) == {same_team}
    assert (copies["submitted_at"] < originals["decided_at"]).all() == same_team


def test_incomplete_variants_omit_each_optional_table_and_column_once():
    tables = {
        "submissions": pd.DataFrame({"submission_id": ["1"], "submitted_at": ["2024-01-01"], "title": ["A"]}),
        "people": pd.DataFrame({"person_id": ["a"]}),
    }
    dropped, empty = (
        dict(missing_data.iter_incomplete_variants(tables, drop=drop)) for drop in (True, False)
    )
    assert list(dropped) == list(empty) == ["nothing", "submissions.title", "people"]
    assert "title" not in dropped["submissions.title"]["submissions"]
    assert "people" not in dropped["people"]
    assert empty["submissions.title"]["submissions"]["title"].isna().all()
    assert empty["people"]["people"].empty

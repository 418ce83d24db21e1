import numpy as np
import pandas as pd
import pytest

from pseudosiamese.ablation.counts import compute_count_features


def build_dates(*day_offsets):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(list(day_offsets), unit="D")


TABLES = {
    "submissions": pd.DataFrame(
        {
            "submission_id": ["A", "B", "C"],
            "submitted_at": build_dates(0, 10, 20),
            "decided_at": build_dates(30, 20, None),
            "submitter_id": ["ann", "bo", "cy"],
        }
    ),
    "people": pd.DataFrame({"person_id": ["ann", "bo", "rex"], "registered_at": build_dates(-100, 10, 1)}),
    "authorships": pd.DataFrame(
        {"submission_id": ["A", "B", "B", "C"], "person_id": ["ann", "ann", "bo", "cy"]}
    ),
    "reviews": pd.DataFrame(
        {
            "submission_id": ["A", "A", "B", "B", "A"],
            "reviewer_id": ["rex", None, "rex", "sue", "rex"],
            "round": pd.array([1, 1, 1, 1, 2], dtype="Int64"),
            "suggested_by_author": pd.array([True, False, None, False, True], dtype="boolean"),
            "invited_at": build_dates(1, 1, 11, 11, 25),
            "completed_at": build_dates(5, 21, 19, None, 26),
            "recommendation": ["accept", "reject", "reject", None, "accept"],
            "text": ["Fine.", "Not sound.", "Too thin.", None, "Ok"],
        }
    ),
    "events": pd.DataFrame(
        {
            "person_id": ["ann", "ann", "ann", "rex", "cy"],
            "at": build_dates(0, 1, 2, 5, 20),
            "action": ["login", "login", "edit", "login", "login"],
            "submission_id": [None, None, "A", None, None],
            "ip": ["1", "2", "2", "2", "3"],
        }
    ),
}
REQUIRED_COLUMNS = {"submission_id", "submitted_at", "person_id", "at", "action"}
OPTIONAL_COLUMNS = [
    (name, column) for name, table in TABLES.items() for column in table if column not in REQUIRED_COLUMNS
]


def assert_features_complete(counts):
    assert list(counts.index) == ["A", "B", "C"]
    assert [name.split("_")[0] for name in counts] == ["author"] * 8 + ["reviewer"] * 8
    assert np.isfinite(counts.to_numpy()).all()


def test_count_features_use_most_extreme_person_per_submission():
    counts = compute_count_features(TABLES)
    assert_features_complete(counts)
    assert counts["author_logins"].tolist() == [2, 2, 1]
    assert counts["author_accounts_per_address"].tolist() == [2, 2, 1]
    assert counts["author_edits"].tolist() == [1, 0, 0]
    assert counts["author_submissions"].tolist() == [2, 2, 1]
    assert counts["author_team_size"].tolist() == [1, 2, 1]


def test_count_features_use_only_completed_first_round_reviews():
    row = compute_count_features(TABLES).loc["A"]
    assert row["reviewer_days_to_report"] == 4
    assert row["reviewer_accept_share"] == 0.5
    assert row["reviewer_report_length"] == 5
    assert row["reviewer_reviews"] == 2


def test_count_features_impute_median_for_undecided_submission():
    assert compute_count_features(TABLES)["author_days_to_decision"].tolist() == [30, 10, 20]


def test_count_features_fall_back_to_author_names():
    submissions = TABLES["submissions"][["submission_id", "submitted_at"]]
    counts = compute_count_features({"submissions": submissions.assign(authors=["Ann", "Bo; Ann", "Cy"])})
    assert counts["author_submissions"].tolist() == [2, 2, 1]


@pytest.mark.parametrize("name", ["people", "authorships", "reviews", "events"])
def test_count_features_treat_empty_table_as_missing(name):
    expected = compute_count_features(
        {other_name: table for other_name, table in TABLES.items() if other_name != name}
    )
    assert_features_complete(expected)
    pd.testing.assert_frame_equal(expected, compute_count_features(TABLES | {name: TABLES[name].iloc[:0]}))


@pytest.mark.parametrize(("name", "column"), OPTIONAL_COLUMNS)
def test_count_features_treat_null_column_as_missing(name, column):
    expected = compute_count_features(TABLES | {name: TABLES[name].drop(columns=column)})
    assert_features_complete(expected)
    pd.testing.assert_frame_equal(
        expected, compute_count_features(TABLES | {name: TABLES[name].assign(**{column: None})})
    )

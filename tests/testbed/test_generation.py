import ast
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks import testbed
from benchmarks.datasets import Dataset, parse_columns

pytestmark = pytest.mark.slow

SUBMISSION_COUNT = 1500


@pytest.fixture(scope="module")
def dataset(shared_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("testbed")
    testbed.build_testbed(
        shared_data, directory, seed=1, misconduct_rate=0.15, submission_count=SUBMISSION_COUNT
    )
    return Dataset(directory, directory / "unused.db")


@pytest.fixture(scope="module")
def tables(dataset):
    return {name: parse_columns(table) for name, table in dataset.read_tables().items()}


@pytest.fixture(scope="module")
def submissions(dataset, tables):
    return tables["submissions"].set_index("submission_id").join(dataset.truth)


def test_build_testbed_injects_requested_rate_in_five_kinds(submissions):
    assert len(submissions) == SUBMISSION_COUNT
    assert submissions["misconduct"].sum() == 225
    assert set(submissions["kind"].dropna()) == {"mill", "duplicate", "fake_reviewer", "collusion", "editor"}
    assert submissions["kind"].notna().equals(submissions["misconduct"])


def test_look_alikes_cover_many_types_and_exclude_misconduct(submissions):
    assert submissions.loc[submissions["misconduct"], "look_alike"].isna().all()
    assert submissions["look_alike"].str.split(";").explode().nunique() >= 28


def test_build_testbed_is_deterministic_and_honours_zero_rate(shared_data, tmp_path):
    for name, seed in {"first": 5, "repeated": 5, "other": 6}.items():
        testbed.build_testbed(
            shared_data, tmp_path / name, seed=seed, misconduct_rate=0, submission_count=100
        )
    first, repeated, other = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("first", "repeated", "other")
    )
    assert first == repeated != other
    assert b"misconduct" not in first["truth.csv"]


@pytest.mark.parametrize("seed", range(8))
def test_build_testbed_reaches_requested_rate_in_small_log(shared_data, tmp_path, seed):
    testbed.build_testbed(shared_data, tmp_path, seed=seed, misconduct_rate=0.07, submission_count=100)
    assert (pd.read_csv(tmp_path / "truth.csv")["label"] == "misconduct").sum() == 7


def test_build_testbed_rejects_too_large_submission_count(shared_data, tmp_path):
    with pytest.raises(ValueError, match="submissions with reports"):
        testbed.build_testbed(shared_data, tmp_path, seed=1, misconduct_rate=0, submission_count=9000)


def test_duplicate_is_concurrent_or_has_unrelated_authors(submissions, tables):
    author_ids = tables["authorships"].groupby("submission_id")["person_id"].agg(set)
    copies = submissions[submissions["kind"] == "duplicate"]
    originals = submissions.loc[copies["related"]].set_axis(copies.index)
    has_same_authors = (
        author_ids[copies.index].to_numpy() & author_ids[copies["related"]].to_numpy()
    ).astype(bool)
    assert 0 < has_same_authors.sum() < len(copies)
    assert not originals["misconduct"].any()
    assert (originals["submitted_at"] < copies["submitted_at"]).all()
    assert not (originals["decided_at"] <= copies["submitted_at"])[has_same_authors].any()


def test_honest_text_reuse_has_same_submitter_and_follows_decision(submissions):
    honest = submissions[~submissions["misconduct"]]
    first = honest.groupby("abstract")[["submitter_id", "decided_at"]].transform("first")
    is_repeat = honest["abstract"].duplicated()
    assert is_repeat.any()
    assert (first["submitter_id"] == honest["submitter_id"])[is_repeat].all()
    assert (first["decided_at"] < honest["submitted_at"])[is_repeat].all()


def test_export_has_ordered_timestamps_and_registered_people(submissions, tables):
    registered_at = tables["people"].set_index("person_id")["registered_at"]
    reviews = tables["reviews"].join(submissions[["submitted_at", "decided_at"]], on="submission_id")
    time_columns = ["submitted_at", "invited_at", "responded_at", "completed_at", "decided_at"]
    times = reviews[time_columns].ffill(axis="columns")
    assert (times.diff(axis="columns").iloc[:, 1:] >= pd.Timedelta(0)).all(axis=None)
    assert (reviews["reviewer_id"].map(registered_at) <= reviews["invited_at"]).all()
    assert (tables["events"]["person_id"].map(registered_at) <= tables["events"]["at"]).all()
    assert tables["authorships"]["person_id"].isin(registered_at.index).all()


def test_incidental_features_do_not_leak_labels(submissions, tables):
    people = (
        tables["people"].set_index("person_id").loc[submissions["submitter_id"]].set_axis(submissions.index)
    )
    features = {
        "second": submissions["submitted_at"].dt.second,
        "hour": submissions["submitted_at"].dt.hour,
        "null count": submissions[["title", "abstract", "editor_id", "submitter_id"]]
        .isna()
        .sum(axis="columns"),
        "abstract length": submissions["abstract"].str.len(),
        "title length": submissions["title"].str.len(),
        "id against date": submissions.index.str[3:].astype(int)
        - submissions["submitted_at"].rank(method="first"),
        "account id": submissions["submitter_id"].str[1:].astype(int).rank() - people["registered_at"].rank(),
        "orcid": people["orcid"].notna(),
    }
    auc_by_feature = {
        name: roc_auc_score(submissions["misconduct"], feature) for name, feature in features.items()
    }
    assert auc_by_feature == pytest.approx(dict.fromkeys(features, 0.5), abs=0.1)


def test_injection_changes_every_misconduct_submission(shared_data, submissions, tables, tmp_path):
    testbed.build_testbed(shared_data, tmp_path, seed=1, misconduct_rate=0, submission_count=SUBMISSION_COUNT)
    clean_tables = Dataset(tmp_path, tmp_path / "unused.db").read_tables()

    def build_fingerprints(tables):
        """Return, per submission, its authors' emails, reviewers' recommendations and decision time."""
        emails = tables["people"].set_index("person_id")["email"]
        authors, reviews = tables["authorships"], tables["reviews"]
        recommendations = reviews["reviewer_id"].map(emails) + reviews["recommendation"].fillna("")
        parts = [
            authors["person_id"].map(emails).groupby(authors["submission_id"]).agg(frozenset),
            recommendations.groupby(reviews["submission_id"]).agg(frozenset),
            tables["submissions"].set_index("submission_id")["decided_at"].astype(str),
        ]
        return pd.concat(parts, axis="columns").fillna("").agg(tuple, axis="columns")

    is_unchanged = build_fingerprints(tables).isin(set(build_fingerprints(clean_tables)))
    assert is_unchanged[submissions.index[~submissions["misconduct"]]].mean() > 0.6
    assert not is_unchanged[submissions.index[submissions["misconduct"]]].any()


def test_testbed_does_not_import_product_packages():
    trees = [ast.parse(path.read_text()) for path in Path(testbed.__file__).parent.rglob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    imported = {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    packages = {name.split(".")[0] for name in imported}
    assert "pandas" in packages
    assert not packages & {"pseudosiamese", "etl", "db"}

"""Any subset of a log's rows, columns and tables is scored without an exception."""

import numpy as np
import pytest

import pseudosiamese
from db.repositories.editorial_log import cast_log
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.model.current import load_starter_model
from pseudosiamese.scoring.pipeline import compute_scores
from pseudosiamese.scoring.reason_formatter import format_reasons
from pseudosiamese.simulation.publisher import draw_publisher
from tests.scoring.journal import create_database

pytestmark = pytest.mark.slow

REQUIRED_COLUMNS = {
    "submissions": ["submission_id", "submitted_at"],
    "people": ["person_id"],
    "authorships": ["submission_id", "person_id"],
    "reviews": ["submission_id"],
    "events": ["person_id", "at"],
}


@pytest.fixture(scope="module")
def tables():
    return draw_publisher(80, 2001, misconduct=0.2, complete=True).tables


def draw_subset(tables, seed):
    """Return ``tables`` without random tables, rows, columns and cells."""
    rng, subset = np.random.default_rng(seed), {}
    for name, required in REQUIRED_COLUMNS.items():
        rows = tables[name]
        row_count = rng.choice([int(name == "submissions"), 3, len(rows) // 2, len(rows), len(rows)])
        rows = rows.sample(row_count, random_state=rng)
        blank_rate = rng.choice([0.1, 0.5])
        for column in rows.columns.difference(required):
            blank_share = rng.choice([0.5, 1]) if rng.random() < blank_rate else 0
            rows[column] = rows[column].mask(rng.random(len(rows)) < blank_share)
        subset[name] = rows
    return subset


@pytest.mark.parametrize("seed", range(4))
def test_subset_of_log_is_scored(tables, seed):
    subset = draw_subset(tables, seed)
    result = compute_scores(Snapshot(cast_log(subset)), load_starter_model())
    assert len(result.scores) == len(subset["submissions"]) and result.scores["score"].between(0, 1).all()
    assert not format_reasons(result.findings).str.contains(r"\bnan\b").any()


def test_subset_of_log_is_scored_after_erase(tables, tmp_path):
    subset = tables | {"authorships": tables["authorships"].iloc[::3], "events": tables["events"].iloc[:0]}
    db = create_database(tmp_path, subset)
    first = tables["submissions"].dropna(subset=["submitter_id", "editor_id"]).iloc[0]
    for person_id in {first["submitter_id"], first["editor_id"], tables["reviews"]["reviewer_id"].mode()[0]}:
        pseudosiamese.erase(person_id, db=db)
    assert pseudosiamese.score(db=db, all=True).table["score"].between(0, 1).all()

"""A database written by release 15718bc still opens, whole. See tests/fixtures/15718bc/README.md."""

import json
import lzma
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import pseudosiamese
from db.engine import begin_read, open_database
from db.repositories.scores import read_flagged
from pseudosiamese.review.service import ReviewService
from pseudosiamese.review.verdict_changes import record_verdict_changes
from pseudosiamese.web.app import create_app
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

FIXTURES = ROOT / "tests" / "fixtures" / "15718bc"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
TRAINED_VERSION = "trained-dfbcff"
PRESERVED_TABLES = (
    *("submissions", "people", "authorships", "reviews", "events", "labels"),
    *("accounts", "history", "audits", "models", "nights"),
)


@pytest.fixture
def sqlite_path(tmp_path):
    path = tmp_path / "released.db"
    path.write_bytes(lzma.decompress((FIXTURES / "database.sqlite.xz").read_bytes()))
    return path


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, sqlite_path):
    if request.param == "sqlite":
        return sqlite_path
    url = request.getfixturevalue("postgres_url")
    pseudosiamese.restore(sqlite_path, db=url)
    return url


def read_tables(path):
    with closing(sqlite3.connect(path)) as connection:
        return {name: pd.read_sql(f"SELECT * FROM {name}", connection) for name in PRESERVED_TABLES}


def create_client(db):
    headers = {"Authorization": f"Bearer {EXPECTED['token']}"}
    return TestClient(create_app(ReviewService(open_database(db))), headers=headers)


def test_opening_preserves_every_row(sqlite_path):
    before = read_tables(sqlite_path)
    open_database(sqlite_path)
    after = read_tables(sqlite_path)
    for name, rows in before.items():
        assert len(rows), name
        columns = rows.columns.drop("digest", errors="ignore")
        pd.testing.assert_frame_equal(after[name][columns], rows[columns], obj=name)


def test_verdicts_and_notes_survive_scoring_and_no_closed_case_reopens(db):
    pseudosiamese.score(db=db)
    client = create_client(db)
    for submission_id, expected in EXPECTED["states"].items():
        state = client.get(f"/api/cases/{submission_id}").json()["focus"]
        fields = ("status", "assignee", "follow_up", "returned")
        assert [state[field] for field in fields] == [expected[field] for field in fields], submission_id
    for submission_id, notes in EXPECTED["notes"].items():
        history = client.get(f"/api/cases/{submission_id}").json()["history"]
        assert set(notes) <= {event["note"] for event in history}


def test_migration_numbers_cases_and_reopens_none(db):
    client = create_client(db)
    cases = {key: client.get(f"/api/cases/{key}").json() for key in EXPECTED["states"]}
    record_verdict_changes(open_database(db))
    for submission_id, expected in EXPECTED["states"].items():
        focus = client.get(f"/api/cases/{submission_id}").json()["focus"]
        assert {field: focus[field] for field in expected} == expected
    with begin_read(open_database(db)) as connection:
        pairs = {(row.case_id, cases[row.submission_id]["case_number"]) for row in read_flagged(connection)}
    case_ids, case_numbers = map(set, zip(*pairs, strict=True))
    assert len(pairs) == len(case_ids) == len(case_numbers - {None})


def test_accounts_keep_their_journals(db):
    accounts = {account.email: account for account in pseudosiamese.accounts.show(db=db)}
    assert accounts["admin@example.org"].administrator and accounts["admin@example.org"].journals is None
    assert len(accounts["editor@example.org"].journals) == 1


def test_trained_model_stays_in_use_and_ranks_as_before(sqlite_path):
    screening = pseudosiamese.score(db=sqlite_path, all=True)
    expected = pd.read_csv(FIXTURES / "scores.csv").set_index("submission_id")
    actual = screening.table.set_index("submission_id").loc[expected.index]
    assert screening.model_version == TRAINED_VERSION
    # The signals are recalibrated between releases, so the scores are close but not equal.
    assert actual["score"].corr(expected["score"]) > 0.95
    assert actual["flagged"][expected["score"].nlargest(10).index].all()

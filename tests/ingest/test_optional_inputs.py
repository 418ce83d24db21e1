"""Article types, DOIs, review ids, suggestions and references, from header to snapshot."""

import lzma
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import pseudosiamese
from db.engine import open_database
from etl.snapshot.editorial_log import EditorialLog
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

TABLES = {
    "submissions": """
        Manuscript ID,Date Submitted,Manuscript Type,DOI
        A,2024-01-01,Invited Review,https://doi.org/10.1234/Ab.1
        B,2024-06-01,Original Article,
        """,
    "reviews": """
        submission_id,reviewer_id,Review ID,invited_at
        A,R,1,2024-01-02
        A,R,2,2024-01-02
        """,
    "suggestions": """
        submission_id,name,email
        A,Ann Lee,
        A,Ann Lee,ANN@north.example
        A,Bo Roe,
        A,,
        B,Ann Lee,ann@south.example
        """,
    "references": """
        submission_id,doi,added_at
        A,doi:10.5555/X(1).,
        A,10.5555/x(1),2024-03-01
        A,https://doi.org/10.5555%2Fy,2024-03-01
        A,A book without one,
        C,10.5555/z,
        """,
}


def test_inputs_are_stored_and_truncated(any_desk):
    load = any_desk.load(**TABLES)
    assert load.set_aside["reason"].tolist() == ["not a DOI"]
    assert any_desk.cells("submissions", "article_type", "doi", "section") == [
        ("Invited Review", "10.1234/Ab.1", None),
        ("Original Article", None, None),
    ]
    assert any_desk.column("reviews", "review_id") == ["1", "2"]
    assert any_desk.cells("references", "doi", "added_at") == [
        ("10.5555/x(1)", None),
        ("10.5555/y", "2024-03-01"),
    ]
    assert any_desk.load(**TABLES).changed == 0
    log = EditorialLog.load_from_database(open_database(any_desk.db)).truncate_at(pd.Timestamp("2024-02-01"))
    assert log["references"]["doi"].tolist() == ["10.5555/x(1)"]
    assert log["suggestions"]["name"].tolist() == ["Ann Lee", "Bo Roe"]


def test_suggestion_is_updated_by_a_later_load_and_backed_up(desk, new_desk, tmp_path):
    desk.load(**TABLES)
    load = desk.load(suggestions="submission_id,name,email\nA,bo roe,bo@east.example\n")
    assert (load.counts["suggestions"].added, load.counts["suggestions"].updated) == (0, 1)
    restored = new_desk()
    pseudosiamese.backup(tmp_path / "backup.db", db=desk.db)
    pseudosiamese.restore(tmp_path / "backup.db", db=restored.db)
    assert restored.column("suggestions", "email") == [
        "ann@north.example",
        "bo@east.example",
        "ann@south.example",
    ]
    restored.assert_holds(desk.log)


def test_reload_into_released_database_keeps_row_hashes(desk):
    desk.db.write_bytes(lzma.decompress((ROOT / "tests/fixtures/15718bc/database.sqlite.xz").read_bytes()))

    def read_hashes():
        with closing(sqlite3.connect(desk.db)) as connection:
            query = "SELECT digest FROM submissions UNION ALL SELECT digest FROM reviews"
            return {digest for (digest,) in connection.execute(query)} - {None}

    stored_hashes = read_hashes()
    assert desk.load(**{name: rows for name, rows in desk.log.items() if len(rows)}).changed == 0
    assert stored_hashes and stored_hashes <= read_hashes()
    assert len(EditorialLog.load_from_database(open_database(desk.db))["reviews"]) == len(desk.log["reviews"])

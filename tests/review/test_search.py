"""Full-text search."""

import pandas as pd
import pytest

import pseudosiamese
from tests.review.clients import on_both_databases

pytestmark = pytest.mark.slow

PERSON = {
    "person_id": "A-1-author",
    "name": "Søren Müller",
    "email": "sm@mail.uni-beispiel.de",
    "affiliation": "Universität Beispiel",
    "orcid": "0000-0002-1825-0097",
}
PERSON_QUERIES = (
    *("https://orcid.org/0000-0002-1825-0097", "Müller, Søren", "soren MULLER", "MÜLLER"),
    *("universitat beispiel", "@uni-beispiel.de"),
)
SUBMISSION_QUERIES = (
    "https://doi.org/10.5555/ABC.12",
    "green catalysis",
    '"wholly unblinded design"',
    "样本太少",
)


def load_row(db, path, row):
    pd.DataFrame([row]).to_csv(path, index=False)
    pseudosiamese.ingest(path, db=db)


def find_ids(client, query):
    results = client.get_json("search", q=query)
    return [item["paper"]["id"] for item in results["submissions"]], [
        item["person"]["id"] for item in results["people"]
    ]


@on_both_databases
def test_search_finds_each_kind_of_value_and_follows_the_log(db, editor, create_editor, publisher, tmp_path):
    submission = next(row for row in publisher.rows["submissions"] if row["submission_id"] == "A-1")
    load_row(db, tmp_path / "people.csv", PERSON)
    load_row(
        db, tmp_path / "submissions.csv", submission | {"doi": "10.5555/abc.12", "section": "Green Catalysis"}
    )
    report = {
        "submission_id": "A-1",
        "reviewer_id": "new",
        "text": "A wholly unblinded design. 而且样本太少了。",
    }
    load_row(db, tmp_path / "reviews.csv", report)
    outsider = create_editor("beta@example.org", journals=["Beta zqx"])
    for query in PERSON_QUERIES + SUBMISSION_QUERIES:
        expected = ([], ["A-1-author"]) if query in PERSON_QUERIES else (["A-1"], [])
        assert find_ids(editor, query) == expected, query
        assert find_ids(outsider, query) == ([], []), query
    for query in ("design unblinded", 'NEAR( " * -', "%", "\0"):
        assert "A-1" not in find_ids(editor, query)[0], query

    load_row(db, tmp_path / "people.csv", PERSON | {"affiliation": "Another Institute"})
    assert find_ids(editor, "universitat") == ([], [])
    pseudosiamese.backup(tmp_path / "backup.db", db=db)

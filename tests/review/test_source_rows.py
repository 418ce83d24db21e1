"""The rows that a case page shows behind a finding."""

import pytest

from tests.review.clients import on_both_databases
from tests.review.publisher import BETA_MARKER

pytestmark = pytest.mark.slow


@on_both_databases
def test_page_shows_the_rows_that_a_sentence_counts(publisher, run_nightly, editor, create_editor):
    submission_ids = ["A-ring0", "A-ring1", "A-ring2", f"{BETA_MARKER}-ring3"]
    for index, submission_id in enumerate(submission_ids):
        # Reviewing one's own submission gets each flagged, and only flagged ones record their rows.
        publisher.add_submission(submission_id, 100 + index, author="A-boss", reviewer="A-boss")
        publisher.rows["reviews"][-1]["reviewer_id"] = publisher.add_person("A-friend")
    run_nightly()

    def read_rows(client):
        evidence = client.get_json("submissions/A-ring0")["evidence"]
        (entry,) = (each for each in evidence if each["reasons"][0]["signal"] == "reviews_for_one_group")
        assert "All 4 manuscripts" in entry["reasons"][0]["sentence"]
        return entry["excerpts"][0]

    excerpt = read_rows(editor)
    assert sorted(row[0] for row in excerpt["rows"]) == submission_ids
    assert all(
        "A-friend" in row[1] and row[excerpt["columns"].index("Recommendation")] for row in excerpt["rows"]
    )
    restricted = read_rows(create_editor("alpha@example.org", journals=["Alpha"]))
    assert (len(restricted["rows"]), restricted["more"]) == (3, 1)

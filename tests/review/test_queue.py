"""The queue, search, the audit sample and the case page."""

import io
from datetime import timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pseudosiamese
from db.engine import open_database
from etl.signals import SIGNALS
from pseudosiamese.review import coverage
from pseudosiamese.review.cases.text_diff import HighlightedText
from pseudosiamese.review.service import ReviewService
from pseudosiamese.web.app import create_app
from tests.review.clients import EditorClient, on_both_databases
from tests.review.publisher import (
    BETA_MARKER,
    BETA_SELF_REVIEWED,
    DUPLICATES,
    EDITOR_AUTHORED,
    SELF_REVIEWED,
    TODAY,
)

pytestmark = pytest.mark.slow

# No eight words in a row are the same in two reports, or they would be excluded as copied text.


def test_queue_applies_filters(editor):
    all_cases = editor.get_queue()
    assert set(all_cases) == {DUPLICATES[0], EDITOR_AUTHORED, BETA_SELF_REVIEWED, SELF_REVIEWED}
    editor.post_action("assignments", BETA_SELF_REVIEWED, assignee=editor.email).raise_for_status()
    day = {days: f"{TODAY - timedelta(days):%Y-%m-%d}" for days in (80, 130)}
    for filters, expected in (
        ({"journal": f"Beta {BETA_MARKER}"}, {DUPLICATES[0], BETA_SELF_REVIEWED}),
        ({"journal": f"beta {BETA_MARKER} ".upper()}, {DUPLICATES[0], BETA_SELF_REVIEWED}),
        ({"kind": "duplicate"}, {DUPLICATES[0]}),
        ({"assignee": editor.email.upper()}, {BETA_SELF_REVIEWED}),
        ({"assignee": editor.email}, {BETA_SELF_REVIEWED}),
        ({"assignee": "nobody", "kind": "fake_reviewer"}, {EDITOR_AUTHORED, SELF_REVIEWED}),
        ({"since": day[130], "until": day[80]}, {EDITOR_AUTHORED, SELF_REVIEWED}),
        ({"status": "referred"}, set()),
    ):
        assert set(editor.get_queue(**filters)) == expected
        table = pd.read_csv(io.BytesIO(editor.get("/export.csv", params=filters).content))
        assert set(table["case"]) == expected


@pytest.mark.parametrize(
    ("filters", "expected_message"),
    [({"journal": "Alhpa"}, "has that name"), ({"assignee": "a@b.org"}, "has that email")],
)
def test_queue_rejects_unknown_filter_value(editor, filters, expected_message):
    responses = [editor.get(path, params=filters) for path in ("/api/cases", "/", "/export.csv")]
    assert [response.status_code for response in responses] == [422] * 3
    assert expected_message in responses[0].json()["detail"]


def test_queue_marks_cases_new_since_last_view(editor, create_editor, run_nightly, publisher):
    editor.get("/")
    publisher.add_submission("A-late", 45, author="A-sly", reviewer="A-sly")
    run_nightly()
    for _ in range(2):
        assert "New since your last visit" in editor.get("/").text
        assert list(editor.get_queue(only="new")) == ["A-late"]
    assert len(create_editor("newcomer@example.org").get_queue(only="new")) == 5


def test_queue_reports_coverage(editor, monkeypatch, tmp_path):
    status = editor.get_json("status")
    assert any("reviews.suggested_by_author" in signal["lacks"] for signal in status["not_run"])
    assert f"{len(status['not_run'])} of {len(SIGNALS)} checks could not run" in editor.get("/").text
    assert "not an all-clear" in editor.get("/?status=referred").text
    monkeypatch.setattr(coverage, "MAX_RUN_AGE", timedelta(0))
    assert "No run has ended in the last" in editor.get("/").text
    first = EditorClient(create_app(ReviewService(open_database(tmp_path / "new.db"))), "first@example.org")
    assert "No screening has run yet" in first.get("/").text
    assert [first.get(path).status_code for path in ("/audit", "/export.csv", "/export.xlsx")] == [200] * 3


@on_both_databases
def test_search_finds_flagged_and_unflagged_records(editor):
    exact, *_ = editor.get_json("search", q="A-1")["submissions"]
    assert (exact["paper"]["id"], exact["flagged"]) == ("A-1", False)
    assert [item["paper"]["id"] for item in editor.get_json("search", q="水稻")["submissions"]] == [
        SELF_REVIEWED
    ]
    people = editor.get_json("search", q="chief ADA")["people"]
    assert [item["person"]["id"] for item in people] == ["A-chief-too"]
    assert editor.get_json("people/A-cheat")["parts"] == {SELF_REVIEWED: ["author", "submitter", "reviewer"]}
    assert "Not flagged" in editor.get("/case?id=A-1").text


@given(st.text(max_size=40), st.lists(st.lists(st.integers(0, 50), min_size=2, max_size=2).map(sorted)))
def test_highlighting_preserves_text(text, spans):
    assert HighlightedText.build_from_spans("", text, spans).text == text


def test_explanation_contains_evidence(cli, db, editor):
    explanation = editor.get_json(f"submissions/{DUPLICATES[0]}")
    (match,) = explanation["matches"]
    assert match["right"]["heading"].startswith(f"{BETA_MARKER}-first")
    assert sum(len(piece["text"]) for piece in match["left"]["pieces"] if piece["marked"]) > 900
    assert [row[0] for row in explanation["evidence"][0]["excerpts"][0]["rows"]] == [
        DUPLICATES[0],
        f"{BETA_MARKER}-first",
    ]
    assert [submission["id"] for submission in explanation["graph"]["papers"]] == [
        DUPLICATES[0],
        f"{BETA_MARKER}-first",
    ]
    assert (explanation["timeline"][0]["day"], explanation["timeline"][0]["linked"]) == (-10, True)
    assert explanation["roles"][0]["deviation"] > 0.5 > explanation["roles"][1]["deviation"]
    assert (
        explanation["evidence"][0]["reasons"][0]["sentence"]
        in cli("explain", DUPLICATES[0], "--db", db).stdout
    )
    with pytest.raises(pseudosiamese.PseudosiameseError, match="no submission 'A-none'"):
        pseudosiamese.explain("A-none", db=db)


def test_unregistered_signal_gets_fallback_reason(db, editor):
    @pseudosiamese.signal(
        statistic=pseudosiamese.Statistic.EDITS,
        kind=pseudosiamese.Kind.MILL,
        needs=["submissions.title"],
        title="A house rule",
        sentence="It broke the rule {times:.0f} times.",
        innocent="The rule is new.",
    )
    def house_rule(snapshot):
        (submission_index,) = snapshot.submission_ids.index[snapshot.submission_ids == "A-7"]
        return pd.DataFrame({"submission": [submission_index], "surprise": [16.0], "times": [3]})

    try:
        pseudosiamese.score(db=db)
    finally:
        pseudosiamese.remove_signal("house_rule")
    assert editor.get_queue()["A-7"]["reason"] == "Unusual by this check: times = 3."
    editor.post_verdict("A-7", "waiting")
    for path in ("/", "/case", "/case/file", "/case/outside"):
        for language in ("en", "zh"):
            page = editor.get(path, params={"id": "A-7", "status": "all", "language": language})
            # A letter has only the signals that are declared safe to disclose.
            assert (page.status_code, "times = 3" in page.text) == (200, path != "/case/outside")
    assert "times = 3" in editor.get("/export.csv?status=all").text

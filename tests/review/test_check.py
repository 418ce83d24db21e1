"""``check``: scores without a load, and vetting before an invitation."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import pseudosiamese
from pseudosiamese.review.templating import render_template
from tests.review.publisher import BETA_MARKER, BETA_SELF_REVIEWED, MARKUP, SELF_REVIEWED, TODAY

pytestmark = pytest.mark.slow

ORPHAN = "A-late"


def dump_database(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def get_row(publisher, submission_id):
    return next(row for row in publisher.rows["submissions"] if row["submission_id"] == submission_id)


def test_check_gives_the_scores_of_a_load_and_stores_nothing(db, publisher, tmp_path):
    # The review of a submission that only the checked source holds is stored first.
    publisher.add_submission(ORPHAN, 50, author="A-late-cheat", reviewer="A-late-cheat")
    pd.DataFrame(publisher.rows["reviews"][-2:]).to_csv(tmp_path / "reviews.csv", index=False)
    pseudosiamese.ingest(tmp_path / "reviews.csv", db=db)
    del publisher.rows["reviews"][-2:]
    publisher.add_earlier_duplicate("A-20")
    publisher.add_submission("A-watched", 2, author="A-3-author")
    get_row(publisher, "A-5")["abstract"] = get_row(publisher, "A-4")["abstract"]
    publisher.rows["submissions"].remove(get_row(publisher, "A-9"))
    pseudosiamese.watch.add("A-3-author", reason="Earlier case.", db=db)
    source, before = publisher.write_export(tmp_path / "log"), dump_database(db)

    checked = pseudosiamese.check(source, db=db)
    assert dump_database(db) == before
    assert checked.load.retired["submissions"] == ["A-9"]
    pseudosiamese.ingest(source, db=db)
    expected = pseudosiamese.score(db=db, all=True).table
    pd.testing.assert_frame_equal(
        checked.table.drop(columns="case_number"), expected.drop(columns="case_number")
    )
    assert set(expected["submission_id"][expected["flagged"]]) >= {"A-20", "A-5", "A-watched"}


def test_check_lists_only_the_source_and_creates_no_database(db, publisher, tmp_path):
    row = get_row(publisher, "A-29") | {
        "submission_id": "N-1",
        "submitted_at": TODAY,
        "submitter_id": "other",
    }
    pd.DataFrame([row]).to_csv(tmp_path / "submissions.csv", index=False)
    checked = pseudosiamese.check(tmp_path / "submissions.csv", db=db, system="new")
    assert checked.table[["submission_id", "related"]].to_numpy().tolist() == [["N-1", "A-29"]]
    alone = pseudosiamese.check(tmp_path / "submissions.csv", db=tmp_path / "absent.db")
    assert alone.flagged == 0 and "no database" in alone.load.warnings[-1]
    assert not (tmp_path / "absent.db").exists()
    for arguments in (
        {},
        {"submission": "A-1"},
        {"person": "nobody"},
        {"submission": "X", "reviewer": "a@b.org"},
    ):
        with pytest.raises(pseudosiamese.InputError):
            pseudosiamese.check(db=db, **arguments)


def test_check_vets_reviewers_with_the_signals_and_the_watch_list(db, publisher, tmp_path):
    publisher.rows["authorships"].append({"submission_id": "A-2", "person_id": "A-29-author", "position": 2})
    publisher.add_person(
        "A-scholar", name="Vera Quill", email="vq@harlow.edu", affiliation="Harlow University"
    )
    publisher.rows["authorships"].append({"submission_id": "A-4", "person_id": "A-scholar", "position": 2})
    publisher.add_person("A-unused", affiliation="Institute A-29-author")
    pseudosiamese.ingest(publisher.write_export(tmp_path / "log"), db=db)
    pseudosiamese.watch.add("listed@example.net", reason="Sold reviews.", db=db)
    before = dump_database(db)
    expected = {
        "A-2-author@A-2-author.example.org": "reviewed_by_coauthor",
        "Cy Near (Institute A-29-author) <cy@example.net>": "reviewed_by_colleague",
        "Vera Quill (Harlow University) <vq@harlow-edu.com>": "borrowed_name",
        "a-unused@a-unused.example.org": "reviewed_by_colleague",
        "Al Lure (Harlow University) <al@harlow-edu.com>": "reviewer_suspect_domain",
        "A-29-author": "author_invited_to_review",
        "listed@example.net": "watch_list_match",
    }
    vetting = pseudosiamese.check(submission="A-29", reviewer=[*expected, "A-7-referee1"], db=db)
    *suspects, honest = vetting.people
    for assessment, signal in zip(suspects, expected.values(), strict=True):
        assert signal in {reason.signal for reason in assessment.reasons}, assessment.label
    assert not honest.reasons and honest.records[0].days.count == 1
    text = render_template("pseudosiamese.review", "vetting.txt", "en", vetting=vetting)
    assert "are co-authors of A-2." in text and "Sold reviews." in text and "\U0010fffd" not in text
    (guest,) = pseudosiamese.check(person="A-cheat", db=db, language="zh").people
    assert (guest.mentions[0].submission.id, guest.mentions[0].reason.title) == (SELF_REVIEWED, "自审")
    assert dump_database(db) == before


def test_check_routes_hide_other_journals_and_the_holder(create_editor, publisher):
    editor = create_editor("a-editor@a-editor.example.org", journals=["Alpha"])
    original = get_row(publisher, f"{BETA_MARKER}-29")
    text = {name: original[name].removesuffix(BETA_MARKER) for name in ("title", "abstract")}
    new = {"journal": "Alpha", "submitted_at": str(TODAY), "submitter_id": "newcomer"}
    tables = {
        "submissions": [
            new | text | {"submission_id": "N-copy"},
            new | {"submission_id": "N-self", "title": MARKUP},
            new | {"submission_id": "N-own", "submitter_id": "A-editor"},
            new | {"submission_id": "N-beta", "journal": original["journal"]},
            new | {"submission_id": BETA_SELF_REVIEWED},
        ],
        "people": [{"person_id": "newcomer", "name": "Nel Newcomer"}],
        "reviews": [{"submission_id": "N-self", "reviewer_id": "newcomer", "recommendation": "accept"}],
    }
    response = editor.post("/api/check", json={"tables": tables}).raise_for_status()
    results = {row["paper"]["id"]: row for row in response.json()["submissions"]}
    assert (set(results), response.json()["withheld"]) == ({"N-copy", "N-self"}, 3)
    assert results["N-copy"]["flagged"] and "Nel Newcomer" in results["N-self"]["reasons"][0]["sentence"]
    form = editor.get_hidden_fields("/check")
    files = [
        ("files", (f"{name}.csv", pd.DataFrame(rows).to_csv(index=False))) for name, rows in tables.items()
    ]
    page = editor.post("/check", data=form, files=files)
    assert "&lt;marquee&gt;" in page.text and "<marquee>" not in page.text
    assert BETA_MARKER not in response.text + page.text
    assert editor.post("/check", data=form, files={"files": ("../100%s.csv", "a,b\n1,2")}).status_code == 422

    beta_email = f"{BETA_MARKER}-cheat@{BETA_MARKER}-cheat.example.org"
    page = editor.post(
        "/check/people", data=form | {"people": f"{beta_email}\nA-cheat", "submission": "A-29"}
    )
    assert SELF_REVIEWED in page.text and "<marquee>" not in page.text
    response = editor.post("/api/check/people", json={"people": [beta_email]}).raise_for_status()
    assert BETA_MARKER not in (page.text + response.text).replace(beta_email, "")
    for body in (
        {"people": [editor.email]},
        {"people": [f"{BETA_MARKER}-cheat"]},
        {"people": ["new@example.net"], "submission": BETA_SELF_REVIEWED},
    ):
        assert editor.post("/api/check/people", json=body).status_code == 404

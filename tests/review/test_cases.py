"""Stored cases: numbers, edits, findings on people, attachments, and who may see them."""

import io
import re
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from sqlalchemy import insert

import pseudosiamese
from db.engine import begin_write, open_database
from db.tables.corrections import retired_submissions
from db.tables.editorial_log import authorships, reviews
from pseudosiamese.review.cases.editing import MAX_ATTACHMENT_BYTES
from tests.review.clients import on_both_databases
from tests.review.publisher import (
    BETA_MARKER,
    BETA_SELF_REVIEWED,
    DUPLICATES,
    EDITOR_AUTHORED,
    MARKUP,
    SELF_REVIEWED,
    TODAY,
)

pytestmark = pytest.mark.slow


def edit_case(editor, action, submission_id, **fields):
    return editor.post_action(f"case/{action}", submission_id, **fields).raise_for_status().json()


def attach_file(editor, submission_id, file_name, content, **fields):
    target = {"submission": submission_id, "version": editor.get_json(f"cases/{submission_id}")["version"]}
    return editor.post("/api/case/attachment", data=target | fields, files={"file": (file_name, content)})


def get_member_ids(case):
    return {member["paper"]["id"] for member in case["members"]}


def get_findings(case):
    return {listed["person"]["id"]: listed["finding"] for listed in case["people"]}


def test_runs_keep_case_numbers_edits_and_confirmed_members(db, editor):
    flagged_ids = SELF_REVIEWED, EDITOR_AUTHORED, BETA_SELF_REVIEWED, DUPLICATES[0]
    numbers = {key: editor.get_json(f"cases/{key}")["case_number"] for key in flagged_ids}

    @pseudosiamese.signal(
        statistic=pseudosiamese.Statistic.EDITS,
        kind=pseudosiamese.Kind.MILL,
        needs=["submissions.title"],
        title="A house rule",
        sentence="It resembles {other}.",
        innocent="The rule is new.",
    )
    def house_rule(snapshot):
        index = pd.Index(snapshot.submission_ids).get_loc
        related = [[index(SELF_REVIEWED)], [index(SELF_REVIEWED), index(EDITOR_AUTHORED)]]
        related += [[index(BETA_SELF_REVIEWED)], [index(DUPLICATES[0])]]
        submissions = list(map(index, ("A-2", "A-7", "A-8", "A-9")))
        return pd.DataFrame({"submission": submissions, "surprise": 16.0, "related": related})

    edit_case(editor, "remove-submissions", DUPLICATES[0], submissions=[DUPLICATES[1]])
    for submission_id in (BETA_SELF_REVIEWED, DUPLICATES[0]):
        editor.post_verdict(submission_id, "explained", scope="case")
    with begin_write(open_database(db)) as connection:
        connection.execute(insert(reviews).values(submission_id="A-9", invited_at=TODAY))
    try:
        table = pseudosiamese.score(db=db).table.set_index("submission_id")
    finally:
        pseudosiamese.remove_signal("house_rule")
    assert table.loc[SELF_REVIEWED, "case_id"] == table.loc[EDITOR_AUTHORED, "case_id"] == "A-2"
    assert table.loc[list(numbers), "case_number"].to_dict() == numbers
    assert table.loc[DUPLICATES[1], "case_number"] not in numbers.values()
    # Only A-9 has a new row, so only it joins a closed case.
    assert table.loc["A-9", "case_number"] == numbers[DUPLICATES[0]]
    assert editor.get_case_member("A-9")["updates"] == ["It joined the case after a verdict."]
    assert table.loc["A-8", "case_number"] not in numbers.values()
    assert list(editor.get_queue(status="explained")) == [BETA_SELF_REVIEWED]
    case = editor.get_json("case", number=numbers[SELF_REVIEWED])
    assert get_member_ids(case) == {SELF_REVIEWED, "A-2", "A-7"}
    assert [linked["case_number"] for linked in case["linked_cases"]] == [numbers[EDITOR_AUTHORED]]
    export = pd.read_csv(io.BytesIO(editor.get("/export.csv?status=all").content), index_col="submission_id")
    assert export["case_number"].to_dict() == table["case_number"].to_dict()

    editor.post_verdict("A-7", "confirmed")
    assert "A-7" not in set(pseudosiamese.score(db=db).table["submission_id"])
    assert get_member_ids(editor.get_json("case", number=numbers[SELF_REVIEWED])) == {SELF_REVIEWED, "A-7"}
    assert editor.get_json("cases/A-2")["case_number"] == numbers[SELF_REVIEWED]
    assert editor.post_verdict("A-7", "confirmed")["focus"]["kind"] == "mill"


@on_both_databases
def test_merge_and_split_keep_people_files_and_old_numbers(editor):
    tip = editor.post("/api/tips", json={"submissions": ["A-1", "A-2"], "note": "A reader wrote."}).json()
    assert editor.get_queue()[tip["members"][0]["paper"]["id"]]["case_number"] == tip["case_number"]
    edit_case(
        editor,
        "person",
        "A-1",
        person="A-2-AUTHOR@a-2-author.example.org",
        finding="affected",
        note="Victim.",
    )
    attach_file(editor, "A-1", "../回信.pdf", b"%PDF\0\xff").raise_for_status()
    merged = edit_case(editor, "merge", SELF_REVIEWED, case_numbers=[tip["case_number"]])
    assert get_member_ids(merged) == {SELF_REVIEWED, "A-1", "A-2"}
    assert editor.get_json("case", number=tip["case_number"])["case_number"] == merged["case_number"]
    assert get_findings(merged) == {"A-2-author": "affected"}
    assert merged["history"][-1]["note"] == "A reader wrote."
    (attachment,) = merged["attachments"]
    query = {"id": SELF_REVIEWED, "attachment": attachment["id"]}
    download = editor.get("/case/attachment", params=query)
    assert (attachment["file_name"], download.content) == ("回信.pdf", b"%PDF\0\xff")
    assert download.headers["content-disposition"].startswith("attachment;")
    assert editor.get("/case/attachment", params=query | {"id": EDITOR_AUTHORED}).status_code == 404

    assert get_findings(edit_case(editor, "split", SELF_REVIEWED, submissions=["A-2"])) == {}
    split = editor.get_json("cases/A-2")
    assert split["case_number"] > tip["case_number"]
    assert [(listed["finding"], listed["note"]) for listed in split["people"]] == [("affected", "Victim.")]
    restored = edit_case(editor, "add-submissions", SELF_REVIEWED, submissions=["A-2", DUPLICATES[0]])
    assert get_findings(restored) == {"A-2-author": "affected"}
    assert get_member_ids(editor.get_json(f"cases/{DUPLICATES[1]}")) == set(DUPLICATES[1:])
    assert edit_case(editor, "remove-attachment", "A-1", attachment=attachment["id"])["attachments"] == []
    assert editor.get("/case/attachment", params=query).status_code == 404
    assert edit_case(editor, "remove-person", "A-1", person="A-2-author")["people"] == []


def test_invalid_edit_changes_nothing(editor):
    before = editor.get_json(f"cases/{DUPLICATES[0]}")
    for action, fields in (
        ("add-submissions", {"submissions": ["A-1", "A-none"]}),
        ("split", {"submissions": DUPLICATES}),
        ("remove-submissions", {"submissions": ["A-1"]}),
        ("merge", {"case_numbers": [before["case_number"]]}),
        ("merge", {"case_numbers": [10**12]}),
        ("person", {"person": "both", "finding": "responsible"}),
        ("person", {"person": "nobody"}),
    ):
        assert editor.post_action(f"case/{action}", DUPLICATES[0], **fields).status_code == 422, (
            action,
            fields,
        )
    assert attach_file(editor, DUPLICATES[0], "a.bin", bytes(MAX_ATTACHMENT_BYTES + 1)).status_code == 422
    assert attach_file(editor, DUPLICATES[0], "a.bin", bytes(3 * MAX_ATTACHMENT_BYTES)).status_code == 413
    tip = {"submissions": [SELF_REVIEWED, DUPLICATES[0]], "note": "Two cases."}
    assert editor.post("/api/tips", json=tip).status_code == 422
    assert editor.get_json(f"cases/{DUPLICATES[0]}") == before
    assert attach_file(editor, DUPLICATES[0], "a.bin", bytes(MAX_ATTACHMENT_BYTES)).status_code == 200


def test_cross_journal_case_hides_other_journal(editor, create_editor):
    alpha_editor, key = create_editor("alpha@example.org", journals=["Alpha"]), DUPLICATES[0]
    secret = f"About {BETA_MARKER}."
    initial_version = alpha_editor.get_json(f"cases/{key}")["version"]
    editor.post("/api/tips", json={"submissions": [DUPLICATES[2]], "note": secret}).raise_for_status()
    edit_case(editor, "add-submissions", key, submissions=[f"{BETA_MARKER}-1"], note=secret)
    edit_case(editor, "merge", key, case_numbers=[editor.get_queue()[BETA_SELF_REVIEWED]["case_number"]])
    edit_case(editor, "person", key, person=f"{BETA_MARKER}-cheat", finding="responsible", note=secret)
    (attachment,) = attach_file(editor, key, f"{BETA_MARKER}.txt", secret.encode()).json()["attachments"]
    case = alpha_editor.get_json(f"cases/{key}")
    assert (case["version"], case["history"], case["people"], case["attachments"]) == (
        initial_version,
        [],
        [],
        [],
    )

    edit_case(editor, "person", key, person="both", finding="cleared", note=secret)
    edit_case(editor, "outcome", key, outcome="rejected", note=secret)
    case = attach_file(alpha_editor, key, "alpha.txt", b"Ours.").json()
    assert (get_findings(case), case["outcome"]["outcome"]) == ({"both": "cleared"}, "rejected")
    assert [item["file_name"] for item in case["attachments"]] == ["alpha.txt"]
    for url in (
        "/?status=all",
        f"/case?id={key}",
        f"/api/cases/{key}",
        "/person?id=both",
        "/api/people/both",
    ):
        assert BETA_MARKER not in alpha_editor.get(url).raise_for_status().text, url
    for path in ("/case/attachment", "/api/case/attachment"):
        assert alpha_editor.get(path, params={"id": key, "attachment": attachment["id"]}).status_code == 404
    assert (
        alpha_editor.post_action("case/remove-attachment", key, attachment=attachment["id"]).status_code
        == 404
    )

    beta_number = editor.post("/api/tips", json={"submissions": [f"{BETA_MARKER}-2"], "note": secret}).json()[
        "case_number"
    ]
    assert alpha_editor.get("/case", params={"number": beta_number}).status_code == 404
    for action, field, hidden, unknown in (
        ("merge", "case_numbers", [beta_number], [999]),
        ("add-submissions", "submissions", [f"{BETA_MARKER}-3"], [f"{BETA_MARKER}-99"]),
        ("person", "person", f"{BETA_MARKER}-cheat", "nobody"),
    ):
        responses = [
            alpha_editor.post_action(f"case/{action}", key, **{field: value}) for value in (hidden, unknown)
        ]
        assert (
            len({(response.status_code, re.sub(r"-\d+", "", response.text)) for response in responses}) == 1
        )


def test_case_is_hidden_from_editor_whom_it_lists(editor, create_editor):
    listed_editor = create_editor("ed@example.org", people=["A-5-referee1"])
    number = listed_editor.get_queue()[SELF_REVIEWED]["case_number"]
    edit_case(editor, "person", SELF_REVIEWED, person="A-5-referee1")
    assert SELF_REVIEWED not in listed_editor.get_queue()
    assert listed_editor.get("/api/case", params={"number": number}).status_code == 404
    assert listed_editor.get("/api/people/A-5-referee1").status_code == 404
    edit_case(editor, "remove-person", SELF_REVIEWED, person="A-5-referee1")
    assert SELF_REVIEWED in listed_editor.get_queue()


def test_person_page_gives_true_roles_and_own_finding(app, editor):
    with begin_write(app.state.service.engine) as connection:
        invitation = {"reviewer_id": "A-chief-too", "invited_at": TODAY}
        rows = [invitation | {"submission_id": key, "declined": key == "A-1"} for key in ("A-1", "A-2")]
        connection.execute(insert(reviews), rows)
        connection.execute(
            insert(authorships).values(submission_id="A-3", person_id="A-chief-too", removed_at=TODAY)
        )
    editor.post_verdict(EDITOR_AUTHORED, "confirmed")
    page = editor.get("/person?id=A-chief-too").text
    assert ("The paper: Confirmed" in page, "status confirmed" in page, "0.99" in page) == (
        True,
        False,
        False,
    )
    edit_case(editor, "person", EDITOR_AUTHORED, person="A-chief-too", finding="affected", note=MARKUP)
    person = editor.get_json("people/A-chief-too")
    assert person["parts"] == {
        EDITOR_AUTHORED: ["author", "submitter", "reviewer"],
        "A-1": ["declined"],
        "A-2": ["invited"],
        "A-3": ["former_author"],
    }
    assert [listed["finding"] for listed in person["cases"]] == ["affected"]
    assert person["mentions"][0]["reason"]["signal"] == "self_review"
    assert [(item["profile"]["person"]["id"], item["shared"]) for item in person["linked_accounts"]] == [
        ("A-chief", ["orcid"])
    ]
    assert (
        "<marquee>"
        not in editor.get("/person?id=A-chief-too").text + editor.get(f"/case?id={EDITOR_AUTHORED}").text
    )


def test_retired_submission_keeps_its_case(app, editor):
    editor.post_verdict(SELF_REVIEWED, "confirmed", "Before the deletion.")
    with begin_write(app.state.service.engine) as connection:
        connection.execute(insert(retired_submissions).values(submission_id=SELF_REVIEWED, retired_at=TODAY))
    page = editor.get(f"/case?id={SELF_REVIEWED}").text
    assert "no longer in its source" in page
    assert "Before the deletion." in page


@on_both_databases
def test_concurrent_forms_take_effect_once(editor, create_editor):
    url = f"/case?id={SELF_REVIEWED}"
    form = editor.get_hidden_fields(url) | {"status": "explained", "note": "Twice."}
    with ThreadPoolExecutor(2) as pool:
        assert [
            response.status_code for response in pool.map(lambda _: editor.post(url, data=form), "12")
        ] == [303, 303]
        assert len(editor.get_json(f"cases/{SELF_REVIEWED}")["history"]) == 1

        editors = editor, create_editor("second@example.org")
        responses = pool.map(
            lambda client, key: client.post("/api/tips", json={"submissions": [key], "note": "A tip."}),
            editors,
            ("A-1", "A-2"),
        )
        assert len({response.json()["case_number"] for response in responses}) == 2


def test_erase_covers_case_notes_findings_and_attachments(db, editor):
    mention = "Ada Chief, a-chief@a-chief.example.org"
    edit_case(editor, "person", EDITOR_AUTHORED, person="A-chief-too", finding="cleared", note="Honest.")
    edit_case(editor, "outcome", EDITOR_AUTHORED, outcome="no_action", note=f"Told {mention}.")
    attach_file(editor, EDITOR_AUTHORED, "Ada Chief.txt", f"From {mention}.".encode())
    attach_file(editor, EDITOR_AUTHORED, "scan.pdf", b"%PDF\0")
    attach_file(editor, SELF_REVIEWED, "unrelated.pdf", b"%PDF\0")
    assert pseudosiamese.erase("A-chief", db=db).attachments == ("scan.pdf",)
    case = editor.get_json(f"cases/{EDITOR_AUTHORED}")
    (attachment,) = case["attachments"]
    download = editor.get(
        "/api/case/attachment", params={"id": EDITOR_AUTHORED, "attachment": attachment["id"]}
    )
    assert (case["people"], download.text) == ([], "From [erased], [erased].")
    assert "chief" not in str(case).lower()
    assert editor.get_json(f"cases/{SELF_REVIEWED}")["attachments"]

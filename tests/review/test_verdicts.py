"""Verdicts, their history, and the case file."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pseudosiamese
from db.engine import begin_read
from db.repositories.case_history import Status, read_verdict_labels
from tests.review.clients import on_both_databases
from tests.review.publisher import DUPLICATES, SELF_REVIEWED

pytestmark = pytest.mark.slow


def read_labels(app):
    with begin_read(app.state.service.engine) as connection:
        return read_verdict_labels(connection).set_index("submission_id")["label"].to_dict()


@on_both_databases
def test_verdict_applies_to_requested_scope(app, editor):
    assert editor.post_verdict(DUPLICATES[0], "explained")["members"][0]["status"] == "open"
    assert DUPLICATES[1] in editor.get_queue()
    editor.post_verdict(DUPLICATES[1], "confirmed", scope="undecided", kind="mill")
    editor.post_verdict(SELF_REVIEWED, "waiting", follow_up="2020-01-01")
    assert editor.get_case_member(DUPLICATES[2])["kind"] == "mill"
    assert read_labels(app) == {
        DUPLICATES[0]: "clean",
        DUPLICATES[1]: "misconduct",
        DUPLICATES[2]: "misconduct",
    }
    counts = {"open": 2, "waiting": 1, "referred": 0, "confirmed": 1, "explained": 0}
    assert editor.get_json("cases")["by_status"] == counts
    assert list(editor.get_queue(status="all", only="due")) == [SELF_REVIEWED]


def test_undo_reverts_one_action_and_preserves_history(app, editor):
    def get_state():
        return [editor.get_case_member(SELF_REVIEWED)[field] for field in ("status", "assignee")]

    @settings(max_examples=4, suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(st.sampled_from([*Status, "assign", "note"]), min_size=1, max_size=4))
    def check_undo_sequence(steps):
        initial_history, previous_states = editor.get_json(f"cases/{SELF_REVIEWED}")["history"], []
        for step in steps:
            if step == "note":
                editor.post_action("notes", SELF_REVIEWED, note="They replied.").raise_for_status()
                continue
            previous_states.append(get_state())
            if step == "assign":
                editor.post_action("assignments", SELF_REVIEWED, assignee=editor.email).raise_for_status()
            else:
                editor.post_verdict(SELF_REVIEWED, step)
        for expected in reversed(previous_states):
            editor.post_action("undo", SELF_REVIEWED).raise_for_status()
            assert get_state() == expected
        assert editor.post_action("undo", SELF_REVIEWED).status_code == 422
        history = editor.get_json(f"cases/{SELF_REVIEWED}")["history"]
        assert history[len(steps) + len(previous_states) :] == initial_history
        assert read_labels(app) == {}

    check_undo_sequence()


@on_both_databases
def test_concurrent_verdicts_save_one_and_reject_others(create_editor):
    editors = [create_editor(f"editor{number}@example.org") for number in range(4)]
    url = f"/case?id={SELF_REVIEWED}"
    forms = [
        client.get_hidden_fields(url) | {"status": "explained", "note": f"By {client.email}."}
        for client in editors
    ]
    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda client, form: client.post(url, data=form), editors, forms))
    assert sorted(response.status_code for response in responses) == [303, 409, 409, 409]
    (event,) = editors[0].get_json(f"cases/{SELF_REVIEWED}")["history"]
    for response, form in zip(responses, forms, strict=True):
        if response.status_code == 409:
            assert all(text in response.text for text in ("Nothing was saved", form["note"], event["note"]))


def test_verdict_requires_status_and_note(editor):
    for form_fields in ({"note": "Why."}, {"status": "confirmed", "note": " "}):
        assert editor.submit_form(f"/case?id={SELF_REVIEWED}", **form_fields).status_code == 422
    assert editor.post_action("notes", SELF_REVIEWED, note="x" * 10_001).status_code == 422
    assert editor.get_json(f"cases/{SELF_REVIEWED}")["history"] == []


@on_both_databases
def test_closed_case_reopens_only_on_new_evidence(db, editor, run_nightly, publisher):
    editor.post_verdict(SELF_REVIEWED, "explained")
    editor.post_verdict(DUPLICATES[0], "confirmed", scope="case")
    stale_version = editor.get_json(f"cases/{SELF_REVIEWED}")["version"]
    for number in range(20):
        publisher.add_submission(f"A-more{number}", 15 * number + 4)
    publisher.rows["reviews"].reverse()
    counts = run_nightly(false_alarms=0.001).cases
    assert (counts.new, counts.changed, counts.returned, counts.to_review) == (1, 0, 0, 3)
    # The new case is the confirmed author's open submission.
    assert [case["kind"] for case in editor.get_queue().values()].count("watch_list") == 1

    publisher.add_earlier_duplicate(SELF_REVIEWED)
    (duplicate,) = (row for row in publisher.rows["submissions"] if row["submission_id"] == DUPLICATES[0])
    publisher.add_submission(
        "A-copy3", 20, author="both", title=duplicate["title"], abstract=duplicate["abstract"]
    )
    assert run_nightly().cases.returned == 2
    (notice,) = editor.get_queue()["A-copy3"]["notices"]
    assert (notice["paper"]["id"], notice["updates"]) == ("A-copy3", ["It joined the case after a verdict."])
    assert editor.get_queue()[SELF_REVIEWED]["returned"]
    reasons = {reason.signal: reason.new for reason in pseudosiamese.explain(SELF_REVIEWED, db=db).reasons}
    assert not reasons.pop("self_review")
    assert any(reasons.values())
    stale_verdict = {
        "submission": SELF_REVIEWED,
        "version": stale_version,
        "status": "explained",
        "note": "As before.",
    }
    assert editor.post("/api/verdicts", json=stale_verdict).status_code == 409
    page = editor.get(f"/case/file?id={SELF_REVIEWED}").text
    verdict_section, _, new_section = page.split("Evidence at the verdict")[1].partition(
        "Not in the evidence then"
    )
    assert ("A-earlier" in verdict_section, "A-earlier" in new_section) == (False, True)
    editor.post_verdict(SELF_REVIEWED, "confirmed")
    assert SELF_REVIEWED not in editor.get_queue()


def test_cross_journal_note_is_redacted_for_restricted_account(editor, create_editor):
    editor.post_verdict(DUPLICATES[0], "waiting", "For all three.", scope="case")
    editor.post_action("notes", DUPLICATES[0], note="For this one.")
    history = create_editor("alpha@example.org", journals=["Alpha"]).get_json(f"cases/{DUPLICATES[0]}")[
        "history"
    ]
    assert [event["note"] for event in history] == [
        "For this one.",
        "[This note also covers submissions outside your view.]",
    ]


def test_next_step_depends_on_verdict(editor):
    for status, advice in (("confirmed", "consider a retraction"), ("explained", "Nothing more is needed")):
        editor.post_verdict(SELF_REVIEWED, status)
        assert advice in editor.get_json(f"cases/{SELF_REVIEWED}")["next_step"]

"""The letter to the authors, the referral and the committee's file."""

import html
import re

import pytest

from etl.signals import SIGNALS, Kind
from tests.review.clients import PageClient
from tests.review.publisher import BETA_MARKER, DUPLICATES, SELF_REVIEWED

pytestmark = pytest.mark.slow

WITHHELD_WORDS = ("referee", "device-of", "A-editor", BETA_MARKER, DUPLICATES[0], "private remark", "93.1.")


def read_text(client, path, submission_id, language="en"):
    page = client.get(path, params={"id": submission_id, "language": language}).raise_for_status().text
    return html.unescape(re.search(r'class="(?:card )?letter">(.*?)</', page, re.S)[1])


@pytest.mark.parametrize("path", ["/case/outside", "/case/referral"])
def test_letters_hold_nothing_withheld_for_any_kind_of_case(editor, path):
    for submission_id in (SELF_REVIEWED, DUPLICATES[1]):
        for kind in Kind:
            editor.post_verdict(submission_id, "confirmed", "A private remark.", kind=kind.value)
            for language in ("en", "zh"):
                text = read_text(editor, path, submission_id, language)
                assert submission_id in text and editor.email in text and re.search(r"\d{4}-\d\d-\d\d", text)
                texts = [
                    each.get_text(language)
                    for signal in SIGNALS.values()
                    for each in (signal.title, signal.innocent)
                ]
                assert not [word for word in (*WITHHELD_WORDS, *texts) if word in text]
                assert not re.search(r"similarity|usual|score|suggest|advis|recommend|screen|%", text)
                assert text.count("?") + text.count("？") >= 3 or path == "/case/referral"


def test_draft_is_kept_for_its_account_and_language_until_reset(editor, create_editor):
    url, default = f"/case/outside?id={SELF_REVIEWED}", read_text(editor, "/case/outside", SELF_REVIEWED)
    assert editor.submit_form(url, text="My own <b>words</b>.").status_code == 303
    assert read_text(editor, "/case/outside", SELF_REVIEWED) == "My own <b>words</b>."
    assert "My own" not in read_text(editor, "/case/outside", SELF_REVIEWED, "zh")
    assert "My own" not in read_text(create_editor("other@example.org"), "/case/outside", SELF_REVIEWED)
    editor.submit_form(url + "&language=en", reset="true")
    assert read_text(editor, "/case/outside", SELF_REVIEWED) == default


def test_text_survives_an_ended_session(app, editor):
    response = PageClient(app).post(f"/case/referral?id={SELF_REVIEWED}", data={"text": "Typed at length."})
    next_url = response.next_request.url.params["next"]
    assert "Typed at length." in editor.get(next_url).text


def test_case_file_gives_each_part_once_and_every_verdict(editor):
    editor.post_verdict(DUPLICATES[1], "waiting", "First.", scope="case")
    editor.post_verdict(DUPLICATES[1], "referred", "Second.", scope="case")
    page = editor.get(f"/case/file?id={DUPLICATES[1]}").text
    assert all(text in page for text in (*DUPLICATES, "Matching texts", "Timeline", "Source rows", "Strong"))
    assert page.count("Evidence at the verdict") == 2
    assert html.unescape(page).count(SIGNALS["open_twice"].innocent.en) == 1

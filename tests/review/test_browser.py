"""End-to-end tests of the ``serve`` command, in headless Chromium."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from threading import Thread

import pandas as pd
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests.review.clients import PASSWORD
from tests.review.publisher import DUPLICATES, FORMULA, MARKUP, SELF_REVIEWED, TODAY
from tests.servers import find_program

pytestmark = pytest.mark.slow

EMAIL = "boss@example.org"
LOCAL_URL_PREFIXES = "http://127.0.0.1:", "file:"
REJECTED_FORM_PATTERN = "status of (403|409|422)"  # The console reports such a page as an error.
expect.set_options(timeout=60_000)


@contextmanager
def run_server(*arguments):
    """Run a command that serves, and yield an iterator over the URLs that it prints."""
    command = [sys.executable, "-m", "pseudosiamese", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield (url for line in server.stdout for url in re.findall(r"http://127\S+", line))
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_program("chromium"))


@pytest.fixture
def page(browser):
    """A page of tablet size. A script error or a request to another host fails the test."""
    with browser.new_context(viewport={"width": 768, "height": 1024}) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "console",
            lambda message: (
                message.type == "error"
                and not re.search(REJECTED_FORM_PATTERN, message.text)
                and errors.append(message.text)
            ),
        )
        page.on(
            "request",
            lambda request: request.url.startswith(LOCAL_URL_PREFIXES) or errors.append(request.url),
        )
        yield page
    assert not errors


@pytest.fixture
def queue_url(db, page):
    """The queue's URL, once its first administrator has been created."""
    with run_server("serve", "--db", db) as printed_urls:
        queue_url = next(printed_urls)
        page.goto(next(printed_urls))
        page.get_by_label("Email").fill(EMAIL)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Open the queue").click()
        page.wait_for_url(queue_url)
        yield queue_url


def test_browser_shows_closed_case_again_only_after_new_evidence(queue_url, page, run_nightly, publisher):
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Email").fill(EMAIL)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    queue_item = page.locator(".cases li", has_text=SELF_REVIEWED)
    queue_item.get_by_role("link").first.click()
    expect(page.locator("#reasons")).to_contain_text("Innocent explanations")
    page.get_by_label("Explained").check()
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Save verdict").click()
    expect(page.locator("#history")).to_contain_text(MARKUP)

    run_nightly()
    page.goto(queue_url)
    expect(page.locator(".cases li")).to_have_count(3)
    expect(queue_item).to_have_count(0)
    page.get_by_role("link", name="Explained").click()
    expect(queue_item).to_have_count(1)

    publisher.add_earlier_duplicate(SELF_REVIEWED)
    digest = run_nightly().digest
    page.goto(queue_url)
    expect(queue_item).to_contain_text("New evidence")
    queue_item.get_by_role("link").first.click()
    expect(page.locator(".reason").first).to_contain_text(re.compile("New evidence.*A-earlier", re.DOTALL))
    expect(page.locator("#texts mark").first).to_be_visible()
    expect(page.locator("#history")).to_contain_text("Explained")

    page.goto(digest.as_uri())
    expect(page.locator("section")).to_contain_text("Returned with new evidence")
    expect(page.locator("h3").first).to_contain_text(MARKUP)
    expect(page.locator("svg, marquee")).to_have_count(0)


def test_pages_support_keyboard_verdict_and_tablet_viewport(queue_url, page):
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.wait_for_url("**/case?id=*")
    for _ in range(200):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.name") == "status":
            break
    for key in ("ArrowDown", "Tab", "O", "K"):
        page.keyboard.press(key)
    while page.evaluate("document.activeElement.value") != "verdict":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#history li").first).to_contain_text(re.compile("Explained.*OK", re.DOTALL))

    case_urls = [f"case{suffix}?id={SELF_REVIEWED}" for suffix in ("", "/file", "/outside", "/style")]
    urls_with_markup = ["?status=all", *case_urls, "search?q=A-self", "search?q=A-cheat", "person?id=A-cheat"]
    for url in [*urls_with_markup, f"case?id={DUPLICATES[0]}", "audit?", "accounts?", "account?"]:
        page.goto(f"{queue_url}{url}&language=zh")
        assert page.evaluate("document.documentElement.scrollWidth") <= 768, url
        assert page.title() != "run"
        if url in urls_with_markup:
            expect(page.locator("main")).to_contain_text(re.compile(f"{re.escape(FORMULA)}.*<marquee>"))


def test_demo_serve_opens_queue_as_guest(page):
    with run_server("demo", "--serve") as printed_urls:
        page.goto(next(printed_urls))
        page.locator(".cases h2 a").first.click()
        expect(page.locator(".reason").first).to_be_visible()


@pytest.fixture
def desk(app, editor, page):
    """``page``, signed in as ``editor`` to an in-process server. ``desk.open_path`` takes a relative URL."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        base_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        page.open_path = lambda path: page.goto(base_url + path)
        try:
            page.open_path("/")
            sign_in(page)
            yield page
        finally:
            server.should_exit = True
            thread.join()


def sign_in(page):
    page.get_by_label("Email").fill(EMAIL)
    page.get_by_label("Password").fill(PASSWORD)
    click_button(page, "Sign in")


def click_button(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def open_form(page, summary):
    page.locator("summary", has_text=summary).click()
    return page.locator("details.edit", has_text=summary)


def submit_twice(page, button):
    """Send the button's form in the background, as a double click does without scripts, then double-click."""
    button.evaluate(
        """button => fetch(button.form.getAttribute("action"), {
            method: "POST", body: new URLSearchParams(new FormData(button.form, button)), redirect: "manual"
        }).then(() => {})"""
    )
    with page.expect_navigation():
        button.dblclick()


def test_investigation_from_tip_to_outcome_across_three_nights(desk, editor, run_nightly, publisher):
    page = desk
    page.get_by_role("link", name="Open a case from a tip").click()
    page.get_by_label("Submission ids").fill("A-20\nA-none")
    page.get_by_label("The tip").fill("A reader says that the authorship was sold.")
    click_button(page, "Open the case")
    expect(page.locator(".field-error:visible")).to_contain_text("A-none")
    page.get_by_label("Submission ids").fill("A-20")
    click_button(page, "Open the case")
    case = editor.get_json("cases/A-20")
    case_path, case_label = f"/case?number={case['case_number']}", f"Case {case['case_number']}"
    page.get_by_label("Note").fill("Wrote to the authors.")  # Must outlast the other forms.
    open_form(page, "Add submissions").get_by_label("Submission ids").fill("A-21, A-22")
    click_button(page, "Add to the case")
    number = editor.get_queue()[SELF_REVIEWED]["case_number"]
    open_form(page, "Merge another case").get_by_label("Case numbers").fill(str(number))
    click_button(page, "Merge")
    page.get_by_label("Waiting").check()
    click_button(page, "Save verdict")
    expect(page.locator("#history li").first).to_contain_text(re.compile("Waiting.*Wrote to the", re.DOTALL))

    assert run_nightly().cases.returned == 0
    page.open_path(f"/case?number={number}")
    expect(page.locator("#case-number")).to_have_text(case_label)
    reply = {"name": "reply.txt", "mimeType": "text/plain", "buffer": b"We never saw this paper."}
    open_form(page, "Attach a file").get_by_label("File, at most").set_input_files(reply)
    click_button(page, "Attach")
    with page.expect_download() as download:
        page.get_by_role("link", name="reply.txt").click()
    assert download.value.path().read_bytes() == reply["buffer"]
    open_form(page, "split the case").get_by_label("A-22").check()
    click_button(page, "Split into a new case")
    form = open_form(page, "Add a person")
    form.get_by_label("id or email").fill("A-20-author")
    form.get_by_label("Affected").check()
    form.get_by_label("Reason").fill("Named without consent.")
    click_button(page, "Save finding")
    page.get_by_label("Confirmed").check()
    page.get_by_label("Note").fill("Admitted.")
    click_button(page, "Save verdict")
    page.locator("#people li").get_by_role("link").click()
    expect(page.locator("#findings")).to_contain_text(re.compile(f"Affected +{case_label}"))

    for index in range(5):
        author = {"person_id": publisher.add_person(f"A-buyer{index}"), "position": index + 2}
        publisher.rows["authorships"].append(
            author | {"submission_id": SELF_REVIEWED, "added_at": TODAY - timedelta(1)}
        )
    night, change = run_nightly(), "Authors added, removed or changed since the verdict: 5."
    (row,) = pd.read_csv(night.digest.with_suffix(".csv")).query("change == 'returned'").itertuples()
    assert (row.case_number, row.submission_id) == (case["case_number"], SELF_REVIEWED)
    assert all(text in night.digest.read_text("utf-8") for text in (case_label, change))
    page.open_path("/")
    queue_item = page.locator(".cases li", has_text=case_label)
    expect(queue_item).to_contain_text(change)
    queue_item.locator("h2 a").click()
    expect(page.locator("#updates")).to_contain_text(change)
    page.get_by_label("Confirmed").check()
    page.get_by_label("Note").fill("Five more buyers.")
    click_button(page, "Save verdict")
    open_form(page, "Record the outcome").get_by_label("What the journal did").select_option("retracted")
    click_button(page, "Save outcome")

    assert run_nightly().cases.returned == 0
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("/case/new", "/person?id=A-20-author", "/?status=all", case_path):
        page.open_path(path)
        page.evaluate("document.querySelectorAll('details.edit').forEach(details => details.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
    expect(page.locator(".heading")).to_contain_text("Outcome: Retracted")
    expect(page.locator("#members .status.confirmed")).to_have_count(3)


def test_verdict_form_saves_every_field(desk, editor, create_editor):
    page, second_editor = desk, create_editor("second@example.org", name="Second")
    latest_event = page.locator("#history li").first
    page.open_path(f"/case?id={SELF_REVIEWED}")
    for button, status, day, assignee in (
        ("Save verdict", "Waiting", "2031-05-06", second_editor.email),
        ("Save note or assignment", "Confirmed", "2031-07-08", EMAIL),
    ):
        page.get_by_label(status).check()
        page.get_by_label("Follow-up date").fill(day)
        page.get_by_label("Note").fill(button)
        page.get_by_label("Assignee").select_option(assignee)
        click_button(page, button)
        case = editor.get_json(f"cases/{SELF_REVIEWED}")
        saved = (
            *(case["focus"][field] for field in ("status", "follow_up", "assignee")),
            case["history"][0]["note"],
        )
        assert saved == (status.lower(), day, assignee, button)

    for kind, expected in (("Paper mill", "mill"), ("As flagged", "fake_reviewer")):
        page.get_by_label("Confirmed").check()
        page.get_by_label("Kind").select_option(label=kind)
        page.get_by_label("Note").fill("Again.")
        submit_twice(page, page.get_by_role("button", name="Save verdict"))
        expect(page.get_by_role("status")).to_contain_text("The verdict is saved.")
        assert editor.get_case_member(SELF_REVIEWED)["kind"] == expected
    expect(page.locator("#history li")).to_have_count(4)

    page.get_by_label("Note").fill("Not saved yet.")
    click_button(page, "Undo the last verdict or assignment")
    expect(latest_event).to_contain_text("Undone: Confirmed · Fake reviewer")
    expect(page.get_by_label("Note")).to_have_value("Not saved yet.")

    date_field = page.locator(".field", has_text="Follow-up date")
    page.get_by_label("Waiting").check()
    for day in ("0027-01-15", "20271-01-15"):
        page.get_by_label("Follow-up date").fill(day)
        page.get_by_role("button", name="Save verdict").click()
        expect(date_field).to_contain_text("between the years 2000 and 2099")
        page.locator("#verdict").evaluate("form => form.noValidate = true")  # Now the server's own check.
        click_button(page, "Save verdict")
        expect(date_field).to_contain_text("between the years 2000 and 2099")
        expect(page.get_by_label("Note")).to_have_value("Not saved yet.")
    expect(page.locator("#history li")).to_have_count(5)

    page.open_path("/accounts")
    page.locator("#invite").get_by_label("Email", exact=True).fill("new@example.org")
    page.locator("#invite").get_by_label("All journals").check()
    submit_twice(page, page.get_by_role("button", name="Invite", exact=True))
    page.goto(page.locator(".secret").inner_text())
    expect(page.get_by_label("Password")).to_be_visible()


def test_verdict_survives_conflict_and_ended_session(desk, editor, create_editor):
    page, second_editor = desk, create_editor("second@example.org", name="Second")
    page.open_path(f"/case?id={DUPLICATES[0]}")
    page.get_by_label("Waiting").check()
    page.get_by_label("Note").fill("For all three.")
    second_editor.post_verdict(DUPLICATES[0], "explained", scope="case")
    page.context.clear_cookies()
    click_button(page, "Save verdict")
    expect(page.get_by_role("status")).to_contain_text("Your session has ended")
    sign_in(page)
    expect(page.get_by_label("Note")).to_have_value("For all three.")
    click_button(page, "Save verdict")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    click_button(page, "Save verdict")
    case = editor.get_json(f"cases/{DUPLICATES[0]}")
    assert [member["status"] for member in case["members"]] == ["waiting"] * 3

    page.get_by_label("Note").fill("Typed before signing in again in another tab.")
    page.locator("#verdict [name=csrf_token]").evaluate("input => input.value = 'outdated'")
    click_button(page, "Save note or assignment")
    page.get_by_role("link", name="Get back what you typed").click()
    expect(page.get_by_label("Note")).to_have_value(re.compile("another tab"))

    assigned_id, due_id = (member["paper"]["id"] for member in case["members"][1:])
    editor.post_action("assignments", assigned_id, assignee=second_editor.email).raise_for_status()
    editor.post_verdict(due_id, "waiting", follow_up="2020-02-03")
    for query, expected_id, expected_text in (
        ("only=due", due_id, "Follow-up due since 2020-02-03"),
        (f"assignee={second_editor.email}", assigned_id, "Assigned to Second"),
    ):
        page.open_path(f"/?status=all&{query}")
        expect(page.locator(".notices p", has_text=expected_id)).to_contain_text(expected_text)
        page.locator(".cases h2 a").click()
        expect(page.locator(".heading .id")).to_have_text(expected_id)

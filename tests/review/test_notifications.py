"""Notifications, against a mail server and a webhook on loopback."""

import json
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

import pseudosiamese
from pseudosiamese.review.reports.nightly_digest import CaseCounts
from pseudosiamese.review.reports.notifications import NotificationOptions, send_notifications
from tests.review.publisher import SELF_REVIEWED
from tests.servers import find_free_port

LINK = "https://desk.example.org"
pytestmark = [pytest.mark.filterwarnings("ignore:Session.login_data"), pytest.mark.slow]


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        assert envelope.content.isascii()  # Not every server accepts 8-bit mail.
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def inbox():
    def authenticate_login(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"desk", b"p@ss"), handled=False)

    inbox = Inbox()
    server = Controller(
        inbox,
        "127.0.0.1",
        find_free_port(),
        ready_timeout=60,
        authenticator=authenticate_login,
        auth_require_tls=False,
    )
    server.start()
    inbox.url = f"smtp://desk:p%40ss@127.0.0.1:{server.port}"
    yield inbox
    server.stop()


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/hook-secret"
        Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def test_chinese_mail_is_7_bit_with_the_senders_domain(inbox):
    options = NotificationOptions(inbox.url, ["desk@example.org"], None, None, None)
    assert send_notifications(options, CaseCounts(1, 0, 0, 1, 0), 0, "zh") == []
    assert inbox[0]["Message-ID"].endswith("@example.org>") and not inbox[0].get_content().isascii()


def test_notification_contains_only_counts_and_link(run_nightly, publisher, inbox, webhook):
    publisher.add_submission("A-late", 45, author="A-sly", reviewer="A-sly")
    result = run_nightly(
        smtp=inbox.url, mail_to=["a@example.org", "b@example.org"], webhook=webhook.url, link=LINK
    )
    assert result.warnings == ()
    subject = "Integrity screening: 1 new, 0 changed, 0 returned"
    lines = [subject, "Cases to review: 5. Follow-ups due: 0.", LINK]
    (mail,) = inbox
    assert (mail["Subject"], mail["To"]) == (subject, "a@example.org, b@example.org")
    assert mail.get_content().splitlines() == lines
    counts = {"new": 1, "changed": 0, "returned": 0, "to_review": 5, "follow_ups_due": 0, "alerts": 0}
    assert webhook.received == [{"text": "\n".join(lines), "link": LINK} | counts]


def test_failed_notification_keeps_results_and_is_counted_next_run(
    cli, db, run_nightly, publisher, editor, inbox, webhook, tmp_path, monkeypatch
):
    editor.post_verdict(SELF_REVIEWED, "confirmed")
    publisher.add_submission("A-late", 45, author="A-sly", reviewer="A-sly")
    webhook.status, wrong_password_url = 500, inbox.url.replace("p%40ss", "mail-secret")
    monkeypatch.setenv("PSEUDOSIAMESE_WEBHOOK", webhook.url)
    arguments = "--smtp", wrong_password_url, "--mail-to", "a@example.org"
    result = cli("nightly", publisher.write_export(tmp_path / "log"), "--db", db, *arguments)
    assert result.returncode == 0
    assert "Cases: 1 new" in result.stdout
    assert "mail notice was not sent" in result.stderr
    assert "webhook notice was not sent (HTTP 500)" in result.stderr
    assert "secret" not in result.stdout + result.stderr
    assert not inbox
    (digest,) = (tmp_path / "digests").glob("*.csv")
    assert "A-late" in digest.read_text("utf-8")
    assert "A-late" in editor.get_queue()
    assert editor.get_case_member(SELF_REVIEWED)["status"] == "confirmed"

    webhook.status = 200
    next_run = run_nightly(smtp=inbox.url, mail_to="a@example.org", webhook=webhook.url, language="zh")
    assert (next_run.cases.new, webhook.received[-1]["new"]) == (0, 1)
    assert inbox[0]["Subject"] == webhook.received[-1]["text"].splitlines()[0]
    assert not inbox[0]["Subject"].isascii()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"smtp": "smtp://127.0.0.1"}, "--mail-to"),
        ({"smtp": "desk:secret@127.0.0.1", "mail_to": ["a@example.org"]}, "--smtp cannot be read"),
        ({"smtp": "smtp://127.0.0.1", "mail_to": ["a@example.org\nBcc: b"]}, "not a mail address"),
        ({"webhook": "127.0.0.1/secret"}, "--webhook cannot be read"),
        ({"language": "fr"}, "Choose en or zh"),
    ],
)
def test_nightly_rejects_invalid_options_before_writing(tmp_path, options, expected_message):
    with pytest.raises(pseudosiamese.PseudosiameseError, match=expected_message) as error:
        pseudosiamese.nightly(tmp_path / "log", db=tmp_path / "review.db", out=tmp_path / "out", **options)
    assert "secret" not in str(error.value)
    assert not list(tmp_path.iterdir())

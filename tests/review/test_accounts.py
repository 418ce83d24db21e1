"""Authentication and account management."""

import html
import re

import pytest

import pseudosiamese
from tests.review.clients import PASSWORD, PageClient, on_both_databases
from tests.review.publisher import BETA_SELF_REVIEWED, SELF_REVIEWED

pytestmark = pytest.mark.slow


def extract_secret(page):
    return html.unescape(re.search('class="secret">([^<]+)', page.text)[1])


@on_both_databases
def test_setup_creates_administrator_once_with_valid_code(app):
    client, url = PageClient(app), f"/setup?code={app.state.setup_code}"
    form = client.get_hidden_fields("/sign-in") | {"email": "Boss@example.org", "password": PASSWORD}
    for invalid_url in ("/setup", "/setup?code=guess", "/guest", "/guest?code="):
        assert client.get(invalid_url).status_code == 404
    assert client.post("/setup?code=guess", data=form).status_code == 404
    assert client.post(url, data=form | {"password": "short"}).status_code == 422
    assert client.post(url, data=form).status_code == 303
    assert client.get("/accounts").status_code == 200
    assert PageClient(app).get(url).status_code == 404
    (account,) = pseudosiamese.accounts.show(db=app.state.service.engine)
    assert (account.email, account.password_hash[:9]) == ("boss@example.org", "$argon2id")


def test_sign_in_is_rate_limited(app, editor, create_editor):
    client = PageClient(app)
    assert [client.sign_in(editor.email, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert client.sign_in(editor.email).status_code == 429
    assert create_editor("colleague@example.org").get("/").status_code == 200


@pytest.mark.parametrize(("next_path", "expected"), [("/audit", "/audit"), ("//example.org", "/")])
def test_sign_in_redirects_only_to_local_paths(app, editor, next_path, expected):
    response = PageClient(app).submit_form(
        f"/sign-in?next={next_path}", email=editor.email, password=PASSWORD
    )
    assert response.headers["location"] == expected


def test_invitation_is_single_use_and_permission_changes_apply_immediately(app, editor):
    email = "new@example.org"
    invitation = extract_secret(editor.submit_form("/accounts", action="add", email=email, journals="Alpha"))
    invitee = PageClient(app)
    assert invitee.sign_in(email, "").status_code == 401
    assert invitee.submit_form(invitation, password=PASSWORD).status_code == 303
    assert PageClient(app).get(invitation).status_code == 404
    assert [invitee.get(path).status_code for path in ("/accounts", f"/case?id={BETA_SELF_REVIEWED}")] == [
        403,
        404,
    ]
    all_journals_form = {"action": "change", "email": email, "all_journals": "true"}
    assert (
        invitee.post("/accounts", data=invitee.get_hidden_fields("/") | all_journals_form).status_code == 403
    )
    editor.submit_form("/accounts", **all_journals_form)
    assert invitee.get(f"/case?id={BETA_SELF_REVIEWED}").status_code == 200
    editor.submit_form("/accounts", action="remove", email=email)
    assert invitee.get("/").status_code == 303
    assert "only administrator" in editor.submit_form("/accounts", action="remove", email=editor.email).text


def test_password_change_and_sign_out_revoke_other_sessions(app, editor):
    other_session, new_password = PageClient(app), "another long password"
    other_session.sign_in(editor.email)
    assert (
        editor.submit_form("/account", action="password", current="wrong", password=new_password).status_code
        == 422
    )
    editor.submit_form("/account", action="password", current=PASSWORD, password=new_password)
    assert [other_session.get("/").status_code, editor.get("/api/status").status_code] == [303, 401]
    editor.headers["Authorization"] = (
        f"Bearer {extract_secret(editor.submit_form('/account', action='token'))}"
    )
    assert editor.get_json("status")["checks"]
    other_session.sign_in(editor.email, new_password)
    editor.post("/sign-out", data=editor.get_hidden_fields("/"))
    assert other_session.get("/").status_code == 303


def test_session_cookie_is_httponly_and_secure_over_tls(app):
    cookie = PageClient(app).get("https://testserver/sign-in").headers["set-cookie"].lower()
    assert all(attribute in cookie for attribute in ("httponly", "samesite=lax", "secure"))


def test_accounts_cli_adds_and_lists_accounts(cli, db, app):
    result = cli("accounts", "add", "li@example.org", "--journal", "Alpha", "--db", db)
    assert PageClient(app).submit_form(result.stdout.strip(), password=PASSWORD).status_code == 303
    assert cli("accounts", "show", "--db", db).stdout == "li@example.org\tli@example.org\tAlpha\n"
    with pytest.raises(pseudosiamese.PseudosiameseError, match="no journal 'Alhpa'"):
        pseudosiamese.accounts.add("wu@example.org", journals=["Alhpa"], db=db)


def test_new_password_link_cancels_earlier_link_but_not_session(app, db, editor):
    earlier, later = (pseudosiamese.accounts.invite(editor.email, link="", db=db) for _ in range(2))
    assert [PageClient(app).get(url).status_code for url in (earlier, later)] == [404, 200]
    assert editor.get("/").status_code == 200


def test_remove_returns_cases_to_unassigned_even_after_undo(db, editor, create_editor):
    leaver = create_editor("leaver@example.org")
    editor.post_action("assignments", SELF_REVIEWED, assignee=leaver.email).raise_for_status()
    for status in ("waiting", "referred"):
        editor.post_verdict(SELF_REVIEWED, status)
    pseudosiamese.accounts.remove(leaver.email, db=db)
    member = editor.get_case_member(SELF_REVIEWED)
    assert (member["status"], member["assignee"]) == ("referred", None)
    editor.post_action("undo", SELF_REVIEWED).raise_for_status()
    member = editor.get_case_member(SELF_REVIEWED)
    assert (member["status"], member["assignee"]) == ("waiting", None)

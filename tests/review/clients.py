"""Test clients of the web application."""

import re

import pytest
from fastapi.testclient import TestClient

import pseudosiamese

PASSWORD = "a long enough password"
on_both_databases = pytest.mark.parametrize("db", ["sqlite", "postgresql"], indirect=True)


class PageClient(TestClient):
    def __init__(self, app):
        super().__init__(app, follow_redirects=False)

    def get_hidden_fields(self, url):
        """Return the hidden fields of a page's forms."""
        page = self.get(url).text
        return dict(re.findall(r'<input type="hidden" name="(csrf_token|version)" value="([^"]*)"', page))

    def submit_form(self, url, **form_fields):
        return self.post(url, data=self.get_hidden_fields(url) | form_fields)

    def sign_in(self, email, password=PASSWORD):
        return self.submit_form("/sign-in", email=email, password=password)


class EditorClient(PageClient):
    """Creates an account, signs in to the pages and sends its API token."""

    def __init__(self, app, email, **permissions):
        super().__init__(app)
        db = app.state.service.engine
        pseudosiamese.accounts.add(
            email, password=PASSWORD, all_journals="journals" not in permissions, db=db, **permissions
        )
        self.email = email
        self.headers["Authorization"] = f"Bearer {pseudosiamese.accounts.token(email, db=db)}"
        assert self.sign_in(email).status_code == 303

    def get_json(self, path, **query):
        return self.get(f"/api/{path}", params=query).raise_for_status().json()

    def post_action(self, action, submission_id, **fields):
        target = {"submission": submission_id, "version": self.get_json(f"cases/{submission_id}")["version"]}
        return self.post(f"/api/{action}", json=target | fields)

    def post_verdict(self, submission_id, status, note="Checked.", **fields):
        return (
            self.post_action("verdicts", submission_id, status=status, note=note, **fields)
            .raise_for_status()
            .json()
        )

    def get_queue(self, **filters):
        return {case["lead"]["id"]: case for case in self.get_json("cases", **filters)["cases"]}

    def get_case_member(self, submission_id):
        return self.get_json(f"cases/{submission_id}")["focus"]

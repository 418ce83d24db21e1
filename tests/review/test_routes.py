"""Rules that hold on every route. The routes are read from the application, so new ones are included."""

import csv
import io
import re
from itertools import product

import openpyxl
import pytest
from fastapi.openapi.utils import get_openapi

from pseudosiamese.web.api import case_routes, check_routes, overview_routes, policy_routes
from pseudosiamese.web.api import routes as api
from pseudosiamese.web.pages import accounts, cases, check, documents, overview, policies, queue, sign_in
from tests.review.clients import PageClient, on_both_databases
from tests.review.publisher import (
    BETA_MARKER,
    BETA_SELF_REVIEWED,
    DUPLICATES,
    EDITOR_AUTHORED,
    FORMULA,
    MARKUP,
    SELF_REVIEWED,
)

pytestmark = pytest.mark.slow

ROUTES = [
    (method, re.sub(":path", "", route.path))
    for module in (
        accounts,
        api,
        overview,
        overview_routes,
        check,
        check_routes,
        case_routes,
        cases,
        documents,
        policies,
        policy_routes,
        queue,
        sign_in,
    )
    for route in module.router.routes
    for method in route.methods
]
PUBLIC_PATHS = {"/sign-in", "/setup", "/invitation", "/guest"}
PROTECTED_ROUTES = [(method, path) for method, path in ROUTES if path not in PUBLIC_PATHS]
PATHS_WITHOUT_KEY = {"/", "/next", "/export.{file_format}", "/audit", "/account", "/accounts", "/sign-out"}
PATHS_WITHOUT_KEY |= {"/api/status", "/api/cases", "/api/audit", "/case/new"}
PATHS_WITHOUT_KEY |= {path for _, path in ROUTES if re.search("/overview|/check", path)}
PATHS_WITHOUT_KEY |= {"/watch", "/rules", "/api/watch", "/api/watch/import", "/api/watch/remove"}
PATHS_WITHOUT_KEY |= {"/api/rules", "/api/rules/remove"}


def call_route(client, method, path, key, file_format="csv", data=None, **query):
    """Call a route with the key wherever it takes a submission, a person or a search."""
    url = path.format(submission=key, person=key, file_format=file_format)
    params = {"id": key, "q": key, "status": "all", "code": "none", "attachment": 1} | query
    if path == "/api/case":
        params["number"] = 0
    if (method, path) == ("POST", "/api/case/attachment"):
        return client.post(url, data={"submission": key, "version": "0"}, files={"file": b"Text."})
    if path == "/api/tips":
        return client.post(url, json={"submissions": [key], "note": ""})
    if method == "POST" and path.startswith("/api/"):
        extra = {
            "/api/verdicts": {"status": "explained", "note": "Mine."},
            "/api/notes": {"note": "Mine."},
            "/api/assignments": {"assignee": None},
            "/api/case/add-submissions": {"submissions": [key]},
            "/api/case/remove-submissions": {"submissions": [key]},
            "/api/case/split": {"submissions": [key]},
            "/api/case/merge": {"case_numbers": [1]},
            "/api/case/person": {"person": key},
            "/api/case/remove-person": {"person": key},
            "/api/case/outcome": {"outcome": "rejected"},
            "/api/case/remove-attachment": {"attachment": 1},
        }
        return client.post(url, json={"submission": key, "version": "0"} | extra.get(path, {}))
    return client.request(method, url, params=params, data=data)


def read_cells(response):
    return [cell for row in openpyxl.load_workbook(io.BytesIO(response.content)).active for cell in row]


def extract_text(response):
    """Return a response's text or, for a workbook, the text of its cells."""
    workbook = "spreadsheetml" in response.headers.get("content-type", "")
    return " ".join(str(cell.value) for cell in read_cells(response)) if workbook else response.text


def call_protected_routes(editor, keys):
    """Yield (path, key, response) for each protected route and key. Signing out comes last."""
    form = editor.get_hidden_fields("/account") | {"status": "explained", "note": "Mine.", "version": "0"}
    for (method, path), key in product(
        sorted(PROTECTED_ROUTES, key=lambda route: route[1] == "/sign-out"), keys
    ):
        if key == keys[0] or path not in PATHS_WITHOUT_KEY:
            for file_format in ("csv", "xlsx") if "{file_format}" in path else ("",):
                yield (
                    path,
                    key,
                    call_route(editor, method, path, key, file_format, form if method == "POST" else None),
                )


def test_route_list_matches_application(app):
    def iter_paths(routes):
        for route in routes:
            inner = getattr(route, "original_router", None)
            yield from iter_paths(inner.routes) if inner else [route.path.replace(":path", "")]

    assert set(iter_paths(app.routes)) == {path for _, path in ROUTES} | {"/openapi.json", "/static"}
    openapi_paths = get_openapi(title="review", version="1", routes=app.routes)["paths"]
    assert set(openapi_paths) == {path for _, path in ROUTES if path.startswith("/api/")}


def test_routes_require_authentication(app, editor):
    anonymous_client = PageClient(app)
    form = anonymous_client.get_hidden_fields("/sign-in")
    for (method, path), token in product(ROUTES, ("", "Bearer wrong")):
        anonymous_client.headers["Authorization"] = token
        response = call_route(
            anonymous_client, method, path, SELF_REVIEWED, data=form if method == "POST" else None
        )
        assert not re.search(f"Alpha|{BETA_MARKER}|A-cheat|boss@", response.text), path
        if path.startswith("/api/"):
            assert response.status_code == 401, path
        elif path not in PUBLIC_PATHS:
            assert response.headers["location"].startswith("/sign-in?"), path
    assert [anonymous_client.get(path).status_code for path in ("/openapi.json", "/static/base.css")] == [
        200,
        200,
    ]
    assert editor.get_json(f"cases/{SELF_REVIEWED}")["history"] == []


def test_pages_reject_token_and_api_rejects_session(app, editor):
    token_client = PageClient(app)
    token_client.headers["Authorization"] = editor.headers.pop("Authorization")
    assert (token_client.get("/").status_code, editor.get("/api/cases").status_code) == (303, 401)


def test_forms_require_csrf_token_of_own_session(app, editor):
    other_session_form = PageClient(app).get_hidden_fields("/sign-in")
    for method, path in ROUTES:
        if method == "POST" and not path.startswith("/api/"):
            for form in ({}, other_session_form):
                assert call_route(editor, method, path, SELF_REVIEWED, data=form).status_code == 403, path


@on_both_databases
def test_routes_hide_other_journals(editor, create_editor):
    editor.post_verdict(BETA_SELF_REVIEWED, "waiting", f"About {BETA_MARKER}")
    editor.post_verdict(DUPLICATES[2], "waiting", f"About {BETA_MARKER}")
    editor.post_verdict(DUPLICATES[0], "referred", f"The first copy is {BETA_MARKER}-first.", scope="case")
    editor.post("/api/audit").raise_for_status()
    editor.post(
        "/api/watch", json={"value": f"{BETA_MARKER}-cheat", "reason": BETA_MARKER}
    ).raise_for_status()
    rule = {"journal": f"Beta {BETA_MARKER}", "signals": ["quick_report"], "reason": BETA_MARKER}
    editor.post("/api/rules", json=rule).raise_for_status()
    assert BETA_MARKER in editor.get("/case", params={"id": DUPLICATES[0]}).text

    beta_keys = [BETA_SELF_REVIEWED, DUPLICATES[2], f"{BETA_MARKER}-3", f"{BETA_MARKER}-cheat"]
    restricted_editor = create_editor("alpha@example.org", journals=["Alpha"])
    assert set(restricted_editor.get_queue(status="all")) == {SELF_REVIEWED, EDITOR_AUTHORED, DUPLICATES[0]}
    assert restricted_editor.get_queue(status="all")[DUPLICATES[0]]["submissions"] == 2
    other, absent = (
        restricted_editor.get("/api/cases", params={"journal": name})
        for name in (f"Beta {BETA_MARKER}", "No")
    )
    assert (other.status_code, other.text) == (422, absent.text)
    for path, key, response in call_protected_routes(
        restricted_editor, [DUPLICATES[0], DUPLICATES[1], "both", "example.org", *beta_keys]
    ):
        assert response.status_code < 500, (path, key)
        # A page may repeat the request's key, in its search box and its link to the other language.
        assert BETA_MARKER not in re.sub(rf'(=|q" id="search" value="){key}', "", extract_text(response)), (
            path,
            key,
        )
        if key in beta_keys and not re.search("search|tips", path):
            assert response.status_code == 404, (path, key)


@pytest.mark.parametrize(
    ("email", "permissions"),
    [("a-chief@a-chief.example.org", {}), ("ada@example.org", {"people": ["A-chief"]})],
)
def test_routes_hide_cases_with_conflict_of_interest(editor, create_editor, email, permissions):
    title = editor.get_case_member(EDITOR_AUTHORED)["paper"]["title"]
    conflicted_editor = create_editor(email, administrator=True, **permissions)
    assert set(editor.get_queue()) - set(conflicted_editor.get_queue()) == {EDITOR_AUTHORED}
    assert editor.post_action("assignments", EDITOR_AUTHORED, assignee=email).status_code == 422
    for path, key, response in call_protected_routes(conflicted_editor, ["A-chief-too", EDITOR_AUTHORED]):
        assert title not in extract_text(response), path
        if key == EDITOR_AUTHORED and not re.search("search|tips", path):
            assert response.status_code == 404, path
    assert editor.get_case_member(EDITOR_AUTHORED)["status"] == "open"


def test_pages_escape_markup(create_editor):
    editor = create_editor("boss@example.org", name=MARKUP, administrator=True)
    editor.post_verdict(SELF_REVIEWED, "waiting", MARKUP)
    editor.post("/api/watch", json={"value": "A-cheat", "reason": MARKUP}).raise_for_status()
    editor.post("/api/rules", json={"journal": "Alpha", "signals": ["quick_report"], "reason": MARKUP})
    escaped = set()
    for path, _, response in call_protected_routes(editor, [SELF_REVIEWED, "A-cheat", MARKUP]):
        if "text/html" in response.headers.get("content-type", ""):
            assert not re.search("<svg onload|<marquee>", response.text), path
            assert "default-src 'self'" in response.headers["content-security-policy"]
            escaped |= {path} if "&lt;marquee&gt;" in response.text else set()
    assert escaped >= {"/watch", "/rules"}
    assert escaped >= {"/", "/case", "/case/file", "/case/outside", "/search", "/person", "/accounts"}


def test_exports_escape_formulas(editor):
    response = editor.get("/export.csv")
    assert response.content.startswith(b"\xef\xbb\xbf")
    csv_cells = [cell for row in csv.reader(io.StringIO(response.text)) for cell in row]
    assert f"'{FORMULA} 水稻 {MARKUP}" in csv_cells
    assert not any(cell.startswith("=") for cell in csv_cells)
    workbook = read_cells(editor.get("/export.xlsx"))
    assert f"{FORMULA} 水稻 {MARKUP}" in [cell.value for cell in workbook]
    assert "f" not in {cell.data_type for cell in workbook}


@on_both_databases
def test_routes_handle_invalid_input_without_server_error(editor):
    for query in ({"since": "soon"}, {"status": "shut"}, {"number": "x"}, {"kind": "other"}):
        assert editor.get("/", params=query).status_code == 422
    for query in ({"number": 10**30}, {"number": -1}, {"until": "9999-12-31"}, {"since": "0001-01-01"}):
        assert editor.get("/", params=query).status_code == 200
    for path, key in product(("/case", "/search", "/person"), ("", "%", "\x00", "'--", "稿" * 2000)):
        assert call_route(editor, "GET", path, key).status_code in (200, 404, 422), (path, key)
    assert editor.get_json("search", q="%")["submissions"] == []

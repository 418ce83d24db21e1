"""The publisher as an OpenReview journal, served by a fake of the API."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.systems.publisher import JOURNAL, PEOPLE, REVIEWS, SUBMISSIONS, get_authors

TOKEN, PASSWORD = "fake-token", "fake-password"
PAGE_SIZE = 10
_RECOMMENDATION_LABELS = {
    "accept": "Accept",
    "minor revision": "Leaning Accept",
    "major revision": "Leaning Reject",
    "reject": "Reject",
}


def format_profile_id(row_id):
    return f"~Person{row_id}"


def to_milliseconds(timestamp):
    return int(timestamp.timestamp() * 1000)


def build_content(**fields):
    return {name: {"value": value} for name, value in fields.items()}


def build_reply(submission_id, kind, signature, timestamp, **fields):
    return {
        "id": f"{kind}-{submission_id}-{signature}",
        "invitations": [f"{JOURNAL}/Paper{submission_id}/-/{kind}"],
        "signatures": [signature],
        "tcdate": to_milliseconds(timestamp),
        "content": build_content(**fields),
    }


def build_records():
    notes, edges, groups, profiles = [], [], [{"id": JOURNAL}], []

    def add_edge(invitation, head, tail, **fields):
        edges.append(
            {
                "id": f"e{len(edges):03}",
                "invitation": f"{JOURNAL}/{invitation}",
                "head": head,
                "tail": tail,
                **fields,
            }
        )

    for row_id, person in PEOPLE.items():
        names = [
            {"fullname": "Former name", "username": f"~Former{row_id}"},
            {"fullname": person["name"], "username": format_profile_id(row_id), "preferred": True},
        ]
        positions = [
            {"end": 2019, "institution": {"name": "Earlier College"}},
            {"end": None, "institution": {"name": person["affiliation"], "country": person["country"]}},
        ]
        profile_content = {
            "names": names,
            "history": positions,
            "preferredEmail": "****@" + person["email"].partition("@")[2],
        }
        profiles.append(
            {
                "id": format_profile_id(row_id),
                "tcdate": to_milliseconds(person["registered_at"]),
                "content": profile_content,
            }
        )
        add_edge("-/Preferred_Emails", format_profile_id(row_id), person["email"])
    for submission in SUBMISSIONS:
        row_id, byline = submission["submission_id"], get_authors(submission)
        decision_label = {"accept": "Accept with minor revision", "reject": "Reject"}.get(
            submission["decision"]
        )
        notes.append(
            {
                "id": str(row_id),
                "invitation": f"{JOURNAL}/-/Submission",
                "tcdate": to_milliseconds(submission["submitted_at"]),
                "cdate": 0,
                "content": build_content(
                    title=submission["title"],
                    abstract=submission["abstract"],
                    authors=[person["name"] for person in byline],
                    authorids=[f"~Former{person['person_id']}" for person in byline],
                    assigned_action_editor=format_profile_id(submission["editor_id"]),
                ),
                "details": {
                    "replies": [
                        build_reply(
                            row_id,
                            "Decision",
                            JOURNAL,
                            submission["decided_at"],
                            recommendation=decision_label,
                        )
                    ]
                    if decision_label
                    else []
                },
            }
        )
    for index, review in enumerate(REVIEWS):
        row_id, reviewer, timestamp = (
            review["submission_id"],
            format_profile_id(review["reviewer_id"]),
            review["completed_at"],
        )
        label, responded = (
            "Declined: no time" if review["declined"] else "Accepted",
            to_milliseconds(review["responded_at"]),
        )
        add_edge(
            "Reviewers/-/Invite_Assignment",
            str(row_id),
            reviewer,
            label=label,
            tcdate=to_milliseconds(review["invited_at"]),
            tmdate=responded,
        )
        if not review["declined"]:
            add_edge(
                "Reviewers/-/Assignment",
                str(row_id),
                reviewer,
                tcdate=responded,
                **({"ddate": responded + 10**10} if timestamp else {}),
            )
        if timestamp:
            signature = f"{JOURNAL}/Paper{row_id}/Reviewer_{index:04}"
            groups.append({"id": signature, "members": [reviewer]})
            notes[row_id - 1]["details"]["replies"] += [
                build_reply(
                    row_id,
                    "Review",
                    signature,
                    timestamp,
                    requested_changes=review["text"],
                    audience="Yes",
                    confidence="4: Quite sure of it",
                ),
                build_reply(
                    row_id,
                    "Official_Recommendation",
                    signature,
                    timestamp,
                    decision_recommendation=_RECOMMENDATION_LABELS[review["recommendation"]],
                ),
            ]
    return {"notes": notes, "edges": edges, "groups": groups, "profiles": profiles, "invitations": []}


class FakeOpenReviewServer(HTTPServer):
    """Serves ``records`` in short pages, after sending each (status, headers) of ``queued_errors`` once."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.records, self.queued_errors, self.paths = build_records(), [], []

    def build_response(self, path, query, token):
        if path == "/login":
            return (200, {"token": TOKEN}) if query["password"] == PASSWORD else (400, {"sent": query})
        if token != f"Bearer {TOKEN}":
            return 401, {"message": f"{token} has expired"}
        if path == "/profiles/search":
            return 200, {
                "profiles": [
                    profile for profile in self.records["profiles"] if _is_search_match(profile, query)
                ]
            }
        rows = [
            row
            for row in sorted(self.records[path[1:]], key=lambda row: row["id"])
            if all(row[key] == query[key] for key in ("id", "invitation") if key in query)
            and row["id"].startswith(query.get("prefix", ""))
            and row["id"] > query.get("after", "")
            and ("ddate" not in row or query.get("trash") == "true")
        ]
        if not rows and "after" not in query and "prefix" not in query:
            return 404, {}
        return 200, {path[1:]: rows[int(query.get("offset", 0)) :][:PAGE_SIZE]}


def _is_search_match(profile, query):
    usernames = {name["username"] for name in profile["content"]["names"]}
    emails = set(profile.get("confirmedEmails", []))
    return bool(usernames & set(query.get("ids", [])) or emails & set(query.get("confirmedEmails", [])))


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send_reply(dict(parse_qsl(urlsplit(self.path).query)))

    def do_POST(self):
        self._send_reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _send_reply(self, query):
        self.server.paths.append(self.path)
        if self.server.queued_errors:
            (status, headers), body = self.server.queued_errors.pop(0), {}
        else:
            headers, (status, body) = (
                {},
                self.server.build_response(urlsplit(self.path).path, query, self.headers["Authorization"]),
            )
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass

import socket
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from etl.extract.systems.detection import read_system
from pseudosiamese import ConfigurationError, InputError
from tests.systems.publisher import JOURNAL, PEOPLE, REVIEWS, SUBMISSIONS
from tests.systems.sources.openreview import PASSWORD, build_content, build_reply, to_milliseconds

SOURCE = f"openreview:{JOURNAL}"
DAY = timedelta(days=1)
NOW = datetime(2024, 12, 1, 12, tzinfo=UTC)


@pytest.fixture
def sleep_durations(monkeypatch):
    durations = []
    monkeypatch.setattr("time.sleep", durations.append)
    return durations


def test_client_retries_rate_limits_and_server_errors(load_log, openreview_server, sleep_durations, capsys):
    openreview_server.queued_errors += [(429, {"Retry-After": "1800"}), (502, {}), (500, {})]
    assert len(load_log(SOURCE)["reviews"]) == len(REVIEWS)
    assert sleep_durations == [1800, 2, 4]
    assert "pause of 1800 s" in capsys.readouterr().err


def test_client_raises_after_eight_retries(load_log, openreview_server, sleep_durations):
    openreview_server.queued_errors += [(503, {})] * 20
    with pytest.raises(InputError, match="HTTP 503"):
        load_log(SOURCE)
    assert len(openreview_server.paths) == 1 + 8


def test_client_does_not_follow_redirects(load_log, openreview_server):
    openreview_server.queued_errors.append((302, {"Location": "/elsewhere"}))
    with pytest.raises(InputError, match="HTTP 302"):
        load_log(SOURCE)
    assert len(openreview_server.paths) == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"TOKEN": "s3cret"},
        {"TOKEN": "s3\ncret"},
        {"TOKEN": ""},
        {"TOKEN": "", "USERNAME": "editor", "PASSWORD": "s3cret"},
    ],
)
def test_authentication_error_hides_credentials(load_log, monkeypatch, capsys, settings):
    for name, value in settings.items():
        monkeypatch.setenv(f"OPENREVIEW_{name}", value)
    with pytest.raises(ConfigurationError, match="OPENREVIEW_TOKEN") as error:
        load_log(SOURCE)
    assert "s3" not in str(error.value) + "".join(capsys.readouterr())


def test_client_authenticates_with_password(load_log, monkeypatch):
    for name, value in {"TOKEN": "", "USERNAME": "editor", "PASSWORD": PASSWORD}.items():
        monkeypatch.setenv(f"OPENREVIEW_{name}", value)
    assert len(load_log(SOURCE)["submissions"]) == len(SUBMISSIONS)


def test_unknown_venue_raises(load_log):
    with pytest.raises(InputError, match="Check the venue's id"):
        load_log("openreview:elsewhere")


def test_inaccessible_fields_are_null(load_log, openreview_server):
    openreview_server.records["edges"].clear()
    del openreview_server.records["groups"][1:]
    log = load_log(SOURCE)
    assert log["people"]["email"].isna().all()
    assert log["reviews"]["reviewer_id"].isna().all()
    assert log["reviews"]["text"].count() == sum(bool(review["text"]) for review in REVIEWS)


def test_venue_without_reviews_loads_only_submissions(load_log, openreview_server):
    openreview_server.records["edges"].clear()
    for note in openreview_server.records["notes"]:
        note.update(details={"replies": []}, content=build_content(title="Fen"))
    log = load_log(SOURCE)
    assert [name for name, table in log.items() if len(table)] == ["submissions"]


def test_conference_reads_desk_rejection_withdrawal_and_review(load_log, openreview_server):
    openreview_server.records["groups"][0]["content"] = build_content(submission_id=f"{JOURNAL}/-/Paper")
    notes = openreview_server.records["notes"] = openreview_server.records["notes"][-3:]
    for note in notes:
        note["invitation"] = f"{JOURNAL}/-/Paper"
    notes[0]["content"] |= build_content(venueid=f"{JOURNAL}/Desk_Rejected_Submission")
    notes[1]["details"]["replies"].append(build_reply(23, "Withdrawal", JOURNAL, NOW))
    notes[2]["content"] |= build_content(previous_Marsh_submission_url="https://openreview.net/forum?id=22")
    notes[2]["details"]["replies"] += [
        build_reply(
            24,
            "Official_Review",
            "~Person1",
            NOW,
            rating="5: marginally below the acceptance threshold",
            summary="Thin.",
        ),
        build_reply(24, "Official_Comment", "~Person2", NOW, comment="Not a review."),
    ]
    log = load_log(SOURCE)
    assert list(log["submissions"]["decision"].fillna("open")) == ["reject", "withdrawn", "open"]
    assert log["submissions"]["previous_id"].iloc[2] == "22"
    completed = log["reviews"].dropna(subset="completed_at")
    assert completed[["reviewer_id", "recommendation", "text"]].to_numpy().tolist() == [
        ["~Person1", "major revision", "Thin."]
    ]


def read_venue():
    return read_system(SOURCE, time_zone=None)


def set_replies(server, *replies):
    """Give the last submission these (kind, fields) replies, a day apart, and return its note."""
    note = server.records["notes"][-1]
    note["details"]["replies"] = [
        build_reply(24, kind, f"~Person{index + 1}", NOW + index * DAY, **fields)
        for index, (kind, fields) in enumerate(replies)
    ]
    return note


def read_last_reviews():
    return read_venue()["reviews"].query("submission_id == '24'").set_index("reviewer_id")


def add_edge(server, invitation, tail, **fields):
    edge = {
        "id": f"added{len(server.records['edges'])}",
        "invitation": f"{JOURNAL}/{invitation}",
        "head": "24",
    }
    server.records["edges"].append(edge | {"tail": tail, "tcdate": to_milliseconds(NOW), **fields})


ACCEPT, REJECT = ("Decision", {"decision": "Accept (Poster)"}), ("Decision", {"decision": "Reject"})


@pytest.mark.parametrize(
    ("replies", "decision", "reply_index"),
    [
        ([("Desk_Rejection_Approval", {"approval": "I don't approve the AE's decision."})], None, None),
        ([("Desk_Rejection_Approval", {"approval": "I approve the AE's decision."})], "reject", 0),
        ([("Desk_Rejection", {}), ("Desk_Rejection_Reversion", {})], None, None),
        ([("Desk_Rejection", {}), ("Desk_Rejection_Reversion", {}), REJECT], "reject", 2),
        ([("Withdrawal", {}), ("Withdrawal_Reversion", {}), ACCEPT], "accept", 2),
        ([("Withdrawal", {}), ("Withdrawal_Reversion", {}), ("Withdrawal", {})], "withdrawn", 2),
        ([ACCEPT, ("Withdrawal", {}), ("Withdrawal_Reversion", {})], "accept", 0),
        ([ACCEPT, ("Withdrawal", {})], "withdrawn", 1),
        ([REJECT, ("Withdrawal", {})], "reject", 0),
        ([REJECT, ACCEPT], "accept", 1),
    ],
)
def test_decision_ignores_overturned_replies(openreview_server, replies, decision, reply_index):
    set_replies(openreview_server, *replies)
    actual = read_venue()["submissions"].set_index("submission_id").loc["24"]
    if decision:
        assert (actual["decision"], actual["decided_at"]) == (decision, NOW + reply_index * DAY)
    else:
        assert actual[["decision", "decided_at"]].isna().all()


@pytest.mark.parametrize("is_template", [False, True])
def test_numeric_ratings_take_labels_from_invitation(openreview_server, is_template):
    openreview_server.records["groups"][0]["content"] = build_content(review_rating="merit")
    labels = ["0: Hopeless", "1: Reject", "2: Weak reject", "3: Accept", "4: Superb"]
    options = [{"value": value, "description": label} for value, label in enumerate(labels)]
    edit = {"note": {"content": {"merit": {"value": {"param": {"enum": options}}}}}}
    openreview_server.records["invitations"].append(
        {"id": f"{JOURNAL}/-/Official_Review", "edit": {"invitation": {"edit": edit}}}
        if is_template
        else {"id": f"{JOURNAL}/Paper24/-/Official_Review", "edit": edit}
    )
    set_replies(openreview_server, *(("Official_Review", {"merit": value}) for value in (0, 2.0, 4)))
    actual = read_last_reviews()["recommendation"]
    assert list(actual[["~Person1", "~Person2", "~Person3"]]) == ["reject", "major revision", "accept"]


@pytest.mark.parametrize(
    ("ratings", "other_fields", "expected"),
    [((10, 1), {}, ["accept", "reject"]), ((5, 1), {}, []), ((10, 1), {"soundness": 3}, [])],
)
def test_default_scale_applies_only_to_default_form(
    openreview_server, capsys, ratings, other_fields, expected
):
    set_replies(
        openreview_server, *(("Official_Review", {"rating": value, **other_fields}) for value in ratings)
    )
    assert list(read_last_reviews()["recommendation"].dropna()) == expected
    assert ("no known labels" in capsys.readouterr().err) == (not expected)


@pytest.mark.parametrize(
    ("label", "decision"), [("Invite to Archive", "accept"), ("Not this year", "reject")]
)
def test_venue_settings_name_committees_and_decisions(openreview_server, label, decision):
    openreview_server.records["groups"][0]["content"] = build_content(
        reviewers_name="Committee",
        area_chairs_name="Seniors",
        review_name="Assessment",
        decision_name="Verdict",
        decision_field_name="outcome",
        accept_decision_options=["Invite to Archive"],
    )
    note = set_replies(
        openreview_server, ("Assessment", {"review": "Thin."}), ("Verdict", {"outcome": label})
    )
    del note["content"]["assigned_action_editor"]
    add_edge(openreview_server, "Committee/-/Assignment", "~Person1")
    add_edge(openreview_server, "Seniors/-/Assignment", "~Person7")
    assert list(
        read_venue()["submissions"].set_index("submission_id").loc["24"][["editor_id", "decision"]]
    ) == ["~Person7", decision]
    assert list(read_last_reviews().loc["~Person1", ["invited_at", "text"]]) == [NOW, "Thin."]


def test_archived_invitations_keep_only_declines(openreview_server):
    responded_at, archived_at = to_milliseconds(NOW + DAY), to_milliseconds(NOW + 90 * DAY)
    for tail, label, modified_at in [
        ("~Person1", "Declined", responded_at),
        ("~Person2", "Declined: busy", archived_at),
        ("~Person3", "Invitation Sent", archived_at),
    ]:
        add_edge(
            openreview_server,
            "Reviewers/-/Invite_Assignment",
            tail,
            label=label,
            tmdate=modified_at,
            ddate=archived_at,
        )
    reviews = read_last_reviews()
    assert reviews.loc[["~Person1", "~Person2"], "declined"].all()
    assert list(reviews.loc[["~Person1", "~Person2"], "responded_at"]) == [NOW + DAY, pd.NaT]
    assert "~Person3" not in reviews.index


def test_links_resolve_urls_emails_and_editor_lists(openreview_server):
    openreview_server.records["profiles"][4]["confirmedEmails"] = ["five@uni.example"]
    openreview_server.records["notes"][-1]["content"] |= build_content(
        previous_URL="https://openreview.net/forum?id=3",
        authorids=["Five@uni.example", "unregistered@uni.example"],
        assigned_action_editor="~Former2,~Person1",
    )
    tables = read_venue()
    assert list(tables["submissions"].set_index("submission_id").loc["24"][["previous_id", "editor_id"]]) == [
        "3",
        "~Person2",
    ]
    byline = tables["authorships"].query("submission_id == '24'")["person_id"]
    assert list(byline) == ["~Person5", "unregistered@uni.example"]


@pytest.mark.parametrize(
    ("end", "expected"), [("2019", PEOPLE[1]["affiliation"]), ("present", "Earlier College")]
)
def test_profile_history_accepts_year_as_text(openreview_server, end, expected):
    earlier, later = openreview_server.records["profiles"][0]["content"]["history"]
    earlier["end"], later["end"] = end, 2023
    assert read_venue()["people"].set_index("person_id").loc["~Person1", "affiliation"] == expected


def test_client_retries_failed_connection_once(monkeypatch, sleep_durations):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENREVIEW_BASEURL", f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        with pytest.raises(InputError, match="cannot be reached"):
            read_venue()
    assert sleep_durations == []


def test_submission_type_is_article_type(openreview_server):
    openreview_server.records["notes"][0]["content"] |= build_content(paper_type="Short")
    assert list(read_venue()["submissions"]["article_type"].dropna()) == ["Short"]

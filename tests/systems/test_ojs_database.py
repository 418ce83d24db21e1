import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from sqlalchemy import NullPool, create_engine, make_url
from sqlalchemy.exc import DBAPIError

from etl.extract.systems.database import open_source_database
from etl.extract.systems.detection import read_system
from pseudosiamese import ConfigurationError, InputError, PseudosiameseError
from tests.systems.publisher import PEOPLE, REVIEWS, SUBMISSIONS, TIME_ZONE, to_site_time
from tests.systems.sources.ojs import INVITATION_ACCEPTED, METADATA_EDITED, REVIEW_SUBMITTED, OjsSite
from tests.systems.sources.writers import create_reader_url, write_database

pytestmark = pytest.mark.slow

DAY, SECOND = timedelta(days=1), timedelta(seconds=1)
NOW = datetime(2024, 12, 1, 12)
OPEN_SUBMISSION_ID = 24


def to_utc(local_time):
    return pd.Timestamp(local_time) - pd.Timedelta(hours=8)


def get_submission(log, submission_id):
    return log["submissions"].set_index("submission_id").loc[str(submission_id)]


def add_assignment(site, **row):
    """Invite the first editor to review the open submission."""
    defaults = {"date_assigned": NOW, "date_notified": NOW, "declined": 0, "round": 1}
    return site.add_row(
        "review_assignments", "review_id", submission_id=OPEN_SUBMISSION_ID, reviewer_id=1, **defaults | row
    )


def get_assigned_review(log):
    return log["reviews"].set_index("reviewer_id").loc["1"]


# Decision codes in order, the submission's status, and the expected decision.
DECISION_HISTORIES = {
    3: [
        ([2], 1, "revise"),
        ([3, 16], 1, "revise"),
        ([9], 4, "reject"),
        ([4, 17], 1, None),
        ([1, 7], 1, "accept"),
    ],
    4: [([1], 1, "accept"), ([19], 1, "accept"), ([6, 3], 1, None), ([], 3, "accept")],
    5: [
        ([4], 1, "revise"),
        ([5, 14, 9], 1, "revise"),
        ([8], 4, "reject"),
        ([8, 16], 1, None),
        ([17, 7], 1, "accept"),
    ],
}


@pytest.mark.parametrize("minor_version", DECISION_HISTORIES)
def test_ojs_maps_decision_codes(load_log, minor_version):
    site = OjsSite(minor_version)
    site.tables["edit_decisions"] = []
    for submission_id, (codes, status, _) in enumerate(DECISION_HISTORIES[minor_version], 1):
        site.find_row("submissions", submission_id=submission_id)["status"] = status
        for step, code in enumerate(codes):
            site.add_decision(submission_id, code, NOW + step * DAY)
    log = load_log(site.tables)
    for submission_id, (codes, _, decision) in enumerate(DECISION_HISTORIES[minor_version], 1):
        actual = get_submission(log, submission_id)
        assert actual["decision"] == decision if decision else pd.isna(actual["decision"])
        assert actual["decided_at"] == to_utc(NOW) if decision and codes else pd.isna(actual["decided_at"])


def test_ojs_does_not_read_unmigrated_send_to_review_as_rejection(load_log):
    site = OjsSite(4)
    site.find_row("versions")["date_installed"] = NOW
    site.add_version(3, datetime(2020, 1, 1), current=0)
    site.tables["edit_decisions"] = []
    site.tables["review_rounds"] = [{"submission_id": 21}, {"submission_id": 23}]
    for submission_id, timestamp in [(21, NOW - DAY), (22, NOW - DAY), (23, NOW + DAY)]:
        site.find_row("submissions", submission_id=submission_id)["status"] = 4
        site.add_decision(submission_id, 8, timestamp)
    log = load_log(site.tables)
    assert [get_submission(log, submission_id)["decided_at"] for submission_id in (21, 22, 23)] == [
        pd.NaT,
        to_utc(NOW - DAY),
        to_utc(NOW + DAY),
    ]


@pytest.mark.parametrize("minor_version", [2, 6])
def test_ojs_rejects_unsupported_versions(load_log, minor_version):
    with pytest.raises(InputError, match=rf"is OJS 3\.{minor_version}, and only 3\.3"):
        load_log(OjsSite(minor_version).tables)


@pytest.mark.parametrize(("minor_version", "progress"), [(3, 2), (5, "files")])
def test_ojs_skips_draft_submissions(load_log, minor_version, progress):
    site = OjsSite(minor_version)
    site.find_row("submissions", submission_id=OPEN_SUBMISSION_ID)["submission_progress"] = progress
    log = load_log(site.tables)
    assert len(log["submissions"]) == len(SUBMISSIONS) - 1
    assert str(OPEN_SUBMISSION_ID) not in set(log["events"]["submission_id"])


def test_ojs_new_version_keeps_authors_and_publication_date(load_log):
    site, updated_site = OjsSite(5), OjsSite(5)
    for version_site in (site, updated_site):
        version_site.find_row("publications", submission_id=2).update(status=3, date_published=NOW.date())
    version = updated_site.add_row(
        "publications",
        "publication_id",
        submission_id=2,
        section_id=0,
        status=3,
        date_published=(NOW + 9 * DAY).date(),
    )
    updated_site.find_row("submissions", submission_id=2)["current_publication_id"] = version
    updated_site.add_settings("publication", version, prefix="The", title="Fen", subtitle="a second look")
    for author in [row for row in updated_site.tables["authors"] if row["publication_id"] == 2]:
        updated_site.add_author(
            version, next(person for person in PEOPLE.values() if person["email"] == author["email"].lower())
        )
    log, before = load_log(site.tables, updated_site.tables), load_log(site.tables)
    pd.testing.assert_frame_equal(log["authorships"], before["authorships"])
    assert get_submission(log, 2)["published_at"] == get_submission(before, 2)["published_at"]
    assert get_submission(log, 2)["title"] == "The Fen: a second look"


def test_ojs_does_not_match_authors_with_editor_email_to_editor(load_log):
    site, shared = OjsSite(5), {"given": "Ulla", "email": PEOPLE[1]["email"], "ror": "https://ror.example/1"}
    site.add_row("rors", ror_id=1, ror=shared["ror"], display_locale="sv")
    site.add_settings("ror", 1, locale="sv", name="Kärrets universitet")
    for seq, family in enumerate(["Berg", "Dahl"], 5):
        site.add_author(OPEN_SUBMISSION_ID, shared | {"family": family}, seq)
    log = load_log(site.tables)
    byline = log["authorships"].query(f"submission_id == '{OPEN_SUBMISSION_ID}'").merge(log["people"]).tail(2)
    assert list(byline["name"]) == ["Ulla Berg", "Ulla Dahl"]
    assert list(byline["affiliation"]) == ["Kärrets universitet"] * 2


def test_ojs_matches_submitter_after_email_change(load_log):
    site, submitter = OjsSite(4), SUBMISSIONS[OPEN_SUBMISSION_ID - 1]["submitter_id"]
    site.find_row("users", user_id=submitter)["email"] = "moved@elsewhere.example"
    assert load_log(site.tables)["authorships"].query(f"submission_id == '{OPEN_SUBMISSION_ID}'")[
        "person_id"
    ].iloc[0] == str(submitter)


@pytest.mark.parametrize("accepted_at", [None, NOW + DAY])
def test_ojs_editor_confirmed_review_keeps_only_reviewer_timestamps(load_log, accepted_at):
    site, confirmed_at = OjsSite(3), NOW + (20 * DAY if accepted_at else 60 * SECOND)
    review = add_assignment(
        site, date_confirmed=confirmed_at, date_completed=confirmed_at + SECOND, recommendation=1
    )
    if accepted_at:
        site.add_event(INVITATION_ACCEPTED, OPEN_SUBMISSION_ID, 1, accepted_at, review)
    actual = get_assigned_review(load_log(site.tables))
    assert list(actual[["invited_at", "responded_at"]]) == (
        [to_utc(NOW), to_utc(accepted_at)] if accepted_at else [pd.NaT] * 2
    )
    assert actual["completed_at"] == to_utc(confirmed_at + SECOND)


@pytest.mark.parametrize("actor", [1, 2])
def test_ojs_keeps_fast_review_timestamps_only_if_reviewer_entered_it(load_log, actor):
    site = OjsSite(5)
    review = add_assignment(site, date_confirmed=NOW + 60 * SECOND, date_completed=NOW + 120 * SECOND)
    site.add_event(INVITATION_ACCEPTED, OPEN_SUBMISSION_ID, actor, NOW + 60 * SECOND, review)
    site.add_event(REVIEW_SUBMITTED, OPEN_SUBMISSION_ID, actor, NOW + 120 * SECOND, review)
    assert (
        list(get_assigned_review(load_log(site.tables))[["invited_at", "responded_at"]].notna())
        == [actor == 1] * 2
    )


def test_ojs_ignores_draft_report(load_log):
    site = OjsSite(5)
    site.add_comment(add_assignment(site, date_confirmed=NOW + DAY, recommendation=1), "<p>Notes so far</p>")
    assert get_assigned_review(load_log(site.tables))[["recommendation", "text"]].isna().all()


def test_ojs_report_joins_comments_and_free_text_answers(load_log):
    site = OjsSite(5)
    review = add_assignment(site, date_confirmed=NOW + DAY, date_completed=NOW + 9 * DAY, recommendation=6)
    site.add_comment(review, "<p>For the editor.</p>", viewable=0)
    site.add_comment(review, "<p>For the author.</p>")
    for element, (element_type, response_type, answer) in enumerate(
        [(3, "string", "In the form."), (5, "int", "2"), (4, "object", "[0]")]
    ):
        site.add_row("review_form_elements", review_form_element_id=element, element_type=element_type)
        site.add_row(
            "review_form_responses",
            review_id=review,
            review_form_element_id=element,
            response_type=response_type,
            response_value=answer,
        )
    actual = get_assigned_review(load_log(site.tables))
    assert " ".join(actual["text"].split()) == "For the author. For the editor. In the form."
    assert pd.isna(actual["recommendation"])


def test_ojs_suggested_flag_is_null_unless_journal_collects_suggestions(load_log):
    site = OjsSite(5)
    add_assignment(site)
    assert load_log(site.tables)["reviews"]["suggested_by_author"].isna().all()
    site.add_settings("journal", 1, reviewerSuggestionEnabled="1")
    site.add_row(
        "reviewer_suggestions",
        submission_id=OPEN_SUBMISSION_ID,
        reviewer_id=None,
        email=PEOPLE[1]["email"].upper(),
    )
    reviews = load_log(site.tables)["reviews"]
    assert reviews["suggested_by_author"].notna().all()
    assert list(reviews["reviewer_id"][reviews["suggested_by_author"]]) == ["1"]


def test_ojs_keeps_only_author_edits_after_submission(load_log):
    site, first_submission = OjsSite(5), SUBMISSIONS[0]
    author, submitted = first_submission["submitter_id"], to_site_time(first_submission["submitted_at"])
    site.add_event(METADATA_EDITED, 1, author, submitted - 60 * SECOND)
    site.add_event(METADATA_EDITED, 1, first_submission["editor_id"], NOW)
    site.add_event(METADATA_EDITED, 1, author, NOW + DAY, message="plugins.generic.deposit.done")
    site.add_event(
        METADATA_EDITED, 1, author, NOW + 2 * DAY, message="submission.event.general.metadataUpdated"
    )
    assert list(load_log(site.tables)["events"].query("action == 'edit'")["at"]) == [to_utc(NOW + 2 * DAY)]


def add_session(site, user, ip_address, last_login=NOW, user_agent="Browser"):
    unix_seconds = int(to_utc(NOW).replace(tzinfo=UTC).timestamp())
    times = (
        {"last_activity": unix_seconds + 600}
        if site.minor_version == 5
        else {"created": unix_seconds - 5, "last_used": unix_seconds + 600}
    )
    site.add_row(
        "sessions",
        session_id="never read",
        data="never read",
        user_id=user,
        ip_address=ip_address,
        user_agent=user_agent,
        **times,
    )
    site.find_row("users", user_id=user)["date_last_login"] = last_login


@pytest.mark.parametrize("minor_version", [3, 5])
def test_ojs_drops_impersonated_sessions(load_log, minor_version):
    site = OjsSite(minor_version)
    for user, ip_address in [(3, "192.0.2.3"), (4, "192.0.2.3"), (5, "192.0.2.5"), (6, "192.0.2.6")]:
        add_session(site, user, ip_address)
    add_session(site, 7, "192.0.2.99", last_login=None)
    add_session(site, 8, "192.0.2.99", last_login=NOW - 3 * DAY)
    add_session(site, 1, "192.0.2.99")
    site.add_event(REVIEW_SUBMITTED, OPEN_SUBMISSION_ID, 2, NOW + 300 * SECOND, add_assignment(site))
    events = load_log(site.tables)["events"].dropna(subset="ip")
    assert dict(zip(events["person_id"], events["ip"].str[-1], strict=True)) == {
        "3": "3",
        "4": "3",
        "5": "5",
        "6": "6",
    }
    assert set(events["at"]) == {to_utc(NOW + 600 * SECOND)}


def test_ojs_masks_proxy_ip_address(load_log):
    site = OjsSite(4)
    for user in (3, 4, 25):
        add_session(site, user, "10.0.0.1")
    events = load_log(site.tables)["events"]
    assert (events["at"] == to_utc(NOW + 600 * SECOND)).sum() == 3
    assert events[["ip", "device"]].isna().all(axis=None)


def test_ojs_omits_reviews_if_table_is_absent(tmp_path):
    tables = OjsSite(5).tables
    del tables["review_assignments"]
    url = write_database(f"sqlite:///{tmp_path}/site.db", tables)
    assert set(read_system(url, time_zone=None)) == {"submissions", "people", "authorships", "events"}


def test_ojs_error_names_missing_table_or_column(load_log):
    tables = OjsSite(5).tables
    for row in tables["review_assignments"]:
        del row["declined"]
    with pytest.raises(InputError, match="no column 'declined' in table 'review_assignments'"):
        load_log(tables)
    del tables["edit_decisions"]
    with pytest.raises(InputError, match="no table 'edit_decisions'"):
        load_log(tables)


@pytest.mark.parametrize("server", ["mariadb_url", "postgres_url"])
def test_ojs_needs_no_grant_on_secret_columns(server, request, load_log):
    site = OjsSite(5)
    add_session(site, 3, "192.0.2.3")
    expected = load_log(site.tables)
    for table, rows in load_log(create_reader_url(request.getfixturevalue(server), site.tables)).items():
        pd.testing.assert_frame_equal(rows, expected[table])


@pytest.mark.parametrize("server", ["mariadb_url", "postgres_url"])
def test_ojs_warns_of_denied_optional_table(server, request, capsys):
    tables = read_system(
        create_reader_url(request.getfixturevalue(server), OjsSite(4).tables, ["event_log"]), time_zone=None
    )
    stderr = capsys.readouterr().err
    assert len(tables["submissions"]) == len(SUBMISSIONS)
    assert re.search(r"may not read .*\bevent_log\b", stderr)
    assert not re.search("event_log_settings|reviewer_suggestions|:pw@", stderr)


@pytest.mark.parametrize("server", ["mariadb_url", "postgres_url"])
def test_ojs_raises_for_denied_required_table(server, request):
    with pytest.raises(InputError, match="may not read author_settings"):
        read_system(
            create_reader_url(request.getfixturevalue(server), OjsSite(4).tables, ["author_settings"]),
            time_zone=None,
        )


@pytest.mark.parametrize("server", ["mariadb_url", "postgres_url", None])
def test_source_connection_is_read_only(server, request, tmp_path):
    url = request.getfixturevalue(server) if server else f"sqlite:///{tmp_path}/site.db"
    write_database(url, {"users": [{"user_id": 1}]})
    with open_source_database(url) as database, pytest.raises(DBAPIError, match=r"(?i)read.?only"):
        database._connection.exec_driver_sql("DELETE FROM users")


@pytest.mark.parametrize("server", ["mariadb_url", "postgres_url"])
@pytest.mark.parametrize("password", ["s3cret", "s3@cret", "s3@cr/et"])
def test_connection_error_hides_password(server, password, request, load_log):
    url = make_url(request.getfixturevalue(server))
    with pytest.raises(PseudosiameseError, match="password") as error:
        load_log(f"{url.get_backend_name()}://tester:{password}@127.0.0.1:{url.port}/{url.database}")
    assert "s3" not in str(error.value)
    assert "et@" not in str(error.value)


def restore_sqlite_dump(shared_data, file, *scripts):
    with closing(sqlite3.connect(file)) as connection:
        for script in scripts:
            dump = shared_data / "exports" / "ojs" / script
            connection.executescript(dump.read_text() if script.endswith(".sql") else script)
    return file


def test_ojs_reads_public_excerpts(shared_data, load_log, tmp_path):
    new = load_log(restore_sqlite_dump(shared_data, tmp_path / "3.5.sqlite", "ojs-3.5-excerpt.sql"))
    assert [len(new[name]) for name in ("submissions", "people", "reviews")] == [20, 39 + 6, 36]
    assert new["reviews"]["completed_at"].count() == 6
    assert new["reviews"]["suggested_by_author"].sum() == 9
    assert new["submissions"]["published_at"].count() == 2
    assert new["submissions"]["decision"].value_counts().to_dict() == {"accept": 8, "revise": 1, "reject": 1}
    as_3_3 = "UPDATE versions SET minor = 3; UPDATE submissions SET date_submitted = '2022-08-01 09:00:00'"
    scripts = "ojs-3.5-excerpt.sql", "ojs-3.3-excerpt.sql", as_3_3
    old = load_log(restore_sqlite_dump(shared_data, tmp_path / "3.3.sqlite", *scripts))
    decisions = [log["submissions"].set_index("submission_id")["decision"].sort_index() for log in (old, new)]
    pd.testing.assert_series_equal(*decisions)
    assert old["submissions"]["decided_at"].count() == 10


def test_ojs_reads_public_excerpt_from_mariadb(shared_data, load_log, tmp_path, mariadb_url):
    dump = (shared_data / "exports" / "ojs" / "ojs-3.5-excerpt.sql").read_text()
    with create_engine(mariadb_url, poolclass=NullPool).begin() as connection:
        for statement in filter(str.strip, dump.split(";\n")):
            connection.exec_driver_sql(statement)
    expected = load_log(restore_sqlite_dump(shared_data, tmp_path / "3.5.sqlite", "ojs-3.5-excerpt.sql"))
    for name, table in load_log(mariadb_url).items():
        pd.testing.assert_frame_equal(table, expected[name])


def read_site(site, directory, time_zone=TIME_ZONE):
    return read_system(write_database(f"sqlite:///{directory}/site.db", site.tables), time_zone=time_zone)


def test_ojs_keeps_session_used_days_after_login(tmp_path):
    site = OjsSite(5)
    for user, ip_address, age_days in [
        (3, "192.0.2.3", 2),
        (4, "192.0.2.4", 8),  # Older than any session.
        (1, "192.0.2.1", 2),
        (2, "192.0.2.2", 0),
        (5, "192.0.2.2", 2),  # At the address of an editor.
        (6, "192.0.2.6", 2),  # Two addresses, of which one may be an editor's.
        (6, "192.0.2.66", 2),
    ]:
        add_session(site, user, ip_address, last_login=NOW - age_days * DAY)
    assert set(read_site(site, tmp_path)["events"].dropna(subset="ip")["person_id"]) == {"1", "2", "3"}


def test_ojs_keeps_sessions_of_site_west_of_utc_without_time_zone(tmp_path, capsys):
    site, login_at = OjsSite(4), to_utc(NOW) - timedelta(hours=5)
    for user in (3, 4):
        add_session(site, user, f"192.0.2.{user}", last_login=login_at)
    add_session(site, 5, "192.0.2.99", last_login=login_at - timedelta(hours=2))
    events = read_site(site, tmp_path, time_zone=None)["events"]
    assert set(events.dropna(subset="ip")["person_id"]) == {"3", "4"}
    assert "--time-zone" in capsys.readouterr().err


def test_ojs_user_agent_identifies_device_only_at_one_address(load_log):
    first_night, second_night = OjsSite(5), OjsSite(5)
    for user, host, user_agent in [
        (3, 3, "Stock"),
        (4, 4, "Stock"),
        (5, 5, "Rare"),
        (6, 5, "Rare"),
        (7, 7, "Other"),
    ]:
        add_session(first_night, user, f"192.0.2.{host}", user_agent=user_agent)
    add_session(second_night, 8, "192.0.2.8", user_agent="Other")
    events = load_log(first_night.tables, second_night.tables)["events"]
    assert sorted(events.groupby("device")["person_id"].agg(sorted)) == [["5", "6"], ["7"], ["8"]]


@pytest.mark.parametrize(
    ("minor_version", "accept", "recommend_accept", "recommend_reject"), [(3, 1, 11, 14), (5, 2, 9, 12)]
)
def test_ojs_editor_is_recommender_unless_overruled(
    tmp_path, minor_version, accept, recommend_accept, recommend_reject
):
    site, chief, guest = OjsSite(minor_version), 36, 35
    authors = {submission["submission_id"]: submission["submitter_id"] for submission in SUBMISSIONS}
    # Submission id: recommending editor, recommendation, deciding editor and the expected editor.
    cases = {
        20: (guest, recommend_accept, chief, guest),
        21: (guest, recommend_reject, chief, chief),
        22: (guest, recommend_reject, None, guest),
        23: (guest, recommend_accept, authors[23], authors[23]),
        24: (authors[24], recommend_reject, chief, authors[24]),
    }
    site.tables["edit_decisions"] = []
    for submission_id, (recommender, code, decider, _) in cases.items():
        site.add_decision(submission_id, code, NOW, recommender)
        if decider:
            site.add_decision(submission_id, accept, NOW + DAY, decider)
    editor_ids = read_site(site, tmp_path)["submissions"]["editor_id"].tail(len(cases))
    assert list(editor_ids) == [str(case[-1]) for case in cases.values()]


@pytest.mark.parametrize(
    ("fields", "is_kept"),
    [
        ({}, False),
        ({"date_completed": NOW + DAY}, False),
        ({"declined": 1}, True),
        ({"date_completed": NOW + DAY, "recommendation": 1}, True),
    ],
)
def test_ojs_drops_cancelled_assignment_without_outcome(tmp_path, fields, is_kept):
    site = OjsSite(5)
    add_assignment(site, cancelled=1, date_confirmed=NOW, **fields)
    assert len(read_site(site, tmp_path)["reviews"]) == len(REVIEWS) + is_kept


def test_source_database_repairs_only_doubly_encoded_text(tmp_path, capsys):
    correct = [
        "Universidad Autónoma",
        "Łódź – “Ágata”",
        "北京大学",
        "Москва",
        "NESTLÉ®",
        "SÃO PAULO",
        "« déjà »",
        None,
    ]

    def encode_twice(text):
        return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode())

    garbled = [*map(encode_twice, correct[:4]), encode_twice(encode_twice(correct[0]))]
    url = write_database(
        f"sqlite:///{tmp_path}/site.db", {"texts": [{"text": text} for text in garbled + correct]}
    )
    with open_source_database(url) as database:
        actual = database.read_table("texts", "text")["text"]
    assert list(actual.dropna()) == [*correct[:4], correct[0], *correct[:-1]]
    assert "repaired: 5" in " ".join(capsys.readouterr().err.split())


def test_mysql_authentication_without_cryptography_names_package(mariadb_url, monkeypatch):
    def fail_authentication(*_):
        raise RuntimeError("'cryptography' package is required for sha256_password or caching_sha2_password")

    monkeypatch.setattr("pymysql.connections.Connection._request_authentication", fail_authentication)
    with pytest.raises(ConfigurationError, match=r"pymysql\[rsa\]"):
        read_system(mariadb_url, time_zone=None)


def test_ojs_article_type_prefers_section_to_author(tmp_path):
    site = OjsSite(5)
    site.add_settings("section", 1, identifyType="Review Article")
    for publication_id in (1, 2):
        site.add_settings("publication", publication_id, type="Editorial")
    actual = read_site(site, tmp_path)["submissions"]["article_type"].head(4).fillna("")
    assert list(actual) == ["Review Article", "Editorial", "Review Article", ""]

from datetime import UTC, datetime, timedelta
from itertools import cycle

import pandas as pd
import pytest

from etl.extract.systems.detection import read_system
from etl.extract.systems.rating_scales import map_rating_scale
from pseudosiamese import InputError
from tests.systems.publisher import PEOPLE, SUBMISSIONS
from tests.systems.sources.conferences import (
    build_easychair_files,
    build_hotcrp_files,
    build_log_entry,
    write_files,
)

pytestmark = pytest.mark.slow

NOW, MINUTE = datetime(2024, 12, 1, 12, tzinfo=UTC), timedelta(minutes=1)


def test_easychair_reads_public_sample(shared_data, load_log):
    log = load_log(shared_data / "exports" / "easychair")
    submissions = log["submissions"].set_index("submission_id")
    assert len(submissions) == 1001 - 14
    assert set(submissions["decision"].dropna()) == {"accept", "reject", "withdrawn"}
    names = log["people"].set_index("person_id")["name"]
    assert names[submissions.loc["10", "editor_id"]] == "Melissa Matthews"
    byline = log["authorships"].query("submission_id == '2'")["person_id"]
    assert list(names[byline]) == ["Stephanie Henry", "Charles Mclaughlin", "Anthony Howard", "Jodi Garcia"]
    assert list(names[log["reviews"].query("submission_id == '3'")["reviewer_id"]]) == ["Carrie Stone"]


def test_easychair_keeps_latest_version_by_subreviewer(load_log, tmp_path):
    files = build_easychair_files()
    report = files["review"][0]
    report |= {"reviewer person #": 90, "reviewer first name": "Ulla", "reviewer last name": "Berg"}
    files["review"].insert(0, report | {"version": 2, "text": "Second thoughts."})
    for row in files["review"]:
        row["member #"] = float(row["member #"])
    files["conflict"] = [{"member #": 1, "member name": "", "submission #": 1}]
    log = load_log(write_files(tmp_path, files))
    reviews = log["reviews"].query("submission_id == '1'").set_index("reviewer_id")
    assert len(reviews) == 2
    assert reviews.loc["90", "text"] == "Second thoughts."
    assert log["people"].set_index("person_id").loc["90", "name"] == "Ulla Berg"


def test_easychair_ignores_scores_on_unknown_scale(load_log, tmp_path):
    files = build_easychair_files()
    for report in files["review"]:
        report["scores"] = "Overall evaluation: 2"
    assert load_log(write_files(tmp_path, files))["reviews"]["recommendation"].isna().all()


def test_easychair_reviews_require_committee_file(load_log, tmp_path):
    files = build_easychair_files()
    del files["committee"]
    with pytest.raises(InputError, match=r"committee\.csv"):
        load_log(write_files(tmp_path, files))
    assert len(load_log(tmp_path / "submission.csv")["submissions"]) == len(SUBMISSIONS)


def test_hotcrp_without_log_reads_reports_without_timestamps(load_log, tmp_path):
    files = build_hotcrp_files()
    submissions = [submission | {"reviews": []} for submission in files["rqc"]["papers"]]
    submissions[0] |= {"status": "draft"}
    contact = {
        "paper": 2,
        "title": "",
        "given_name": "Ulla",
        "family_name": "Berg",
        "email": "u@x.example",
        "affiliation": "",
        "iscontact": "nonauthor",
    }
    log = load_log(
        write_files(
            tmp_path,
            {"data": submissions, "reviews": files["reviews"], "authors": [*files["authors"], contact]},
        )
    )
    assert len(log["submissions"]) == len(SUBMISSIONS) - 1
    assert "u@x.example" not in set(log["authorships"]["person_id"])
    assert sorted(log["reviews"]["text"]) == sorted(
        row["Comments for authors"] for row in files["reviews"][2:]
    )
    assert log["reviews"][["invited_at", "completed_at"]].isna().all(axis=None)


@pytest.mark.parametrize(
    "steps",
    [
        [(1, "self-assigned: optional", None, ""), (1, "edited, submitted", None, "")],
        [(2, "assigned: external", 1, ""), (2, "edited, submitted", 1, "")],
        [(2, "assigned: external", 1, ""), (1, "accepted", None, "admin"), (1, "submitted", None, "admin")],
    ],
)
def test_hotcrp_review_assigned_on_entry_has_no_invitation_time(load_log, tmp_path, steps):
    files = build_hotcrp_files()
    for step, (actor, verbs, affected, via) in enumerate(steps):
        files["log"].insert(
            0,
            build_log_entry(
                NOW + step * MINUTE,
                actor,
                24,
                f"Review 900 {verbs}",
                affected,
                via,
                "192.0.2.2" if via else None,
            ),
        )
    log = load_log(write_files(tmp_path, files))
    actual = log["reviews"].set_index("reviewer_id").loc[PEOPLE[1]["email"]]
    assert list(actual[["invited_at", "responded_at", "completed_at"]].notna()) == [False, False, True]
    assert "192.0.2.2" not in set(log["events"]["ip"])


def test_hotcrp_drops_unassigned_reviews_and_edits_by_chairs(load_log, tmp_path):
    files, author = build_hotcrp_files(), SUBMISSIONS[0]["submitter_id"]
    files["log"][:0] = [
        build_log_entry(NOW + MINUTE, 2, 24, "Review 900 unassigned", 1),
        build_log_entry(NOW, 2, 24, "Review 900 assigned: primary", 1),
        build_log_entry(NOW, 2, 1, "Paper edited: title"),
        build_log_entry(NOW, author, 1, "Paper edited: authors")
        | {"date": "2024-12-01 07:00:00 America/New_York"},
    ]
    log = load_log(write_files(tmp_path, files))
    assert PEOPLE[1]["email"] not in set(log["reviews"]["reviewer_id"])
    edits = log["events"].query("action == 'edit'")
    assert edits[["at", "ip"]].to_numpy().tolist() == [
        [pd.Timestamp("2024-12-01 12:00"), f"198.51.100.{author}"]
    ]


def test_hotcrp_joins_files_with_differently_formatted_ids(load_log, tmp_path):
    files = build_hotcrp_files()
    expected = load_log(write_files(tmp_path, files))
    for submission in files["rqc"]["papers"]:
        submission["pid"] = float(submission["pid"])
    for row in files["log"]:
        row["paper"] = row["paper"] and str(row["paper"]).replace("1", "１")
    for name, table in load_log(write_files(tmp_path, files)).items():
        pd.testing.assert_frame_equal(table, expected[name], obj=name)


def test_hotcrp_error_names_malformed_file(load_log, tmp_path):
    files = build_hotcrp_files()
    files["log"][1]["date"] = "12/01/2024 07:00"
    with pytest.raises(InputError, match=r"log\.csv, row 3, column 'date'"):
        load_log(write_files(tmp_path, files))
    (tmp_path / "rqc.json").write_text('[{"pid": 1, "title": "Cut sh')
    with pytest.raises(InputError, match=r"rqc\.json is not JSON"):
        load_log(tmp_path)


def read_files(directory, files):
    return read_system(str(write_files(directory, files)), time_zone=None)


def add_log_entries(files, *steps):
    """Append (actor, action, affected) entries on submission 24, a minute apart."""
    for index, (actor, action, affected) in enumerate(steps):
        files["log"].insert(0, build_log_entry(NOW + index * MINUTE, actor, 24, action, affected))


def test_hotcrp_reads_decisions_of_older_versions(tmp_path):
    files = build_hotcrp_files()
    expected = read_files(tmp_path, files)["submissions"]
    old_statuses = cycle(["rejected", "deskrejected"])
    for record in files["rqc"]["papers"]:
        record["status"] = {"accept": "accepted", "reject": next(old_statuses)}.get(
            record["status"], "submitted"
        )
    for row in files["log"]:
        row["action"] = row["action"].replace("Decision set", "Set decision")
    assert expected["decided_at"].count() == 20
    pd.testing.assert_frame_equal(read_files(tmp_path, files)["submissions"], expected)


ASSIGN, SUBMIT = (2, "Review 900 assigned: primary", 1), (1, "Review 900 edited, submitted: 5 words", None)
OLD_ASSIGN, OLD_REMOVE = ((2, f"{verb} primary review (round R1)", 1) for verb in ("Assigned", "Removed"))
UNSUBMIT = (2, "Review 900 unsubmitted draft: 5 words", 1)


@pytest.mark.parametrize(
    ("steps", "expected_minutes"),
    [
        ([ASSIGN, (2, "Review 900 removed", 1)], []),
        ([ASSIGN, SUBMIT, UNSUBMIT], [(0, None)]),
        ([ASSIGN, SUBMIT, UNSUBMIT, SUBMIT], [(0, 3)]),
        ([OLD_ASSIGN], [(0, None)]),
        ([OLD_ASSIGN, SUBMIT], [(0, 1)]),
        ([OLD_ASSIGN, SUBMIT, (2, "Unsubmitted primary review", 1)], [(0, None)]),
        ([OLD_ASSIGN, (1, "Review 899 accepted", None), OLD_REMOVE], []),
        ([OLD_ASSIGN, OLD_REMOVE, OLD_ASSIGN, SUBMIT], [(2, 3)]),
    ],
)
def test_hotcrp_log_gives_invitation_and_completion_times(tmp_path, steps, expected_minutes):
    files = build_hotcrp_files()
    add_log_entries(files, *steps)
    reviews = read_files(tmp_path, files)["reviews"]
    actual = reviews.loc[reviews["reviewer_id"] == PEOPLE[1]["email"], ["invited_at", "completed_at"]]
    expected = [
        [pd.NaT if minute is None else NOW + minute * MINUTE for minute in row] for row in expected_minutes
    ]
    assert actual.to_numpy().tolist() == expected


def test_hotcrp_unsubmitted_review_clears_stored_completion(load_log, tmp_path):
    files = {"rqc": build_hotcrp_files()["rqc"], "log": []}
    review = {"rid": 900, "reviewer_email": PEOPLE[1]["email"], "modified_at": (NOW + MINUTE).timestamp()}
    files["rqc"]["papers"] = [files["rqc"]["papers"][-1] | {"reviews": [review]}]
    for steps, expected_count in [((ASSIGN, SUBMIT), 1), ((ASSIGN, SUBMIT, UNSUBMIT), 0)]:
        files["log"].clear()
        add_log_entries(files, *steps)
        reviews = load_log(write_files(tmp_path, files), db=tmp_path / ".log.db")["reviews"]
        assert (len(reviews), reviews["completed_at"].count()) == (1, expected_count)


def test_hotcrp_replaces_placeholder_submission_time(tmp_path, capsys):
    files = build_hotcrp_files()
    for record in files["rqc"]["papers"][:2]:
        record |= {"status": "withdrawn", "submitted_at": 1_000_000_000}
    files["log"] = [row for row in files["log"] if row["paper"] != 2]
    tables = read_files(tmp_path, files)
    assert tables["submissions"].iloc[0]["submitted_at"] == SUBMISSIONS[0]["submitted_at"]
    assert not any(
        "2" in set(tables[name]["submission_id"]) for name in ("submissions", "reviews", "authorships")
    )
    assert "no submission time for 2," in capsys.readouterr().err


@pytest.mark.parametrize(
    ("field", "symbols"),
    [
        ({"start": "A", "flip": True}, "DCBA"),
        (
            {
                "start": "W",
                "flip": True,
                "values": ["Reject", "Weak paper", "OK, but I will not champion it", "I will champion it"],
            },
            "ZYXW",
        ),
        ({"values": ["Bottom 50%", "Top 50% but not top 25%", "Top 25% but not top 10%", "Top 5%!"]}, "1234"),
    ],
)
def test_hotcrp_maps_lettered_and_stock_scales(tmp_path, field, symbols):
    files = {"rqc": build_hotcrp_files()["rqc"]}
    expected = read_files(tmp_path, files)["reviews"]["recommendation"]
    files["rqc"]["reviewform"]["OveMer"] |= field
    for record in files["rqc"]["papers"]:
        for review in record["reviews"]:
            review["OveMer"] = symbols[review["OveMer"] - 1]
    assert expected.nunique() == 4
    pd.testing.assert_series_equal(read_files(tmp_path, files)["reviews"]["recommendation"], expected)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Poor", "Fair", "Accept"], {"3": "accept"}),
        (["N/A", "Reject", "Neutral", "Accept", "Superb"], {"2": "reject", "4": "accept", "5": "accept"}),
    ],
)
def test_rating_scale_infers_only_labels_that_position_determines(labels, expected):
    assert map_rating_scale(range(1, len(labels) + 1), labels) == expected

"""A log and the published record of the same papers, and labels from retractions."""

from datetime import datetime

import pandas as pd
import pytest
from sqlalchemy import insert

import pseudosiamese
from db.engine import begin_write, open_database
from db.repositories.editorial_log import LOG_COLUMNS
from db.tables.review import history
from etl.snapshot.editorial_log import EditorialLog
from etl.snapshot.snapshot import Snapshot
from pseudosiamese import InputError, retractions
from tests.ingest.articles import build_article, build_contributor, build_report, write_files

pytestmark = pytest.mark.slow

TITLE = "Nitrogen uptake in boreal peat"
LOG = {
    "submissions": f"""
        submission_id,submitted_at,journal,title,abstract,doi,decision
        S1,2021-02-01 10:00,Soil,Log title,,10.1234/A,accept
        S2,2021-02-02 10:00,Soil,{TITLE}.,Logged abstract,,accept
        S3,2021-02-09 10:00,Soil,Rejected,,,reject
        """,
    "authorships": "submission_id,person_id,position\nS1,P1,1\nS3,P2,1\n",
    "reviews": "submission_id,reviewer_id,completed_at\nS1,R1,2021-03-01\nS3,R1,2021-03-02\n",
}
NOTICE_HEADER = "Record ID,RetractionDate,OriginalPaperDOI,RetractionNature,Reason,\n"


def write_articles(desk):
    details = {"meta": "<abstract><p>Published abstract</p></abstract>", "back": build_report("Open review")}
    return write_files(
        desk,
        build_article("10.1234/a", **details),
        build_article("10.1234/b", title=TITLE, **details),
        build_article("10.1234/c", **details),
    )


def write_notices(desk, *rows):
    path = desk.folder / "notices.csv"
    path.write_text(NOTICE_HEADER + "".join(f"{number},{row},\n" for number, row in enumerate(rows)))
    return path


def assert_cache_matches_tables(desk):
    cached = EditorialLog.load_from_database(open_database(desk.db)).tables_without_text
    for name, rows in desk.log.items():
        columns = [column for column in LOG_COLUMNS[name] if column not in ("abstract", "text")]
        pd.testing.assert_frame_equal(cached[name][columns], rows[columns], obj=name)


@pytest.mark.parametrize(
    ("any_db", "is_log_first"),
    [("sqlite", True), ("sqlite", False), ("postgresql", False)],
    indirect=["any_db"],
)
def test_log_and_articles_join_in_either_order(any_desk, is_log_first):
    desk = any_desk
    sources = [desk.source(**LOG), write_articles(desk)][:: 1 if is_log_first else -1]
    desk.ingest(sources[0])
    first_log = desk.log
    desk.ingest(sources[1])
    assert desk.cells("submissions", "submission_id", "submitted_at", "title", "abstract") == [
        ("S1", "2021-02-01 10:00:00", "Log title", "Published abstract"),
        ("S2", "2021-02-02 10:00:00", f"{TITLE}.", "Logged abstract"),
        ("10.1234/c", "2021-02-04", "A study of 10.1234/c", "Published abstract"),
        ("S3", "2021-02-09 10:00:00", "Rejected", None),
    ]
    assert desk.cells("authorships", "submission_id", "person_id", "added_at", "removed_at") == [
        ("10.1234/c", "Ann Berg (10.1234/c)", None, None),
        ("S1", "P1", None, None),
        ("S2", "Ann Berg (10.1234/b)", None, None),
        ("S3", "P2", None, None),
    ]
    assert desk.column("submissions", "article_type") == [None, None, "research-article", None]
    assert desk.column("submissions", "authors") == [None, "Ann Berg", "Ann Berg", None]
    assert desk.column("reviews", "text") == ["Open review", None, "Open review", None]
    for source in sources:
        load = desk.ingest(source)
        assert load.changed == 0 and not load.retired
    assert_cache_matches_tables(desk)
    pseudosiamese.unload(db=desk.db)
    desk.assert_holds(first_log)


def test_log_with_dois_as_ids_takes_over_articles(desk):
    names = [f"{name} Berg" for name in ("Ann", "Bo", "Cai", "Dov", "Eve")]
    people = pd.DataFrame(
        {"person_id": list("12345"), "name": names, "email": [f"{name[0]}@lu.se" for name in names]}
    )
    byline = "".join(
        build_contributor(row.name, f"<email>{row.email}</email>") for row in people.itertuples()
    )
    details = {
        "people": byline,
        "meta": "<abstract>Published abstract</abstract>",
        "back": build_report("Open"),
    }
    desk.ingest(write_files(desk, *(build_article(f"10.1234/{name}", **details) for name in "abc")))
    rows = "".join(f"10.1234/{name},2020-12-01,soil-code\n" for name in "abc")
    desk.load(submissions="submission_id,submitted_at,journal\n" + rows, people=people)
    assert set("12345") <= set(desk.column("people", "person_id"))
    assert set(desk.cells("submissions", "submitted_at", "journal", "abstract")) == {
        ("2020-12-01", "soil-code", "Published abstract")
    }
    assert len(desk.log["reviews"]) == 3
    assert_cache_matches_tables(desk)


def test_article_with_a_verdict_keeps_its_id(desk):
    desk.ingest(write_articles(desk))
    with begin_write(open_database(desk.db)) as connection:
        connection.execute(
            insert(history).values(
                submission_id="10.1234/a",
                at=datetime(2022, 1, 1),
                action="note",
                revision=1,
                actor="e",
                note="",
                case_id="c",
                status="new",
            )
        )
    desk.load(**LOG)
    assert desk.load(**LOG).changed == 0
    assert desk.cells("submissions", "submission_id", "title")[0] == ("10.1234/a", "Log title")
    assert ("10.1234/a", "P1") in desk.cells("authorships", "submission_id", "person_id")


def test_reloaded_byline_is_replaced_without_a_recorded_change(desk):
    identified = build_contributor("Ann Berg", "<email>ann@lu.se</email>")
    for people in (None, identified, None):
        desk.ingest(write_files(desk, build_article(people=people)))
    assert desk.cells("authorships", "person_id", "added_at", "removed_at") == [("ann@lu.se", None, None)]


def test_published_articles_do_not_accuse_an_editor_of_a_logged_journal(desk):
    from etl.signals.editor.decisions import detect_unreviewed_acceptances
    from etl.signals.editor.patterns import detect_high_acceptance_editors

    ids = pd.Series([f"S{index}" for index in range(600)])
    dates = pd.date_range("2020-01-01", periods=len(ids))
    submissions = pd.DataFrame(
        {
            "submission_id": ids,
            "submitted_at": dates,
            "journal": "Soil",
            "editor_id": [f"E{n % 7}" for n in ids.index],
        }
    )
    desk.load(
        submissions=submissions.assign(
            decision=["accept", "reject", "reject"] * 200, decided_at=dates + pd.Timedelta(days=90)
        ),
        reviews=pd.DataFrame(
            {"submission_id": ids, "reviewer_id": "R" + ids, "completed_at": dates + pd.Timedelta(days=30)}
        ),
    )
    people = build_contributor("Ann Berg") + build_contributor(
        "Ed Handler", attributes='contrib-type="editor"'
    )
    desk.ingest(write_files(desk, *(build_article(f"10.1234/{index}", people=people) for index in range(30))))
    log = EditorialLog.load_from_database(open_database(desk.db))

    def find_accused_ids(snapshot, signal):
        findings = signal.compute_findings(snapshot)
        return snapshot.submission_ids[findings["submission"][findings["surprise"] > 1]].tolist()

    for signal in (detect_high_acceptance_editors, detect_unreviewed_acceptances):
        assert not find_accused_ids(Snapshot(log), signal)
        assert find_accused_ids(Snapshot(dict(log)), signal)  # The same rows without their provenance.


def test_only_retractions_for_mills_or_review_become_dated_labels(desk):
    desk.ingest(write_files(desk, *(build_article(f"10.1234/{name}") for name in "abcdefg")))
    desk.load(labels="submission_id,label\n10.1234/f,clean\n")
    notices = write_notices(
        desk,
        "1/2/2022 0:00,10.1234/A,Expression of concern,Paper Mill;",
        "7/3/2023 0:00,10.1234/A,Retraction,Fake Peer Review;Paper Mill;",
        "7/4/2024 0:00,10.1234/b,Retraction,+Error in Data;+Compromised Peer Review;",
        "7/4/2024 0:00,10.1234/c,Retraction,Concerns/Issues with Peer Review;Taken via Peer Review;",
        "7/4/2024 0:00,10.1234/d,Correction,Paper Mill;",
        "7/4/2024 0:00,10.1234/e,Retraction,Paper Mill;",
        "8/4/2024 0:00,10.1234/e,Reinstatement,",
        "7/4/2024 0:00,10.1234/f,Retraction,Paper Mill;",
        "7/4/2024 0:00,10.9999/other,Retraction,Paper Mill;",
        "7/4/2024 0:00,unavailable,Retraction,Paper Mill;",
    )
    result = retractions.import_csv(notices, db=desk.db)
    assert (result.unusable_count, result.matched_count, result.conflicting_ids) == (1, 6, ["10.1234/f"])
    assert desk.cells("labels", "submission_id", "label", "kind", "labelled_at") == [
        ("10.1234/a", "misconduct", "mill", "2023-07-03"),
        ("10.1234/b", "misconduct", "fake_reviewer", "2024-07-04"),
        ("10.1234/f", "clean", None, None),
    ]
    earlier_log = EditorialLog.load_from_database(open_database(desk.db)).truncate_at(
        pd.Timestamp("2024-01-01")
    )
    assert earlier_log["labels"]["submission_id"].tolist() == ["10.1234/a", "10.1234/f"]
    assert retractions.import_csv(notices, db=desk.db).counts.unchanged == 2
    pseudosiamese.unload(db=desk.db)
    assert desk.column("labels", "label") == ["clean"]


def test_retraction_label_follows_the_log_id_and_a_reinstatement_removes_it(desk):
    desk.ingest(write_articles(desk))
    retractions.import_csv(write_notices(desk, "2023-07-03,10.1234/a,Retraction,Rogue Editor;"), db=desk.db)
    desk.load(**LOG)
    assert desk.cells("labels", "submission_id", "kind") == [("S1", "editor")]
    result = retractions.import_csv(write_notices(desk, "2024-01-05,10.1234/a,Reinstatement,"), db=desk.db)
    assert result.removed_ids == ["S1"] and desk.log["labels"].empty


def test_import_refuses_another_file_or_a_log_without_dois(desk):
    source = desk.source(submissions="submission_id,submitted_at\nS1,2021-01-01\n")
    desk.ingest(source)
    with pytest.raises(InputError, match="OriginalPaperDOI"):
        retractions.import_csv(source / "submissions.csv", db=desk.db)
    with pytest.raises(InputError, match="has a DOI"):
        retractions.import_csv(write_notices(desk, "2023-07-03,10.1234/a,Retraction,Paper Mill;"), db=desk.db)

"""The nightly run and its digest."""

import logging
import re
from datetime import datetime, timedelta
from types import SimpleNamespace

import pandas as pd
import pytest

import pseudosiamese
from db.engine import parse_database_url
from db.locks import acquire_nightly_lock
from pseudosiamese.review.export_alerts import detect_export_alerts
from tests.review.clients import on_both_databases
from tests.review.publisher import DUPLICATES, FORMULA, MARKUP, SELF_REVIEWED

pytestmark = pytest.mark.slow


def test_digest_lists_each_change_once(editor, run_nightly, publisher):
    editor.post_verdict(SELF_REVIEWED, "explained")
    publisher.add_earlier_duplicate(SELF_REVIEWED)
    publisher.add_submission("A-late", 45, author="A-sly", reviewer="A-sly")
    (duplicate,) = (row for row in publisher.rows["submissions"] if row["submission_id"] == DUPLICATES[0])
    publisher.add_submission(
        "A-copy3", 20, author="both", title=duplicate["title"], abstract=duplicate["abstract"]
    )
    first_run = run_nightly(link="https://desk.example.org/")
    table = pd.read_csv(first_run.digest.with_suffix(".csv"), index_col="submission_id")
    assert table["change"].to_dict() == {SELF_REVIEWED: "returned", "A-late": "new", "A-copy3": "changed"}
    assert table.loc[SELF_REVIEWED, "title"] == f"'{FORMULA} 水稻 {MARKUP}"
    assert table.loc[SELF_REVIEWED, "what_is_new"].endswith("arrived after the verdict: A-earlier.")
    page = first_run.digest.read_text("utf-8")
    assert 'href="https://desk.example.org/case?id=A-late"' in page
    assert ("<marquee>" in page, "&lt;marquee&gt;" in page) == (False, True)
    assert (first_run.warnings, first_run.digest.stat().st_mode & 0o077) == ((), 0)

    del publisher.rows["reviews"][40:]
    second_run = run_nightly()
    assert pd.read_csv(second_run.digest.with_suffix(".csv")).empty
    assert "No case is new" in second_run.digest.read_text("utf-8")
    (warning,) = second_run.warnings
    assert warning.startswith("The export has shrunk: reviews has 40 rows")
    assert warning in editor.get("/").text
    assert "A-late" in editor.get_queue()


@pytest.mark.parametrize(
    ("days_old", "added", "unchanged", "expected"),
    [
        (0, 5, 100, []),
        (3, 0, 100, ["stale"]),
        (8, 5, 100, ["stale"]),
        (0, 5, 60, ["shrunk"]),
        (0, 5, 1, []),  # An incremental export.
    ],
)
def test_detect_export_alerts_finds_stale_and_shrunk_exports(days_old, added, unchanged, expected):
    loaded_at, counts = datetime(2025, 3, 1), {"submissions": {"added": added, "unchanged": unchanged}}
    load = SimpleNamespace(loaded_at=loaded_at, newest=loaded_at - timedelta(days_old), counts=counts)
    assert [alert.about for alert in detect_export_alerts(load, [{"submissions": 100}])] == expected


@on_both_databases
def test_nightly_rejects_concurrent_run(db, run_nightly, tmp_path):
    with (
        acquire_nightly_lock(parse_database_url(db)),
        pytest.raises(pseudosiamese.PseudosiameseError, match="already running"),
    ):
        run_nightly()
    assert not (tmp_path / "digests").exists()


def test_nightly_cli_failure_exits_without_traceback(cli, db):
    result = cli("nightly", "no-such-directory", "--db", db)
    assert result.returncode == 1
    assert "no-such-directory" in result.stderr
    assert "Traceback" not in result.stderr


def test_nightly_logs_each_stage(run_nightly, caplog):
    with caplog.at_level(logging.INFO, "pseudosiamese.commands.nightly"):
        run_nightly()
    finished = [message.split()[1] for message in caplog.messages if re.match(r"Stage \w+ finished", message)]
    assert finished == ["ingest", "retention", "score", "digest", "notify", "record", "index"]
    assert "Submissions scored: 67, flagged: 6" in caplog.messages


def test_nightly_logs_failed_stage_with_traceback(db, tmp_path, caplog):
    with (
        caplog.at_level(logging.DEBUG, "pseudosiamese.commands.nightly"),
        pytest.raises(pseudosiamese.PseudosiameseError),
    ):
        pseudosiamese.nightly(tmp_path / "missing", db=db, out=tmp_path / "digests")
    failure, traceback = caplog.records[-2:]
    assert failure.getMessage().startswith("Stage ingest failed")
    assert (traceback.levelno, bool(traceback.exc_info)) == (logging.DEBUG, True)

"""The order of the queue by stage, dates in the journal's time zone, and the spreadsheets."""

import io
from datetime import datetime, timedelta
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pytest
from sqlalchemy import update

from db.engine import begin_write
from db.repositories.loads import write_import_options
from db.tables.editorial_log import submissions
from pseudosiamese.review.permissions import open_read_context
from pseudosiamese.review.reports.nightly_digest import write_digest
from pseudosiamese.review.stages import StageClassifier
from tests.review.clients import on_both_databases
from tests.review.publisher import BETA_SELF_REVIEWED, DUPLICATES, EDITOR_AUTHORED, SELF_REVIEWED, TODAY


def update_submissions(app, **values_by_id):
    with begin_write(app.state.service.engine) as connection:
        for key, values in values_by_id.items():
            connection.execute(update(submissions).where(submissions.c.submission_id == key).values(values))


def test_urgency_orders_submissions_by_nearness_to_publication():
    classifier = StageClassifier(TODAY, frozenset({"dated"}))

    def classify(journal, decision, *days_ago):
        times = (None if days is None else TODAY - timedelta(days) for days in days_ago)
        fields = dict(zip(("submitted_at", "decided_at", "published_at"), times, strict=True))
        return classifier.classify_submission(SimpleNamespace(journal=journal, decision=decision, **fields))

    stages, urgencies = zip(
        classify("dated", "accept", 200, 90, None),
        classify("dated", "accept", 200, 5, -20),
        classify("dated", "revise", 120, 30, None),
        classify("undated", None, 3, None, None),
        classify("undated", "accept", 200, 10, None),
        classify("dated", None, 1500, None, None),
        classify("undated", "accept", 200, 90, None),
        classify("dated", "withdrawn", 9, 5, None),
        strict=True,
    )
    assert list(urgencies) == sorted(set(urgencies))
    assert " ".join(stages) == (
        "awaiting_publication awaiting_publication under_review under_review awaiting_publication"
        " under_review accepted ended"
    )


def test_queue_and_digest_open_with_stoppable_cases(app, editor, tmp_path):
    accepted = {"decision": "accept", "decided_at": TODAY - timedelta(30)}
    published = accepted | {"published_at": TODAY - timedelta(9)}
    values = {SELF_REVIEWED: accepted | {"section": "Special"}, BETA_SELF_REVIEWED: {"decision": "reject"}}
    update_submissions(app, **values, **dict.fromkeys((EDITOR_AUTHORED, *DUPLICATES[:2]), published))
    editor.post_verdict(DUPLICATES[2], "waiting")  # Not the lead, but it keeps its case out of the backlog.
    queue = editor.get_json("cases")
    assert [case["group"] for case in queue["cases"]] == [
        "stoppable",
        "stoppable",
        "backlog",
        "not_published",
    ]
    assert queue["by_group"] == {"stoppable": 2, "backlog": 1, "not_published": 1}
    for filters, expected in (
        ({"stage": "awaiting_publication"}, SELF_REVIEWED),
        ({"section": "special"}, SELF_REVIEWED),
        ({"group": "backlog"}, EDITOR_AUTHORED),
        ({"editor": "name zqx-editor family", "kind": "fake_reviewer"}, BETA_SELF_REVIEWED),
    ):
        assert list(editor.get_queue(**filters)) == [expected]
        assert expected in editor.get("/", params=filters).text
    assert editor.get("/api/cases", params={"editor": "nobody"}).status_code == 422
    with open_read_context(app.state.service) as context:
        digest = write_digest(context, 0, [], tmp_path, None)
    numbers = pd.read_csv(digest.with_suffix(".csv"))["case_number"].unique().tolist()
    assert numbers == [case["case_number"] for case in queue["cases"]]
    page = digest.read_text("utf-8")
    assert page.index("Can still be stopped") < page.index("Published backlog") < page.index(EDITOR_AUTHORED)


@on_both_databases
@pytest.mark.parametrize(
    ("time_zone", "hour", "day"), [("Asia/Shanghai", 22, "2024-03-06"), ("America/Lima", 0, "2024-03-05")]
)
def test_dates_are_in_time_zone_of_journal(app, editor, time_zone, hour, day):
    update_submissions(app, **{SELF_REVIEWED: {"submitted_at": datetime(2024, 3, 5, hour)}})
    with begin_write(app.state.service.engine) as connection:
        write_import_options(connection, None, {"time_zone": time_zone})
        write_import_options(connection, "other", {"time_zone": "Pacific/Honolulu"})
    (case,) = editor.get_queue(since=day, until=day).values()
    assert case["lead"]["submitted_at"] == f"2024-03-05T{hour:02}:00:00"
    for path in ("/", "/case", "/case/file", "/export.csv"):
        text = editor.get(path, params={"id": SELF_REVIEWED}).text
        assert {date for date in ("2024-03-04", "2024-03-05", "2024-03-06") if date in text} == {day}, path


def test_export_has_column_widths_and_chinese_text(editor):
    sheet = openpyxl.load_workbook(io.BytesIO(editor.get("/export.xlsx?language=zh").content)).active
    columns = {column[0].value: column for column in sheet.iter_cols()}
    assert not any(header.isascii() for header in columns)
    assert {cell.value for cell in columns["已标记"][1:]} == {"是"}
    assert "等待决定" in {cell.value for cell in columns["阶段"]}
    assert "Name A-editor Family" in {cell.value for cell in columns["编辑"]}
    (dates,) = (column for column in columns.values() if column[1].is_date)
    assert sheet.column_dimensions[dates[0].column_letter].width >= len("2024-03-05 22:00:00")

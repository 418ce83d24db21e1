import os
import re
from datetime import datetime, timedelta

import pandas as pd
import pytest

from etl.extract.systems.detection import read_system
from pseudosiamese import InputError
from tests.systems.publisher import REVIEWS
from tests.systems.sources.ojs import build_articles_report, build_review_report, write_reports
from tests.systems.sources.writers import write_csv

pytestmark = pytest.mark.slow

DAY = timedelta(days=1)
FIRST, SECOND, _, THIRD = REVIEWS[:4]
QUESTIONS = "<p>Is the design sound?</p>{}<p>What should change?</p>{}<p>Tick all that apply.</p>{}"


@pytest.fixture
def load_reviews(load_log, tmp_path):
    def load_report_reviews(*reviews):
        write_csv(tmp_path / "articles.csv", build_articles_report())
        write_csv(tmp_path / "reviews.csv", build_review_report(reviews=reviews))
        return load_log(tmp_path)["reviews"].sort_values(["submission_id", "completed_at"])

    return load_report_reviews


def assert_logs_equal(log, expected):
    for name, table in log.items():
        pd.testing.assert_frame_equal(table, expected[name], obj=name)


def test_review_report_keeps_repeated_comments_in_first_round(load_reviews):
    second_round = (
        FIRST
        | {"round": 2}
        | {key: FIRST[key] + 90 * DAY for key in ("invited_at", "responded_at", "completed_at")}
    )
    merged = {"cell": "<p>Add a control.</p>; <p>Now fine.</p>"}
    actual = load_reviews(second_round | merged, FIRST | merged)
    assert list(actual["round"]) == [1, 2]
    assert list(actual["text"].notna()) == [True, False]


def test_review_report_drops_form_questions_and_choices(load_reviews):
    answers = (
        "<blockquote>Yes, wholly</blockquote><br>",
        "<blockquote>Cut &quot;a&quot;.<br />\nAdd b.</blockquote>",
        "<ul><li>Clear</li></ul><br>",
    )
    [text] = load_reviews(FIRST | {"cell": QUESTIONS.format(*answers)})["text"]
    assert " ".join(text.split()) == 'Cut "a". Add b.'


def test_review_report_keeps_quotation_in_comment(load_reviews):
    [text] = load_reviews(
        FIRST | {"cell": "<p>They say</p>\n<blockquote>\n<p>all is well</p>\n</blockquote>\n<p>but why?</p>"}
    )["text"]
    assert " ".join(text.split()) == "They say all is well but why?"


def test_review_report_editor_confirmed_review_has_only_completion_time(load_reviews):
    unanswered_form = QUESTIONS.format("", "", "")
    actual = load_reviews(
        *(
            review | {"responded_at": review["completed_at"], "cell": unanswered_form}
            for review in (FIRST, SECOND, THIRD)
        )
    )
    assert actual["completed_at"].count() == 3
    assert actual[["invited_at", "responded_at", "text"]].isna().all(axis=None)


def test_reports_load_separately(load_log, tmp_path):
    articles, reviews = sorted(write_reports(tmp_path).iterdir())
    assert_logs_equal(load_log(articles, reviews), load_log(tmp_path))
    assert load_log(articles)["reviews"].empty


def test_newest_report_takes_precedence(load_log, tmp_path):
    expected = load_log(write_reports(tmp_path))
    older = write_csv(
        tmp_path / "reviews-20240101.csv", build_review_report(reviews=[FIRST | {"completed_at": None}])
    )
    os.utime(older, (2**31, 2**31))
    assert_logs_equal(load_log(tmp_path), expected)


def test_articles_report_falls_back_to_status(load_log, tmp_path):
    header, *rows = build_articles_report()
    first, second = (
        header.index("Editor Decision 1  (Editor 1)"),
        header.index("Editor Decision 2  (Editor 1)"),
    )
    by_another_editor, unreviewed, reopened, draft = rows[:4]
    by_another_editor[second : second + 2] = ["", ""]
    unreviewed[first : second + 2] = ["", datetime(2024, 6, 1, 8), "", ""]
    reopened[second] = "Decline Submission"
    reopened[header.index("Status")] = "Review"
    draft[header.index("Date submitted")] = ""
    actual = load_log(write_csv(tmp_path / "articles.csv", [header, *rows[:4]]))["submissions"]
    assert list(actual["decision"].fillna("open")) == ["reject", "accept", "open"]
    assert list(actual["decided_at"]) == [pd.NaT, pd.Timestamp("2024-06-01"), pd.NaT]


@pytest.mark.parametrize("saved_as", ["day-first.csv", "xlsx", "gb18030.csv"])
def test_reports_load_after_spreadsheet_round_trip(load_log, tmp_path_factory, saved_as):
    expected, directory = (
        load_log(write_reports(tmp_path_factory.mktemp("exported"))),
        tmp_path_factory.mktemp("saved"),
    )
    for name, rows in {"a": build_articles_report("zh"), "b": build_review_report("zh")}.items():
        file = directory / f"{name}.{saved_as}"
        if saved_as == "xlsx":
            pd.DataFrame(rows).to_excel(file, header=False, index=False)
        elif saved_as == "gb18030.csv":
            write_csv(file, [["Report"], [], *rows], "gb18030")
        else:
            write_csv(
                file,
                [
                    [f"{cell:%d/%m/%Y %H:%M}" if isinstance(cell, datetime) else cell for cell in row]
                    for row in rows
                ],
            )
    assert_logs_equal(load_log(directory), expected)


@pytest.mark.parametrize("report", [build_articles_report, build_review_report])
def test_report_with_deleted_column_raises(load_log, tmp_path, report):
    with pytest.raises(InputError, match="moved or deleted"):
        load_log(write_csv(tmp_path / "report.csv", [row[:9] + row[10:] for row in report()]))


@pytest.mark.parametrize("report", [build_articles_report, build_review_report])
def test_report_in_unsupported_language_raises(load_log, tmp_path, report):
    header, *rows = report()
    with pytest.raises(InputError, match="Switch OJS to English"):
        load_log(
            write_csv(tmp_path / "reviews-1.csv", [[name.replace("Date", "Datum") for name in header], *rows])
        )


def read_report(directory, rows):
    return read_system(str(write_csv(directory / "report.csv", rows)), time_zone=None)


def read_edited_article(directory, cells):
    """Return the first submission of an Articles Report, with ``cells`` by header replaced."""
    header, row, *_ = build_articles_report()
    edited = [cells.get(name, cell) for name, cell in zip(header, row, strict=True)]
    return read_report(directory, [header, edited])["submissions"].iloc[0]


@pytest.mark.parametrize(
    "label",
    ["Decline (Pre-review)", "拒绝（初审）", "Rechazar (antes de revisión)", "Recusar (pré-avaliação)"],
)
def test_articles_report_dates_desk_rejection(tmp_path, label):
    cells = {"Editor Decision 2  (Editor 1)": label, "Date decided 2  (Editor 1)": "2024-06-01 08:00:00"}
    assert list(read_edited_article(tmp_path, cells)[["decision", "decided_at"]]) == [
        "reject",
        "2024-06-01 08:00:00",
    ]


@pytest.mark.parametrize(
    ("url", "journal"),
    [
        ("https://press.example/fen/en/dashboard/editorial?workflowSubmissionId=1", "fen"),
        ("https://press.example/ojs/fen/pt_BR/dashboard/editorial?workflowSubmissionId=1", "fen"),
        ("https://press.example/ojs/jm/dashboard/editorial?workflowSubmissionId=1", "jm"),
        ("https://press.example/index.php/es/es/dashboard/editorial?workflowSubmissionId=1", "es"),
        ("https://press.example/fen/workflow/access/1", "fen"),
        ("https://press.example/index.php?journal=fen&page=workflow&op=access", "fen"),
        ("https://fen.example/zh_Hans/dashboard/editorial?workflowSubmissionId=1", "fen.example"),
    ],
)
def test_articles_report_takes_journal_from_url(tmp_path, url, journal):
    assert read_edited_article(tmp_path, {"URL": url})["journal"] == journal


@pytest.mark.parametrize(
    ("status", "action", "is_accepted"),
    [
        *(
            (status, "Send for Review", True)
            for status in ("文本编辑中", "文字编辑中", "已计划", "Edición", "Corrección de originales")
        ),
        *((status, "", True) for status in ("Revisar", "Reworded stage")),
        *((status, "Send for Review", False) for status in ("Revisar", "Reworded stage")),
    ],
)
def test_articles_report_translates_statuses(tmp_path, capsys, status, action, is_accepted):
    cells = {"Status": status, "Editor Decision 1  (Editor 1)": action, "Date decided 2  (Editor 1)": ""}
    assert (read_edited_article(tmp_path, cells)["decision"] == "accept") == is_accepted
    assert ("unknown statuses" in capsys.readouterr().err) == (status == "Reworded stage")


def test_articles_report_editor_is_recommender(tmp_path):
    cells = {
        "Email (Editor 2)": "guest@uni.example",
        "Editor Decision 1  (Editor 2)": "Recommendation: Decline Submission",
        "Date decided 1  (Editor 2)": "2024-02-20 08:00:00",
    }
    assert list(read_edited_article(tmp_path, cells)[["editor_id", "decision"]]) == [
        "guest@uni.example",
        "reject",
    ]


def format_php_csv(rows):
    """Quote as PHP does, which leaves a quotation mark after a backslash undoubled."""
    quoted_rows = (['"' + re.sub(r'(?<!\\)"', '""', str(cell or "")) + '"' for cell in row] for row in rows)
    return "".join(",".join(row) + "\n" for row in quoted_rows)


@pytest.mark.parametrize("is_php", [True, False])
@pytest.mark.parametrize(
    "abstract",
    ['Schr\\"odinger, twice', 'Schr\\"odinger', 'A \\"word\\", "cited"\n湿地', "Ends in \\", 'Ends in \\"'],
)
def test_report_keeps_backslash_before_quotation_mark(tmp_path, abstract, is_php):
    rows = build_articles_report()[:4]
    rows[2][2] = abstract
    file = write_csv(tmp_path / "articles.csv", rows)
    if is_php:
        file.write_text(format_php_csv(rows), encoding="utf-8-sig")
    submissions = read_system(str(file), time_zone=None)["submissions"]
    assert list(submissions["abstract"]) == [row[2] for row in rows[1:]]


@pytest.mark.parametrize(
    "deleted_header", ["Cancelled", "Date Reminded", "Recommendation", "Comments On Submission"]
)
def test_review_report_with_26_columns_loads_only_in_layout_of_3_2(tmp_path, deleted_header):
    rows = build_review_report()
    index = rows[0].index(deleted_header)
    narrow_rows = [row[:index] + row[index + 1 :] for row in rows]
    if deleted_header == "Cancelled":
        assert_logs_equal(read_report(tmp_path, narrow_rows), read_report(tmp_path, rows))
    else:
        with pytest.raises(InputError, match="moved or deleted"):
            read_report(tmp_path, narrow_rows)


def test_review_report_drops_cancelled_assignment_without_outcome(tmp_path):
    header, *rows = build_review_report()
    for row in rows:
        row[header.index("Cancelled")] = "Yes"
    expected_count = sum(bool(review["completed_at"] or review["declined"]) for review in REVIEWS)
    assert len(read_report(tmp_path, [header, *rows])["reviews"]) == expected_count < len(REVIEWS)


def test_articles_report_reads_article_type(tmp_path):
    assert read_edited_article(tmp_path, {"Type": "Editorial"})["article_type"] == "Editorial"

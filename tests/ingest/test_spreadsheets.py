"""Exports with an editorial system's own headers, terms and layouts."""

import re
from pathlib import Path

import openpyxl
import pytest

from pseudosiamese import InputError

SCHOLARONE = """
    Manuscript ID,Manuscript Title,Transmission Date,Editor Full Name,Accept or Reject Final Decision,\
Manuscript Status,Latest Decision Date,Reviewer Person ID,Date Reviewer Invited,Reviewer Invitation Response,\
Date Score Sheet Completed
    J-24-01,Bees,15-Jan-2024,Ed One,,Major Revision,20-Feb-2024,11,16-Jan-2024,Agreed,01-Feb-2024
    J-24-01,Bees,15-Jan-2024,Ed One,,Major Revision,20-Feb-2024,12,16-Jan-2024,Declined,
    J-24-01.R1,Wild bees,01-Mar-2024,Ed One,Accept,Accept,20-Mar-2024,11,02-Mar-2024,Agreed,10-Mar-2024
    J-24-02,Steel,17-Jan-2024,,,Awaiting Admin Processing,,,,,
    J-24-03,Clay,18-Jan-2024,,,Withdrawn,19-Jan-2024,,,,
    draft,Unsent,,,,,,,,,
"""


def test_wide_sheet_is_split_and_revision_ids_become_rounds(desk):
    load = desk.load(report=SCHOLARONE)
    assert load.problems.empty
    expected = [
        ("J-24-01", "2024-01-15", "Wild bees", "Ed One", "accept", "2024-03-20"),
        ("J-24-02", "2024-01-17", "Steel", None, None, None),
        ("J-24-03", "2024-01-18", "Clay", None, "withdrawn", "2024-01-19"),
    ]
    columns = ("submission_id", "submitted_at", "title", "editor_id", "decision", "decided_at")
    assert desk.cells("submissions", *columns) == expected
    assert desk.cells("reviews", "submission_id", "reviewer_id", "round", "declined") == [
        ("J-24-01", "11", "1", "False"),
        ("J-24-01", "11", "2", "False"),
        ("J-24-01", "12", "1", "True"),
    ]
    lines = SCHOLARONE.splitlines()
    assert desk.load(report="\n".join([lines[1], lines[4]])).changed == 0


def test_editorial_manager_corresponding_author_becomes_submitter(desk):
    desk.load(
        export="""
        Manuscript Number,Article Title,Initial Date Submitted,Editorial Status,All Authors,\
Corresponding Author First Name,Corresponding Author Last Name,E-mail Address
        GIGA-D-24-00012R1,Maize,2024-01-15,Completed – Accept,Ann Lee; Bo Wu,Ann,Lee,Ann@uni.edu
        """
    )
    assert desk.cells("submissions", "submission_id", "submitter_id", "authors", "decision") == [
        ("GIGA-D-24-00012", "ann@uni.edu", "Ann Lee; Bo Wu", "accept")
    ]
    assert desk.cells("people", "name", "email") == [("Bo Wu", None), ("Ann Lee", "ann@uni.edu")]


def test_chinese_workbook_merged_cells_apply_to_each_row(desk):
    workbook = openpyxl.Workbook()
    for row in (
        ["稿件统计表"],
        [
            "稿号",
            "标题",
            "作者",
            "投稿时间",
            "录用日期",
            "退稿日期",
            "审稿专家",
            "单位",
            "审回日期",
            "审稿结论",
        ],
        [
            "2024-001",
            "蜜蜂",
            "张三，李四",
            "2024年1月15日",
            "2024年3月1日",
            None,
            "王五",
            "甲大学",
            "2024/2/1",
            "小修",
        ],
        [None] * 6 + ["赵六", "乙大学", "2024/2/2", "修后再审"],
        ["2024-002", "钢铁", "孙七", "2024年1月16日", None, "2024年1月20日"],
    ):
        workbook.active.append(row)
    for column in "ABCDEF":
        workbook.active.merge_cells(f"{column}3:{column}4")
    workbook.save(desk.folder / "导出.xlsx")
    assert desk.ingest(desk.folder / "导出.xlsx").problems.empty
    assert desk.cells("submissions", "authors", "decision", "decided_at") == [
        ("张三; 李四", "accept", "2024-03-01"),
        ("孙七", "reject", "2024-01-20"),
    ]
    assert desk.cells("reviews", "reviewer_id", "recommendation") == [
        ("王五", "minor revision"),
        ("赵六", "major revision"),
    ]
    assert desk.column("people", "affiliation") == ["甲大学", "乙大学"]


def test_submission_cells_are_forward_filled(desk):
    header_row = "稿号,投稿日期,审稿人\n"
    load = desk.load(export=header_row + "A,2024-01-01,王五\n,,赵六\nB,2024-01-02,孙七\n,,王五\n")
    assert desk.cells("reviews", "submission_id", "reviewer_id") == [
        ("A", "王五"),
        ("A", "赵六"),
        ("B", "孙七"),
        ("B", "王五"),
    ]
    assert "2 rows name no submission" in load.warnings[0]
    # If ids are repeated on adjacent rows, a row without an id is rejected.
    load = desk.load(export=header_row + "C,2024-01-03,王五\nC,2024-01-03,赵六\n,,孙七\n")
    assert set(load.set_aside["row"]) == {4}


@pytest.mark.parametrize(
    "headers",
    [
        "Author 1,Author 2,Reviewer 1,Reviewer 1 Recommendation,Reviewer 2,Reviewer 2 Recommendation",
        "第一作者,第二作者,审稿人一,审稿结论一,审稿人二,审稿结论二",
        "Author 1,Author 2,Reviewer,Recommendation,Reviewer,Recommendation",
    ],
)
def test_numbered_author_and_reviewer_columns_are_split(desk, headers):
    rows = "A,2024-01-01,ann,bo,q,Accept,r,Reject\nB,2024-01-02,cy,,r,Accept,,\n"
    assert desk.load(export=f"Manuscript ID,Received,{headers}\n{rows}").problems.empty
    assert desk.column("submissions", "authors") == ["ann; bo", "cy"]
    assert desk.cells("reviews", "submission_id", "reviewer_id", "recommendation") == [
        ("A", "q", "accept"),
        ("A", "r", "reject"),
        ("B", "r", "accept"),
    ]


def test_response_dates_and_revision_numbers_are_mapped(desk):
    desk.load(
        export="""
        Manuscript Number,Revision Number,Date Submitted,Reviewer Name,Date Reviewer Agreed,\
Date Reviewer Declined
        A,0,2024-01-01,q,2024-01-05,
        A,0,2024-01-01,r,,2024-01-06
        A,1,2024-03-01,q,2024-03-05,
        """
    )
    assert desk.column("submissions", "submitted_at") == ["2024-01-01"]
    assert desk.cells("reviews", "reviewer_id", "round", "responded_at", "declined") == [
        ("q", "1", "2024-01-05", "False"),
        ("q", "2", "2024-03-05", "False"),
        ("r", "1", "2024-01-06", "True"),
    ]


@pytest.mark.parametrize(
    ("header", "authors", "authorships"),
    [("Author Person ID", None, ["ann", "bo"]), ("Author Name", "ann; bo", [])],
)
def test_author_rows_become_authorships_or_a_byline(desk, header, authors, authorships):
    desk.load(export=f"Manuscript ID,Submission Date,{header}\nA,2024-01-01,bo\nA,2024-01-01,ann\n")
    assert desk.column("submissions", "authors") == [authors]
    assert desk.column("authorships", "person_id") == authorships


def test_incidental_header_creates_no_reviews(desk):
    load = desk.load(submissions="submission_id,submitted_at,round,text\nA,2024-01-01,2,x\n")
    assert list(load.counts) == ["submissions"]


def test_unknown_headers_produce_draft_and_corrected_mapping_is_stored(desk):
    with pytest.raises(InputError, match="no column for 'submitted_at'") as error:
        desk.load(monday="Manuscript ID,Eingang,Status\nA,2024-01-01,angenommen\n")
    draft = Path(re.search(r"\S+\.toml", str(error.value))[0])
    corrected = draft.read_text().replace('"Eingang" = ""', '"Eingang" = "submissions.submitted_at"')
    draft.write_text(corrected + '[words.decision]\n"angenommen" = "accept"\n')
    desk.load({"mapping": draft}, monday="Manuscript ID,Eingang,Status\nA,2024-01-01,angenommen\n")
    desk.load(tuesday="STATUS,Eingang,Manuscript ID,Title\nAngenommen,2024-01-02,B,Bees\n")
    assert desk.cells("submissions", "decision", "title") == [("accept", None), ("accept", "Bees")]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ('[[sheet]]\nIn = "submissions.submited_at"', "Is it 'submissions.submitted_at'"),
        ('[words.decision]\nja = "yes"', "must be one of: accept"),
        ('timezone = "UTC"', "a setting is 'timezone'"),
        ('date_order = "dmy"', "must be one of: day-first"),
        ("sheet = 3", "cannot be read"),
        ("[[sheet", "cannot be read"),
    ],
)
def test_invalid_mapping_file_raises(desk, mapping, message):
    (desk.folder / "mapping.toml").write_text(mapping)
    with pytest.raises(InputError, match=message):
        desk.load({"mapping": desk.folder / "mapping.toml"}, export=SCHOLARONE)


def test_dry_run_prints_report_and_stores_nothing(desk, cli):
    source = desk.source(export="Paper ID,Received,Status,Fee\nA,2024-01-01,Sehr gut,9\nB,soon,Accept,9\n")
    output = cli("ingest", source, "--db", desk.db, "--dry-run").stdout
    for line in (
        "'Received' -> submissions.submitted_at",
        "not used: 'Fee'",
        "column 'Status': not a known word: row 2 (Sehr gut)",
        "column 'Received': not a date: row 3",
        "self_review: needs",
        "would help most",
    ):
        assert line in output
    assert '"Sehr gut" = ""' in next(desk.folder.glob("mapping-*.toml")).read_text()
    assert not desk.db.exists()
    desk.load(submissions="submission_id,submitted_at\nA,2024-01-01\n")
    log_before = desk.log
    assert desk.load({"dry_run": True}, export=SCHOLARONE).counts["submissions"].added == 3
    desk.assert_holds(log_before)

"""Transfers, revisions, roles and lists of people in ScholarOne, Editorial Manager and CMT exports."""

from textwrap import dedent

import pandas as pd
import pytest

from etl.extract.files.sheets import read_sheets
from etl.extract.mapping.import_options import ImportOptions
from etl.parsing.vocabularies import translate_terms
from pseudosiamese import InputError
from pseudosiamese.commands.ingest import prepare_source
from pseudosiamese.review.reports.load_report import format_load

REVISED_BYLINES = """
    Manuscript ID,Original Submission Date,Submission Date,Author Names,Contact Author Full Name,\
Contact Author Email,Submitting Author Email,Decision,Decision Date
    J-1,2024-01-01,2024-01-01,"Lee, Ann; Roe, Bo","Lee, Ann",ann@u.example,office@j.example,Revise,2024-02-01
    J-1.R1,2024-01-01,2024-03-01,"Fox, Cy; Ann Lee","Lee, Ann",ann@u.example,office@j.example,Accept,
    """
EXPECTED_HISTORY = {
    ("Fox, Cy (J-1)", "1", "2024-03-01", None),
    ("ann@u.example", "2", None, None),
    ("Roe, Bo (J-1)", "2", None, "2024-03-01"),
}
HISTORY_COLUMNS = ("person_id", "position", "added_at", "removed_at")


class CleanedSource:
    """CSV files that were read and cleaned, without a database."""

    def __init__(self, directory, files):
        for name, text in files.items():
            (directory / f"{name}.csv").write_text(dedent(text).lstrip())
        prepared = prepare_source(str(directory), ImportOptions(), None)
        assert not isinstance(prepared.result, str), prepared.result
        self.tables, self.problems = prepared.result.tables, prepared.result.problems

    def get_rows(self, table, *columns):
        return {
            tuple(None if pd.isna(cell) else str(cell).removesuffix(" 00:00:00") for cell in row)
            for row in self.tables[table][list(columns)].astype(object).to_numpy()
        }


@pytest.fixture
def clean_files(tmp_path):
    return lambda **files: CleanedSource(tmp_path, files)


@pytest.mark.slow
def test_byline_history_survives_reloads_and_a_window_without_the_original(desk):
    desk.load(report=REVISED_BYLINES)
    header, _, revision = REVISED_BYLINES.strip().splitlines()
    desk.load(report=f"{header}\n{revision.strip()}\n")
    assert set(desk.cells("authorships", *HISTORY_COLUMNS)) == EXPECTED_HISTORY
    # The first revision's decision date is not the date of acceptance.
    assert desk.cells("submissions", "submitter_id", "decision", "decided_at") == [
        ("office@j.example", "accept", None)
    ]
    assert dict(desk.cells("people", "person_id", "name"))["office@j.example"] is None


@pytest.mark.slow
def test_names_do_not_replace_stored_authors_with_emails(desk):
    desk.load(
        submissions="submission_id,submitted_at\nJ-1,2024-01-01\n",
        authors="Manuscript ID,Author Email\nJ-1,ann@u.example\nJ-1,cy@u.example\n",
    )
    desk.load(report=REVISED_BYLINES)
    assert desk.cells("authorships", "person_id", "removed_at") == [
        ("ann@u.example", None),
        ("cy@u.example", None),
    ]


def test_author_report_supersedes_bylines_and_is_dated_by_invitations(clean_files):
    source = clean_files(
        first="""
        Manuscript Number,Initial Date Submitted,All Authors,Reviewer Name,Date Reviewer Invited
        J-D-24-1,2024-01-01,Ann Lee; Bo Roe,Di Gray,2024-01-05
        J-D-24-1R1,2024-01-01,Ann Lee; Cy Fox,Di Gray,2024-03-02
        """,
        second="""
        Manuscript Number,Revision Number,Author Order,Author Email
        J-D-24-1,0,1,ann@u.example
        J-D-24-1,0,2,bo@u.example
        J-D-24-1,1,1,cy@u.example
        J-D-24-1,1,2,ann@u.example
        """,
    )
    assert source.problems.empty
    assert source.get_rows("authorships", *HISTORY_COLUMNS) == {
        ("cy@u.example", "1", "2024-03-02", None),
        ("ann@u.example", "2", None, None),
        ("bo@u.example", "2", None, "2024-03-02"),
    }


@pytest.mark.parametrize(
    ("headers", "original", "revised", "author_count"),
    [
        ("Author Names", "A. Lee; Bo Roe", '"Bo\nRoe; Ann K. Lee"', 2),
        ("First Author,First Author Institution", "Ann Lee,North", "Bo Roe,East", 1),
        ("Contact Author Email,Submitter Email", "a@u.example,s@u.example", "b@u.example,s@u.example", 1),
    ],
)
def test_respelling_or_a_new_role_holder_is_no_byline_change(
    clean_files, headers, original, revised, author_count
):
    rows = f"J-1,2024-01-01,{original}\nJ-1.R1,2024-03-01,{revised}\n"
    authorships = clean_files(report=f"Manuscript ID,Received,{headers}\n{rows}").tables["authorships"]
    assert authorships[["person_id", "added_at", "removed_at"]].count().tolist() == [author_count, 0, 0]


def test_undated_revisions_yield_the_latest_byline(clean_files):
    source = clean_files(authors="Manuscript ID,Author Email\nJ-1,a@u.example\nJ-1.R1,b@u.example\n")
    assert source.get_rows("authorships", *HISTORY_COLUMNS) == {("b@u.example", None, None, None)}


@pytest.mark.parametrize(
    ("headers", "cells", "expected"),
    [
        ("Editor Full Name,Associate Editor Email", "Ed Orn,ae@j.example", {("Ed Orn", None)}),
        ("Handling Editor,Editor Email", "Ed Orn,ed@j.example", {("Ed Orn", "ed@j.example")}),
        ("Corresponding Author,Contact Author Email", "Ann Lee,bo@u.example", {("Ann Lee", None)}),
        ("通讯作者,通讯作者邮箱", "张三；李四,li@u.example", {(None, "li@u.example")}),
        (
            "Editor Names,Editor Email",
            '"Top, Al(Editor-in-Chief); Orn, Ed(Guest Editor)",al@j.example; ed@j.example',
            {("Orn, Ed", "ed@j.example")},
        ),
        (
            "Author Names,Author Emails",
            "Ann Lee; Bo Roe; Cy Fox,ann@u.example; cy@u.example",
            {(None, "ann@u.example"), (None, "cy@u.example")},
        ),
        (
            "Author Name,Author Email",
            "Ann Lee; Bo Roe,ann@u.example; bo@u.example",
            {("Ann Lee", "ann@u.example"), ("Bo Roe", "bo@u.example")},
        ),
    ],
)
def test_name_is_paired_only_with_its_own_email(clean_files, headers, cells, expected):
    source = clean_files(report=f"Manuscript ID,Received,{headers}\nJ-1,2024-01-01,{cells}\n")
    assert source.get_rows("people", "name", "email") == expected


def test_role_in_brackets_is_not_part_of_the_name(clean_files):
    source = clean_files(
        report="""
        Manuscript ID,Received,Editor Names,Reviewer Full Name
        J-1,2024-01-01,"Orn, Ed(Associate Editor)","Orn, Ed"
        J-2,2024-01-01,"Orn, Ed (Guest Editor)",Wei Li (李伟)
        """
    )
    assert source.get_rows("submissions", "editor_id") == {("Orn, Ed",)}
    assert source.get_rows("people", "name") == {("Orn, Ed",), ("Wei Li (李伟)",)}


@pytest.mark.parametrize(
    ("headers", "cells"),
    [
        ("作者,第一作者单位", "张三；李四,甲大学"),
        ("作者,第一作者,第一作者单位", "张三；李四,张三,甲大学"),
        ("第一作者,第一作者单位,第二作者", "张三,甲大学,李四"),
    ],
)
def test_first_authors_affiliation_is_read(clean_files, headers, cells):
    source = clean_files(report=f"稿号,收稿日期,{headers}\n1,2024-01-01,{cells}\n")
    assert source.get_rows("people", "name", "affiliation") == {("张三", "甲大学"), ("李四", None)}
    assert source.get_rows("authorships", "person_id", "position") == {("张三 (1)", "1"), ("李四 (1)", "2")}


@pytest.mark.parametrize(
    ("headers", "rows"),
    [
        (
            "Reviewer Name,Reviewer Email,Author Preferred Reviewer,Date Reviewer Invited",
            ["Di Gray,di@u.example,Yes,", "Cy Fox,,Yes,"],
        ),
        ("Author Preferred Reviewer", ["Di Gray (di@u.example); Cy Fox"]),
        (
            "Suggested Reviewer 1,Suggested Reviewer 1 Email,Suggested Reviewer 2",
            ["Di Gray,di@u.example,Cy Fox"],
        ),
    ],
)
def test_uninvited_suggestions_are_not_reviews(clean_files, headers, rows):
    lines = [f"Manuscript ID,Received,{headers}", *(f"J-1,2024-01-01,{row}" for row in rows), ""]
    source = clean_files(report="\n".join(lines))
    assert source.get_rows("suggestions", "name", "email") == {("Di Gray", "di@u.example"), ("Cy Fox", None)}
    assert source.tables["reviews"].empty


def test_reviewer_list_beside_an_empty_column_is_split(clean_files):
    source = clean_files(
        report="Paper ID,Received,Reviewers,Reviewer Emails\n1,2024-01-01,Cy Fox; Di Gray,\n"
    )
    assert source.get_rows("reviews", "reviewer_id") == {("Cy Fox",), ("Di Gray",)}


def test_transfer_closes_its_source_and_links_its_target(clean_files):
    source = clean_files(
        report="""
        Publication,Manuscript Number,Initial Date Submitted,Final Disposition Term,\
Date Final Disposition Set,Transferred From
        Bees,B-D-24-1R1,2024-01-01,Transfer,2024-02-01,
        Wasps,W-D-24-1,2024-02-02,,,B-D-24-1R1
        """
    )
    assert source.get_rows("submissions", "journal", "decision", "decided_at", "previous_id") == {
        ("Bees", "reject", "2024-02-01", None),
        ("Wasps", None, None, "B-D-24-1"),
    }


def test_only_steps_of_review_are_open():
    expected = {
        "Awaiting AE Recommendation": "open",
        "Awaiting Decision": "open",
        "Awaiting Production Checklist": "?",
        "Awaiting Assignment to Batch": "?",
        "Pending (transfer)": "?",
        "退稿处理中": "?",
        "Accept (Poster)": "accept",
        "Transferred to Wasps": "reject",
    }
    terms = pd.Series(list(expected), dtype="str")
    assert translate_terms("decision", terms, {}).fillna("?").tolist() == list(expected.values())


@pytest.mark.slow
def test_unknown_status_is_not_open_and_undoes_no_outcome(desk):
    header = "Manuscript ID,Received,Status\n"
    desk.load(report=header + "A,2024-01-01,Accept\nB,2024-01-02,Under Review\n")
    desk.load(report=header + "A,2024-01-01,With typesetter\nB,2024-01-02,Sent elsewhere\n")
    assert desk.column("submissions", "decision") == ["accept", "unrecognized"]


def test_cmt_export_is_read(clean_files):
    source = clean_files(
        Papers="""
        Paper ID,Created,Primary Contact Author Name,Primary Contact Author Email,Authors,Author Emails,\
Track Name,Completed,% Completed,Status,Reviewers,Reviewer Emails,MetaReviewers
        7,8/21/2024 10:06:44 PM -07:00,Ann Lee,ann@u.example,Ann Lee (North (NU))*; Bo Roe (East; West),\
ann@u.example*; bo@u.example,Main,2,100,Accept,Cy Fox (A; B); Di Gray (South),cy@u.example; di@u.example,\
Ed Orn (Mid)
        """
    )
    assert source.problems.empty
    assert source.get_rows("submissions", "submitted_at", "section", "submitter_id", "authors") == {
        ("2024-08-22 05:06:44", "Main", "ann@u.example", "Ann Lee; Bo Roe")
    }
    assert source.get_rows("people", "name", "email", "affiliation") == {
        ("Ann Lee", "ann@u.example", "North (NU)"),
        ("Bo Roe", "bo@u.example", "East; West"),
        ("Cy Fox", "cy@u.example", "A; B"),
        ("Di Gray", "di@u.example", "South"),
        ("Ed Orn", None, "Mid"),
    }
    assert source.get_rows("reviews", "reviewer_id") == {("cy@u.example",), ("di@u.example",)}


def test_excel_2003_xml_is_read_with_omitted_cells(tmp_path):
    def format_cell(text, attributes=""):
        return f'<Cell {attributes}><Data ss:Type="String">{text}</Data></Cell>'

    namespace = "urn:schemas-microsoft-com:office:spreadsheet"
    rows = [
        format_cell("Main", 'ss:MergeAcross="2"'),
        "".join(map(format_cell, ["Paper ID", "Abstract", "Paper Title"])),
        format_cell("007") + format_cell("Bees &amp; wasps", 'ss:Index="3"'),
    ]
    (tmp_path / "Papers.xls").write_text(
        f'<?xml version="1.0"?><Workbook xmlns="{namespace}" xmlns:ss="{namespace}">'
        f'<Worksheet ss:Name="Main"><Table><Row>{"</Row><Row>".join(rows)}</Row></Table></Worksheet>'
        "</Workbook>"
    )
    (sheet,) = read_sheets(tmp_path / "Papers.xls")
    assert sheet.cells.loc[3].dropna().to_dict() == {"Paper ID": "007", "Paper Title": "Bees & wasps"}


def test_back_issues_keep_their_dates(clean_files):
    rows = "".join(f"I{year},2024-05-01,,{year}-06-01\n" for year in range(1920, 2020, 10))
    rows += "decided,2024-05-01,1998-01-05,1998-06-01\ncontradicted,2024-05-01,2024-08-01,2024-01-01\n"
    source = clean_files(submissions="submission_id,submitted_at,decided_at,published_at\n" + rows)
    assert source.problems[["submission_id", "column"]].to_numpy().tolist() == [
        ["contradicted", "published_at"]
    ]
    assert source.tables["submissions"]["published_at"].min() == pd.Timestamp("1920-06-01")


@pytest.mark.parametrize("headers", ["Author Names,Editor Names", "Reviewer Name,Reviewer Email"])
def test_missing_submission_date_is_named(desk, headers):
    with pytest.raises(InputError, match=r"no column for 'submitted_at'.*'Came in' looks like dates"):
        desk.load(report=f"Manuscript ID,Title,{headers},Came in\nJ-1,Bees,Ann Lee; Bo Roe,Ed,2024-01-01\n")


@pytest.mark.slow
def test_report_opens_with_overlooked_columns_and_advises_only_what_is_absent(desk):
    load = desk.load(
        {"dry_run": True},
        report="""
        Manuscript ID,Received,Author Names,Closed,Ruling,Fee,Abstract
        J-1,2024-01-01,Ann Lee,13-Feb-2024,Reject,45000,
        J-1.R1,2024-01-01,Ann Lee,14-Feb-2024,Reject,45000,
        """,
        reviews="submission_id,reviewer_id,text\n",
    )
    title, closed, ruling, blank = format_load(load).splitlines()[:4]
    assert (title, blank) == ("Check first", "")
    assert "'Closed' looks like dates" in closed and "'Ruling' looks like decisions" in ruling
    assert any("reviews.csv has a header but no rows" in warning for warning in load.warnings)
    additions = [advice.addition for advice in load.advice]
    assert any("each author's email" in addition for addition in additions)
    assert not [text for text in additions if "_" in text or "abstract" in text or "text of each" in text]

"""The same tables, saved in any supported file format, load as the same log."""

import gzip
from unittest.mock import patch

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from db.repositories.editorial_log import cast_log
from etl.clean.tables import clean_tables
from etl.extract.files import csv_chunks
from etl.extract.files.sheets import read_sheets
from pseudosiamese import InputError

pytestmark = pytest.mark.slow

CHINESE_HEADERS = {
    "submission_id": "稿号",
    "submitted_at": "投稿日期",
    "decision": "终审结果",
    "text": "审稿意见",
}


def make_csv_writer(
    transform_table=lambda table: table,
    transform_text=lambda text: text,
    extension=".csv",
    compress=bytes,
    encoding="utf-8",
    **csv_options,
):
    def write_tables(directory, tables):
        for name, table in tables.items():
            content = transform_text(transform_table(table).to_csv(index=False, **csv_options))
            (directory / f"{name}{extension}").write_bytes(compress(content.encode(encoding)))
        return directory

    return write_tables


def make_date_converter(convert):
    return lambda table: table.assign(
        **{name: convert(table[name]) for name in table.select_dtypes("datetime")}
    )


def write_workbook(directory, tables):
    with pd.ExcelWriter(directory / "export.xlsx") as workbook:
        pd.DataFrame({"About": ["Exported for the integrity desk"]}).to_excel(workbook, sheet_name="Notes")
        for name, table in tables.items():
            table.to_excel(workbook, sheet_name=name.title(), index=False, startrow=2, startcol=1)
            workbook.sheets[name.title()].write(0, 0, "Quarterly export")
    return directory / "export.xlsx"


def write_parquet(directory, tables):
    for name, table in tables.items():
        convert_to_tokyo_time = make_date_converter(
            lambda times: times.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
        )
        convert_to_tokyo_time(table).to_parquet(directory / f"{name}.parquet")
    return directory


WRITERS = {
    "semicolons": make_csv_writer(sep=";", transform_text=lambda text: "sep=;\n" + text),
    "gzipped TSV": make_csv_writer(sep="\t", extension=".TSV.gz", compress=gzip.compress),
    "BOM and CRLF": make_csv_writer(
        encoding="utf-8-sig", transform_text=lambda text: text.replace("\n", "\r\n")
    ),
    "Excel's Unicode text": make_csv_writer(sep="\t", extension=".txt", encoding="utf-16"),
    "Chinese Windows": make_csv_writer(
        lambda table: table.rename(columns=CHINESE_HEADERS).assign(
            备注="由编辑部从采编系统导出，仅供学术诚信核查使用"
        ),
        encoding="gb18030",
        date_format="%Y年%m月%d日 %H:%M:%S",
    ),
    "title and empty rows": make_csv_writer(
        transform_text=lambda text: f"Export, all journals\n\n,,\n{text}\n,,\n\n"
    ),
    "letter case": make_csv_writer(
        lambda table: table.rename(columns=lambda name: f" {name.upper().replace('_', ' ')}")
    ),
    "day first": make_csv_writer(date_format="%d/%m/%Y %H:%M:%S"),
    "month first": make_csv_writer(date_format="%m/%d/%y %I:%M:%S %p"),
    "Excel's day numbers": make_csv_writer(
        make_date_converter(lambda times: (times - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1))
    ),
    "offsets": make_csv_writer(
        make_date_converter(lambda times: times.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"))
    ),
    "repeated and shuffled": make_csv_writer(
        lambda table: pd.concat([table, table[::3]]).sample(frac=1, random_state=1)
    ),
    "workbook": write_workbook,
    "Parquet": write_parquet,
}


def test_ingest_matches_in_memory_cleaning(publisher, publisher_log):
    for name, table in cast_log(clean_tables(publisher).tables).items():
        pd.testing.assert_frame_equal(publisher_log[name], table, obj=name)


@pytest.mark.parametrize("file_format", WRITERS)
def test_every_file_format_stores_the_same_log(file_format, desk, publisher, publisher_log):
    assert desk.ingest(WRITERS[file_format](desk.source(), publisher)).problems.empty
    desk.assert_holds(publisher_log)


def test_scores_do_not_depend_on_row_order_or_duplicates(desk, publisher, publisher_scores):
    desk.ingest(WRITERS["repeated and shuffled"](desk.source(), publisher))
    pd.testing.assert_frame_equal(desk.scores, publisher_scores, check_exact=True)


def test_local_times_with_time_zone_store_the_same_log(desk, publisher, publisher_log):
    convert_to_local_time = make_date_converter(
        lambda times: times.mask(times != times.dt.normalize(), times + pd.Timedelta(hours=8))
    )
    desk.ingest(make_csv_writer(convert_to_local_time)(desk.source(), publisher), time_zone="Asia/Shanghai")
    desk.assert_holds(publisher_log)


def test_workbook_ids_keep_leading_zeros(desk):
    workbook = openpyxl.Workbook()
    for row in (
        ["submission_id", "submitted_at"],
        ["007", "2024-01-01"],
        [42, "2024-01-02"],
        [43, "2024-01-03"],
    ):
        workbook.active.append(row)
    workbook.active["A3"].number_format = "00000"
    workbook.save(desk.folder / "submissions.xlsx")
    desk.ingest(desk.folder / "submissions.xlsx")
    assert desk.column("submissions", "submission_id") == ["007", "00042", "43"]


def test_ragged_rows_are_padded_or_rejected_with_their_row_numbers(desk):
    load = desk.load(
        submissions='Export\n\nsubmission_id,submitted_at,title\na,2024-01-01,"two\nlines"\n\nb,2024-01-02\n'
        "c,2024-01-03,one, two\nsubmission_id,submitted_at,title\nd,never,t\ne,2024-01-04,t,,\n"
    )
    assert desk.cells("submissions", "submission_id", "title") == [
        ("a", "two\nlines"),
        ("b", None),
        ("e", "t"),
    ]
    assert load.set_aside["row"].tolist() == [7, 9]


CELLS = ['"two\nlines"', '"say ""no""\r\n,"', '5" disk', " padded ", "张伟", "", "one,too many"]


@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=2), min_size=20, max_size=40),
    st.integers(100, 200),
    st.sampled_from(["utf-8", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_chunked_read_equals_whole_file_read(tmp_path_factory, rows, chunk_size, encoding, newline):
    lines = [
        "submission_id,title,abstract",
        *(f"{index},{','.join(row)}" for index, row in enumerate(rows)),
        "",
    ]
    file = tmp_path_factory.mktemp("chunks") / "submissions.csv"
    file.write_bytes(newline.join(lines).encode(encoding))
    [whole] = read_sheets(file)
    with patch.object(csv_chunks, "CHUNK_CHARACTERS", 2 * chunk_size):
        [chunked] = read_sheets(file)
    pd.testing.assert_frame_equal(chunked.cells, whole.cells)
    assert chunked.malformed_rows == whole.malformed_rows
    assert len(whole.cells) + len(whole.malformed_rows) == len(rows)


def test_unclosed_quote_in_later_chunk_reports_file_row_number(desk, monkeypatch):
    monkeypatch.setattr(csv_chunks, "CHUNK_CHARACTERS", 200)
    rows = "".join(f'{number},2024-01-01,"é\nb"\n' for number in range(100))
    with pytest.raises(InputError, match="row 102: a quotation mark"):
        desk.load(submissions=f'submission_id,submitted_at,title\n{rows}last,2024-01-01,"open\n{rows}')


def test_truncated_last_row_is_rejected(desk):
    load = desk.load(submissions="submission_id,submitted_at,title\na,2024-01-01,t\nb,2024-01-2")
    assert load.set_aside["reason"].tolist() == ["the file ends in the middle of this row"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "submissions.csv",
            b'submission_id,submitted_at,title\na,2024-01-01,"x\nb,2024-01-01,y\n',
            "row 2: a quot",
        ),
        (
            "submissions.csv",
            b"submission_id,title\na,t\n",
            "submissions.csv has no column for 'submitted_at'",
        ),
        (
            "submissions.csv",
            b"submission_id,submitted_at,title,Title\na,2024-01-01,x,y\n",
            "two columns called",
        ),
        ("submissions.csv", bytes(range(256)), "submissions.csv cannot be read"),
        ("submissions.csv", b"", "first load needs submissions"),
        ("submissions.csv", b"submission_id,submitted_at\n", "first load needs submissions"),
        (
            "submissions.csv",
            b"submission_id,submitted_at\na,never\n",
            "row 2, column 'submitted_at': not a date",
        ),
        ("submissions.csv.gz", gzip.compress(b"submission_id,submitted_at\n" * 99)[:-20], "cannot be read"),
        ("submissions.xlsx", b"PK\x03\x04 cut short", "cannot be read"),
        ("submissions.xls", b"<html><table><tr><td>1</td></tr></table></html>", "is a web page"),
        ("submissions.parquet", b"PAR1 cut short", "cannot be read"),
        ("reviews.csv", b"submission_id,round\na,1\n", "first load needs submissions"),
        ("notes.pdf", b"%PDF", "holds no table"),
    ],
)
def test_unusable_file_raises_and_creates_no_database(desk, name, content, message):
    (directory := desk.source()).joinpath(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        desk.ingest(directory)
    assert not desk.db.exists()

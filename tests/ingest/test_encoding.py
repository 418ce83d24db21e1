"""Detection of the encoding of CSV files."""

import pytest

from etl.extract.files import encoding as encoding_module
from etl.extract.files.sheets import read_sheets
from pseudosiamese import InputError

HEADER = "submission_id,submitted_at,title\r\n"
TITLES = [
    ("gb18030", "基于深度学习的图像识别方法研究"),
    ("gb18030", "张伟"),
    ("gb18030", "刘䶮的睡眠时间研究"),
    ("big5", "臺灣地區蜜蜂族群的變遷"),
    ("cp932", "ミツバチの行動に関する研究"),
    ("cp949", "꿀벌의 행동에 관한 연구"),
    ("cp874", "พฤติกรรมของผึ้งในประเทศไทย"),
    ("cp1250", "Wpływ światła na zachowanie pszczół"),
    ("cp1251", "Поведение пчёл зимой"),
    ("cp1252", "Müller’s “café” – São Paulo"),
    ("cp1252", "José Müller"),
    ("cp1252", "Größe und Maß"),
    ("cp1252", "Crohn’s disease"),
    ("cp1253", "Η συμπεριφορά των μελισσών"),
    ("cp1254", "Arıların kış davranışı ve sağlığı"),
    ("cp1255", "התנהגות הדבורים בחורף"),
    ("cp1256", "سلوك النحل في الشتاء"),
    *(
        (encoding, title)
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
        for title in ("Bees", "李", "±5°")
    ),
]


def write_csv(directory, title, encoding, ascii_row_count=0):
    rows = "".join(f"{number},2024-01-01,An ordinary English title\r\n" for number in range(ascii_row_count))
    file = directory / "submissions.csv"
    file.write_bytes(f"{HEADER}{rows}last,2024-01-02,{title}\r\n".encode(encoding))
    return file


@pytest.mark.parametrize("ascii_row_count", [0, 9_000])
@pytest.mark.parametrize(("encoding", "title"), TITLES)
def test_encoding_is_detected_from_one_cell(tmp_path, encoding, title, ascii_row_count):
    [sheet] = read_sheets(write_csv(tmp_path, title, encoding, ascii_row_count))
    assert sheet.cells["title"].iloc[-1] == title
    assert bool(sheet.notes) == (not encoding.startswith("utf"))


@pytest.mark.parametrize(
    ("title", "encoding", "encoding_option", "expects_warning"),
    [
        ("José Müller", "cp1252", None, True),
        ("李", "utf-8", None, False),
        ("李", "gbk", "gbk", False),
        ("李", "utf-8", "gbk", False),
        ("李", "utf-16", "gbk", False),
        ("Привет", "koi8-r", "koi8-r", False),
    ],
)
def test_encoding_option_applies_unless_file_is_unicode(
    desk, title, encoding, encoding_option, expects_warning
):
    load = desk.ingest(write_csv(desk.folder, title, encoding), encoding=encoding_option)
    assert desk.column("submissions", "title") == [title]
    assert any("was read as" in warning for warning in load.warnings) == expects_warning


@pytest.mark.parametrize("title", ["Bees\0", "蜜蜂\0", "蜜蜂\x1a"])
def test_utf8_file_with_control_character_is_read(tmp_path, title):
    [sheet] = read_sheets(write_csv(tmp_path, title, "utf-8"))
    assert sheet.cells["title"].tolist() == [title.rstrip("\0")]


def test_sample_skips_ascii_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding_module, "SAMPLE_BYTES", 200)
    [sheet] = read_sheets(write_csv(tmp_path, "Поведение пчёл зимой", "cp1251", ascii_row_count=100))
    assert sheet.cells["title"].iloc[-1] == "Поведение пчёл зимой"


def test_encoding_change_after_sample_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding_module, "SAMPLE_BYTES", 200)
    rows = "a,2024-01-01,é\r\n" * 100
    file = tmp_path / "submissions.csv"
    file.write_bytes((HEADER + rows).encode() + rows.encode("cp1252"))
    with pytest.raises(InputError, match="Save it as CSV UTF-8"):
        read_sheets(file)


def test_unknown_encoding_name_raises(tmp_path):
    with pytest.raises(InputError, match="cannot be read as klingon text"):
        read_sheets(write_csv(tmp_path, "José Müller", "cp1252"), "klingon")

"""Parsing and normalization of single cells."""

from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.clean.tables import clean_tables
from pseudosiamese import InputError

REQUIRED_VALUES = {
    "submissions": {"submitted_at": "2001-01-01"},
    "people": {},
    "reviews": {},
    "events": {"at": "2020-01-01", "action": "login"},
    "labels": {},
}


def clean_column(target, cells, **options):
    """Return the cleaned values of the column ``target``, and the whole ``CleanedTables``."""
    table, column = target.split(".")
    key = "person_id" if table in ("people", "events") else "submission_id"
    frame = pd.DataFrame(
        {key: [f"x{index}" for index in range(len(cells))], **REQUIRED_VALUES[table], column: cells}
    )
    cleaned = clean_tables({table: frame}, **options)
    return [None if pd.isna(cell) else cell for cell in cleaned.tables[table][column]], cleaned


DATE_FORMATS = {
    "2024-03-25": """2024-3-25|2024/03/25|2024.3.25.|25/03/2024|3/25/2024|25.03.24|25-Mar-2024|25-Mar-24
        |25Mar2024|March 25, 2024|Mon, 25th March 2024|2024年3月25日
        |２０２４年０３月２５日|20240325|45376|45376.0""",
    "2024-03-25 14:30": """2024-03-25T14:30|2024-03-25 14:30:00Z|2024-03-25T22:30:00+08:00|45376.604166667
        |2024-03-25 09:00:00 -0530|3/25/2024 2:30 PM|Mar 25 2024 2:30PM|25/03/2024 14.30
        |2024年3月25日 14时30分
        |2024/3/25 下午 2:30:00|25-Mar-2024 10:30 EDT|Mon, 25 Mar 2024 15:30:00 +0100
        |Mon Mar 25 14:30:00 UTC 2024|1711377000|1711377000000
        |20240325T143000Z|2024-03-25 14:30:00.000000000|2024-03-25 22:30 GMT+8""",
    "2024-03-25 00:05": "3/25/2024 12:05 AM",
    "2024-02-29": "2024-02-29",
}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [(cell.strip(), expected) for expected, cells in DATE_FORMATS.items() for cell in cells.split("|")],
)
def test_date_formats_are_parsed(cell, expected):
    assert clean_column("submissions.decided_at", [cell])[0] == [pd.Timestamp(expected)]


def test_impossible_dates_are_blanked_and_reported():
    reasons = {
        "2023-02-29": "not a date",
        "2024-13-45": "not a date",
        "2024-03-25 25:61": "not a date",
        "2024-03": "not a date",
        "soon": "not a date",
        "2204-03-25": "in the future",
        "9999-12-31": "in the future",
        "1970-01-01": "too long ago to be true",
        "0202-03-25": "too long ago to be true",
        "2000-12-31": "before submitted_at",
    }
    values, cleaned = clean_column("submissions.decided_at", [*reasons, "2024-03-25"])
    assert values == [None] * len(reasons) + [pd.Timestamp("2024-03-25")]
    assert dict(zip(cleaned.problems["cells"], cleaned.problems["reason"], strict=True)) == reasons


def test_date_only_decision_on_submission_day_is_valid():
    rows = pd.DataFrame(
        {"submission_id": ["a"], "submitted_at": "2024-03-25 15:00", "decided_at": "2024-03-25"}
    )
    assert clean_tables({"submissions": rows}).problems.empty


def test_time_zone_shifts_only_times_without_offset():
    cells = ["2024-07-01 08:00", "1/13/2024 8:00", "2024-07-01", "2024-07-01T08:00Z", "2024-11-03 01:30"]
    expected = ["2024-07-01 12:00", "2024-01-13 13:00", "2024-07-01", "2024-07-01 08:00", "2024-11-03 05:30"]
    assert clean_column("people.registered_at", cells, time_zone="America/New_York")[0] == [
        *map(pd.Timestamp, expected)
    ]
    with pytest.raises(InputError, match="no time zone 'Mars'"):
        clean_column("people.registered_at", cells, time_zone="Mars")


@given(
    st.lists(st.datetimes(datetime(2002, 1, 1), datetime(2024, 1, 1)), max_size=8),
    st.sampled_from(
        ["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d.%m.%y %H:%M:%S", "%Y年%m月%d日 %H:%M:%S"]
    ),
)
def test_one_unambiguous_date_determines_column_order(times, date_format):
    times = [time.replace(microsecond=0) for time in [*times, datetime(2020, 1, 31, 5)]]
    assert clean_column("submissions.decided_at", [time.strftime(date_format) for time in times])[0] == times


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            ["03/03/2024", "03/04/2024"],
            r"decided_at.*'03/04/2024' \(row 2\) is 3 April or 4 March.*--date-order",
        ),
        (["25/03/2024", "03/26/2024", "03/04/2024"], "has the day first, but .* the month"),
        (
            [f"{number}/03/2024" for number in range(13, 25)]
            + [f"2024-{number:02}-03" for number in range(1, 13)],
            "swapped",
        ),
        (["spring"] * 10, "most cells cannot be used as decided_at; row 1 holds 'spring'"),
    ],
)
def test_ambiguous_or_invalid_date_column_raises(cells, message):
    with pytest.raises(InputError, match=message):
        clean_column("submissions.decided_at", cells)


@pytest.mark.parametrize(
    ("target", "expected", "invalid_cells"),
    [
        (
            "submissions.decision",
            {"ACCEPTED": "accept", "Completed – Reject": "reject", "不录用": "reject", "录用": "accept"}
            | {"退修": "revise", "Minor Revision": "revise", "撤稿": "withdrawn", "Under Review": None}
            | {"退稿（外审）": "reject", "Reject - Out of scope": "reject", "Accept (01-Mar-2024)": "accept"}
            | {"专家外审中": None},
            ["Unacceptable", "Accept (after major revision)"],
        ),
        (
            "reviews.recommendation",
            {
                "Accept with minor revisions": "minor revision",
                "MAJOR_REVISION": "major revision",
                "n/a": None,
            },
            ["7"],
        ),
        (
            "reviews.declined",
            {"TRUE": True, "1.0": True, "Agreed": False, "否": False, "0": False},
            ["maybe"],
        ),
        ("reviews.round", {"2": 2, "2.0": 2, "Round 3": 3}, ["2.5", "-1", "9" * 30]),
        (
            "reviews.reviewer_id",
            {"007": "007", '="008"': "008", "Anonymous": None, "Reviewer 2": None, "匿名": None, "-": None},
            ["1.23457E+11", "x" * 501],
        ),
        ("reviews.reviewer_id", {"12.0": "12", "7.0": "7"}, []),
        ("people.name", {"Nan": "Nan", "Na": "Na", "nan": None, "Jose\u0301": "José", "unknown": None}, []),
        (
            "submissions.authors",
            {"Ann Lee, PhD; Bo Wu, M.D.": "Ann Lee; Bo Wu", "张三、李四": "张三; 李四"},
            [],
        ),
        (
            "submissions.authors",
            {
                "Ann Lee, Bo Wu, and Cy Dee": "Ann Lee; Bo Wu; Cy Dee",
                "张三,李四": "张三; 李四",
                "Lee, Ann": "Lee, Ann",
            },
            [],
        ),
        ("submissions.authors", {"van Dijk, Jan Willem": "van Dijk, Jan Willem"}, []),
        ("people.country", {"NA": "NA", "N/A": None}, []),
        (
            "people.email",
            {"Ann@Uni.EDU": "ann@uni.edu", "Bo <bo@x.org>": "bo@x.org", "c@x.org; d@x.org": "c@x.org"},
            ["ann at uni"],
        ),
        (
            "people.orcid",
            {"https://orcid.org/0000-0002-1694-233x": "0000-0002-1694-233X", "0000-0000-0000-0000": None}
            | {"0000000218250097": "0000-0002-1825-0097"},
            ["1234"],
        ),
        (
            "events.ip",
            {"192.000.002.010": "192.0.2.10", "192.0.2.1:443": "192.0.2.1", "::ffff:192.0.2.3": "192.0.2.3"}
            | {"2001:DB8:0:0::1": "2001:db8::1", "0.0.0.0": None},
            ["999.1.1.1"],
        ),
        ("events.ip", {"9f86d081": "9f86d081", "60303ae2": "60303ae2"}, []),
        ("events.action", {"LOGIN": "login", "Sign in": "login", "Upload File": "upload file"}, []),
        (
            "submissions.abstract",
            {
                '<p class="x">H<sub>2</sub>O &amp; salt</p>': "H2O & salt",
                "<p></p>": None,
                "a\r\nb\x00": "a\nb",
            }
            | {text: text for text in ["p<0.05 and n>30", "a <b and c> d", "R&D; x&copy=1"]},
            [],
        ),
    ],
)
def test_cells_are_normalized_and_only_invalid_cells_are_reported(target, expected, invalid_cells):
    values, cleaned = clean_column(target, [*expected, *invalid_cells])
    invalid_value = "unrecognized" if target == "submissions.decision" else None
    assert values == [*expected.values(), *[invalid_value] * len(invalid_cells)]
    assert cleaned.problems["cells"].tolist() == invalid_cells


def test_no_break_spaces_and_full_width_digits_are_normalized():
    assert clean_column("people.name", ["Ann\xa0Lee", "Bo&nbsp;Li"])[0] == ["Ann Lee", "Bo Li"]
    assert clean_column("reviews.round", ["２", "第１轮"])[0] == clean_column("reviews.round", ["2", "1"])[0]


@given(st.lists(st.text(max_size=12) | st.text("0123456789-/: .T+Zapm", max_size=25), min_size=1, max_size=2))
def test_clean_tables_accepts_arbitrary_text(cells):
    for target in ("people.registered_at", "people.email", "reviews.round", "events.ip", "reviews.text"):
        assert len(clean_column(target, cells)[0]) == len(cells)

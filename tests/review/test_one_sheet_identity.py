"""Conflicts of interest and erasure on a one-sheet export, which has a person as a name and as an email."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import JSON, LargeBinary, String, select

import pseudosiamese
from db.bulk.row_hashes import hash_texts
from db.engine import begin_read, begin_write, open_database
from db.repositories.privacy import ErasureFingerprints
from db.tables import metadata
from db.tables.personal_data import Content, get_declared_columns
from db.tables.results import text_vectors
from etl.erasure.mentions import MentionFinder
from pseudosiamese.review.queue import search
from tests.review.clients import on_both_databases
from tests.review.test_privacy import dump_database, read_log_tables
from tests.review.test_routes import PATHS_WITHOUT_KEY, call_protected_routes, extract_text

pytestmark = pytest.mark.slow

REPORT = "The quadrat design is sound, but the grazing model needs a control and a longer series. " * 5
COLUMNS = ["Manuscript ID", "Authors", "Corresponding Author", "Corresponding Author Email", "Editor"]
COLUMNS += ["Reviewer Name", "Reviewer Email"]
ZOE, RAJ = ("Zoë Lindqvist", "zl7@north.example"), ("Raj Patel", "rp@west.example")
ROWS = [
    ("own", "Lindqvist, Zoe; Tom Okoro", *ZOE, "Eva Marsh", "Kim Ito", "ki@east.example"),
    ("handled", "Raj Patel; Mia Chen", *RAJ, "Prof. Zoe Lindqvist", *RAJ),
    (
        "ordinary",
        "Ola Berg",
        "Ola Berg",
        "ob@south.example",
        "Prof. Zoe Lindqvist",
        "Kim Ito",
        "ki@east.example",
    ),
    ("reviewed", "Mia Chen", "Mia Chen", "mc@east.example", "Eva Marsh", *ZOE),
    ("coauthored", "Raj Patel; Z. Lindqvist", *RAJ, "Eva Marsh", *RAJ),
    ("chinese", "张三; 张三丰", "张三", "zs@cn.example", "Eva Marsh", "Kim Ito", "ki@east.example"),
    ("namesake", "李四; 张三", "李四", "ls@cn.example", "Eva Marsh", "Kim Ito", "ki@east.example"),
]


def write_sheet(directory, rows=ROWS):
    sheet = pd.DataFrame(rows, columns=COLUMNS)
    sheet["Title"] = "Study titled " + sheet["Manuscript ID"]
    sheet["Date Submitted"], sheet["Date Review Completed"] = "2024-03-25", "2024-04-25"
    sheet["Comments to Author"] = np.where(sheet["Reviewer Email"] == ZOE[1], REPORT, None)
    sheet.to_csv(directory / "export.csv", index=False)
    return directory / "export.csv"


@pytest.fixture(scope="module")
def initial_database(tmp_path_factory):
    directory = tmp_path_factory.mktemp("one-sheet")
    pseudosiamese.nightly(write_sheet(directory), db=directory / "review.db", out=directory / "digests")
    shutil.rmtree(directory / "digests")
    return directory / "review.db"


def get_visible_ids(client):
    return {row[0] for row in ROWS if client.get(f"/api/cases/{row[0]}").status_code == 200}


def read_bylines(db):
    return read_log_tables(db)["submissions"].set_index("submission_id")["authors"].to_dict()


def test_every_text_column_is_declared_for_erasure():
    types = String, JSON, LargeBinary
    columns = [
        column for table in metadata.sorted_tables for column in table.c if isinstance(column.type, types)
    ]
    assert sorted(map(str, get_declared_columns(*Content))) == sorted(map(str, columns))


def test_routes_hide_submissions_that_have_only_the_editors_name(editor, create_editor):
    editor.post_verdict("ordinary", "waiting", "Asked about the handling.")
    conflicted = create_editor(ZOE[1], administrator=True)
    assert get_visible_ids(conflicted) == {"handled", "ordinary", "chinese", "namesake"}
    editor.post_verdict("handled", "confirmed", kind="editor")
    hidden_ids = ["own", "handled", "ordinary", "reviewed", "coauthored"]
    for path, key, response in call_protected_routes(conflicted, hidden_ids):
        text = extract_text(response)
        assert not any(f"titled {hidden_id}" in text for hidden_id in hidden_ids), (path, key)
        assert "Asked about" not in text, (path, key)
        prefixes = "/case", "/api/cases/", "/api/verdicts", "/api/notes", "/api/submissions"
        if path.startswith(prefixes) and path not in PATHS_WITHOUT_KEY:
            assert response.status_code == 404, (path, key)
    assert editor.get_case_member("ordinary")["status"] == "waiting"


def test_conflicts_follow_mailbox_name_and_later_loads(db, create_editor, tmp_path):
    coauthor = create_editor("tom.okoro@example.org")
    assert "own" not in get_visible_ids(coauthor)
    assert "ordinary" in get_visible_ids(coauthor)
    pseudosiamese.ingest(write_sheet(tmp_path, [("ordinary", "Ola Berg; Okoro, T.", *ROWS[2][2:])]), db=db)
    assert "ordinary" not in get_visible_ids(coauthor)


def test_operator_is_warned_of_cases_that_no_account_can_see(db, create_editor, tmp_path):
    assert pseudosiamese.accounts.get_warnings(db=db) == []
    create_editor(RAJ[1])
    night = pseudosiamese.nightly(write_sheet(tmp_path), db=db, out=tmp_path / "digests")
    assert any("No account can see 2" in warning and "handled" in warning for warning in night.warnings)
    create_editor("independent@example.org")
    assert pseudosiamese.accounts.get_warnings(db=db) == []


def test_search_truncation_counts_only_visible_results(create_editor, monkeypatch):
    conflicted = create_editor(ZOE[1])
    for limit, expected in ((1, (1, True)), (3, (3, True)), (4, (4, False))):
        monkeypatch.setattr(search, "MAX_RESULTS", limit)
        results = conflicted.get_json("search", q="titled")
        assert (len(results["submissions"]), results["cut_short"]) == expected


@on_both_databases
def test_erase_leaves_nothing_in_database_pages_or_later_loads(db, editor, create_editor, tmp_path):
    def read_vector_keys():
        with begin_read(open_database(db)) as connection:
            return set(np.frombuffer(b"".join(connection.scalars(select(text_vectors.c.text_keys))), "<i8"))

    report_hash = hash_texts(read_log_tables(db)["reviews"]["text"].dropna())[0].as_py()
    assert report_hash in read_vector_keys()
    editor.post_verdict("own", "waiting", "Asked LINDQVIST, Zoe (ZL7@north.example). Dr Lindqvist agreed.")
    editor.post_verdict("coauthored", "waiting", "Is Z. Lindqvist involved?")
    erasure = pseudosiamese.erase(ZOE[1], db=db)
    assert {(namesake.submission_id, namesake.role) for namesake in erasure.namesakes} == {
        *(("coauthored", role) for role in ("author", "note")),
        *((submission_id, "editor") for submission_id in ("handled", "ordinary")),
    }
    assert read_bylines(db)["coauthored"] == "Raj Patel; Z. Lindqvist"
    assert pseudosiamese.erase(ZOE[0], submissions=["coauthored", "handled"], db=db).namesakes == ()
    assert report_hash not in read_vector_keys()
    if "://" not in str(db):
        assert not any(b"lindq" in path.read_bytes().lower() for path in tmp_path.glob("review.db*"))

    later_rows = [*ROWS, ("later", "Ola Berg; Z Lindqvist", *ZOE, "Eva Marsh", "Kim Ito", "ki@east.example")]
    for is_reloaded in (False, True):
        if is_reloaded:
            pseudosiamese.nightly(write_sheet(tmp_path, later_rows), db=db, out=tmp_path / "digests")
        assert not any(text in dump_database(db) for text in ("lindq", "zl7", "zoe", "zoë", "quadrat"))
    assert editor.get_json("search", q="Lindqvist") == {"submissions": [], "people": [], "cut_short": False}
    for path, key, response in call_protected_routes(editor, ["own", "coauthored", "handled", "reviewed"]):
        assert "lindq" not in extract_text(response).lower(), (path, key)
    returning = create_editor(ZOE[1])
    assert [returning.get(f"/api/cases/{key}").status_code for key in ("own", "later", "chinese")] == [
        404,
        404,
        200,
    ]


def test_erase_spares_longer_chinese_names_and_namesakes(db, editor, tmp_path):
    editor.post_verdict("chinese", "waiting", "张　三说张三丰和张三峰不知情，张三承认了。")
    editor.post_verdict("namesake", "waiting", "已联系张三。")
    erasure = pseudosiamese.erase("zs@cn.example", db=db)
    pseudosiamese.ingest(write_sheet(tmp_path), db=db)
    assert (read_bylines(db)["chinese"], read_bylines(db)["namesake"]) == ("张三丰", "李四; 张三")
    notes = [editor.get_json(f"cases/{key}")["history"][0]["note"] for key in ("chinese", "namesake")]
    assert notes == ["[erased]说张三丰和张三峰不知情，[erased]承认了。", "已联系张三。"]
    assert [(namesake.submission_id, namesake.role) for namesake in erasure.namesakes] == [
        ("chinese", "note"),
        ("namesake", "author"),
        ("namesake", "note"),
    ]


def test_erase_refuses_to_delete_last_administrator(db, create_editor):
    create_editor("other@example.org", people=[ZOE[1]], administrator=True)
    with pytest.raises(pseudosiamese.PseudosiameseError, match="only administrator"):
        pseudosiamese.erase(ZOE[1], db=db)
    assert "Lindqvist" in read_bylines(db)["own"]


def test_erase_deletes_suggested_reviewer_and_blocks_reimport(db, tmp_path):
    source = tmp_path / "suggestions.csv"
    source.write_text("submission_id,name,email\nown,Uma Voss,uv@x.example\nown,Uma Voss,other@x.example\n")
    pseudosiamese.ingest(source, db=db)
    assert [namesake.role for namesake in pseudosiamese.erase("uv@x.example", db=db).namesakes] == [
        "suggested reviewer"
    ]
    pseudosiamese.ingest(source, db=db)
    assert read_log_tables(db)["suggestions"]["email"].tolist() == ["other@x.example"]


def test_fingerprints_of_lower_cased_names_still_filter_loads(db, tmp_path):
    with begin_write(open_database(db)) as connection:
        fingerprints = ErasureFingerprints(connection)
        fingerprints.add_values("name", ["tom okoro"])
        fingerprints.add_values("author", ["handled\nmia chen"])
        fingerprints.save_fingerprints(connection)
    pseudosiamese.ingest(write_sheet(tmp_path), db=db)
    bylines = read_bylines(db)
    assert ("Okoro" in bylines["own"], bylines["handled"], bylines["reviewed"]) == (
        False,
        "Raj Patel",
        "Mia Chen",
    )


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "Jürgen O'Neil",
            "Juergen O’Neil, Jurgen ONeil and O&#39;Neil, J.",
            "[erased], [erased] and [erased].",
        ),
        ("Xiaoming Li", "Li Xiao-Ming wrote to Xiaoming Lin.", "[erased] wrote to Xiaoming Lin."),
        ("Ann K. Berg", "Ann Berg, not Joann Berg, saw a berg.", "[erased], not Joann Berg, saw a berg."),
        ("Ann Berg", "Mary Ann Berg met Ann K. Berg.", "Mary Ann Berg met [erased]."),
    ],
)
def test_replace_names_finds_other_spellings_only(name, text, expected):
    assert MentionFinder([], [name], ["Mary Ann Berg"]).replace_names(text) == expected


def test_one_sheet_keeps_alias_that_has_an_authors_email(tmp_path):
    sheet = pd.DataFrame(
        [
            ("alias", *RAJ, "Eva Marsh", "em@x.example", "John Smith", RAJ[1]),
            ("typed", "Tom Okoro", ZOE[1], *ZOE, "Kim Ito", "ki@east.example"),
        ],
        columns=["Manuscript ID", *COLUMNS[2:5], "Editor Email", *COLUMNS[5:]],
    )
    sheet.assign(**{"Date Submitted": "2024-03-25", "Date Review Completed": "2024-04-25"}).to_csv(
        tmp_path / "export.csv", index=False
    )
    pseudosiamese.ingest(tmp_path / "export.csv", db=tmp_path / "alias.db")
    (flagged,) = pseudosiamese.score(db=tmp_path / "alias.db").table.itertuples()
    assert flagged.submission_id == "alias"
    assert "John Smith" in flagged.reasons
    assert {"Raj Patel", "John Smith", "Tom Okoro", ZOE[0]} <= set(
        read_log_tables(tmp_path / "alias.db")["people"]["name"]
    )

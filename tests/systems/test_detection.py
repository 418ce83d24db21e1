import csv
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.clean.tables import clean_tables
from etl.extract.systems.assembly import build_author_ids
from etl.extract.systems.detection import read_system
from pseudosiamese import InputError
from tests.systems.sources.conferences import build_easychair_files, build_hotcrp_files, write_files
from tests.systems.sources.janeway import build_janeway_tables
from tests.systems.sources.ojs import OjsSite, build_articles_report, build_review_report, write_reports
from tests.systems.sources.writers import write_csv, write_database, write_plain_tables

pytestmark = pytest.mark.slow


def test_read_system_skips_ordinary_tables_without_importing_pandas(tmp_path):
    script = "import sys, etl.extract.systems.detection as detection"
    script += "; assert detection.read_system(sys.argv[1], time_zone=None) is None"
    script += "; assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, write_plain_tables(tmp_path)], check=True)


def test_read_system_skips_table_that_resembles_export(tmp_path):
    write_csv(tmp_path / "people.csv", [["person_id", "ORCID iD", "Last updated"], ["1", "", "2024-01-01"]])
    (tmp_path / "broken.xlsx").write_text("not a workbook")
    for source in (tmp_path, tmp_path / "people.csv", tmp_path / "absent"):
        assert read_system(str(source), time_zone=None) is None


def test_two_systems_in_one_directory_raise(load_log, tmp_path):
    with pytest.raises(InputError, match="directory of its own"):
        load_log(write_files(write_reports(tmp_path), build_easychair_files()))


def test_unread_file_beside_export_is_reported(load_log, tmp_path, capsys):
    write_csv(write_reports(tmp_path) / "labels.csv", [["submission_id", "label"], [1, "clean"]])
    load_log(tmp_path)
    assert "Not read with the OJS export: labels.csv" in capsys.readouterr().err


def test_unreadable_databases_raise(load_log, tmp_path):
    with pytest.raises(InputError, match="neither the table 'versions' of OJS"):
        load_log({"orders": [{"id": 1}]})
    with pytest.raises(InputError, match="no database at"):
        load_log(f"sqlite:///{tmp_path}/absent.db")
    with pytest.raises(InputError, match="Restore it on a server"):
        load_log(tmp_path / "site.sql.gz")
    assert not list(tmp_path.iterdir())


AUTHOR_ROWS = st.tuples(
    st.sampled_from("12"), st.sampled_from(["Ada", "Bo", "Fen"]), st.sampled_from(["a@x", "A@x", "b@x", ""])
)


@given(st.lists(AUTHOR_ROWS, min_size=1))
def test_author_ids_are_stable_and_distinct(rows):
    authors = pd.DataFrame(rows, columns=["submission_id", "name", "email"])
    authors["id"] = build_author_ids(authors)
    for _, byline in authors.groupby("submission_id"):
        assert list(build_author_ids(byline)) == list(byline["id"])
    assert authors.groupby("id")["name"].nunique().max() == 1
    assert authors[authors["email"] == ""].groupby("id")["submission_id"].nunique().le(1).all()


def list_export_files():
    reports = {"articles": build_articles_report(), "reviews": build_review_report()}
    return [
        (name, files[name])
        for files in (reports, build_easychair_files(), build_hotcrp_files())
        for name in files
    ]


@pytest.mark.parametrize("rows", [0, 1])
def test_nearly_empty_file_loads_alone_or_raises(tmp_path_factory, rows):
    for name, content in list_export_files():
        directory = tmp_path_factory.mktemp(name)
        if name == "rqc":
            write_files(directory, {name: content | {"papers": content["papers"][-1:] * rows}})
        else:
            lines = write_files(directory, {name: content}).joinpath(f"{name}.csv").read_text().splitlines()
            write_csv(directory / f"{name}.csv", list(csv.reader(lines))[: 1 + rows])
        try:
            tables = clean_tables(read_system(str(directory), time_zone=None)).tables
        except InputError as error:
            assert "committee.csv" in str(error)
        else:
            assert any(map(len, tables.values())) == bool(rows), name


@pytest.mark.parametrize("tables", [OjsSite(5).tables, build_janeway_tables(8)], ids=["ojs", "janeway"])
def test_empty_site_gives_no_tables(tmp_path, tables):
    url = write_database(f"sqlite:///{tmp_path}/site.db", tables)
    with closing(sqlite3.connect(tmp_path / "site.db")) as connection:
        connection.executescript("".join(f"DELETE FROM {name};" for name in tables if name != "versions"))
    assert read_system(url, time_zone=None) == {}

"""One publisher gives the same stored tables and scores in every system's format."""

import pandas as pd
import pytest

import pseudosiamese
from etl.extract.systems.detection import read_system
from tests.systems.publisher import DUPLICATE_ID, JOURNAL, SELF_REVIEWED_ID
from tests.systems.sources.conferences import build_easychair_files, build_hotcrp_files, write_files
from tests.systems.sources.janeway import build_janeway_tables
from tests.systems.sources.ojs import REPORT_LABELS, OjsSite, write_reports
from tests.systems.sources.writers import write_database, write_plain_tables

pytestmark = pytest.mark.slow

COLUMNS = {
    "submissions": "submission_id submitted_at journal section title abstract "
    "submitter_id editor_id decision decided_at",
    "authorships": "submission_id person_id position",
    "reviews": "submission_id reviewer_id round invited_at responded_at completed_at "
    "declined recommendation text",
    "people": "person_id name affiliation country registered_at",
}
# For each source: a function that writes it to a directory, and the columns that its format lacks.
SOURCES = {
    **{
        f"ojs-3.{minor_version}": (lambda _, minor_version=minor_version: OjsSite(minor_version).tables, "")
        for minor_version in (3, 4, 5)
    },
    **{
        f"ojs-reports-{language}": (
            lambda directory, language=language: write_reports(directory, language),
            "submitter_id registered_at",
        )
        for language in REPORT_LABELS
    },
    "ojs-3.3-reports": (
        lambda directory: write_reports(directory, minor_version=3),
        "submitter_id registered_at",
    ),
    "janeway-1.7": (lambda _: build_janeway_tables(7), ""),
    "janeway-1.8": (lambda _: build_janeway_tables(8), "country"),
    "easychair": (
        lambda directory: write_files(directory, build_easychair_files()),
        "journal section submitter_id decided_at invited_at responded_at declined registered_at",
    ),
    "hotcrp": (
        lambda directory: write_files(directory, build_hotcrp_files()),
        "journal section editor_id country registered_at",
    ),
    "openreview": (lambda _: f"openreview:{JOURNAL}", "section submitter_id"),
}


def select_by_email(log, name):
    """Return a table with emails in place of person ids, which differ between systems."""
    emails = log["people"].set_index("person_id")["email"]
    table = log[name][COLUMNS[name].split()]
    table = table.assign(
        **{
            column: table[column].map(emails)
            for column in table
            if column.endswith("_id") and column != "submission_id"
        }
    )
    return table.sort_values(list(table)[:2]).drop_duplicates().reset_index(drop=True)


def assert_matches_plain_log(log, plain_log, source_name):
    absent_columns = SOURCES[source_name][1].split()
    for name in COLUMNS:
        actual, expected = (
            select_by_email(tables, name).drop(columns=absent_columns, errors="ignore")
            for tables in (log, plain_log)
        )
        if (source_name, name) == ("easychair", "reviews"):
            expected = expected.dropna(subset="completed_at")
        if name == "people":
            # Exports list only participants, and HotCRP describes only authors.
            participants = [select_by_email(plain_log, "authorships")["person_id"]]
            participants += [select_by_email(plain_log, "reviews")["reviewer_id"]] * (source_name != "hotcrp")
            actual, expected = (
                table[table["person_id"].isin(pd.concat(participants))] for table in (actual, expected)
            )
        assert len(expected) > 10
        pd.testing.assert_frame_equal(
            actual.reset_index(drop=True), expected.reset_index(drop=True), obj=name
        )


@pytest.fixture(scope="module")
def plain_log(load_log, tmp_path_factory):
    return load_log(write_plain_tables(tmp_path_factory.mktemp("plain")))


@pytest.mark.parametrize("source_name", SOURCES)
def test_source_matches_plain_tables_and_reload_is_idempotent(source_name, load_log, plain_log, tmp_path):
    source, db = SOURCES[source_name][0](tmp_path), tmp_path / "log.db"
    first = load_log(source, db=db)
    assert_matches_plain_log(first, plain_log, source_name)
    for name, table in load_log(source, db=db).items():
        pd.testing.assert_frame_equal(table, first[name])


@pytest.mark.parametrize("server", ["mariadb_url", "postgres_url"])
@pytest.mark.parametrize("source_name", ["ojs-3.3", "ojs-3.4", "ojs-3.5", "janeway-1.8"])
def test_database_on_server_matches_plain_tables(source_name, server, load_log, plain_log, request):
    url = write_database(request.getfixturevalue(server), SOURCES[source_name][0](None))
    assert_matches_plain_log(load_log(url), plain_log, source_name)


@pytest.mark.parametrize(
    "source_name", ["ojs-3.5", "ojs-reports-en", "janeway-1.8", "easychair", "hotcrp", "openreview"]
)
def test_sqlite_and_postgresql_give_the_same_scores(source_name, load_log, tmp_path, postgres_url):
    source, scores = SOURCES[source_name][0](tmp_path), []
    for db in (tmp_path / "log.db", postgres_url):
        load_log(source, db=db)
        scores.append(pseudosiamese.score(db=db, all=True).table)
    pd.testing.assert_frame_equal(*scores, check_exact=True)
    assert set(scores[0]["submission_id"][scores[0]["flagged"]]) >= {str(SELF_REVIEWED_ID), str(DUPLICATE_ID)}


@pytest.mark.parametrize("source_name", ["ojs-3.5", "janeway-1.8", "easychair", "hotcrp", "openreview"])
def test_source_gives_each_report_its_own_review_id(source_name, tmp_path):
    source = SOURCES[source_name][0](tmp_path)
    if isinstance(source, dict):
        source = write_database(f"sqlite:///{tmp_path}/site.db", source)
    reviews = read_system(str(source), time_zone=None)["reviews"].dropna(subset="completed_at")
    assert reviews["review_id"].nunique() == len(reviews) == 40

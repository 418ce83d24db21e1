"""Opening, migrating, backing up and restoring."""

import sqlite3
import stat
import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import pseudosiamese
from db import engine as connections
from db import migrations
from db.engine import begin_read, begin_write, initialize_database, open_database, parse_database_url
from db.repositories.columnar_cache import read_tables_without_text
from db.tables import metadata
from db.tables.editorial_log import outline, set_aside
from pseudosiamese import PseudosiameseError
from tests.servers import PASSWORD, find_free_port

ONE_SUBMISSION = "submission_id,submitted_at\nA,2024-01-01\n"


def dump_database(db):
    """Return each table's rows, with the columnar cache as a scoring run reads it."""
    tables = [table for table in metadata.sorted_tables if table is not outline]
    with begin_read(open_database(db)) as connection:
        rows = {t.name: sorted(map(repr, connection.execute(sa.select(t)))) for t in tables}
    return rows | {
        "outline": [table.to_csv() for table in read_tables_without_text(open_database(db)).values()]
    }


def test_the_migrations_build_the_declared_tables(any_db):
    with open_database(any_db).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_of_the_first_schema_is_upgraded_with_its_rows(any_desk):
    with begin_write(initialize_database(parse_database_url(any_desk.db))) as connection:
        migrations.upgrade(connection, "0001")
        connection.exec_driver_sql(
            "INSERT INTO submissions (submission_id, submitted_at) VALUES ('A', '2024-01-01')"
        )
    pseudosiamese.backup(any_desk.folder / "before.db", db=any_desk.db)
    assert any_desk.column("submissions", "submission_id") == ["A"]
    assert (
        pseudosiamese.restore(any_desk.folder / "before.db", db=any_desk.folder / "new.db")["submissions"]
        == 1
    )
    assert (
        dump_database(any_desk.folder / "new.db")["submissions"] == dump_database(any_desk.db)["submissions"]
    )


def test_a_database_from_a_newer_release_is_refused_untouched(any_desk):
    engine = open_database(any_desk.db)
    with begin_write(engine) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PseudosiameseError, match="newer release"):
        any_desk.load(submissions=ONE_SUBMISSION)
    with begin_read(engine) as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM submissions").scalar() == 0
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").scalar() == "9999"


def test_another_programs_file_is_refused_untouched(tmp_path):
    sqlite3.connect(tmp_path / "site.db").execute("CREATE TABLE submissions (id)").connection.close()
    (tmp_path / "notes.txt").write_text("Not a database. " * 99)
    for path, message in (("site.db", "another program"), ("notes.txt", "not a database")):
        before = (tmp_path / path).read_bytes()
        with pytest.raises(PseudosiameseError, match=message):
            open_database(tmp_path / path)
        assert (tmp_path / path).read_bytes() == before


def test_the_default_file_is_its_owners_alone_and_is_made_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PSEUDOSIAMESE_DB", raising=False)
    with pytest.raises(PseudosiameseError, match="There is no log"):
        open_database(None, create=False)
    assert not list(tmp_path.iterdir())
    with begin_write(open_database(None)):
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {f"pseudosiamese.db{suffix}": 0o600 for suffix in ("", "-wal", "-shm")}


def test_a_nightly_load_imports_nothing_heavy(desk):
    desk.load(submissions=ONE_SUBMISSION)
    code = f"""import sys, pseudosiamese
pseudosiamese.ingest({str(desk.source(submissions=ONE_SUBMISSION))!r}, db={str(desk.db)!r})
print(*{{"alembic", "torch", "openpyxl", "sklearn"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tester:hunter2@127.0.0.1:{live}/postgres",
        "postgresql://tester:hunter2@127.0.0.1:{dead}/postgres",
        "postgresql://tester@127.0.0.1:{dead}/postgres?password=hunter2",
        "postgresql://tester:a@hunter2@127.0.0.1:{dead}/postgres",
        "postgresql://tester:hunter2/postgres",
        "postgresql:/tester:hunter2@127.0.0.1/postgres",
        "mysql://tester:hunter2@127.0.0.1:{dead}/postgres",
    ],
)
def test_a_password_never_reaches_a_message(url, postgres_server):
    with pytest.raises(PseudosiameseError) as raised:
        open_database(url.format(live=postgres_server.url.port, dead=find_free_port()))
    assert "hunter2" not in str(raised.value)


def test_a_load_waits_for_another_writer_and_then_says_so(any_desk, monkeypatch):
    monkeypatch.setattr(connections, "LOCK_TIMEOUT_SECONDS", 0.2)
    with (
        begin_write(open_database(any_desk.db)),
        pytest.raises(PseudosiameseError, match="Another command is writing") as raised,
    ):
        any_desk.load(submissions=ONE_SUBMISSION)
    assert PASSWORD not in str(raised.value)


def test_a_reader_sees_one_state_while_a_load_commits(any_desk):
    with begin_read(open_database(any_desk.db)) as connection:
        count = sa.text("SELECT count(*) FROM submissions")
        assert connection.scalar(count) == 0
        any_desk.load(submissions=ONE_SUBMISSION)
        assert connection.scalar(count) == 0


def test_what_is_set_aside_is_stored_once_however_often_it_comes(any_desk):
    for _ in range(2):
        any_desk.load(submissions=ONE_SUBMISSION + "B,never\n")
    with begin_read(open_database(any_desk.db)) as connection:
        rows = connection.execute(sa.select(set_aside.c["submission_id", "row", "cells"])).all()
    assert rows == [("B", 3, "submission_id: B\nsubmitted_at: never")]


def test_a_backup_moves_everything_to_postgresql_and_back(new_desk, publisher, postgres_url, cli):
    desk, server_desk = new_desk(), new_desk(postgres_url)
    desk.load(**publisher)
    assert cli("backup", desk.folder / "one.db", "--db", desk.db).returncode == 0
    assert cli("restore", desk.folder / "one.db", "--db", server_desk.db).returncode == 0
    assert dump_database(server_desk.db) == dump_database(desk.db)
    assert server_desk.load(events="person_id,at,action\nnew,2024-01-01,login\n").changed == 1
    pseudosiamese.backup(desk.folder / "two.db", db=server_desk.db)
    pseudosiamese.restore(desk.folder / "two.db", db=desk.folder / "home.db")
    assert dump_database(desk.folder / "home.db") == dump_database(server_desk.db)
    assert {stat.S_IMODE(path.stat().st_mode) for path in desk.folder.glob("*.db")} == {0o600}


def test_neither_backup_nor_restore_replaces_anything(desk):
    desk.load(submissions=ONE_SUBMISSION)
    pseudosiamese.backup(path := desk.folder / "backup.db", db=desk.db)
    with pytest.raises(PseudosiameseError, match="already exists"):
        pseudosiamese.backup(path, db=desk.db)
    with pytest.raises(PseudosiameseError, match="is in use"):
        pseudosiamese.restore(path, db=desk.db)
    with pytest.raises(PseudosiameseError, match="is not a backup"):
        pseudosiamese.restore(desk.folder / "absent.db", db=desk.folder / "new.db")

"""Erasing a person, and the retention period."""

from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import select

import pseudosiamese
from db.bulk.frames import deserialize_table
from db.engine import begin_read, open_database
from db.repositories.editorial_log import read_log
from db.tables import metadata
from db.tables.editorial_log import outline
from etl.snapshot.editorial_log import EditorialLog
from tests.review.clients import on_both_databases
from tests.review.publisher import EDITOR_AUTHORED, TODAY

pytestmark = pytest.mark.slow


def dump_database(db):
    with begin_read(open_database(db)) as connection:
        rows = [connection.execute(select(table)).all() for table in metadata.sorted_tables]
        cached_blocks = [
            deserialize_table(block).to_pylist() for block in connection.scalars(select(outline.c.block))
        ]
    return repr([rows, cached_blocks]).lower()


def read_log_tables(db):
    with begin_read(open_database(db)) as connection:
        return read_log(connection)


@on_both_databases
def test_erase_removes_person_and_blocks_reimport(db, editor, run_nightly, publisher):
    publisher.add_submission("A-late", 45, author="A-chief", reviewer="A-chief")
    digest = run_nightly().digest
    editor.post_verdict(EDITOR_AUTHORED, "confirmed", "Wrote to Ada  Chief at a-chief@a-chief.example.org.")
    assert pseudosiamese.erase("A-chief", db=db, dry_run=True).accounts == ("A-chief", "A-chief-too")
    assert "chief" in dump_database(db)
    assert "Ada Chief" in digest.read_text("utf-8")

    pseudosiamese.erase("a-chief@a-chief.example.org", db=db)
    assert "chief" not in dump_database(db)
    files = [*digest.parent.iterdir(), *(Path(db).parent.glob("review.db*") if "://" not in str(db) else ())]
    assert not any(b"ada chief" in file.read_bytes().lower() for file in files)
    for path in ("/", "/case", "/case/file", "/case/outside"):
        page = editor.get(path, params={"id": EDITOR_AUTHORED, "status": "all"}).raise_for_status()
        assert "chief" not in page.text.lower()

    publisher.add_person("A-back", name="Ada Chief", orcid="0000-0001-5109-3700")
    publisher.add_submission("A-again", 10, author="A-back")
    run_nightly()
    assert not any(identifier in dump_database(db) for identifier in ("chief", "5109-3700", "a-back"))
    (verdict,) = editor.get_json(f"cases/{EDITOR_AUTHORED}")["history"]
    assert (verdict["status"], verdict["note"]) == ("confirmed", "Wrote to [erased] at [erased].")
    assert len(read_log_tables(db)["reviews"]) == len(publisher.rows["reviews"])


def test_erase_matches_by_name_in_name_only_log(cli, tmp_path):
    db, source = tmp_path / "names.db", tmp_path / "submissions.csv"
    rows = {"submission_id": ["1", "2"], "submitted_at": "2024-01-02", "authors": ["王伟; Li Na", "王伟明"]}
    pd.DataFrame(rows).to_csv(source, index=False)
    pseudosiamese.ingest(source, db=db)
    assert "Submissions: 1." in cli("erase", "王伟", "--db", db).stdout
    pseudosiamese.ingest(source, db=db)
    assert list(read_log_tables(db)["submissions"]["authors"]) == ["Li Na", "王伟明"]
    with pytest.raises(pseudosiamese.PseudosiameseError, match="No one in the log"):
        pseudosiamese.erase("Nobody", db=db)


@on_both_databases
def test_retention_deletes_expired_ip_addresses_and_devices(db, publisher, tmp_path):
    assert pseudosiamese.retention(db=db).days is None
    assert read_log_tables(db)["events"]["ip"].notna().all()
    expired_count = pseudosiamese.retention(100, db=db).expired
    pseudosiamese.ingest(publisher.write_export(tmp_path / "log"), db=db)
    events = read_log_tables(db)["events"]
    is_expired = events["at"] < TODAY - timedelta(100)
    assert (len(events), is_expired.sum()) == (len(publisher.rows["events"]), expired_count)
    assert events["ip"].isna().equals(is_expired)
    assert EditorialLog.load_from_database(open_database(db))["events"]["ip"].isna().equals(is_expired)
    assert events["device"].isna().equals(is_expired)
    assert pseudosiamese.retention(off=True, db=db).days is None
    with pytest.raises(pseudosiamese.PseudosiameseError, match="number of days"):
        pseudosiamese.retention(0, db=db)

"""The columnar cache reflects every change to the rows of the log."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sqlalchemy import func, select

import pseudosiamese
from db.engine import begin_read, begin_write, open_database
from db.repositories import columnar_cache
from db.repositories.review_state import lock_review_state
from db.tables import editorial_log as tables
from etl.load import loader
from etl.snapshot.as_of import truncate_log
from etl.snapshot.editorial_log import EditorialLog
from pseudosiamese import PseudosiameseError
from pseudosiamese.scoring import pipeline

pytestmark = pytest.mark.slow


def assert_cache_equals_log(desk):
    read, rows = EditorialLog.load_from_database(open_database(desk.db)), desk.log
    for name in rows:
        assert_frame_equal(read[name], rows[name], obj=name)


def count_blocks(desk):
    with begin_read(open_database(desk.db)) as connection:
        return connection.scalar(select(func.count()).select_from(tables.outline))


def load_incrementally(desk, log):
    for share in (0.4, 0.7):
        desk.load(**truncate_log(log, log["submissions"]["submitted_at"].quantile(share)))
    desk.load(**log)


def test_loads_keep_the_cache_complete(any_desk, publisher_log, monkeypatch):
    load_incrementally(any_desk, publisher_log)
    monkeypatch.delattr(columnar_cache, "read_batches")
    assert_cache_equals_log(any_desk)


def test_appended_blocks_are_compacted(desk, publisher_log, monkeypatch):
    load_incrementally(desk, publisher_log)
    monkeypatch.setattr(columnar_cache, "MAX_APPENDED_BLOCKS", 1)
    assert_cache_equals_log(desk)
    assert count_blocks(desk) > 5
    EditorialLog.load_from_database(open_database(desk.db), repair_cache=True)
    assert count_blocks(desk) == 5
    assert_cache_equals_log(desk)


def test_cache_follows_erasure_and_expiry_and_the_loads_after_them(any_desk, publisher_log):
    any_desk.load(**publisher_log)
    pseudosiamese.retention(1, db=any_desk.db)
    assert_cache_equals_log(any_desk)
    pseudosiamese.erase(publisher_log["reviews"]["reviewer_id"].mode()[0], db=any_desk.db)
    any_desk.load(**publisher_log)
    assert_cache_equals_log(any_desk)


def test_cache_dropped_by_a_migration_is_rebuilt_with_equal_scores(any_desk, publisher, publisher_scores):
    any_desk.load(**publisher)
    with begin_write(open_database(any_desk.db)) as connection:
        connection.execute(tables.outline.delete())
    assert_frame_equal(any_desk.scores, publisher_scores)
    assert count_blocks(any_desk) == 5


def test_a_text_that_changes_under_a_run_is_not_scored_as_the_old_one(desk, publisher):
    desk.load(**publisher)
    read = EditorialLog.load_from_database(open_database(desk.db))
    desk.load(submissions=publisher["submissions"].assign(abstract="Corrected."))
    with pytest.raises(PseudosiameseError, match="changed while"):
        read["submissions"]
    assert_cache_equals_log(desk)


def test_a_run_does_not_store_findings_on_someone_erased_meanwhile(desk, publisher, monkeypatch):
    desk.load(**publisher)
    observe = pipeline.run_signals

    def observe_and_erase(*arguments):
        observed = observe(*arguments)
        pseudosiamese.erase(publisher["reviews"]["reviewer_id"].mode()[0], db=desk.db)
        return observed

    monkeypatch.setattr(pipeline, "run_signals", observe_and_erase)
    with pytest.raises(PseudosiameseError, match="erased while"):
        pseudosiamese.score(db=desk.db)


def test_editors_and_other_loads_can_write_while_a_load_compares(any_desk, monkeypatch):
    def build_submissions(*ids):
        return pd.DataFrame({"submission_id": ids, "submitted_at": "2024-01-02"})

    any_desk.load(submissions=build_submissions("a"))
    plan = loader.plan_changes

    def plan_then_load_concurrently(*arguments, **options):
        planned = plan(*arguments, **options)
        monkeypatch.setattr(loader, "plan_changes", plan)
        with lock_review_state(open_database(any_desk.db)):
            pass
        any_desk.load(submissions=build_submissions("b"))
        return planned

    monkeypatch.setattr(loader, "plan_changes", plan_then_load_concurrently)
    counts = any_desk.load(submissions=build_submissions("b", "c")).counts["submissions"]
    assert (counts.added, counts.unchanged) == (1, 1)
    assert any_desk.column("submissions", "submission_id") == ["a", "b", "c"]

"""A load that is killed, runs out of disk or loses its connection leaves the database as it was."""

import multiprocessing
import os
import resource
import signal

import pandas as pd
import pytest
import sqlalchemy as sa

from db.repositories import loads
from etl.load.diff import TableChanges
from pseudosiamese import PseudosiameseError
from tests.ingest.test_database import dump_database

pytestmark = pytest.mark.slow


@pytest.fixture
def second_source(any_desk, publisher):
    """The source of a second load, which both adds and updates."""
    any_desk.load(submissions=publisher["submissions"][:60].drop(columns="decision"))
    return any_desk.source(**publisher)


@pytest.fixture
def assert_recovers(any_desk, second_source, publisher_log, publisher_scores):
    def assert_recovered():
        any_desk.ingest(second_source)
        any_desk.assert_holds(publisher_log)
        pd.testing.assert_frame_equal(any_desk.scores, publisher_scores, check_exact=True)

    return assert_recovered


def run_in_fork(function):
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    process.join()
    return process.exitcode


def inject_failure(monkeypatch, stage, fail):
    """Call ``fail`` after the table ``stage`` is written or, for "commit", after everything is."""
    owner, name = (loads, "write_import_options") if stage == "commit" else (TableChanges, "write_rows")
    step = getattr(owner, name)

    def run_and_fail(first, *others):
        step(first, *others)
        if stage == "commit" or first.name == stage:
            fail()

    monkeypatch.setattr(owner, name, run_and_fail)


def test_killed_load_changes_nothing(any_desk, second_source, assert_recovers, monkeypatch):
    before = dump_database(any_desk.db)
    for stage in ("submissions", "events", "commit"):
        with monkeypatch.context() as patch:
            inject_failure(patch, stage, lambda: os.kill(os.getpid(), signal.SIGKILL))
            assert run_in_fork(lambda: any_desk.ingest(second_source)) == -signal.SIGKILL
        assert dump_database(any_desk.db) == before
    assert_recovers()


@pytest.mark.parametrize("any_db", ["sqlite"], indirect=True)
def test_full_disk_changes_nothing(any_desk, second_source, assert_recovers):
    before = dump_database(any_desk.db)

    def load_with_file_size_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        with pytest.raises(PseudosiameseError, match="Free some disk space"):
            any_desk.ingest(second_source)

    assert run_in_fork(load_with_file_size_limit) == 0
    assert dump_database(any_desk.db) == before
    assert_recovers()


@pytest.mark.parametrize("any_db", ["postgresql"], indirect=True)
def test_dropped_connection_changes_nothing(
    any_desk, second_source, assert_recovers, postgres_server, monkeypatch
):
    def drop_connection():
        query = sa.text("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = :name")
        with postgres_server.connect() as connection:
            connection.execute(query, {"name": sa.make_url(any_desk.db).database})

    before = dump_database(any_desk.db)
    for stage in ("submissions", "labels", "commit"):
        with monkeypatch.context() as patch, pytest.raises(PseudosiameseError, match="run the command again"):
            inject_failure(patch, stage, drop_connection)
            any_desk.ingest(second_source)
        assert dump_database(any_desk.db) == before
    assert_recovers()

"""Killing the nightly run loses nothing."""

import multiprocessing
import signal
from itertools import count

import pandas as pd
import pytest
from sqlalchemy import select

import pseudosiamese
from db.bulk.frames import read_frame
from db.engine import begin_read, open_database
from db.repositories.editorial_log import read_log
from db.tables.results import findings, scores
from tests.review.clients import on_both_databases
from tests.review.publisher import DUPLICATES, SELF_REVIEWED

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run_killed():
    """A function that runs ``nightly``, kills it at a step, and returns whether it reached that step."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.review.killed_run"])
    from tests.review.killed_run import run_nightly_until_killed

    def run_in_subprocess(step, source, **options):
        process = context.Process(target=run_nightly_until_killed, args=[step, source], kwargs=options)
        process.start()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        return process.exitcode != 0

    return run_in_subprocess


def read_stored_state(db):
    """Return the row counts of the log's tables, and the stored scores and findings."""
    with begin_read(open_database(db)) as connection:
        sizes = {name: len(table) for name, table in read_log(connection).items()}
        results = [read_frame(connection, select(table)).astype(str) for table in (scores, findings)]
    return sizes, [sorted(table.to_numpy().tolist(), key=str) for table in results]


@on_both_databases
def test_nightly_recovers_from_kill_at_every_commit(run_killed, db, editor, publisher, tmp_path):
    editor.post_verdict(DUPLICATES[0], "confirmed", scope="case")
    case = editor.get_json(f"cases/{DUPLICATES[0]}")
    publisher.add_submission("A-late", 45, author="A-sly", reviewer="A-sly")
    publisher.add_earlier_duplicate(SELF_REVIEWED)
    source, reference_db = publisher.write_export(tmp_path / "log"), tmp_path / "reference.db"
    pseudosiamese.backup(reference_db, db=db)
    reference_run = pseudosiamese.nightly(source, db=reference_db, out=tmp_path / "reference")
    states, observed_states = (read_stored_state(db), read_stored_state(reference_db)), set()

    # Each run starts from the state that the last one left and gets one step further, until one finishes.
    for step in count():
        killed = run_killed(step, source, db=db, out=tmp_path / "digests")
        log, results = read_stored_state(db)
        # The log, and the results, are each in the state before the run or after it.
        observed_states.add(
            ([state[0] for state in states].index(log), [state[1] for state in states].index(results))
        )
        current_case = editor.get_json(f"cases/{DUPLICATES[0]}")
        assert (current_case["history"], current_case["focus"]["status"]) == (case["history"], "confirmed")
        if not killed:
            break
    assert observed_states == {(0, 0), (1, 0), (1, 1)}
    assert step >= 6
    assert read_stored_state(db) == states[1]
    # A run killed while it indexes has recorded its digest, so the later digests are empty.
    digests = map(pd.read_csv, sorted((tmp_path / "digests").glob("digest-*.csv")))
    digest = [table for table in digests if len(table)][-1]
    pd.testing.assert_frame_equal(digest, pd.read_csv(reference_run.digest.with_suffix(".csv")))
    assert set(digest["submission_id"]) == {"A-late", SELF_REVIEWED, "zqx-first"}  # The last is watched.

"""Which runs become the editors' queue, and what excluding a signal means."""

import shutil

import pytest

import pseudosiamese
from db.engine import begin_read, open_database
from db.repositories.scores import read_flagged, read_latest_run
from etl.features import run_signals
from etl.signals import SIGNALS
from pseudosiamese.commands.score import publish_queue
from pseudosiamese.scoring.snapshot_loader import load_snapshot

pytestmark = pytest.mark.slow


def read_queue(db):
    with begin_read(open_database(db)) as connection:
        return read_latest_run(connection).run_id, sorted(read_flagged(connection))


def test_only_the_queue_rate_publishes(database, baseline_scores, tmp_path):
    db = shutil.copy(database, tmp_path / "copy.db")
    before = read_queue(db)
    trial = pseudosiamese.score(db=db, false_alarms=0.2)
    assert not trial.published and read_queue(db) == before

    publish_queue(open_database(db), 0.2)
    rerun = pseudosiamese.score(db=db)
    assert rerun.published and rerun.threshold == trial.threshold
    assert len(read_queue(db)[1]) == trial.flagged > len(before[1])


def test_excluded_signals_do_not_act_through_association(database):
    snapshot = load_snapshot(open_database(database))
    independent_names = [name for name, signal in SIGNALS.items() if not signal.depends_on]

    def count_association_findings(excluded_names):
        findings = run_signals(snapshot, excluded_names).findings
        return sum(len(rows) for name, rows in findings.items() if name.startswith("company_"))

    full_count = count_association_findings(())
    assert count_association_findings(independent_names) == 0 < full_count
    assert count_association_findings(()) == full_count

"""A scheduler and two worker processes on loopback, with PostgreSQL as the store."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import pseudosiamese
from db.repositories.editorial_log import cast_log
from etl.snapshot.as_of import truncate_log

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Two exports of one publisher, and their scores from a run without a cluster."""
    directory = tmp_path_factory.mktemp("history")
    log = cast_log(
        pseudosiamese.simulate(directory / "late", 400, 1008, misconduct=0.1, complete=True).tables
    )
    (directory / "early").mkdir()
    for name, rows in truncate_log(log, log["submissions"]["submitted_at"][200]).items():
        rows.to_csv(directory / "early" / f"{name}.csv", index=False)
    sources = [directory / "early", directory / "late"]
    for source in sources:
        pseudosiamese.ingest(source, db=directory / "local.db")
    return sources, pseudosiamese.score(db=directory / "local.db", all=True).table


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A Dask client, and the worker processes by name."""
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": True}
    with LocalCluster(**options) as local_cluster, Client(local_cluster, set_as_default=False) as client:
        worker_command = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            local_cluster.scheduler_address,
            "--no-nanny",
        ]
        worker_command += ["--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--name"]
        working_directory = tmp_path_factory.mktemp("workers")
        workers = {
            name: subprocess.Popen([*worker_command, name], cwd=working_directory)
            for name in ("first", "second")
        }
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for process in workers.values():
                process.kill()
                process.wait()


def test_backfill_scores_equal_local_scores(history, cluster, postgres_url, cli):
    (sources, expected), (client, _) = history, cluster
    process = cli("backfill", *sources, "--db", postgres_url, "--scheduler", client.scheduler.address)
    assert process.returncode == 0, process.stderr
    assert f"Flagged {expected['flagged'].sum()} of 400" in process.stderr
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    screening = pseudosiamese.score(db=postgres_url, all=True, scheduler=client.scheduler.address)
    assert_frame_equal(screening.table, expected, check_exact=True)


def test_backfill_names_invalid_source_and_keeps_earlier_ones(history, cluster, tmp_path):
    pd.DataFrame({"submission_id": ["x"], "title": ["No date"]}).to_csv(tmp_path / "submissions.csv")
    sources, db = [history[0][0], tmp_path / "submissions.csv"], tmp_path / "desk.db"
    with pytest.raises(pseudosiamese.PseudosiameseError, match=r"Source 2 of 2 .*submitted_at"):
        pseudosiamese.backfill(*sources, db=db, scheduler=cluster[0].scheduler.address)
    assert pseudosiamese.ingest(sources[0], db=db).changed == 0


def test_backfill_scores_survive_killed_worker(history, cluster, postgres_url):
    (sources, expected), (client, workers) = history, cluster
    with ThreadPoolExecutor() as executor:
        future = executor.submit(
            pseudosiamese.backfill, *sources, db=postgres_url, scheduler=client.scheduler.address
        )
        while not (
            busy_workers := [
                worker_url
                for worker_url, tasks in client.processing().items()
                if "_compute_findings" in str(tasks)
            ]
        ):
            assert not future.done(), future.result()
            time.sleep(0.02)
        workers[client.scheduler_info()["workers"][busy_workers[0]]["name"]].kill()
        assert_frame_equal(future.result().screening.table, expected[expected["flagged"]], check_exact=True)
    assert len(client.nthreads()) == 1

"""Time the queue's pages on a small and a large simulated publisher, and again while `nightly` runs.

python -m benchmarks.pages FOLDER

FOLDER caches the logs and their databases between runs.
"""

import re
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from typing import Annotated

import httpx
import pandas as pd
import typer

import pseudosiamese
from benchmarks.datasets import TABLE_NAMES

CLI_COMMAND = sys.executable, "-m", "pseudosiamese"
PREVIOUS_EXPORT, LATEST_EXPORT = "last-night", "tonight"  # Directory names.
NIGHTLY_GROWTH_DIVISOR = 200  # One submission in this many is only in the latest export.
SAMPLE_COUNT = 100  # Per account and log.
QUEUE_PAGE_COUNT = 5  # The cases to open are taken from this many pages.
REQUEST_TIMEOUT_SECONDS = 120
SAMPLE_INTERVAL_SECONDS = 0.5  # While `nightly` runs.


class EditorSession:
    """A new account, signed in to a running server, that cycles through the first cases of its queue."""

    def __init__(self, client: httpx.Client, database: Path, restricted: bool) -> None:
        """A `restricted` account is the slower one: it has one journal, and conflicts of interest to hide."""
        self.client = client
        email, password = f"{secrets.token_hex(4)}@example.org", secrets.token_hex()
        submissions = pd.read_parquet(
            database.with_name(LATEST_EXPORT) / "submissions.parquet", columns=["journal", "editor_id"]
        )
        scope = {
            "journals": [submissions["journal"].mode()[0]],
            "people": [submissions["editor_id"].mode()[0]],
        }
        pseudosiamese.accounts.add(
            email, password=password, db=database, **(scope if restricted else {"all_journals": True})
        )
        form = _parse_hidden_inputs(client.get("/sign-in").text) | {"email": email, "password": password}
        client.post("/sign-in", data=form)
        html = "".join(
            client.get("/", params={"number": index + 1}).text for index in range(QUEUE_PAGE_COUNT)
        )
        self.case_urls = cycle(dict.fromkeys(re.findall(r'href="(/case\?id=[^"]+)"', html)))

    def measure_latencies(self) -> dict[str, float]:
        """Return the milliseconds to open the queue, open the next case, and save a note on it."""
        queue, case = self.client.get("/"), self.client.get(next(self.case_urls))
        form = _parse_hidden_inputs(case.text) | {"action": "note", "note": "Read."}
        note = self.client.post(case.url, data=form)
        # The note gets 409 if a concurrent run has changed the case's evidence.
        if (queue.status_code, case.status_code) != (200, 200) or note.status_code not in (303, 409):
            raise RuntimeError(f"Unexpected status: queue={queue}, case={case}, note={note}.")
        responses = {"queue": queue, "case": case, "save a note": note}
        return {name: 1000 * response.elapsed.total_seconds() for name, response in responses.items()}


def main(
    directory: Annotated[Path, typer.Argument(metavar="FOLDER")], small: int = 2000, large: int = 200_000
) -> None:
    databases = {count: _prepare_database(directory / str(count), count) for count in (small, large)}
    with ExitStack() as stack:
        sessions = {}
        for submission_count, database in databases.items():
            url = stack.enter_context(_run_server(database))
            for account in ("all journals", "one journal"):
                client = httpx.Client(base_url=url, timeout=REQUEST_TIMEOUT_SECONDS, trust_env=False)
                sessions[account, submission_count] = EditorSession(
                    stack.enter_context(client), database, restricted=account == "one journal"
                )
        # Interleaved, so that background load affects both sizes equally.
        keys = list(sessions) * SAMPLE_COUNT
        latencies = pd.DataFrame(
            [sessions[key].measure_latencies() for key in keys], pd.MultiIndex.from_tuples(keys)
        )
        medians = latencies.groupby(level=[0, 1]).median().stack().unstack(1)
        medians["ratio"] = medians[large] / medians[small]
        print(f"Median milliseconds, by submissions\n{medians.round(2)}")
        _report_latencies_during_nightly(sessions["all journals", large], databases[large])


def _report_latencies_during_nightly(session: EditorSession, database: Path) -> None:
    samples, start = [], time.monotonic()
    with subprocess.Popen(
        _build_nightly_command(database, LATEST_EXPORT), stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            samples.append(session.measure_latencies())
            time.sleep(SAMPLE_INTERVAL_SECONDS)
    if process.returncode:
        raise RuntimeError(f"`nightly` exited with status {process.returncode}.")
    summary = pd.DataFrame(samples).describe(percentiles=[0.5, 0.95]).loc[["count", "50%", "95%", "max"]]
    print(f"\nMilliseconds during a nightly run of {time.monotonic() - start:.0f} s\n{summary.T.round()}")


def _prepare_database(directory: Path, submission_count: int) -> Path:
    """Return a fresh copy of the database after `nightly` on the previous export, building it if missing."""
    if not (directory / LATEST_EXPORT).exists():
        options = [
            "--submissions",
            str(submission_count),
            "--seed",
            "1",
            "--misconduct",
            "0.04",
            "--complete",
        ]
        subprocess.run([*CLI_COMMAND, "simulate", directory / "log", *options], check=True, stdout=sys.stderr)
        _write_exports(directory)
    original, copy = directory / "built.db", directory / "served.db"
    if not any(directory.glob("digests/*.html")):
        subprocess.run(_build_nightly_command(original, PREVIOUS_EXPORT), check=True, stdout=sys.stderr)
    copy.unlink(missing_ok=True)
    return Path(shutil.copy(original, copy))


def _write_exports(directory: Path) -> None:
    """Write two full exports, the previous one without the newest submissions.

    Report texts are omitted, because they would double the memory use.
    """
    tables = {
        name: pd.read_csv(
            directory / "log" / f"{name}.csv", usecols=lambda column: column != "text", dtype=str
        )
        for name in TABLE_NAMES
    }
    submission_ids = tables["submissions"].sort_values("submitted_at")["submission_id"]
    newest_ids = submission_ids.tail(len(submission_ids) // NIGHTLY_GROWTH_DIVISOR)
    for export, excluded_ids in ((PREVIOUS_EXPORT, newest_ids), (LATEST_EXPORT, [])):
        (directory / export).mkdir(exist_ok=True)
        for name, table in tables.items():
            rows = table[~table["submission_id"].isin(excluded_ids)] if "submission_id" in table else table
            rows.to_parquet(directory / export / f"{name}.parquet", index=False)


def _build_nightly_command(database: Path, export: str) -> list[str | Path]:
    directory = database.parent
    return [*CLI_COMMAND, "nightly", directory / export, "--db", database, "--out", directory / "digests"]


@contextmanager
def _run_server(database: Path) -> Iterator[str]:
    """Run `serve` on a free port, and yield its URL."""
    command: list[str | Path] = [*CLI_COMMAND, "serve", "--db", database, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.findall(r"http://\S+", next(server.stdout or iter([])))[0]
        finally:
            server.terminate()


def _parse_hidden_inputs(html: str) -> dict[str, str]:
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', html))


if __name__ == "__main__":
    typer.run(main)

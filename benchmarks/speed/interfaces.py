"""Time every command, and the Python function of the same name, on a small and a large input."""

import time
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import pseudosiamese
from benchmarks.reporting import ResultTable, Row
from benchmarks.timing import time_command

SUBMISSION_COUNTS = (1_000, 10_000)
SEED = 1011
LABEL_COUNT = 400
SUBMISSIONS_PER_TEXT = 10  # Sets the input size of the `text` commands.
RETENTION_DAYS = 730

Call = tuple[str, list[Any], dict[str, Any]]  # Dotted function name, positional and keyword arguments.


def measure_interfaces(work_directory: Path, data_directory: Path) -> Iterator[ResultTable]:
    rows: dict[str, Row] = {}
    for count in SUBMISSION_COUNTS:
        for interface, time_call in (("command", _time_cli_call), ("Python", _time_python_call)):
            with TemporaryDirectory() as directory:
                for label, call in _iter_calls(Path(directory), data_directory, count):
                    rows.setdefault(label, {"": label})[f"{interface}, {count:,}"] = f"{time_call(call):.1f}"
    help_seconds = time_command("--help").seconds
    rows["--help"] = {"": "--help", f"command, {SUBMISSION_COUNTS[0]:,}": f"{help_seconds:.1f}"}
    caption = "Seconds. Simulated logs; the text tasks get a tenth as many real reviews. Python has imported."
    yield ResultTable("Commands and functions", caption, list(rows.values()))


def _iter_calls(directory: Path, data_directory: Path, submission_count: int) -> Iterator[tuple[str, Call]]:
    """Yield (row label, call). Run each call before advancing, because later ones read its output."""
    log_directory, texts_path = directory / "log", directory / "texts.csv"
    db_option, model_option = {"db": directory / "log.db"}, {"model": directory / "model"}
    simulate_options = {"submissions": submission_count, "seed": SEED, "complete": True}
    yield "demo", ("demo", [], {})
    yield "simulate", ("simulate", [log_directory], simulate_options)
    truth = pd.read_csv(log_directory / "truth.csv", dtype=str)
    labels = truth[["submission_id", "label", "kind"]].sample(LABEL_COUNT, random_state=0)
    labels.to_csv(log_directory / "labels.csv", index=False)
    submissions = pd.read_csv(log_directory / "submissions.csv", dtype=str).dropna(subset="submitter_id")
    submission = submissions.iloc[len(submissions) // 2]
    yield "ingest", ("ingest", [log_directory], db_option)
    yield "ingest, unchanged", ("ingest", [log_directory], db_option)
    yield "score", ("score", [], db_option)
    yield "score, again", ("score", [], db_option)
    yield "score --as-of, midway", ("score", [], db_option | {"as_of": submission["submitted_at"][:10]})
    yield "features", ("features", [], db_option)
    yield "nightly, unchanged", ("nightly", [log_directory], db_option | {"out": directory / "digests"})
    yield "explain", ("explain", [submission["submission_id"]], db_option)
    yield "train", ("train", [], db_option)
    yield "models", ("models", [], db_option)
    yield "ablate", ("ablate", [], db_option | {"out": directory / "report"})
    yield "accounts add", ("accounts.add", ["editor@example.org"], db_option | {"all_journals": True})
    yield "backup", ("backup", [directory / "backup.db"], db_option)
    yield "restore", ("restore", [directory / "backup.db"], {"db": directory / "restored.db"})
    yield "retention", ("retention", [RETENTION_DAYS], db_option)
    yield "erase", ("erase", [submission["submitter_id"]], db_option)
    reviews = pd.read_csv(data_directory / "text" / "classify" / "reviews-train.csv.gz")
    text_count = min(submission_count // SUBMISSIONS_PER_TEXT, len(reviews))
    reviews.sample(text_count, random_state=SEED).to_csv(texts_path, index=False)
    yield "text train", ("text.train", ["classify", texts_path], model_option)
    yield "text predict", ("text.predict", [texts_path], model_option)
    yield "text explain", ("text.explain", [texts_path], model_option | {"out": directory / "marked.html"})
    yield "text evaluate", ("text.evaluate", ["classify", texts_path], {})


def _time_cli_call(call: Call) -> float:
    name, arguments, options = call
    with TemporaryDirectory() as output_directory:
        # The `features` function returns its tables, but the command must write them.
        options = options | ({"out": output_directory} if name == "features" else {})
        flags = (
            f"--{key.replace('_', '-')}{'' if value is True else f'={value}'}"
            for key, value in options.items()
        )
        return time_command(*name.split("."), *arguments, *flags).seconds


def _time_python_call(call: Call) -> float:
    name, arguments, options = call
    function = attrgetter(name)(pseudosiamese)  # Triggers the lazy import, which is not timed.
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start

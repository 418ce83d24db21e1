"""Whether misconduct is flagged before the editorial decision."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.datasets import SOURCES, SOURCES_CAPTION, Dataset, DatasetFactory, parse_columns
from benchmarks.reporting import ResultTable, Row, format_rate

RUN_COUNT = 13
RUN_INTERVAL_DAYS = 30
MIN_FOLLOW_UP_DAYS = 3 * RUN_INTERVAL_DAYS  # From a submission to the last run, for its delay to count.


def measure_timeliness(factory: DatasetFactory) -> Iterator[ResultTable]:
    seed = factory.seeds[0]
    histories = {source: compute_flag_history(factory.get_dataset(source, seed)) for source in SOURCES}
    yield ResultTable(
        "Flagged while still undecided",
        f"{SOURCES_CAPTION} Seed {seed}, scored as of {RUN_COUNT} nights {RUN_INTERVAL_DAYS} days apart, up "
        "to the last submission; a paper counts once for each night on which it is open. The aim is half of "
        "the misconduct.",
        [{"log": source} | row for source in SOURCES for row in summarize_undecided(histories[source])],
    )
    yield ResultTable(
        "Days to first flag",
        f"Misconduct submitted after the first of those nights and {MIN_FOLLOW_UP_DAYS} days or "
        "more before the last. Days run from submission, and the grid overstates them by up to "
        f"{RUN_INTERVAL_DAYS}.",
        [{"log": source} | row for source in SOURCES for row in summarize_delays(histories[source])],
    )


def compute_flag_history(dataset: Dataset) -> pd.DataFrame:
    """Score `dataset` as of `RUN_COUNT` dates, and return one row per date and submission known by then.

    Columns: `submission_id`, those of `Dataset.truth`, `submitted_at`, `decided_at`, `flagged`, and `run_at`,
    the midnight that ends the date.
    """
    submissions = parse_columns(dataset.read_tables()["submissions"]).set_index("submission_id")
    submissions = dataset.truth.join(submissions[["submitted_at", "decided_at"]])
    last_date = submissions["submitted_at"].max().floor("D")
    dates = pd.date_range(end=last_date, periods=RUN_COUNT, freq=f"{RUN_INTERVAL_DAYS}D")
    runs = []
    for date in dates[dates >= submissions["submitted_at"].min()]:
        flagged = dataset.compute_scores(as_of=date.date())["flagged"]
        runs.append(submissions.join(flagged, how="inner").assign(run_at=date + pd.Timedelta(days=1)))
    return pd.concat(runs).reset_index()


def summarize_undecided(history: pd.DataFrame) -> list[Row]:
    """Return the flag rate, by kind, of the `history` rows that had no decision at `run_at`."""
    undecided = history[~(history["decided_at"] < history["run_at"])]
    positives, negatives = undecided[undecided["misconduct"]], undecided[~undecided["misconduct"]]
    groups = [*positives.groupby("kind"), ("all misconduct", positives), ("honest", negatives)]
    return [{"papers": name, "flagged": format_rate(group["flagged"])} for name, group in groups]


def summarize_delays(history: pd.DataFrame) -> list[Row]:
    """Return, by kind, the recall overall and before the decision, and the median days to a flag."""
    cutoff = history["run_at"].max() - pd.Timedelta(days=MIN_FOLLOW_UP_DAYS)
    eligible = history[
        history["misconduct"] & history["submitted_at"].between(history["run_at"].min(), cutoff)
    ]
    submissions = eligible.drop_duplicates("submission_id").set_index("submission_id")
    flagged_at = (
        eligible[eligible["flagged"]].groupby("submission_id")["run_at"].min().reindex(submissions.index)
    )
    submissions = submissions.assign(
        delay=(flagged_at - submissions["submitted_at"]).dt.days,
        before_decision=flagged_at.notna() & ~(submissions["decided_at"] < flagged_at),
    )
    return [
        {
            "kind": kind,
            "flagged on any night": format_rate(group["delay"].notna()),
            "on one before its decision": format_rate(group["before_decision"]),
            "median days, if flagged": f"{group['delay'].median():.0f}" if group["delay"].count() else "none",
        }
        for kind, group in [*submissions.groupby("kind"), ("all", submissions)]
    ]

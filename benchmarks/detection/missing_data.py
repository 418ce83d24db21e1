"""Detection on incomplete exports: no IP addresses or devices, a missing table or column, a small journal."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.datasets import SIMULATOR, SOURCES, SOURCES_CAPTION, Dataset, DatasetFactory
from benchmarks.metrics import summarize_detection
from benchmarks.reporting import ResultTable

SMALL_JOURNAL_SUBMISSIONS = 100
VARIANT_SUBMISSIONS = 800  # In the log that is scored once per omitted table or column.
REQUIRED_COLUMNS = {
    "submissions": {"submission_id", "submitted_at"},
    "people": {"person_id"},
    "authorships": {"submission_id", "person_id"},
    "reviews": {"submission_id"},
    "events": {"person_id", "at", "action"},
}


def measure_missing_data(factory: DatasetFactory) -> Iterator[ResultTable]:
    yield ResultTable(
        "No addresses or devices",
        f"{SOURCES_CAPTION} The aim is an average precision of 0.80.",
        [
            {"log": source, "seed": seed}
            | summarize_detection(_drop_ip_and_device(factory, factory.get_dataset(source, seed)).results)
            for source in SOURCES
            for seed in factory.seeds
        ],
    )
    yield ResultTable(
        f"A journal of {SMALL_JOURNAL_SUBMISSIONS} submissions",
        "Each seed is screened alone, and the results pooled.",
        [
            {"log": source}
            | summarize_detection(factory.pool_results(source, submission_count=SMALL_JOURNAL_SUBMISSIONS))
            for source in SOURCES
        ],
    )
    seed = factory.seeds[0]
    for source in SOURCES:
        dataset = factory.get_dataset(source, seed, submission_count=VARIANT_SUBMISSIONS)
        drop = source == SIMULATOR
        yield ResultTable(
            f"One table or column {'absent' if drop else 'left empty'}: {source}",
            f"{VARIANT_SUBMISSIONS} submissions, seed {seed}. The aim is at most 2% of honest ones flagged.",
            [
                {"without": omitted}
                | summarize_detection(factory.write_dataset(tables, dataset.truth).results)
                for omitted, tables in iter_incomplete_variants(dataset.read_tables(), drop=drop)
            ],
        )


def _drop_ip_and_device(factory: DatasetFactory, dataset: Dataset) -> Dataset:
    tables = dataset.read_tables()
    tables["events"] = tables["events"].drop(columns=["ip", "device"])
    return factory.write_dataset(tables, dataset.truth)


def iter_incomplete_variants(
    tables: dict[str, pd.DataFrame], *, drop: bool
) -> Iterator[tuple[str, dict[str, pd.DataFrame]]]:
    """Yield (omitted name, tables): first with nothing omitted, then without each optional table and column.

    The table or column is removed if `drop`, and otherwise left empty.
    """
    yield "nothing", tables
    for name, table in tables.items():
        other_tables = {other_name: tables[other_name] for other_name in tables if other_name != name}
        if name != "submissions":
            yield name, other_tables if drop else other_tables | {name: table.iloc[:0]}
        for column in table.columns.difference(list(REQUIRED_COLUMNS[name]), sort=False):
            variant = table.drop(columns=column) if drop else table.assign(**{column: None})
            yield f"{name}.{column}", other_tables | {name: variant}

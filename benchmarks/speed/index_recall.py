"""Recall of the approximate nearest-neighbor index against exact search."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.reporting import ResultTable, format_rate
from benchmarks.speed.workloads import INCREMENT_SUBMISSIONS, LARGE_SUBMISSIONS, build_workload
from db.repositories.editorial_log import cast_log
from etl.snapshot.editorial_log import EditorialLog
from etl.text.corpus import Corpus
from etl.text.nearest_neighbors import find_nearest_neighbors
from etl.text.sketch_cache import SketchCache, TextColumn
from etl.text.sketches import ABSTRACT_SKETCH

QUERY_COUNT = 10_000  # The last abstracts of the log.
BATCH_COUNT = 20  # Limits the memory of the exact search.
HIGH_COSINE = 0.7  # Neighbors at least this similar are reported separately.


def measure_index_recall(work_directory: Path, data_directory: Path) -> Iterator[ResultTable]:
    workload = build_workload(work_directory, data_directory, LARGE_SUBMISSIONS, INCREMENT_SUBMISSIONS)
    abstracts = pd.read_csv(workload.initial_directory / "submissions.csv", usecols=["abstract"]).dropna()
    log = EditorialLog.wrap_tables(cast_log({"submissions": abstracts.reset_index(names="submitted_at")}))
    column = TextColumn(log, "submissions", "abstract", log["submissions"].index)
    sketches = SketchCache().get_sketches(column, ABSTRACT_SKETCH)
    text_count = len(sketches)
    corpus = Corpus(sketches, np.ones(text_count, bool))
    approximate = find_nearest_neighbors(corpus)
    exact = _find_exact_neighbors(corpus.compute_vectors(range(text_count)))
    is_found = exact.merge(approximate, how="left", on=["text", "other"])["cosine"].notna()
    yield ResultTable(
        "The index against exact search",
        f"The nearest earlier abstract of each of the last {QUERY_COUNT:,} of {text_count:,}.",
        [
            {"nearest": "any", "found": format_rate(is_found)},
            {
                "nearest": f"at a cosine of {HIGH_COSINE} or more",
                "found": format_rate(is_found[exact["exact_cosine"] >= HIGH_COSINE]),
            },
        ],
    )


def _find_exact_neighbors(vectors: np.ndarray) -> pd.DataFrame:
    """Return each query's index (`text`), its nearest earlier index (`other`) and `exact_cosine`."""
    indices, batches = np.arange(len(vectors)), []
    for queries in np.array_split(indices[-QUERY_COUNT:], BATCH_COUNT):
        cosines = np.where(indices < queries[:, None], vectors[queries] @ vectors.T, -1)
        batches.append(
            pd.DataFrame({"text": queries, "other": cosines.argmax(1), "exact_cosine": cosines.max(1)})
        )
    return pd.concat(batches, ignore_index=True)

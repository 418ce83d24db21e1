"""Simulated logs for timing, each split into an initial load and one nightly increment."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from db.repositories.editorial_log import cast_log
from etl.snapshot.as_of import truncate_log
from pseudosiamese.simulation.publisher import draw_publisher

SEED = 1008  # An English-language publisher with about 2.3 reports per submission, as PeerJ has.
MISCONDUCT_RATE = 0.05
SMALL_SUBMISSIONS, LARGE_SUBMISSIONS, INCREMENT_SUBMISSIONS = 7_000, 70_000, 200  # Workloads with real text.
REPORT_TEXTS_PER_SUBMISSION = 3
SPLICE_WORD_COUNT = 3  # Consecutive words per fragment of a spliced text.
SPLICE_SOURCE_COUNT = 6  # Real texts that one spliced text samples from.


@dataclass(frozen=True)
class Workload:
    directory: Path

    @property
    def initial_directory(self) -> Path:
        return self.directory / "first"

    @property
    def increment_directory(self) -> Path:
        """The tables' new and changed rows."""
        return self.directory / "night"

    def read_truth(self) -> pd.DataFrame:
        return pd.read_csv(self.directory / "truth.csv", dtype=str).set_index("submission_id")

    def read_sizes(self) -> dict[str, int]:
        """Return the initial load's counts of `submissions` and `reports`."""
        return json.loads((self.directory / "sizes.json").read_text())


def build_workload(
    work_directory: Path, data_directory: Path | None, initial_count: int, increment_count: int
) -> Workload:
    """Return a workload of `initial_count` and `increment_count` submissions, cached in `work_directory`.

    Its texts come from `data_directory` or, if that is None, from the simulator.
    """
    workload = Workload(
        work_directory / f"{initial_count}-{increment_count}-{'real' if data_directory else 'made'}"
    )
    if (workload.directory / "sizes.json").exists():
        return workload
    for directory in (workload.initial_directory, workload.increment_directory):
        directory.mkdir(parents=True, exist_ok=True)
    total_count = initial_count + increment_count
    text_paths = _write_real_texts(data_directory, workload.directory, total_count) if data_directory else []
    publisher = draw_publisher(total_count, SEED, misconduct=MISCONDUCT_RATE, complete=True, texts=text_paths)
    publisher.truth.to_csv(workload.directory / "truth.csv", index=False)
    full_log = cast_log(publisher.tables)
    del publisher
    initial_log = truncate_log(full_log, full_log["submissions"]["submitted_at"][initial_count])
    for name in full_log.keys() - {"labels"}:
        initial_log[name].to_csv(workload.initial_directory / f"{name}.csv", index=False)
        is_changed = ~_hash_rows(full_log[name]).isin(_hash_rows(initial_log[name]))
        full_log[name][is_changed].to_csv(workload.increment_directory / f"{name}.csv", index=False)
    sizes = {
        "submissions": len(initial_log["submissions"]),
        "reports": int(initial_log["reviews"]["text"].count()),
    }
    (workload.directory / "sizes.json").write_text(json.dumps(sizes))
    return workload


def _hash_rows(table: pd.DataFrame) -> pd.Series:
    """Return one hash per row. Long texts contribute only their length."""
    lengths = {
        name: table[name].str.len().fillna(0).astype(int) for name in ("text", "abstract") if name in table
    }
    return pd.util.hash_pandas_object(table.assign(**lengths), index=False)


def _write_real_texts(data_directory: Path, output_directory: Path, submission_count: int) -> list[Path]:
    """Write enough abstracts and reports for `submission_count`, and return the two paths."""
    rng = np.random.default_rng(SEED)
    abstracts = pd.read_csv(data_directory / "abstracts" / "en.csv.gz")
    reports = pd.read_csv(data_directory / "logs" / "peerj" / "reviews.csv.gz", usecols=["text"]).dropna()
    paths = [output_directory / "abstracts.csv", output_directory / "reports.csv"]
    counts = [submission_count, REPORT_TEXTS_PER_SUBMISSION * submission_count]
    for path, table, count in zip(paths, (abstracts, reports), counts, strict=True):
        extended = pd.DataFrame({column: _extend_texts(table[column], count, rng) for column in table})
        extended.to_csv(path, index=False)
    return paths


def _extend_texts(texts: pd.Series, count: int, rng: np.random.Generator) -> list[str]:
    """Return `count` texts: the real ones, then texts of the same lengths spliced from their fragments."""
    words = texts.str.split()
    lengths = words.str.len().to_numpy()
    all_words, text_starts = np.array(words.explode(), object), np.cumsum(lengths) - lengths
    extended = texts.tolist()[:count]
    for length in rng.choice(lengths, count - len(extended)):
        sources = rng.choice(
            rng.integers(len(texts), size=SPLICE_SOURCE_COUNT), length // SPLICE_WORD_COUNT + 1
        )
        fragment_starts = (rng.random(len(sources)) * lengths[sources]).astype(int)
        offsets = (fragment_starts[:, None] + np.arange(SPLICE_WORD_COUNT)) % lengths[sources, None]
        extended.append(" ".join(all_words[(text_starts[sources, None] + offsets).ravel()[:length]]))
    return extended

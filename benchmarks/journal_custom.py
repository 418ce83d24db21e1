"""Measure how well verdicts remove one journal's false alarms, and that another journal's flags stay."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import pseudosiamese
from benchmarks.reporting import ResultTable, Row, format_rate
from pseudosiamese.simulation.publisher import draw_publisher

SEED, SUBMISSION_COUNT = 1008, 4000
VERDICT_COUNT = 30
FAST_TRACK_COUNTS = (50, 12)  # Submissions in the largest journal and in the next.
FAST_TRACK_DAYS = (1, 6)  # The range of days to acceptance, which comes without review.


def measure_custom() -> Iterator[ResultTable]:
    with TemporaryDirectory() as directory:
        yield _measure_fast_track(Path(directory))


def _measure_fast_track(work_directory: Path) -> ResultTable:
    rng, tables = (
        np.random.default_rng(SEED),
        draw_publisher(SUBMISSION_COUNT, SEED, misconduct=0, complete=True).tables,
    )
    submissions = tables["submissions"]
    accepted = submissions[submissions["decision"] == "accept"]
    own, other = (
        accepted[accepted["journal"] == journal].sample(count, random_state=rng).sort_values("submitted_at")
        for journal, count in zip(accepted["journal"].value_counts().index, FAST_TRACK_COUNTS, strict=False)
    )
    fast_track = pd.concat([own, other])
    delays = pd.to_timedelta(rng.integers(*FAST_TRACK_DAYS, len(fast_track)), unit="D")
    submissions.loc[fast_track.index, "decided_at"] = fast_track["submitted_at"] + delays
    editors = fast_track.groupby("journal")["editor_id"].transform("first")
    submissions.loc[fast_track.index, "editor_id"] = editors
    directory, db = work_directory / "fast-track", work_directory / "fast-track.db"
    directory.mkdir()
    for name, table in tables.items():
        if name in ("reviews", "events"):
            table = table[~table["submission_id"].isin(fast_track["submission_id"])]
        table.to_csv(directory / f"{name}.csv", index=False)
    pseudosiamese.ingest(directory, db=db)
    before = pseudosiamese.score(db=db, all=True).table.set_index("submission_id")["flagged"]

    explained = own[before[own["submission_id"]].to_numpy()].head(VERDICT_COUNT)
    explained[["submission_id"]].assign(label="clean").to_csv(directory / "labels.csv", index=False)
    pseudosiamese.ingest(directory / "labels.csv", db=db)
    pseudosiamese.train(db=db)
    after = pseudosiamese.score(db=db, all=True).table.set_index("submission_id")["flagged"]
    groups = {
        "later, in the journal with verdicts": own[own["submitted_at"] > explained["submitted_at"].max()],
        "the same conduct in another journal": other,
    }
    rows: list[Row] = [
        {
            "submissions": name,
            "flagged before": format_rate(before[group["submission_id"]]),
            "flagged after": format_rate(after[group["submission_id"]]),
        }
        for name, group in groups.items()
    ]
    caption = (
        f"Simulated: one editor accepts within days and without review; {len(explained)} clean labels. "
        "Target: four fifths of the later false alarms go, and the other journal's flags stay."
    )
    return ResultTable("Learning a journal's fast track", caption, rows)

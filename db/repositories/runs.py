"""Storage of a scoring run. Only submissions whose result changed are rewritten."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Engine, delete, insert, select

from db.bulk.frames import build_in_clause, insert_frame, read_frame, upsert_frame
from db.bulk.row_hashes import hash_rows
from db.engine import begin_read, begin_write
from db.errors import DatabaseUnavailableError
from db.repositories.case_numbering import assign_case_numbers
from db.repositories.review_state import read_review_state
from db.repositories.verdict_changes import write_arrivals
from db.tables.policies import hidden_flags
from db.tables.results import deviations, findings, runs, scores

MEASURE_COLUMNS = ["score", "author_deviation", "reviewer_deviation"]


def write_run(
    engine: Engine,
    run: Mapping[str, Any],
    score_rows: pd.DataFrame,
    deviation_rows: pd.DataFrame,
    finding_rows: pd.DataFrame,
    erasure_count: int,
) -> None:
    """Insert ``run`` and replace the stored scores, deviations and findings with the given rows.

    ``deviation_rows`` and ``finding_rows`` are indexed by position in ``score_rows``, and ``figures`` is JSON
    text. ``erasure_count`` is the counter at the time the log was read; if it has changed, nothing is stored.
    """
    # Baselines drift a little every night. Display-only values are rounded to limit rewrites.
    deviation_rows, finding_rows = deviation_rows.round({"deviation": 3}), finding_rows.round({"surprise": 2})
    row_hashes = hash_rows(score_rows.drop(columns=MEASURE_COLUMNS)).to_numpy(copy=True)
    for details in (deviation_rows, finding_rows):
        np.add.at(row_hashes, details.index, hash_rows(details).to_numpy())
    score_rows = score_rows.assign(digest=row_hashes)
    # SQLite has one writer at a time, and editors' verdicts must not wait for the comparison.
    with begin_read(engine) as connection:
        compared_run_id, stored = read_review_state(connection).run_id, _read_stored_scores(connection)
    with begin_write(engine) as connection:
        state = read_review_state(connection)
        if state.erased != erasure_count:
            raise DatabaseUnavailableError(
                "Someone was erased while the log was being scored. Run the command again."
            )
        if state.run_id != compared_run_id:
            stored = _read_stored_scores(connection)
        connection.execute(insert(runs).values(run))
        outdated = stored["submission_id"][~stored["digest"].isin(row_hashes)]
        for table in (scores, deviations, findings):
            connection.execute(
                delete(table).where(build_in_clause(connection, table.c.submission_id, outdated))
            )
        stored_measures = (
            stored.drop_duplicates("digest")
            .set_index("digest")[MEASURE_COLUMNS]
            .reindex(row_hashes)
            .to_numpy(float)
        )
        changed = np.isnan(stored_measures[:, 0])
        upsert_frame(
            connection,
            scores,
            score_rows[(stored_measures != score_rows[MEASURE_COLUMNS].to_numpy()).any(axis=1)],
        )
        insert_frame(connection, deviations, deviation_rows[changed[deviation_rows.index]].sort_index())
        insert_frame(
            connection, findings, finding_rows[changed[finding_rows.index]], json_text_columns=["figures"]
        )
        if state.run_id:
            changed_ids = score_rows["submission_id"][changed]
            write_arrivals(
                connection, changed_ids[~changed_ids.isin(outdated)], read_review_state(connection).run_id
            )
        assign_case_numbers(connection, score_rows)


def delete_results(connection: Connection) -> None:
    """Delete every stored score, deviation and finding."""
    connection.execute(delete(hidden_flags))
    for table in (scores, deviations, findings):
        connection.execute(delete(table))


def _read_stored_scores(connection: Connection) -> pd.DataFrame:
    stored = read_frame(connection, select(*scores.c["submission_id", "digest", *MEASURE_COLUMNS]))
    return stored.astype({"digest": np.int64})

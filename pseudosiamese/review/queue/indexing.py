"""Tokenization for the full-text index, and bringing the index up to date."""

import pandas as pd
from sqlalchemy import Engine

from db.engine import begin_read, begin_write
from db.repositories import search_index
from db.repositories.columnar_cache import read_log_revision
from etl.identity.names import HAN_RANGE
from etl.identity.normalization import fold_case_and_accents

WRITE_BATCH_ROWS = 1000  # Per transaction, so that an editor's verdict does not wait for the index.


def tokenize_for_search(texts: pd.Series) -> pd.Series:
    """Return each text as words separated by spaces, without case or accents. A Han character is a word."""
    spaced = fold_case_and_accents(texts).str.replace(f"([{HAN_RANGE}])", r" \1 ", regex=True)
    return spaced.str.replace(r"[^\pL\pN]+", " ", regex=True).str.strip()


def update_search_index(engine: Engine) -> None:
    """Index the rows that are new or changed. Nothing is written if the log has not changed."""
    with begin_read(engine) as connection:
        if search_index.read_indexed_revision(connection) == read_log_revision(connection):
            return
    with begin_write(engine) as connection:
        search_index.create_search_index(connection)
    # The log changes during indexing only if a load or an erasure runs at the same time.
    while not _index_revision(engine):
        with begin_write(engine) as connection:
            search_index.create_search_index(connection)


def _index_revision(engine: Engine) -> bool:
    """Index the current revision of the log. Return False, having stopped, if the log changes meanwhile."""
    with begin_read(engine) as connection:
        revision = read_log_revision(connection)
    for table_name in search_index.INDEXED_COLUMNS:
        with begin_read(engine) as reader:
            for rows in search_index.read_unindexed_rows(reader, table_name):
                rows = rows.assign(text=tokenize_for_search(rows["text"]))
                for start in range(0, len(rows), WRITE_BATCH_ROWS):
                    with begin_write(engine) as connection:
                        if read_log_revision(connection) != revision:
                            return False
                        search_index.insert_entries(
                            connection, table_name, rows[start : start + WRITE_BATCH_ROWS]
                        )
    with begin_write(engine) as connection:
        if is_unchanged := read_log_revision(connection) == revision:
            search_index.write_indexed_revision(connection, revision)
    return is_unchanged

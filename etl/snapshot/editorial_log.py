"""The cleaned tables, with abstracts and reports loaded on demand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Engine

from db.bulk.frames import ARROW_TEXT, to_arrow
from db.bulk.row_hashes import hash_rows, hash_texts, is_in_multiset
from db.engine import begin_read
from db.repositories.columnar_cache import LONG_TEXT_COLUMNS, read_tables_without_text, read_texts
from db.repositories.editorial_log import cast_table, sort_log_tables
from db.repositories.published_record import read_published_fields
from db.repositories.review_state import read_review_state
from etl.snapshot.as_of import truncate_log

TEXT_BATCH_SIZE = 20_000  # Rows per query when a whole text column is loaded.


class EditorialLog(Mapping[str, pd.DataFrame]):
    """The tables by name. ``tables_without_text`` has a hash in place of each abstract and report.

    ``fetch_texts(table_name, rows)`` returns the long texts of some of those rows. ``erasure_count`` is the
    number of erasures that the database had recorded when the tables were read.
    """

    def __init__(
        self,
        tables_without_text: dict[str, pd.DataFrame],
        fetch_texts: Callable[[str, pd.DataFrame], pa.Array],
        erasure_count: int = 0,
        published_fields: pd.Series | None = None,
    ) -> None:
        # By submission id, the fields that came from the published record; see ``published_articles``.
        self.published_fields = pd.Series([], dtype="str") if published_fields is None else published_fields
        self.erasure_count = erasure_count
        self.tables_without_text = tables_without_text
        self._fetch_texts = fetch_texts
        self._tables_with_text: dict[str, pd.DataFrame] = {}

    @classmethod
    def load_from_database(cls, engine: Engine, repair_cache: bool = False) -> Self:
        """Read the stored log. With ``repair_cache``, also store the columnar cache if it was rebuilt."""
        with begin_read(engine) as connection:
            erasure_count = read_review_state(connection).erased
            published_fields = read_published_fields(connection)
        return cls(
            read_tables_without_text(engine, repair_cache),
            partial(read_texts, engine),
            erasure_count,
            published_fields,
        )

    @classmethod
    def wrap_tables(cls, tables: Mapping[str, pd.DataFrame]) -> Self:
        """Return a log of in-memory ``tables``, typed and ordered as ``cast_log`` returns them."""
        tables_without_text, texts_by_hash = dict(tables), {}
        for name, column in LONG_TEXT_COLUMNS.items():
            hashes = pd.Series(pd.Int64Dtype().__from_arrow__(hash_texts(tables[name][column])))
            tables_without_text[name] = tables[name].assign(**{column: hashes})
            unique_hashes = hashes.drop_duplicates()
            texts_by_hash[name] = tables[name][column].take(unique_hashes.index).set_axis(unique_hashes)

        def fetch_texts(table_name: str, rows: pd.DataFrame) -> pa.Array:
            texts = texts_by_hash[table_name].loc[rows[LONG_TEXT_COLUMNS[table_name]]]
            return pa.chunked_array(to_arrow(texts, ARROW_TEXT)).combine_chunks()

        return cls(tables_without_text, fetch_texts)

    def truncate_at(self, end: pd.Timestamp) -> Self:
        """Return the log as it was just before ``end``."""
        return type(self)(
            truncate_log(self.tables_without_text, end),
            self._fetch_texts,
            published_fields=self.published_fields,
        )

    def apply_changes(
        self, added: Mapping[str, Sequence[pd.DataFrame]], removed: Mapping[str, Sequence[pd.DataFrame]]
    ) -> Self:
        """Return the log with rows, texts included, added to the named tables and then removed from them."""

        def wrap_rows(parts: Mapping[str, Sequence[pd.DataFrame]]) -> EditorialLog:
            frames = {name: parts.get(name) or [pd.DataFrame()] for name in self}
            return self.wrap_tables(
                {
                    name: pd.concat([cast_table(name, rows) for rows in frames[name]], ignore_index=True)
                    for name in self
                }
            )

        additions, removals = wrap_rows(added), wrap_rows(removed).tables_without_text

        def build_table(name: str) -> pa.Table:
            rows = pd.concat([log.tables_without_text[name] for log in (self, additions)], ignore_index=True)
            if len(removals[name]):
                rows = rows[~is_in_multiset(hash_rows(rows), hash_rows(removals[name]))]
            return pa.Table.from_pandas(rows, preserve_index=False)

        def fetch_texts(table_name: str, rows: pd.DataFrame) -> pa.Array:
            column = LONG_TEXT_COLUMNS[table_name]
            is_added = rows[column].isin(additions.tables_without_text[table_name][column].dropna())
            is_added = is_added.to_numpy(bool)
            parts = (
                self._fetch_texts(table_name, rows[~is_added]),
                additions._fetch_texts(table_name, rows[is_added]),
            )
            return pa.concat_arrays(parts).take(is_added.argsort(kind="stable").argsort())

        return type(self)(sort_log_tables(build_table), fetch_texts, self.erasure_count)

    def read_texts(self, table_name: str, row_indices: np.ndarray) -> pa.Array:
        """Return the abstracts or reports of the given rows."""
        keys = self.tables_without_text[table_name][["submission_id", LONG_TEXT_COLUMNS[table_name]]]
        return self._fetch_texts(table_name, keys.take(row_indices))

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self.tables_without_text[name]
        if name in LONG_TEXT_COLUMNS and name not in self._tables_with_text:
            rows = np.arange(len(table))
            batches = [
                self.read_texts(name, rows[start : start + TEXT_BATCH_SIZE])
                for start in rows[::TEXT_BATCH_SIZE]
            ]
            texts = pd.array(pa.chunked_array(batches, ARROW_TEXT), "str")
            self._tables_with_text[name] = table.assign(**{LONG_TEXT_COLUMNS[name]: texts})
        return self._tables_with_text.get(name, table)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables_without_text)

    def __len__(self) -> int:
        return len(self.tables_without_text)

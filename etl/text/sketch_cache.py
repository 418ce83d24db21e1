"""The database cache of sketches and embeddings, keyed by the hash of the text, and of search results."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash
from numpy.typing import ArrayLike
from sqlalchemy import Engine

from db.bulk.frames import ARROW_TEXT, to_arrow
from db.bulk.row_hashes import hash_texts
from db.repositories.columnar_cache import LONG_TEXT_COLUMNS
from db.repositories.text_vectors import read_searches, read_sketches, replace_searches, write_sketches
from etl.parallel import Mapper, map_in_threads
from etl.progress import track_progress
from etl.text.corpus import GetOrCompute
from etl.text.dois import DOI_CACHE_KEY, DOI_DTYPE, compute_doi_records
from etl.text.encoder import load_encoder
from etl.text.sentences import SENTENCE_CACHE_KEY, SENTENCE_DTYPE, compute_sentence_records, remove_sentences
from etl.text.sketches import SketchConfig, quantize_vectors

logger = logging.getLogger(__name__)

# Texts per task and per stored block.
SKETCH_BATCH_SIZE = 2000
EMBEDDING_BATCH_SIZE = 16
_EMBEDDING_CACHE_KEY = "reading"  # Hashed into the keys of stored embeddings.


class TextSource(Protocol):
    """Tables with a hash in place of each long text, and a way to read those texts."""

    tables_without_text: dict[str, pd.DataFrame]

    def read_texts(self, table_name: str, row_indices: np.ndarray) -> pa.Array: ...


class TextColumn:
    """The lazily loaded titles, abstracts or reports in ``rows`` of a table. ``keys`` are their hashes.

    The sentences in ``slot_masks`` (see ``find_boilerplate_sentences``) are removed, which changes the key.
    """

    def __init__(
        self,
        source: TextSource,
        table_name: str,
        column: str,
        rows: ArrayLike,
        slot_masks: np.ndarray | None = None,
    ) -> None:
        self._source, self._table_name = source, table_name
        self.rows = np.asarray(rows, np.int64)
        values = source.tables_without_text[table_name][column].take(self.rows)
        self._texts = None if column == LONG_TEXT_COLUMNS[table_name] else values
        self._slot_masks = np.zeros(len(self.rows), np.uint64) if slot_masks is None else slot_masks
        hashes = np.asarray(values if self._texts is None else hash_texts(values), np.int64)
        self.keys = hashes.view(np.uint64) ^ self._slot_masks

    def read_batch(self, positions: np.ndarray) -> pa.Array:
        """Return the texts of ``rows[positions]``."""
        if self._texts is None:
            texts = self._source.read_texts(self._table_name, self.rows[positions])
            return remove_sentences(texts, self._slot_masks[positions])
        return pa.chunked_array(to_arrow(self._texts.take(positions), ARROW_TEXT)).combine_chunks()


class SketchCache:
    """Computes uncached records through ``mapper``. Stores nothing if ``is_read_only`` or without ``engine``.

    Search results are stored only if ``is_current``, that is, if the log is not truncated to an earlier date.
    """

    def __init__(
        self, engine: Engine | None = None, is_current: bool = False, is_read_only: bool = False
    ) -> None:
        self.engine = engine
        self.mapper: Mapper = map_in_threads
        self.is_current = is_current
        self.is_read_only = is_read_only

    @contextmanager
    def open_search_cache(self, config: SketchConfig) -> Iterator[GetOrCompute]:
        """Yield a cache lookup for one text field. On exit, store new results and delete unused ones."""
        stored = read_searches(self.engine, config.name) if self.engine else {}
        used: dict[int, bytes] = {}

        def get_or_compute(key: int, compute: Callable[[], bytes]) -> bytes:
            if key not in used:
                used[key] = stored[key] if key in stored else compute()
            return used[key]

        yield get_or_compute
        if self.engine and self.is_current and used.keys() != stored.keys():
            new_results = {key: used[key] for key in used.keys() - stored.keys()}
            replace_searches(self.engine, config.name, stored.keys() - used.keys(), new_results)

    def get_sketches(self, texts: TextColumn, config: SketchConfig) -> np.ndarray:
        """Return one record per text, with the fields of ``config.build_dtype``."""
        dtype, description = config.build_dtype(load_encoder().dimensions), f"Encoding {config.name}s"
        return self._get_records(texts, config.cache_key, dtype, config, description, SKETCH_BATCH_SIZE)

    def get_sentence_records(self, texts: TextColumn) -> np.ndarray:
        """Return one ``SENTENCE_DTYPE`` record per text."""
        return self._get_records(
            texts,
            SENTENCE_CACHE_KEY,
            SENTENCE_DTYPE,
            compute_sentence_records,
            "Splitting sentences",
            SKETCH_BATCH_SIZE,
        )

    def get_doi_records(self, texts: TextColumn) -> np.ndarray:
        """Return one ``DOI_DTYPE`` record per text."""
        return self._get_records(
            texts, DOI_CACHE_KEY, DOI_DTYPE, compute_doi_records, "Finding DOIs", SKETCH_BATCH_SIZE
        )

    def get_embeddings(self, texts: TextColumn) -> np.ndarray:
        """Return the transformer's int8-quantized embedding of each text."""
        dtype = np.dtype([("vector", "i1", (load_encoder().dimensions,))])
        return self._get_records(
            texts,
            _EMBEDDING_CACHE_KEY,
            dtype,
            _embed_texts,
            "Comparing across languages",
            EMBEDDING_BATCH_SIZE,
        )["vector"]

    def _get_records(
        self,
        texts: TextColumn,
        cache_key: str,
        dtype: np.dtype,
        encode: Callable[[pa.Array], np.ndarray],
        description: str,
        batch_size: int,
    ) -> np.ndarray:
        namespace = xxhash.xxh3_64_intdigest(cache_key.encode(), load_encoder().identity) >> 1
        codes, unique_keys = pd.factorize(texts.keys)
        # Codes are assigned in order of appearance, so a first occurrence exceeds all earlier codes.
        first_positions = np.flatnonzero(codes > np.r_[-1, np.maximum.accumulate(codes)[:-1]][: len(codes)])
        # Records are copied several times faster as bytes than field by field.
        records = np.empty((len(codes), dtype.itemsize), np.uint8)
        is_cached, key_index = np.zeros(len(unique_keys), bool), pd.Index(unique_keys)
        for block_keys, block in read_sketches(self.engine, namespace) if self.engine else ():
            block_codes = key_index.get_indexer(block_keys)
            is_needed = block_codes >= 0
            records[first_positions[block_codes[is_needed]]] = block if is_needed.all() else block[is_needed]
            is_cached[block_codes[is_needed]] = True
        missing = first_positions[~is_cached]
        missing = missing[np.argsort(texts.rows[missing])]
        logger.info("%s: texts=%d, uncached=%d", description, len(codes), len(missing))
        batches = [missing[start : start + batch_size] for start in range(0, len(missing), batch_size)]
        encoded_batches = self.mapper(encode, map(texts.read_batch, batches))
        for batch, encoded in zip(track_progress(batches, description), encoded_batches, strict=True):
            records[batch] = encoded.view(np.uint8).reshape(len(batch), -1)
            if self.engine and not self.is_read_only:
                write_sketches(self.engine, namespace, unique_keys[codes[batch]], records[batch])
        duplicates = np.flatnonzero(first_positions[codes] != np.arange(len(codes)))
        records[duplicates] = records[first_positions[codes[duplicates]]]
        return records.view(dtype).ravel()


def _embed_texts(texts: pa.Array) -> np.ndarray:
    return quantize_vectors(load_encoder().encode_texts(texts.to_pylist()))

"""Incremental search for each text's nearest neighbors, in its own language and in the other.

Texts are added to the index in blocks, in order of arrival, and each block is searched right after it is
added. The result of a full block therefore never changes and is cached: a nightly run searches only the last.
"""

from functools import cached_property, partial
from typing import Any

import faiss
import numpy as np
import pandas as pd
from faiss.contrib.ivf_tools import add_preassigned

from etl.progress import track_progress
from etl.text.corpus import Corpus, hash_arrays, take_stable_prefix

NEIGHBOR_COUNT = 8  # Per text and language.
BLOCK_SIZE = 512  # Texts.
MIN_IVF_TEXT_COUNT = 16_384  # With fewer texts, exact search is faster than training an inverted-file index.
IVF_TEXTS_PER_LIST = 64
MAX_IVF_LIST_COUNT = 4096
IVF_TRAINING_TEXTS_PER_LIST = 16
IVF_TRAINING_ITERATIONS = 4  # Of k-means.
IVF_PROBE_COUNT = 12  # Lists scanned per query.
ADD_BATCH_SIZE = 8192  # Vectors added to the index at once.
# One text's cached result: its inverted list, then per language its neighbors (padded with -1) and cosines.
# There is one extra neighbor because a text also finds itself.
_RESULT_DTYPE = np.dtype(
    [("list", "<i4"), ("other", "<i4", (2, NEIGHBOR_COUNT + 1)), ("cosine", "<f4", (2, NEIGHBOR_COUNT + 1))]
)


class _LanguageIndex:
    """The FAISS index of one language's texts. Cached blocks are added only when a later one is searched."""

    def __init__(self, corpus: Corpus, language: int) -> None:
        self.corpus = corpus
        self.language = language
        self.texts = np.flatnonzero(corpus.chinese == language)
        self.is_exact = len(self.texts) < MIN_IVF_TEXT_COUNT
        prefix = take_stable_prefix(self.texts)
        self._list_count = min(len(prefix) // IVF_TEXTS_PER_LIST, MAX_IVF_LIST_COUNT)
        stride = 1 if self.is_exact else len(prefix) // (IVF_TRAINING_TEXTS_PER_LIST * self._list_count)
        self._training_texts = prefix[::stride]
        training_vectors = corpus.sketches["vector"][self._training_texts]
        self.key = hash_arrays(0, corpus.mean_vectors, training_vectors, np.array(self.is_exact))
        self._serialized_index = None if self.is_exact else corpus.get_or_compute(self.key, self._train_index)

    def _train_index(self) -> bytes:
        index: Any = faiss.index_factory(
            self.corpus.mean_vectors.shape[1], f"IVF{self._list_count},SQ8", faiss.METRIC_INNER_PRODUCT
        )
        index.cp.niter = IVF_TRAINING_ITERATIONS
        index.cp.min_points_per_centroid = 1
        index.nprobe = IVF_PROBE_COUNT
        index.train(self.corpus.compute_vectors(self._training_texts))
        return faiss.serialize_index(index).tobytes()

    @cached_property
    def _index(self) -> Any:
        if self._serialized_index is None:
            return faiss.IndexFlatIP(self.corpus.mean_vectors.shape[1])
        return faiss.deserialize_index(np.frombuffer(self._serialized_index, np.uint8))

    def search_block(self, block: np.ndarray, results: np.ndarray) -> None:
        """Add the texts up to the end of ``block``, and fill this language's part of ``results[block]``."""
        index, queries = self._index, self.corpus.compute_vectors(block)
        if not self.is_exact:
            centroid_scores, lists = index.quantizer.search(queries, IVF_PROBE_COUNT)
            is_own_language = self.corpus.chinese[block] == self.language
            results["list"][block[is_own_language]] = lists[is_own_language, 0]
        new_texts = self.texts[index.ntotal : np.searchsorted(self.texts, block[-1], "right")]
        for batch in np.array_split(new_texts, len(new_texts) // ADD_BATCH_SIZE + 1):
            vectors = self.corpus.compute_vectors(batch)
            if self.is_exact:
                index.add(vectors)
            else:
                add_preassigned(index, vectors, results["list"][batch].astype(np.int64))
        if self.is_exact:
            cosines, positions = index.search(queries, NEIGHBOR_COUNT + 1)
        else:
            cosines, positions = index.search_preassigned(queries, NEIGHBOR_COUNT + 1, lists, centroid_scores)
        results["other"][block, self.language] = np.where(positions >= 0, self.texts[positions], -1)
        results["cosine"][block, self.language] = cosines


def find_nearest_neighbors(corpus: Corpus) -> pd.DataFrame:
    """Return up to ``NEIGHBOR_COUNT`` rows per text and language, from the same or an earlier block.

    Columns: text, other (the neighbor), cosine, rank (from zero), and across (the languages differ).
    """
    indexes = [_LanguageIndex(corpus, int(language)) for language in np.unique(corpus.chinese)]
    results = np.zeros(len(corpus.chinese), _RESULT_DTYPE)
    results["other"] = -1

    def search_block(block: np.ndarray) -> bytes:
        for index in indexes:
            index.search_block(block, results)
        return results[block].tobytes()

    key = hash_arrays(0, np.array([index.key for index in indexes]))
    for start in track_progress(range(0, len(results), BLOCK_SIZE), "Finding similar texts"):
        block = np.arange(start, min(start + BLOCK_SIZE, len(results)))
        key = hash_arrays(key, corpus.sketches["vector"][block], corpus.chinese[block])
        results[block] = np.frombuffer(
            corpus.get_or_compute(key, partial(search_block, block)), _RESULT_DTYPE
        )
    is_neighbor = (results["other"] >= 0) & (results["other"] != np.arange(len(results))[:, None, None])
    ranks = is_neighbor.cumsum(axis=2, dtype=np.int8) - 1
    is_neighbor &= ranks < NEIGHBOR_COUNT
    counts = is_neighbor.sum(axis=2, dtype=np.int32)
    columns = {
        "text": np.repeat(np.arange(len(results), dtype=np.int32), counts.sum(axis=1)),
        "other": results["other"][is_neighbor],
        "cosine": results["cosine"][is_neighbor],
        "rank": ranks[is_neighbor],
        "across": np.repeat(np.c_[corpus.chinese, ~corpus.chinese].ravel(), counts.ravel()),
    }
    return pd.DataFrame(columns, copy=False)

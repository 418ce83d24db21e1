"""Similarity measures between the sketches of one text field, centred and IDF-weighted per language."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import ArrayLike

from db.bulk.frames import deserialize_table, serialize_table
from etl.parallel import map_pair_batches

# (key, compute) -> the bytes cached under the key, or else the result of compute().
GetOrCompute = Callable[[int, Callable[[], bytes]], bytes]

PAIR_BATCH_SIZE = 1000  # Text pairs per thread task.
MIN_STABLE_PREFIX_SIZE = 256  # Texts. A smaller corpus is used whole.
MAX_MEAN_SAMPLE_SIZE = 8192  # Texts in a language's mean vector.
# Zero vectors added to the mean. Without them a few texts would be centred on themselves and look unrelated.
MEAN_PRIOR_COUNT = 5
# IDF smoothing: weight = log((texts + IDF_PRIOR_TEXTS) / (texts with the term + IDF_PRIOR_OCCURRENCES)).
IDF_PRIOR_TEXTS = 5
IDF_PRIOR_OCCURRENCES = 2
MIN_NORM = 1e-9  # Prevents division by zero.


class Corpus:
    """Sketches in chronological order. The mask ``history`` selects those that term weights come from.

    The ``compute_*`` methods take aligned arrays of text indices and return one value per pair.
    """

    def __init__(
        self,
        sketches: np.ndarray,
        history: np.ndarray,
        get_or_compute: GetOrCompute = lambda _, compute: compute(),
    ) -> None:
        self.get_or_compute = get_or_compute
        self.sketches = sketches
        self.history = history
        self.chinese = sketches["chinese"].copy()  # As an integer, this is the text's language index.

    def compute_vectors(self, texts: ArrayLike) -> np.ndarray:
        """Return one unit vector per text index, centred on the mean of its language."""
        indices = np.asarray(texts, np.int64)
        vectors = normalize_rows(self.sketches["vector"][indices])
        vectors -= self.mean_vectors[self.chinese[indices].astype(int)]
        return normalize_rows(vectors)

    def compute_cosines(self, left: ArrayLike, right: ArrayLike) -> np.ndarray:
        """Return the cosine of the centred mean token vectors."""

        def compute_batch(*sides: np.ndarray) -> np.ndarray:
            return np.vecdot(*map(self.compute_vectors, sides))

        return map_pair_batches(compute_batch, left, right, PAIR_BATCH_SIZE)

    def compute_term_cosines(
        self, left: ArrayLike, right: ArrayLike, anchors_only: bool = False
    ) -> np.ndarray:
        """Return the cosine of the IDF-weighted term samples.

        ``anchors_only`` restricts it to numbers and Latin-script words, which translation preserves.
        """
        if not np.size(left):
            return np.empty(0)
        languages, get_weights = self.chinese.astype(int), self._term_weight_lookup

        def get_terms(texts: np.ndarray) -> np.ndarray:
            terms = self.sketches["terms"][texts]
            return terms * (terms & 1) if anchors_only else terms

        def compute_dot_products(left_batch: np.ndarray, right_batch: np.ndarray) -> np.ndarray:
            pairs, terms = _intersect_rows(get_terms(left_batch), get_terms(right_batch))
            left_weights = get_weights(terms, languages[left_batch][pairs])
            right_weights = get_weights(terms, languages[right_batch][pairs])
            return np.bincount(pairs, left_weights * right_weights, len(left_batch))

        def compute_squared_norms(texts: np.ndarray, _: np.ndarray) -> np.ndarray:
            terms = get_terms(texts)
            rows = np.repeat(np.arange(len(texts)), np.count_nonzero(terms, axis=1))
            return np.bincount(rows, get_weights(terms[terms != 0], languages[texts][rows]) ** 2, len(texts))

        squared_norms, texts = np.zeros(len(languages)), pd.unique(np.r_[left, right])
        squared_norms[texts] = map_pair_batches(compute_squared_norms, texts, texts, PAIR_BATCH_SIZE)
        norm_products = np.sqrt(squared_norms[np.asarray(left)] * squared_norms[np.asarray(right)])
        dot_products = map_pair_batches(compute_dot_products, left, right, PAIR_BATCH_SIZE)
        return dot_products / norm_products.clip(min=MIN_NORM)

    def compute_phrase_overlap(self, left: ArrayLike, right: ArrayLike) -> np.ndarray:
        """Return the cosine of the two sets of phrases (word n-grams), estimated from their samples."""

        def compute_batch(*sides: np.ndarray) -> np.ndarray:
            samples = [self.sketches["phrases"][side] for side in sides]
            sampling_rates = np.array([self.sketches["sampled"][side] for side in sides], float)
            phrase_counts = np.count_nonzero(samples, axis=2) / sampling_rates
            shared_in_samples = np.bincount(_intersect_rows(*samples)[0], minlength=len(sides[0]))
            shared_counts = shared_in_samples / sampling_rates.min(axis=0)
            return np.minimum(shared_counts / np.sqrt(phrase_counts.prod(axis=0)).clip(min=1), 1)

        return map_pair_batches(compute_batch, left, right, PAIR_BATCH_SIZE)

    @cached_property
    def mean_vectors(self) -> np.ndarray:
        """The shrunken mean unit vector of each language."""
        means = []
        for is_chinese in (False, True):
            texts = take_stable_prefix(np.flatnonzero(self.chinese == is_chinese))
            texts = texts[:: len(texts) // MAX_MEAN_SAMPLE_SIZE + 1]
            vector_sum = normalize_rows(self.sketches["vector"][texts]).sum(axis=0, dtype=float)
            means.append(vector_sum / (len(texts) + MEAN_PRIOR_COUNT))
        return np.array(means, np.float32)

    @cached_property
    def history_key(self) -> int:
        """A hash of everything that the term weights depend on."""
        end = np.flatnonzero(self.history).max(initial=-1) + 1
        return hash_arrays(0, self.sketches[:end], self.history[:end])

    @cached_property
    def _term_weight_lookup(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """A function from term hashes and their texts' language indices to IDF weights."""
        counts = deserialize_table(self.get_or_compute(self.history_key, self._count_terms))
        term_index = pd.Index(counts["term"].to_numpy())
        term_index.get_indexer(term_index[:1])  # Builds the hash table before threads share it.
        # The appended zero is the frequency of an unseen term, whose position is -1.
        frequencies = np.array([np.append(counts[language].fill_null(0), 0) for language in "01"], np.float32)
        text_counts = np.bincount(self.chinese[self.history], minlength=2).astype(np.float32)
        weights = np.log((text_counts[:, None] + IDF_PRIOR_TEXTS) / (frequencies + IDF_PRIOR_OCCURRENCES))
        return lambda terms, languages: weights[languages, term_index.get_indexer(terms)]

    def _count_terms(self) -> bytes:
        """Return a serialized table of ``term`` and its document frequency in languages ``0`` and ``1``."""
        tables = []
        for language in (0, 1):
            counts = pc.value_counts(
                self.sketches["terms"][self.history & (self.chinese == language)].ravel()
            )
            tables.append(pa.table({"term": counts.field("values"), str(language): counts.field("counts")}))
        return serialize_table(tables[0].join(tables[1], "term", join_type="full outer"))


def take_stable_prefix(texts: np.ndarray) -> np.ndarray:
    """Return the longest power-of-two prefix, which changes only when the number of ``texts`` doubles."""
    return texts if len(texts) < MIN_STABLE_PREFIX_SIZE else texts[: 2 ** int(np.log2(len(texts)))]


def hash_arrays(seed: int, *arrays: np.ndarray) -> int:
    """Return a 63-bit hash of the arrays' bytes. Pass an earlier hash as ``seed`` to chain keys."""
    hasher = xxhash.xxh3_64(seed=seed)
    for array in arrays:
        hasher.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return hasher.intdigest() >> 1


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    """Return float32 rows of unit length. A float32 input is scaled in place."""
    rows = vectors.astype(np.float32, copy=False)
    rows /= np.sqrt(np.vecdot(rows, rows)).clip(min=MIN_NORM)[:, None]
    return rows


def _intersect_rows(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row index and the value of each nonzero hash that is in the same row of both matrices."""
    merged = np.sort(np.hstack([left, right]), axis=1)
    rows, columns = np.nonzero((merged[:, 1:] == merged[:, :-1]) & (merged[:, 1:] != 0))
    return rows, merged[rows, columns]

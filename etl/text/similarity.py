"""Find pairs of similar texts in a corpus: within a language, and between Chinese and English.

The returned column names are also those of the cached tables in the database.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from db.bulk.frames import deserialize_table, serialize_table
from etl.grouping import drop_duplicate_keys
from etl.text.corpus import Corpus, hash_arrays, normalize_rows
from etl.text.nearest_neighbors import BLOCK_SIZE
from etl.text.phrase_search import build_shared_hash_matrix, find_phrase_sharing_pairs

CHUNK_SIZE = 4 * BLOCK_SIZE  # Texts per cached result. Whole blocks, so no neighbor is in a later chunk.
COMPARED_NEIGHBOR_COUNT = 3  # Nearest neighbors that become candidate pairs.
MIN_SHARED_PHRASES = 4  # Sampled phrases in common that also make a candidate pair.

# Some texts (hubs) are close to all others, so a cross-language cosine is relative to a background.
BACKGROUND_RANKS = (2, 5)  # The neighbors, inclusive, whose mean cosine is a text's background.
DEFAULT_BACKGROUND_COSINE = 0.3  # For a text without such neighbors.
MIN_BACKGROUND_SUM = 0.55  # Floor on the sum of a pair's two backgrounds.
ANCHOR_WEIGHT = 0.7  # Of the cosine of numbers and acronyms, which is added to the margin in the prescore.
MIN_TRANSLATION_PRESCORE = 0.11  # A pair at or below this is discarded.
CERTAIN_TRANSLATION_PRESCORE = 0.33  # A pair at or above this skips the transformer.
ASSUMED_EMBEDDING_COSINE = 0.7  # For the pairs that skip it.


def find_similar_pairs(corpus: Corpus, neighbors: pd.DataFrame) -> pd.DataFrame:
    """Return the candidate pairs among ``neighbors`` and among the texts that share phrases.

    Columns: later and earlier (text indices), wording (the phrase overlap), and closeness: the mean of the
    vector cosine, which is robust to synonyms, and the term cosine, which separates studies on one topic.
    """

    def compute_pairs(first_text: int) -> pd.DataFrame:
        is_candidate = ~neighbors["across"] & (neighbors["rank"] < COMPARED_NEIGHBOR_COUNT)
        nearest_pairs = _order_pairs(neighbors[(neighbors["text"] >= first_text) & is_candidate])
        phrase_pairs = find_phrase_sharing_pairs(
            build_shared_hash_matrix(corpus.sketches["phrases"]), MIN_SHARED_PHRASES, first_text
        )
        pairs = drop_duplicate_keys(pd.concat([nearest_pairs, phrase_pairs]))
        texts = pairs["later"], pairs["earlier"]
        return pairs.assign(
            closeness=(corpus.compute_cosines(*texts) + corpus.compute_term_cosines(*texts)) / 2,
            wording=corpus.compute_phrase_overlap(*texts),
        )

    return _compute_in_cached_chunks(corpus, neighbors, b"like", compute_pairs)


def find_translations(
    corpus: Corpus, neighbors: pd.DataFrame, get_embeddings: Callable[[np.ndarray], np.ndarray]
) -> pd.DataFrame:
    """Return cross-language pairs: later, earlier, and agreement (about 0.9 or more for a translation).

    Agreement is a prescore from the sketches plus the cosine of the transformer's embeddings.
    ``get_embeddings`` takes text indices, and is called only for the pairs with an inconclusive prescore.
    """
    neighbors = neighbors[neighbors["across"]]

    def compute_prescores(first_text: int) -> pd.DataFrame:
        means = neighbors[neighbors["rank"].between(*BACKGROUND_RANKS)].groupby("text")["cosine"].mean()
        backgrounds = means.reindex(
            range(len(corpus.chinese)), fill_value=DEFAULT_BACKGROUND_COSINE
        ).to_numpy()
        pairs = drop_duplicate_keys(_order_pairs(neighbors[neighbors["text"] >= first_text]))
        later, earlier = pairs["later"].to_numpy(), pairs["earlier"].to_numpy()
        background_sums = (backgrounds[later] + backgrounds[earlier]).clip(min=MIN_BACKGROUND_SUM)
        margins = corpus.compute_cosines(later, earlier) - background_sums / 2
        prescores = margins + ANCHOR_WEIGHT * corpus.compute_term_cosines(later, earlier, anchors_only=True)
        return pairs.assign(agreement=prescores)[prescores > MIN_TRANSLATION_PRESCORE]

    pairs = _compute_in_cached_chunks(corpus, neighbors, b"across", compute_prescores)
    later, earlier, prescores = (pairs[column].to_numpy() for column in pairs)
    embedding_cosines = np.full(len(pairs), ASSUMED_EMBEDDING_COSINE)
    is_uncertain = prescores < CERTAIN_TRANSLATION_PRESCORE
    if is_uncertain.any():
        embeddings = (normalize_rows(get_embeddings(texts[is_uncertain])) for texts in (later, earlier))
        embedding_cosines[is_uncertain] = np.vecdot(*embeddings)
    return pairs.assign(agreement=prescores + embedding_cosines)


def _compute_in_cached_chunks(
    corpus: Corpus, neighbors: pd.DataFrame, namespace: bytes, compute_pairs: Callable[[int], pd.DataFrame]
) -> pd.DataFrame:
    """Return ``compute_pairs(0)``, cached by chunk of ``later``. ``namespace`` is part of the cache keys.

    ``compute_pairs(first_text)`` is called at most once, with the start of the first uncached chunk.
    """
    new_pairs: pd.DataFrame | None = None

    def serialize_chunk(start: int) -> bytes:
        nonlocal new_pairs
        if new_pairs is None:
            new_pairs = compute_pairs(start).sort_values("later", kind="stable")
        rows = slice(*new_pairs["later"].searchsorted([start, start + CHUNK_SIZE]))
        return serialize_table(pa.Table.from_pandas(new_pairs.iloc[rows], preserve_index=False))

    key, chunks = hash_arrays(corpus.history_key, corpus.mean_vectors, np.frombuffer(namespace, np.uint8)), []
    texts, others = neighbors["text"].to_numpy(), neighbors["other"].to_numpy()
    for start in range(0, max(len(corpus.chinese), 1), CHUNK_SIZE):
        rows = slice(*texts.searchsorted(np.array([start, start + CHUNK_SIZE], texts.dtype)))
        key = hash_arrays(key, corpus.sketches[start : start + CHUNK_SIZE], texts[rows], others[rows])
        chunks.append(deserialize_table(corpus.get_or_compute(key, partial(serialize_chunk, start))))
    return pa.concat_tables(chunks).to_pandas()


def _order_pairs(neighbors: pd.DataFrame) -> pd.DataFrame:
    texts = neighbors["text"].to_numpy(np.int64), neighbors["other"].to_numpy(np.int64)
    return pd.DataFrame({"later": np.maximum(*texts), "earlier": np.minimum(*texts)})

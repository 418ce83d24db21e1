"""Sketches: fixed-size records that hold all that is needed to compare a text, and depend on no other text.

A sketch has a weighted mean of static token vectors, and bottom-k MinHash samples of the text's phrases (word
n-grams) and terms. Sketches are stored as bytes, so a change to their computation needs a new ``cache_key``.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from etl.identity.names import HAN_RANGE
from etl.text.encoder import Encoder, compute_token_weights, load_encoder
from etl.text.tokenization import is_chinese_text, segment_texts

STEM_LENGTH = 6  # Leading characters that identify an alphabetic word.
MAX_CITATION_WORD_COUNT = 1000  # Keeps the count within its 16-bit field.
_ANCHOR_PATTERN = r"[0-9a-z.]{2,}"  # Numbers and Latin-script words, which translation preserves.
_CITATION_PATTERN = r"cit(e|ed|ing|ations?)|doi|pmid|引用|引文"
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / golden ratio.
# A sort key is a text's index in these high bits, followed by the high bits of a hash.
_TEXT_BITS = 20
_HASH_BITS = 64 - _TEXT_BITS
_VOCABULARY_LOCK = Lock()


@dataclass(frozen=True)
class SketchConfig:
    """The sketch parameters of one text field. Calling it sketches a batch of texts."""

    name: str
    phrase_length: int  # Words.
    phrase_sample_size: int
    term_sample_size: int

    @property
    def cache_key(self) -> str:
        """The text that is hashed into each stored sketch's key. Changing it re-encodes every text."""
        return (
            f"Genre(name={self.name!r}, phrase_length={self.phrase_length}, "
            f"phrases={self.phrase_sample_size}, terms={self.term_sample_size})"
        )

    def build_dtype(self, dimensions: int) -> np.dtype:
        return np.dtype(
            [
                ("vector", "i1", (dimensions,)),
                ("phrases", "<u4", (self.phrase_sample_size,)),  # Hashes, padded with zeros.
                ("terms", "<u4", (self.term_sample_size,)),  # Hashes, odd for anchors.
                ("sampled", "<f4"),  # The share of the text's distinct phrases that is in the sample.
                ("words", "<u4"),  # Word count.
                ("citing", "<u2"),  # Count of the words that request or give a citation.
                ("chinese", "?"),
            ]
        )

    def __call__(self, texts: pa.Array) -> np.ndarray:
        with _VOCABULARY_LOCK:
            sketcher = _get_sketcher(load_encoder())
        return sketcher.compute_sketches(texts, self)


TITLE_SKETCH = SketchConfig("title", phrase_length=3, phrase_sample_size=16, term_sample_size=24)
ABSTRACT_SKETCH = SketchConfig("abstract", phrase_length=3, phrase_sample_size=64, term_sample_size=160)
REPORT_SKETCH = SketchConfig("report", phrase_length=4, phrase_sample_size=64, term_sample_size=0)


class _Sketcher:
    """Computes sketches, with a growing vocabulary so that each distinct word is tokenized once."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._row_by_word: dict[str, int] = {}
        self._token_counts = sparse.csr_array((0, encoder.vocabulary_size), dtype=np.int32)
        self._attributes = np.empty(
            0, [("stem_hash", "u8"), ("is_chinese", "?"), ("is_anchor", "?"), ("is_citation", "?")]
        )

    def compute_sketches(self, texts: pa.Array, config: SketchConfig) -> np.ndarray:
        segmented = segment_texts(texts)
        with _VOCABULARY_LOCK:
            rows = self._register_words(segmented.vocabulary)
            token_counts, attributes = self._token_counts[rows], self._attributes[rows]
            token_vectors = self.encoder.token_vectors
        word_indices, text_indices = segmented.word_indices, segmented.text_indices
        sketches = np.zeros(len(texts), config.build_dtype(self.encoder.dimensions))
        text_starts = np.searchsorted(text_indices, np.arange(len(texts) + 1))
        sketches["words"] = np.diff(text_starts)
        word_counts = sparse.csr_array(
            (np.ones(len(word_indices), np.int32), word_indices, text_starts.astype(np.int32)),
            (len(texts), len(rows)),
        )
        citation_counts = word_counts @ attributes["is_citation"].astype(np.int32)
        sketches["citing"] = citation_counts.clip(max=MAX_CITATION_WORD_COUNT)
        chinese_counts = word_counts @ attributes["is_chinese"].astype(np.int32)
        sketches["chinese"] = is_chinese_text(chinese_counts, sketches["words"])
        sketches["vector"] = quantize_vectors(
            compute_token_weights(word_counts @ token_counts) @ token_vectors
        )

        stem_hashes = attributes["stem_hash"].copy()[word_indices]
        phrase_count = max(len(word_indices) - config.phrase_length + 1, 0)
        phrase_hashes = np.zeros(phrase_count, np.uint64)
        for offset in range(config.phrase_length):
            phrase_hashes ^= stem_hashes[offset : offset + phrase_count]
            phrase_hashes *= _HASH_MULTIPLIER
        in_one_text = text_indices[:phrase_count] == text_indices[config.phrase_length - 1 :]
        distinct_counts = _sample_lowest_hashes(
            sketches["phrases"], text_indices[:phrase_count][in_one_text], phrase_hashes[in_one_text]
        )
        sketches["sampled"] = config.phrase_sample_size / np.maximum(
            distinct_counts, config.phrase_sample_size
        )
        if config.term_sample_size:
            # The lowest bit that a sample keeps of a hash is replaced by the anchor flag.
            anchor_bits = attributes["is_anchor"].astype(np.uint64) << _TEXT_BITS
            term_hashes = attributes["stem_hash"] & ~np.uint64(1 << _TEXT_BITS) | anchor_bits
            _sample_lowest_hashes(sketches["terms"], text_indices, term_hashes[word_indices])
        return sketches

    def _register_words(self, words: list[str]) -> np.ndarray:
        """Add the new ``words`` to the vocabulary, and return the row of every word."""
        new_words = [word for word in words if word not in self._row_by_word]
        token_lists = self.encoder.tokenize_words(new_words)
        token_ids = np.fromiter(chain.from_iterable(token_lists), np.int32)
        indptr = np.cumsum([0, *map(len, token_lists)], dtype=np.int32)
        token_counts = sparse.csr_array(
            (np.ones_like(token_ids), token_ids, indptr), (len(new_words), self.encoder.vocabulary_size)
        )
        strings = pd.Index(new_words, dtype="str").str
        stems = np.array([word[:STEM_LENGTH] if word.isalpha() else word for word in new_words], object)
        attributes = np.empty(len(new_words), self._attributes.dtype)
        attributes["stem_hash"] = pd.util.hash_array(stems, categorize=False)
        attributes["is_chinese"] = strings.match(f"[{HAN_RANGE}]")
        attributes["is_anchor"] = strings.fullmatch(_ANCHOR_PATTERN)
        attributes["is_citation"] = strings.fullmatch(_CITATION_PATTERN)
        self._token_counts = sparse.vstack([self._token_counts, token_counts], format="csr")
        self._attributes = np.concatenate([self._attributes, attributes])
        self._row_by_word.update(zip(new_words, count(len(self._row_by_word))))
        return np.fromiter(map(self._row_by_word.__getitem__, words), np.intp, len(words))


_get_sketcher = lru_cache(maxsize=1)(_Sketcher)


def quantize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to the range of int8, which preserves its direction but not its length."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9)
    return np.rint(vectors * (127 / peaks)).astype(np.int8)


def _sample_lowest_hashes(samples: np.ndarray, text_indices: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Fill each text's row of ``samples`` with its lowest distinct hashes; return its distinct hash count."""
    # One sort orders by text and then by hash. A sample keeps the low 32 bits of the sort key.
    keys = text_indices.astype(np.uint64) << _HASH_BITS | hashes >> _TEXT_BITS
    keys.sort()
    keys = keys[np.r_[True, keys[1:] != keys[:-1]][: len(keys)]]
    starts = np.searchsorted(keys, np.arange(len(samples) + 1, dtype=np.uint64) << _HASH_BITS)
    distinct_counts = np.diff(starts)
    rows, columns = np.nonzero(np.arange(samples.shape[1]) < distinct_counts[:, None])
    samples[rows, columns] = keys[starts[rows] + columns].astype(np.uint32)
    return distinct_counts

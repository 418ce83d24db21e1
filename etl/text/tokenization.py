"""Split texts into words: at spaces and punctuation, and with jieba where the script is Chinese."""

import logging
import re
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import platformdirs
import pyarrow as pa
import pyarrow.compute as pc

from etl.identity.names import HAN_RANGE

Word = tuple[str, int, int]  # Normalized form, start offset and end offset.

WORDS_PER_CHINESE_WORD = 3  # A text is Chinese if more than one in this many of its words is.
_WORD_PATTERN = re.compile(rf"([{HAN_RANGE}]+)|\d+\.\d+|[^\W_{HAN_RANGE}]+")
_ASCII_FOLDING_TABLE = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()


@dataclass(frozen=True)
class SegmentedTexts:
    """The words of a batch of texts. The arrays have one element per word occurrence, in reading order."""

    vocabulary: list[str]
    word_indices: np.ndarray  # Into the vocabulary.
    text_indices: np.ndarray  # Into the batch.


@cache
def load_chinese_segmenter() -> Any:
    """Return a jieba tokenizer that caches its dictionary per user, not in the shared temporary directory."""
    with warnings.catch_warnings(action="ignore"):
        import jieba

    jieba.setLogLevel(logging.ERROR)
    segmenter = jieba.Tokenizer()
    segmenter.tmp_dir = platformdirs.user_cache_dir("pseudosiamese", ensure_exists=True)
    return segmenter


def is_chinese_text(chinese_word_count: Any, word_count: Any) -> Any:
    """Classify a text by its word counts, which may be integers or arrays."""
    return WORDS_PER_CHINESE_WORD * chinese_word_count > word_count


def iter_words(text: str) -> Iterator[Word]:
    """Yield each word, NFKC-normalized and in lower case, with its character offsets in ``text``."""
    for match in _WORD_PATTERN.finditer(text):
        start = match.start()
        for word in load_chinese_segmenter().cut(match[1], HMM=False) if match[1] else (match[0],):
            yield unicodedata.normalize("NFKC", word).lower(), start, start + len(word)
            start += len(word)


def segment_texts(texts: pa.Array) -> SegmentedTexts:
    """Segment a ``large_string`` array. Arrow splits at spaces, so Python sees each distinct chunk once."""
    chunk_lists = pc.ascii_split_whitespace(_fold_ascii(texts))
    chunks = chunk_lists.flatten().dictionary_encode()
    words_by_chunk = [
        (chunk,) if chunk.isascii() and chunk.isalnum() else [word for word, _, _ in iter_words(chunk)]
        for chunk in chunks.dictionary.to_pylist()
    ]
    words = pa.array(chain.from_iterable(words_by_chunk), pa.string()).dictionary_encode()
    offsets = np.cumsum([0, *map(len, words_by_chunk)])
    word_lists = pa.LargeListArray.from_arrays(offsets, words.indices).take(chunks.indices)
    text_indices = pc.list_parent_indices(chunk_lists).to_numpy()[
        pc.list_parent_indices(word_lists).to_numpy()
    ]
    return SegmentedTexts(words.dictionary.to_pylist(), word_lists.flatten().to_numpy(), text_indices)


def _fold_ascii(texts: pa.Array) -> pa.Array:
    """Lowercase ASCII letters, and replace ASCII punctuation other than decimal points with spaces."""
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    data = np.frombuffer(data_buffer, np.uint8)[offsets[0] : offsets[-1]]
    folded = np.frombuffer(bytearray(data).translate(_ASCII_FOLDING_TABLE), np.uint8)
    dots = np.flatnonzero(data[1:-1] == ord(".")) + 1
    folded[dots[(data[dots - 1] - ord("0") < 10) & (data[dots + 1] - ord("0") < 10)]] = ord(".")
    return pa.LargeStringArray.from_buffers(
        len(texts), pa.py_buffer(offsets - offsets[0]), pa.py_buffer(folded)
    )

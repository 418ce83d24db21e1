"""Tokenization for stylometry, which preserves case, punctuation and line breaks."""

import sys
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import regex

from etl.identity.names import HAN_RANGE
from etl.text.tokenization import load_chinese_segmenter

Span = tuple[int, int]  # Start and end character offsets.

# Scripts without spaces, other than Chinese, are tokenized one character at a time.
_UNSPACED_SCRIPTS = r"\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN_PATTERN = regex.compile(rf"([{HAN_RANGE}]+)|[^\W_{HAN_RANGE}{_UNSPACED_SCRIPTS}]+|\n[\n\r]*|\S")
_ENGLISH_STOP_WORDS = frozenset(
    {"the", "of", "and", "to", "is", "that", "for", "it", "with", "this", "are", "you", "be"}
)
MIN_ENGLISH_STOP_WORD_SHARE = 0.07  # Share of all words; it is about 0.2 in English prose.


@lru_cache(maxsize=2**15)
def tokenize_text(text: str) -> tuple[str, ...]:
    """Return words, punctuation and line breaks in order, each exactly as written."""
    tokens: list[str] = []
    for match in _TOKEN_PATTERN.finditer(text):
        tokens += load_chinese_segmenter().cut(match[1], HMM=False) if match[1] else (match[0],)
    return tuple(map(sys.intern, tokens))


def find_token_spans(text: str) -> list[Span]:
    spans, end = [], 0
    for token in tokenize_text(text):
        start = text.index(token, end)
        end = start + len(token)
        spans.append((start, end))
    return spans


def extract_words(text: str) -> list[str]:
    """Return the alphanumeric tokens in lower case."""
    return [token.lower() for token in tokenize_text(text) if token[0].isalnum()]


def find_common_words(texts: Iterable[str], count: int) -> list[str]:
    """Return the top `count` words by document frequency, which approximate the language's function words."""
    document_counts = Counter(word for text in texts for word in set(extract_words(text)))
    return sorted(document_counts, key=lambda word: (-document_counts[word], word))[:count]


def is_english(texts: Iterable[str]) -> bool:
    is_stop_word = [word in _ENGLISH_STOP_WORDS for text in texts for word in extract_words(text)]
    return sum(is_stop_word) > MIN_ENGLISH_STOP_WORD_SHARE * len(is_stop_word)


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Return the spans sorted, merging those that overlap or are one character apart."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + 1:
            start, previous_end = merged.pop()
            end = max(end, previous_end)
        merged.append((start, end))
    return merged

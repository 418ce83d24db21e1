"""Locate the passages that two texts share, for highlighting them side by side."""

import re
from collections.abc import Iterable

from etl.identity.names import HAN_RANGE
from etl.text.tokenization import Word, is_chinese_text, iter_words

Span = tuple[int, int]
MIN_PASSAGE_WORDS = 3  # Within one language. Across languages, single words match.


def find_matching_spans(left: str, right: str) -> tuple[list[Span], list[Span]]:
    """Return each text's character spans of shared wording; across languages, of numbers and acronyms."""
    left_words, right_words = list(iter_words(left)), list(iter_words(right))
    length = MIN_PASSAGE_WORDS if _is_chinese(left_words) == _is_chinese(right_words) else 1
    return (
        _find_shared_spans(left_words, right_words, length),
        _find_shared_spans(right_words, left_words, length),
    )


def _is_chinese(words: list[Word]) -> bool:
    return is_chinese_text(sum(bool(re.match(f"[{HAN_RANGE}]", word)) for word, _, _ in words), len(words))


def _iter_ngrams(words: list[Word], length: int) -> Iterable[tuple[str, ...]]:
    forms = [word for word, _, _ in words]
    return zip(*(forms[offset:] for offset in range(length)), strict=False)


def _find_shared_spans(words: list[Word], other_words: list[Word], length: int) -> list[Span]:
    """Return the merged character spans of the n-grams of ``words`` that also occur in ``other_words``."""
    other_ngrams = set(_iter_ngrams(other_words, length))
    spans: list[Span] = []
    end_index = -1
    for index, ngram in enumerate(_iter_ngrams(words, length)):
        if ngram in other_ngrams:
            start = spans.pop()[0] if index <= end_index else words[index][1]
            end_index = index + length
            spans.append((start, words[end_index - 1][2]))
    return spans

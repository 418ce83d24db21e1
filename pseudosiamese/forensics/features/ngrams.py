"""N-grams of tokens, words, characters or word shapes, with their character offsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..serialization import register_stored_class
from .tokenization import Span, extract_words, find_token_spans, tokenize_text


@register_stored_class("Lens", min_n="shortest", max_n="longest", unmasked_words="kept")
@dataclass(frozen=True)
class NgramAnalyzer:
    """Splits a text into terms: n-grams of `min_n` to `max_n` units."""

    unit: str  # "token", "word" (lower case, no punctuation), "character" or "skeleton".
    min_n: int = 1
    max_n: int = 1
    unmasked_words: Sequence[str] = ()  # "skeleton" replaces every other word by its shape.

    def extract_terms(self, text: str) -> list[str]:
        units, separator = self._split_units(text), "" if self.unit == "character" else " "
        ngrams_by_size = (zip(*(units[i:] for i in range(n)), strict=False) for n in self._sizes)
        return [separator.join(ngram) for ngrams in ngrams_by_size for ngram in ngrams]

    def extract_nonempty_terms(self, text: str) -> list[str]:
        """Return `extract_terms`, or the empty term if there are none, so that no vocabulary is empty."""
        return self.extract_terms(text) or [""]

    def find_term_spans(self, text: str) -> np.ndarray:
        """Return the start and end offset of each of `extract_terms`, with shape (terms, 2)."""
        spans = np.array(list(self._iter_unit_spans(text)), dtype=int).reshape(-1, 2)
        bounds = [(spans[: max(len(spans) - n + 1, 0), 0], spans[n - 1 :, 1]) for n in self._sizes]
        return np.concatenate([np.column_stack(starts_and_ends) for starts_and_ends in bounds])

    @property
    def _sizes(self) -> range:
        return range(self.min_n, self.max_n + 1)

    def _split_units(self, text: str) -> Sequence[str]:
        if self.unit == "skeleton":
            unmasked = set(self.unmasked_words)
            return [
                token if token.lower() in unmasked else _get_shape(token) for token in tokenize_text(text)
            ]
        if self.unit == "character":
            return text
        return extract_words(text) if self.unit == "word" else tokenize_text(text)

    def _iter_unit_spans(self, text: str) -> Iterator[Span]:
        if self.unit == "character":
            return ((offset, offset + 1) for offset in range(len(text)))
        return (span for span in find_token_spans(text) if self.unit != "word" or text[span[0]].isalnum())


@lru_cache(maxsize=2**17)
def _get_shape(token: str) -> str:
    if not token[0].isalpha():
        return "0" if token[0].isdigit() else token
    return "WORD" if token.isupper() else "Word" if token[0].isupper() else "…"

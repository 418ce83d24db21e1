"""Features of paragraph boundaries that need no labels. Saved models depend on the column order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import regex
from scipy import sparse
from sklearn.preprocessing import normalize

from ..datasets.corpus import Corpus
from .tokenization import tokenize_text
from .vectorizers import Matrix

# Each gives the log of its match count.
_PUNCTUATION_PATTERNS = [
    *("'", "’", '"', "[“”]", "[,，]", "[.。]", "[?？]", "[!！]", "[(（]", "-", "[—–]", r"\.\.\.", "…", r"\*"),
    *("[;；]", "[:：]", "/", "、", r"\p{Lu}{2,}", r"^\p{Ll}", r"\. \p{Ll}", r"\s[,.?!]", r"\p{So}", "^>"),
]
# Each gives its matches per token.
_RATE_PATTERNS = [
    *(r"\w", "(?i)[aeiouy]+", r"\w{7,}", r"\b\w{1,3}\b", r"\p{Lu}", "[,，]", r"[^\w\s]", "['’]", r"\d"),
    *(r"(?i)\b(?:I|me|my|we|yo)\b|我", r"(?i)\byour?\b|你"),
]
_SENTENCE_END = r"[.?!]+(?:\s|$)|[。？！]+"
# Straight or curly quotes; ASCII or full-width punctuation. An author's keyboard seldom changes the variant.
_TYPOGRAPHIC_VARIANTS = [("['\"]", "[’“”‘]"), (r"[,;?!]", "[，；？！]")]
# Paragraphs skipped before and after the boundary, for the cosines that get a column of their own.
_SKIP_OFFSETS = [(0, 1), (0, 2), (1, 0), (1, 1), (2, 0)]
CONTEXT_PARAGRAPH_COUNT = 3  # On each side of the boundary, for the mean and maximum cosine.


@dataclass(frozen=True)
class BoundaryFeatures:
    """Computes columns with a value per boundary, NaN where the document lacks the neighbour required.

    A `vectors` argument has a row per paragraph.
    """

    corpus: Corpus

    @cached_property
    def document_indices(self) -> np.ndarray:
        """The document of each paragraph."""
        return np.repeat(np.arange(len(self.corpus)), self.corpus.rows["texts"].map(len))

    @cached_property
    def left_indices(self) -> np.ndarray:
        """The paragraph before each boundary."""
        return np.flatnonzero(self.document_indices[1:] == self.document_indices[:-1])

    def compute_style_columns(self) -> list[np.ndarray]:
        """Return length, punctuation, typography and position features."""
        texts, left = self.corpus.texts, self.left_indices
        token_counts = np.array([max(len(tokenize_text(text)), 1) for text in texts])
        type_token_ratios = np.array([len(set(tokenize_text(text))) for text in texts]) / token_counts
        sentence_counts = self._count_matches(_SENTENCE_END).clip(1)
        statistics = [np.log(token_counts), np.log(sentence_counts), np.log(token_counts / sentence_counts)]
        statistics += [type_token_ratios]
        statistics += [self._count_matches(pattern) / token_counts for pattern in _RATE_PATTERNS]
        punctuation = [np.log1p(self._count_matches(pattern)) for pattern in _PUNCTUATION_PATTERNS]
        columns = [values[left + side] for values in statistics + punctuation for side in (0, 1)]
        columns += [abs(values[left] - values[left + 1]) for values in statistics]
        for first, second in _TYPOGRAPHIC_VARIANTS:
            variants = np.sign(self._count_matches(first) - self._count_matches(second))
            columns += self._compute_typography_columns(variants)
        return columns + self._compute_position_columns()

    def compute_similarity_columns(self, vectors: Matrix) -> list[np.ndarray]:
        """Return cosines across the boundary, between adjacent and between more distant paragraphs."""
        vectors, skips = normalize(vectors), range(CONTEXT_PARAGRAPH_COUNT)
        cosines = {(i, j): self._compute_dot_products(vectors, i, j) for i in skips for j in skips}
        stacked = np.array(list(cosines.values()))
        return [
            *self.add_context_columns(cosines[0, 0]),
            *(cosines[offsets] for offsets in _SKIP_OFFSETS),
            np.nanmean(stacked, axis=0),
            np.nanmax(stacked, axis=0),
        ]

    def compute_adjacent_cosines(self, vectors: Matrix) -> np.ndarray:
        return self._compute_dot_products(normalize(vectors), 0, 0)

    def add_context_columns(self, values: np.ndarray) -> list[np.ndarray]:
        """Return `values`, both adjacent boundaries' values, and the offset from the document mean."""
        by_document = pd.Series(values).groupby(self.corpus.sample_rows)
        context = by_document.shift(1), by_document.shift(-1), values - by_document.transform("mean")
        return [values, *(column.to_numpy() for column in context)]

    def build_pair_matrix(self, vectors: Matrix) -> Matrix:
        """Concatenate both paragraphs' vectors, their absolute difference and, if sparse, geometric mean."""
        left, right = vectors[self.left_indices], vectors[self.left_indices + 1]
        if sparse.issparse(vectors):
            return sparse.hstack([left, right, abs(left - right), left.multiply(right).sqrt()], "csr")
        return np.hstack([left, right, abs(left - right)])

    def _compute_dot_products(self, vectors: Matrix, left_skip: int, right_skip: int) -> np.ndarray:
        left, right = self.left_indices - left_skip, self.left_indices + 1 + right_skip
        in_range = (left >= 0) & (right < len(self.document_indices))
        left, right = left * in_range, right * in_range
        is_sparse = sparse.issparse(vectors)
        products = vectors[left].multiply(vectors[right]) if is_sparse else vectors[left] * vectors[right]
        in_document = in_range & (self.document_indices[left] == self.document_indices[right])
        return np.where(in_document, np.asarray(products.sum(axis=1)).ravel(), np.nan)

    def _count_matches(self, pattern: str) -> np.ndarray:
        compiled = regex.compile(pattern)
        return np.array([len(compiled.findall(text)) for text in self.corpus.texts])

    def _compute_typography_columns(self, variants: np.ndarray) -> list[np.ndarray]:
        """Compare the nearest nonzero `variants` (+1 or -1 per paragraph) on both sides of the boundary."""
        observed = pd.DataFrame({"variant": variants, "index": np.arange(len(variants))})
        by_document = observed.where(pd.Series(variants != 0)).groupby(self.document_indices)
        left_variant, left_index = by_document.ffill().to_numpy()[self.left_indices].T
        right_variant, right_index = by_document.bfill().to_numpy()[self.left_indices + 1].T
        agreement = np.nan_to_num(left_variant * right_variant)
        proximity = np.nan_to_num(1 / (right_index - left_index))
        mismatch = pd.Series((agreement < 0) * proximity)
        other_mismatches = mismatch.groupby(self.corpus.sample_rows).transform("sum") - mismatch
        match = (agreement > 0) * proximity
        return [
            agreement,
            agreement * (proximity == 1),
            mismatch.to_numpy(),
            other_mismatches.to_numpy(),
            match,
            match * left_variant,
        ]

    def _compute_position_columns(self) -> list[np.ndarray]:
        by_document = pd.Series(self.left_indices).groupby(self.corpus.sample_rows)
        earlier, later = by_document.cumcount().to_numpy(), by_document.cumcount(ascending=False).to_numpy()
        return [np.log1p(earlier + later), np.log1p(earlier), np.log1p(later), earlier == 0, later == 0]

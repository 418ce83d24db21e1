"""Converting texts to feature matrices: term counts or encoder embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from ..serialization import register_stored_class
from .encoders import PretrainedEncoder
from .ngrams import NgramAnalyzer

Matrix = Any  # Dense or sparse, with a row per text.

MIN_COLUMN_STD = 1e-7  # A column with a smaller standard deviation counts as constant.
TEXTS_PER_REQUIRED_DOCUMENT = 10  # A small corpus lowers `min_document_count` to its size divided by this.


@register_stored_class("Terms", analyzer="lens", weighting="scaling", mean="centre", scale="factor")
@dataclass(frozen=True)
class TermVectorizer:
    analyzer: NgramAnalyzer
    weighting: str  # "presence", "counts", "tfidf", "log-tfidf" or "rates" (z-scores of frequencies).
    vocabulary: Sequence[str]
    mean: np.ndarray
    scale: np.ndarray  # Multiplier per term.

    def transform(self, texts: Sequence[str]) -> Matrix:
        counter = CountVectorizer(
            analyzer=self.analyzer.extract_terms, vocabulary=self.vocabulary, dtype=np.float32
        )
        return self.weight_counts(counter.transform(texts))

    def weight_counts(self, counts: Matrix) -> Matrix:
        if self.weighting == "rates":
            return (normalize(counts, "l1").toarray() - self.mean) * self.scale
        if self.weighting == "presence":
            counts = counts.sign()
        elif self.weighting == "log-tfidf":
            counts = counts.log1p()
        return normalize(counts.multiply(self.scale).tocsr())


def fit_term_vectorizer(
    texts: Sequence[str], analyzer: NgramAnalyzer, weighting: str, max_terms: int, min_document_count: int = 2
) -> tuple[TermVectorizer, Matrix]:
    """Return a vectorizer of the `max_terms` most frequent terms, and the matrix of `texts`."""
    counter = CountVectorizer(analyzer=analyzer.extract_nonempty_terms, dtype=np.float32)
    counts = counter.fit_transform(texts)
    document_counts, term_counts = counts.getnnz(axis=0), np.asarray(counts.sum(axis=0))[0]
    threshold = min(min_document_count, document_counts.max(), len(texts) // TEXTS_PER_REQUIRED_DOCUMENT)
    candidates = np.flatnonzero(document_counts >= threshold)
    selected = np.sort(candidates[np.argsort(-term_counts[candidates], kind="stable")[:max_terms]])
    counts, vocabulary = counts[:, selected], counter.get_feature_names_out()[selected].tolist()
    vectorizer = TermVectorizer(
        analyzer, weighting, vocabulary, np.zeros(1, np.float32), np.ones(1, np.float32)
    )
    if weighting == "rates":
        rates = vectorizer.weight_counts(counts)
        vectorizer = replace(vectorizer, mean=rates.mean(axis=0), scale=compute_unit_scale(rates))
    elif weighting.endswith("tfidf"):
        idf = 1 + np.log((1 + len(texts)) / (1 + document_counts[selected]), dtype=np.float32)
        vectorizer = replace(vectorizer, scale=idf)
    return vectorizer, vectorizer.weight_counts(counts)


@register_stored_class("Vectors", mean="centre", scale="factor")
@dataclass(frozen=True)
class EmbeddingVectorizer:
    """Standardizes the output of `PretrainedEncoder.embed_texts`."""

    encoder: PretrainedEncoder
    contextual: bool
    mean: np.ndarray
    scale: np.ndarray

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        return (self.encoder.embed_texts(texts, self.contextual) - self.mean) * self.scale


Vectorizer = TermVectorizer | EmbeddingVectorizer


def fit_embedding_vectorizer(
    texts: Sequence[str], encoder: PretrainedEncoder, contextual: bool
) -> tuple[EmbeddingVectorizer, np.ndarray]:
    vectors = encoder.embed_texts(texts, contextual)
    vectorizer = EmbeddingVectorizer(encoder, contextual, vectors.mean(axis=0), compute_unit_scale(vectors))
    return vectorizer, vectorizer.transform(texts)


def compute_unit_scale(matrix: np.ndarray) -> np.ndarray:
    """Return column multipliers that equalize variances and give centred rows a mean squared norm of 1."""
    std = matrix.std(axis=0)
    return np.divide(matrix.shape[-1] ** -0.5, std, out=np.zeros_like(std), where=std > MIN_COLUMN_STD)

"""Standard methods for `attribute` and `classify`, each one vectorizer and one classifier."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from ..datasets.corpus import Corpus
from ..features.encoders import resolve_encoder
from ..features.ngrams import NgramAnalyzer
from ..features.vectorizers import (
    Matrix,
    TermVectorizer,
    Vectorizer,
    fit_embedding_vectorizer,
    fit_term_vectorizer,
)
from ..options import EncoderOptions
from ..serialization import register_stored_class
from .linear import LinearScorer
from .stacking import fit_stacker, to_two_class_scores

LOGISTIC_C, LOGISTIC_MAX_ITERATIONS = 30, 300  # C is the inverse of the L2 penalty.
LOGISTIC_MAX_TERMS, SVM_MAX_TERMS = 20_000, 300_000
FUNCTION_WORD_COUNT = 150

_TERM_CONFIGS = {  # analyzer, weighting, max_terms
    "counts": (NgramAnalyzer("word"), "counts", LOGISTIC_MAX_TERMS),
    "tfidf": (NgramAnalyzer("word"), "tfidf", LOGISTIC_MAX_TERMS),
    "characters": (NgramAnalyzer("character", 2, 4), "log-tfidf", LOGISTIC_MAX_TERMS),
    "function-words": (NgramAnalyzer("word"), "rates", FUNCTION_WORD_COUNT),
}
LOGISTIC_METHODS = (*_TERM_CONFIGS, "word-vectors", "embeddings")


def fit_vectorizer(method: str, corpus: Corpus, options: EncoderOptions) -> tuple[Vectorizer, Matrix]:
    """Return the vectorizer of one of `LOGISTIC_METHODS`, and the matrix of `corpus`."""
    if method in _TERM_CONFIGS:
        return fit_term_vectorizer(corpus.texts, *_TERM_CONFIGS[method])
    return fit_embedding_vectorizer(corpus.texts, resolve_encoder(options.encoder), method == "embeddings")


def fit_logistic(method: str, corpus: Corpus, options: EncoderOptions) -> LinearScorer:
    vectorizer, matrix = fit_vectorizer(method, corpus, options)
    classifier = LogisticRegression(C=LOGISTIC_C, class_weight="balanced", max_iter=LOGISTIC_MAX_ITERATIONS)
    return _to_linear_scorer(vectorizer, classifier.fit(matrix, corpus.targets))


def fit_svm(corpus: Corpus) -> LinearScorer:
    """Fit a linear SVM on TF-IDF. Its margins are not calibrated."""
    vectorizer, matrix = fit_term_vectorizer(
        corpus.texts, NgramAnalyzer("word"), "tfidf", SVM_MAX_TERMS, min_document_count=1
    )
    return _to_linear_scorer(vectorizer, LinearSVC(random_state=0).fit(matrix, corpus.targets))


def _to_linear_scorer(vectorizer: Vectorizer, classifier: LogisticRegression | LinearSVC) -> LinearScorer:
    weights, bias = classifier.coef_, classifier.intercept_
    if len(weights) == 1:
        return LinearScorer([vectorizer], [to_two_class_scores(weights[0])], to_two_class_scores(bias[0]))
    return LinearScorer([vectorizer], [weights.T], bias)


@register_stored_class("Delta", vectorizer="view", centroids="means", inverse_temperature="sharpness")
@dataclass(frozen=True)
class DeltaScorer:
    """Burrows' Delta: the L1 distance to each author's centroid, in z-scores of function-word rates."""

    vectorizer: TermVectorizer
    centroids: np.ndarray
    inverse_temperature: float

    def compute_scores(self, corpus: Corpus) -> np.ndarray:
        distances = cdist(self.vectorizer.transform(corpus.texts), self.centroids, "cityblock")
        return -self.inverse_temperature * distances


def fit_delta(corpus: Corpus) -> DeltaScorer:
    vectorizer, matrix = fit_term_vectorizer(corpus.texts, *_TERM_CONFIGS["function-words"])
    targets, class_sizes = corpus.targets, np.bincount(corpus.targets)
    centroids = np.array([matrix[targets == target].mean(axis=0) for target in range(len(class_sizes))])
    distances = cdist(matrix, centroids, "cityblock")
    # Leave-one-out: a text is n / (n - 1) times as far from its author's centroid once excluded from it.
    distances[np.arange(len(targets)), targets] *= (class_sizes / np.maximum(class_sizes - 1, 1))[targets]
    stacker = fit_stacker(-distances[None], targets, balanced=True)
    return DeltaScorer(vectorizer, centroids, float(stacker.weights[0]))

"""The `style` and `combined` methods of `changes`: an ensemble over features of each paragraph boundary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from ..datasets.corpus import Corpus
from ..features.boundaries import BoundaryFeatures
from ..features.encoders import (
    FIRST_TOKEN,
    LAST_LAYER,
    LAYERS,
    MIDDLE_LAYER,
    POOLINGS,
    TOKEN_MEAN,
    PretrainedEncoder,
    resolve_encoder,
)
from ..features.ngrams import NgramAnalyzer
from ..features.tokenization import find_common_words, is_english, tokenize_text
from ..features.vectorizers import Matrix, TermVectorizer, compute_unit_scale, fit_term_vectorizer
from ..options import EncoderOptions
from ..serialization import register_stored_class
from .ensemble import Ensemble, fit_ensemble

# A cased English model. Its low layers encode wording rather than meaning, at a third of the cost.
WORDING_ENCODER, WORDING_LAYER_COUNT = "FacebookAI/roberta-base", 4
FOLD_COUNT = 5
MAX_TERMS = 50_000  # Per vectorizer.
UNMASKED_WORD_COUNT = 100  # Most common words that the skeleton analyzer keeps.
OPENING_TOKEN_COUNT, CLOSING_TOKEN_COUNT = 4, 2  # A paragraph's edges.
MIN_EDGE_DOCUMENT_COUNT = 3  # Paragraphs in which an edge n-gram must occur.
MAX_STANDARDIZATION_TEXTS = 5000  # Paragraphs from which the embeddings' mean and scale are estimated.
PROBE_ALPHA, PROBE_TOLERANCE = 15, 1e-3  # Of the ridge regressions.
_PROBED_EMBEDDINGS = [(MIDDLE_LAYER, TOKEN_MEAN), (LAST_LAYER, TOKEN_MEAN), (LAST_LAYER, FIRST_TOKEN)]


@register_stored_class("Reading", mean="centre", scale="factor")
@dataclass(frozen=True)
class ParagraphEmbedder:
    """An encoder, with the statistics that standardize its `embed_layers`."""

    encoder: PretrainedEncoder
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, encoder: PretrainedEncoder, texts: Sequence[str]) -> "ParagraphEmbedder":
        embeddings = encoder.embed_layers(texts[:MAX_STANDARDIZATION_TEXTS]).astype(np.float32)
        return cls(encoder, embeddings.mean(axis=0), compute_unit_scale(embeddings))


@register_stored_class("Measures", edge_vectorizer="edges", vectorizers="views", embedders="readings")
@dataclass(frozen=True)
class FeatureExtractor:
    edge_vectorizer: TermVectorizer  # Over the opening and closing tokens of paragraphs.
    vectorizers: Sequence[TermVectorizer]  # The first counts single tokens.
    embedders: Sequence[ParagraphEmbedder]

    def extract_features(self, boundaries: BoundaryFeatures) -> tuple[list[np.ndarray], list[Matrix]]:
        """Return the ensemble's columns (per boundary) and the probes' input matrices (per paragraph)."""
        texts = boundaries.corpus.texts
        matrices = [vectorizer.transform(texts) for vectorizer in self.vectorizers]
        is_punctuation = np.array([not token[:1].isalnum() for token in self.vectorizers[0].vocabulary])
        columns = boundaries.compute_style_columns()
        for matrix in [*matrices, matrices[0].multiply(is_punctuation).tocsr()]:
            columns += boundaries.compute_similarity_columns(matrix)
        edge_matrix = self.edge_vectorizer.transform(_extract_edges(texts))
        probe_inputs = [sparse.hstack([edge_matrix, matrices[0]], "csr")]
        for embedder in self.embedders:
            raw = embedder.encoder.embed_layers(texts)
            standardized = (raw - embedder.mean) * embedder.scale
            columns += boundaries.compute_similarity_columns(
                raw[:, LAST_LAYER, TOKEN_MEAN].astype(np.float32)
            )
            columns += [
                boundaries.compute_adjacent_cosines(standardized[:, layer, pooling])
                for layer in LAYERS
                for pooling in POOLINGS
            ]
            probe_inputs += [standardized[:, layer, pooling] for layer, pooling in _PROBED_EMBEDDINGS]
        return columns, probe_inputs


@register_stored_class("ChangeFinder", extractor="measures", ensemble="committee")
@dataclass(frozen=True)
class ChangeDetector:
    extractor: FeatureExtractor
    probes: Sequence[np.ndarray]  # Linear models that each reduce a matrix to a column: weights, intercept.
    ensemble: Ensemble

    def compute_scores(self, corpus: Corpus) -> np.ndarray:
        boundaries = BoundaryFeatures(corpus)
        columns, probe_inputs = self.extractor.extract_features(boundaries)
        for vectors, probe in zip(probe_inputs, self.probes, strict=True):
            probe_scores = boundaries.build_pair_matrix(vectors) @ probe[:-1] + probe[-1]
            columns += boundaries.add_context_columns(probe_scores)
        return self.ensemble.compute_scores(np.column_stack(columns))


def fit_combined_detector(corpus: Corpus, options: EncoderOptions) -> ChangeDetector:
    encoders = [resolve_encoder(options.encoder)]
    if options.encoder is None and is_english(corpus.texts):
        encoders.append(PretrainedEncoder.resolve_name(WORDING_ENCODER, WORDING_LAYER_COUNT))
    return fit_change_detector(corpus, encoders)


def fit_change_detector(corpus: Corpus, encoders: Sequence[PretrainedEncoder] = ()) -> ChangeDetector:
    texts, targets, boundaries = corpus.texts, corpus.targets, BoundaryFeatures(corpus)
    configs = [
        (NgramAnalyzer("token"), "presence"),
        (NgramAnalyzer("word"), "log-tfidf"),
        (NgramAnalyzer("character", 1, 3), "log-tfidf"),
        (NgramAnalyzer("skeleton", 1, 3, find_common_words(texts, UNMASKED_WORD_COUNT)), "log-tfidf"),
    ]
    edge_vectorizer, _ = fit_term_vectorizer(
        _extract_edges(texts), NgramAnalyzer("token", 1, 3), "presence", MAX_TERMS, MIN_EDGE_DOCUMENT_COUNT
    )
    extractor = FeatureExtractor(
        edge_vectorizer,
        [fit_term_vectorizer(texts, analyzer, weighting, MAX_TERMS)[0] for analyzer, weighting in configs],
        [ParagraphEmbedder.fit(encoder, texts) for encoder in encoders],
    )
    columns, probe_inputs = extractor.extract_features(boundaries)
    folds, probes = corpus.split_samples(FOLD_COUNT), []
    for vectors in probe_inputs:
        pair_matrix, out_of_fold = boundaries.build_pair_matrix(vectors), np.zeros(len(targets))
        for train, test in folds:
            probe = _fit_probe(pair_matrix[train], targets[train])
            out_of_fold[test] = probe.predict(pair_matrix[test]) - targets[train].mean()
        columns += boundaries.add_context_columns(out_of_fold)
        probe = _fit_probe(pair_matrix, targets)
        probes.append(np.append(probe.coef_, probe.intercept_ - targets.mean()).astype(np.float32))
    return ChangeDetector(extractor, probes, fit_ensemble(np.column_stack(columns), targets, folds))


def _fit_probe(pair_matrix: Matrix, targets: np.ndarray) -> Ridge:
    return Ridge(PROBE_ALPHA, solver="sparse_cg", tol=PROBE_TOLERANCE).fit(pair_matrix, targets)


def _extract_edges(texts: Sequence[str]) -> list[str]:
    """Return each text's opening and closing tokens, joined with sentinel tokens."""
    return [
        " ".join(("¶", *tokens[:OPENING_TOKEN_COUNT], "§", *tokens[-CLOSING_TOKEN_COUNT:], "¶"))
        for tokens in map(tokenize_text, texts)
    ]

"""The `style` method of `attribute` and `classify`: stacked ridge classifiers over four feature sets.

Stacking is linear too, so every score decomposes exactly into contributions of terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from etl.progress import track_progress

from ..datasets.corpus import Corpus, Task
from ..features.ngrams import NgramAnalyzer
from ..features.tokenization import extract_words, find_common_words, find_token_spans
from ..features.vectorizers import Matrix, TermVectorizer, Vectorizer, fit_term_vectorizer
from ..serialization import register_stored_class
from .stacking import fit_stacker

FOLD_COUNT = 5
COMMON_WORD_COUNT = 300  # Words treated as function words.
MAX_TERMS = 300_000  # Per vectorizer.
MAX_WEIGHTS = 10_000_000  # Per vectorizer: terms times classes.
RIDGE_ALPHA, RIDGE_TOLERANCE = 0.1, 3e-3
STACKER_L2_PENALTY = 1
MIN_GROUPS_PER_CLASS = 3  # Needed to hold out a group and still train on the class.
FALSE_ABSTENTION_RATE = 0.1  # Share of the candidates' own texts that may get "none of these".
COMMON_WORD_SHARE_DIVISOR = 3  # Abstain below the training median of the common-word share divided by this.
TOP_TERM_COUNT = 15  # Per class, in the `terms` table.


@register_stored_class(
    "Familiarity", min_top_score="lowest_score", common_words="common", min_common_word_share="lowest_share"
)
@dataclass(frozen=True)
class AbstentionThresholds:
    """Open-set thresholds: a text below either one is attributed to none of the candidates."""

    min_top_score: float
    common_words: Sequence[str]
    min_common_word_share: float

    def should_abstain(self, texts: Sequence[str], scores: np.ndarray) -> np.ndarray:
        shares = _compute_word_shares(texts, self.common_words)
        return (scores.max(axis=1) < self.min_top_score) | (shares < self.min_common_word_share)


@register_stored_class("Linear", vectorizers="views", abstention="familiarity")
@dataclass(frozen=True)
class LinearScorer:
    vectorizers: Sequence[Vectorizer]
    weights: Sequence[np.ndarray]  # Per vectorizer, with shape (features, classes).
    bias: np.ndarray
    abstention: AbstentionThresholds | None = None

    def compute_scores(self, corpus: Corpus) -> np.ndarray:
        components = zip(self.vectorizers, self.weights, strict=True)
        return self.bias + sum(
            vectorizer.transform(corpus.texts) @ weights for vectorizer, weights in components
        )

    def compute_token_attributions(self, texts: Sequence[str], targets: np.ndarray) -> list[np.ndarray]:
        """Return each token's contribution to its text's class in `targets`.

        A term's contribution is divided equally among its occurrences and their tokens.
        """
        token_spans = [np.array(find_token_spans(text), dtype=int).reshape(-1, 2) for text in texts]
        differences = [np.zeros(len(spans) + 1) for spans in token_spans]
        for vectorizer, weights in self._get_centred_term_weights():
            vocabulary, matrix = pd.Index(vectorizer.vocabulary, dtype=object), vectorizer.transform(texts)
            for row, (text, target) in enumerate(zip(texts, targets, strict=True)):
                columns = vocabulary.get_indexer(vectorizer.analyzer.extract_terms(text))
                starts, ends = vectorizer.analyzer.find_term_spans(text)[columns >= 0].T
                columns = columns[columns >= 0]
                values = matrix[row] if isinstance(matrix, np.ndarray) else matrix[row].toarray()[0]
                start_tokens = np.searchsorted(token_spans[row][:, 1], starts, side="right")
                end_tokens = np.searchsorted(token_spans[row][:, 0], ends)
                token_counts = np.bincount(columns)[columns] * np.maximum(end_tokens - start_tokens, 1)
                contributions = values[columns] * weights[columns, target] / token_counts
                np.add.at(differences[row], start_tokens, contributions)
                np.add.at(differences[row], end_tokens, -contributions)
        return [np.cumsum(text_differences)[:-1] for text_differences in differences]

    def find_top_terms(self, classes: Sequence[str]) -> pd.DataFrame:
        """Return the terms with the largest weights for each class: `label`, `term`, `weight`."""
        tables = [
            pd.DataFrame(weights, vectorizer.vocabulary, classes)
            for vectorizer, weights in self._get_centred_term_weights()
            if vectorizer.analyzer.unit != "skeleton"
            and (vectorizer.weighting != "rates" or len(self.vectorizers) == 1)
        ]
        totals = pd.concat(tables or [pd.DataFrame(columns=classes, dtype=float)]).groupby(level=0).sum()
        rows = [
            (label, *item) for label in classes for item in totals[label].nlargest(TOP_TERM_COUNT).items()
        ]
        return pd.DataFrame(rows, columns=["label", "term", "weight"])

    def _get_centred_term_weights(self) -> list[tuple[TermVectorizer, np.ndarray]]:
        return [
            (vectorizer, weights - weights.mean(axis=1, keepdims=True))
            for vectorizer, weights in zip(self.vectorizers, self.weights, strict=True)
            if isinstance(vectorizer, TermVectorizer)
        ]


def fit_stacked_ridge(corpus: Corpus) -> LinearScorer:
    corpus = _split_small_classes(corpus)
    texts, targets, class_count = corpus.texts, corpus.targets, len(corpus.classes)
    common_words = find_common_words(texts, COMMON_WORD_COUNT)
    max_terms = min(MAX_TERMS, MAX_WEIGHTS // class_count)
    configs = [  # analyzer, weighting, max_terms, min_document_count
        (NgramAnalyzer("token", 1, 2), "presence", max_terms, 2),
        (NgramAnalyzer("token"), "log-tfidf", max_terms, 2),
        (NgramAnalyzer("skeleton", 1, 3, common_words), "presence", max_terms, 3),
        (NgramAnalyzer("word"), "rates", COMMON_WORD_COUNT, 2),
    ]
    folds = corpus.split_rows(FOLD_COUNT)
    vectorizers, ridges, out_of_fold = [], [], np.zeros((len(configs), len(texts), class_count))
    for config, scores in zip(track_progress(configs, "Learning"), out_of_fold, strict=True):
        vectorizer, matrix = fit_term_vectorizer(texts, *config)
        for train, test in folds:
            scores[test] = _fit_ridge(matrix[train], targets[train], class_count).predict(matrix[test])
        vectorizers.append(vectorizer)
        ridges.append(_fit_ridge(matrix, targets, class_count))
    # Attribution uses a uniform prior: a candidate's number of training texts says nothing about a new text.
    balanced = corpus.task is Task.ATTRIBUTE
    stacker = fit_stacker(out_of_fold, targets, balanced=balanced, l2_penalty=STACKER_L2_PENALTY)
    abstention = AbstentionThresholds(
        float(np.quantile(stacker.compute_logits(out_of_fold).max(axis=1), FALSE_ABSTENTION_RATE)),
        common_words,
        float(np.median(_compute_word_shares(texts, common_words))) / COMMON_WORD_SHARE_DIVISOR,
    )
    weights = [
        (weight * ridge.coef_.T).astype(np.float32)
        for weight, ridge in zip(stacker.weights, ridges, strict=True)
    ]
    bias = stacker.compute_logits(np.array([[ridge.intercept_] for ridge in ridges]))[0]
    return LinearScorer(vectorizers, weights, bias, abstention)


def _fit_ridge(matrix: Matrix, targets: np.ndarray, class_count: int) -> Ridge:
    sample_weights = len(targets) / class_count / np.bincount(targets)[targets]
    one_hot = np.eye(class_count, dtype=np.float32)[targets]
    return Ridge(RIDGE_ALPHA, tol=RIDGE_TOLERANCE).fit(matrix, one_hot, sample_weight=sample_weights)


def _split_small_classes(corpus: Corpus) -> Corpus:
    """In a class with too few groups, make each text a group; with too few texts, each passage of a text."""
    groups = corpus.rows.groupby(corpus.targets)["group"]
    has_few_groups = groups.transform("nunique") < MIN_GROUPS_PER_CLASS
    has_few_texts = groups.transform("size") < MIN_GROUPS_PER_CLASS
    texts = [
        _split_passages(text) if should_split else [(text,)]
        for text, should_split in zip(corpus.texts, has_few_texts, strict=True)
    ]
    rows = corpus.rows.assign(texts=texts, regroup=has_few_groups).explode("texts", ignore_index=True)
    return replace(corpus, rows=rows.assign(group=np.where(rows["regroup"], -1 - rows.index, rows["group"])))


def _split_passages(text: str) -> list[tuple[str]]:
    passages = np.array_split(np.array(find_token_spans(text)), FOLD_COUNT)
    return [(text[spans[0, 0] : spans[-1, 1]],) for spans in passages if len(spans)]


def _compute_word_shares(texts: Sequence[str], vocabulary: Sequence[str]) -> np.ndarray:
    """Return the share of each text's words that are in `vocabulary`."""
    members = set(vocabulary)
    return np.array(
        [sum(word in members for word in words) / max(len(words), 1) for words in map(extract_words, texts)]
    )

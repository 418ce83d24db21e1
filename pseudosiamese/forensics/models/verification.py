"""The `style` method of `verify`: the cosine between two texts' deviations from background term usage.

Only common words, punctuation and sentence skeletons are counted, so that a shared topic adds little.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import normalize

from etl.progress import track_progress

from ..datasets.corpus import Corpus, TextPair
from ..features.ngrams import NgramAnalyzer
from ..features.tokenization import find_common_words
from ..serialization import register_stored_class
from .stacking import Stacker, fit_stacker, to_two_class_scores

FOLD_COUNT = 4
BATCH_SIZE = 512  # Pairs converted to dense arrays at a time.
MAX_BACKGROUND_TEXTS = 2000  # A larger corpus is subsampled at even steps.
COMMON_WORD_COUNT = 400  # The largest number of words that a skeleton analyzer keeps.
RATE_STD_EPSILON, PRESENCE_STD_EPSILON = 1e-6, 1e-3
STACKER_L2_PENALTY = 10
_HASHER = FeatureHasher(2**22, input_type="string", alternate_sign=False, dtype=np.float32)


@register_stored_class(
    "Habits", analyzer="lens", mean_rate="rate", rate_std="rate_spread", presence_scale="use_spread"
)
@dataclass(frozen=True)
class BackgroundModel:
    """Usage statistics of one analyzer's most common terms. Terms are stored as hashes, not as text."""

    analyzer: NgramAnalyzer
    hashes: np.ndarray
    mean_rate: np.ndarray
    rate_std: np.ndarray
    presence_scale: np.ndarray

    @classmethod
    def fit(cls, analyzer: NgramAnalyzer, counts: sparse.csr_matrix, max_terms: int) -> "BackgroundModel":
        counts = counts[:: -(-counts.shape[0] // MAX_BACKGROUND_TEXTS)]
        hashes, document_counts = np.unique(counts.indices, return_counts=True)
        term_count = min(max_terms, max((document_counts > 1).sum(), 1))
        hashes = np.sort(hashes[np.argsort(-document_counts, kind="stable")[:term_count]])
        term_counts = _select_columns(counts, hashes)
        rates = normalize(term_counts, "l1")
        mean_rate, rate_std = rates.mean(axis=0), rates.std(axis=0) + RATE_STD_EPSILON
        presence_std = _compute_presence_residuals(term_counts, mean_rate).std(axis=0)
        return cls(analyzer, hashes, mean_rate, rate_std, np.sqrt(presence_std + PRESENCE_STD_EPSILON))

    def compute_deviations(self, counts: sparse.csr_matrix) -> np.ndarray:
        """Return unit vectors of shape (2, texts, terms): the deviations in term rate and presence."""
        term_counts = _select_columns(counts, self.hashes)
        has_terms = term_counts.any(axis=1, keepdims=True)
        by_rate = (normalize(term_counts, "l1") - self.mean_rate) / self.rate_std * has_terms
        by_presence = _compute_presence_residuals(term_counts, self.mean_rate) / self.presence_scale
        return np.stack([normalize(by_rate), normalize(by_presence)])

    def compute_cosines(self, first: sparse.csr_matrix, second: sparse.csr_matrix) -> np.ndarray:
        """Return the cosines between the deviations of corresponding rows, with shape (2, pairs)."""
        batches = (slice(start, start + BATCH_SIZE) for start in range(0, first.shape[0], BATCH_SIZE))
        products = (
            self.compute_deviations(first[rows]) * self.compute_deviations(second[rows]) for rows in batches
        )
        return np.hstack([product.sum(axis=2) for product in products])


@register_stored_class("Verifier", backgrounds="habits", stacker="blend")
@dataclass(frozen=True)
class Verifier:
    backgrounds: Sequence[BackgroundModel]
    stacker: Stacker

    def compute_log_odds(self, pairs: Sequence[TextPair]) -> np.ndarray:
        """Return the log odds that the texts of each pair have the same author."""
        cosines = []
        for background in self.backgrounds:
            counts, first, second = _count_terms(background.analyzer, pairs)
            cosines.append(background.compute_cosines(counts[first], counts[second]))
        return np.diff(self.stacker.compute_logits(to_two_class_scores(np.vstack(cosines))))[:, 0]

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return a vector per text. The dot product of two, plus `intercept`, equals `compute_log_odds`."""
        blocks = []
        for background, weights in zip(self.backgrounds, self.stacker.weights.reshape(-1, 2), strict=True):
            counts = _HASHER.transform(map(background.analyzer.extract_nonempty_terms, texts))
            blocks += list(background.compute_deviations(counts) * np.sqrt(weights)[:, None, None])
        return np.hstack(blocks, dtype=np.float32)

    @property
    def intercept(self) -> float:
        return float(np.diff(self.stacker.bias)[0])

    def compute_scores(self, corpus: Corpus) -> np.ndarray:
        return to_two_class_scores(self.compute_log_odds(corpus.pairs))

    def compute_term_attributions(self, pair: TextPair) -> list[pd.DataFrame]:
        """Return a table per text: each term's `start`, `end` and `weight` (its addition to the log odds)."""
        tables_by_text: list[list[pd.DataFrame]] = [[], []]
        for background, weights in zip(self.backgrounds, self.stacker.weights.reshape(-1, 2), strict=True):
            terms_by_text = [background.analyzer.extract_terms(text) for text in pair]
            deviations = background.compute_deviations(_HASHER.transform(terms_by_text))
            contributions = pd.Series(weights @ deviations.prod(axis=1), background.hashes)
            for text, terms, tables in zip(pair, terms_by_text, tables_by_text, strict=True):
                hashes = _HASHER.transform([term] for term in terms).indices
                spans = pd.DataFrame(background.analyzer.find_term_spans(text), columns=["start", "end"])
                tables.append(spans.assign(weight=contributions.reindex(hashes, fill_value=0).to_numpy()))
        return [
            pd.concat(tables).groupby(["start", "end"], as_index=False).sum() for tables in tables_by_text
        ]


def fit_verifier(corpus: Corpus) -> Verifier:
    common_words = find_common_words(set(corpus.texts), COMMON_WORD_COUNT)
    configs = [  # analyzer, max_terms
        (NgramAnalyzer("token"), 200),
        (NgramAnalyzer("token"), 1000),
        (NgramAnalyzer("token", 2, 2), 3000),
        (NgramAnalyzer("skeleton", 1, 4, common_words[:50]), 3000),
        (NgramAnalyzer("skeleton", 1, 3, common_words[:150]), 3000),
        (NgramAnalyzer("skeleton", 1, 3, common_words), 8000),
    ]
    folds = corpus.split_rows(FOLD_COUNT)
    backgrounds, out_of_fold = [], np.zeros((len(configs), 2, len(corpus)))
    for (analyzer, max_terms), cosines in zip(
        track_progress(configs, "Counting terms"), out_of_fold, strict=True
    ):
        counts, first, second = _count_terms(analyzer, corpus.pairs)
        backgrounds.append(BackgroundModel.fit(analyzer, counts, max_terms))
        # A text deviates less from a background that includes it than a new text will.
        for train, test in folds:
            train_counts = counts[np.union1d(first[train], second[train])]
            background = BackgroundModel.fit(analyzer, train_counts, max_terms)
            cosines[:, test] = background.compute_cosines(counts[first[test]], counts[second[test]])
    scores = to_two_class_scores(np.vstack(list(out_of_fold)))
    return Verifier(backgrounds, fit_stacker(scores, corpus.targets, l2_penalty=STACKER_L2_PENALTY))


def _count_terms(
    analyzer: NgramAnalyzer, pairs: Sequence[TextPair]
) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
    """Return hashed term counts per distinct text, and the rows of each pair's first and second text."""
    rows, texts = pd.factorize(pd.Series([text for pair in pairs for text in pair], dtype=object))
    return _HASHER.transform(map(analyzer.extract_nonempty_terms, texts)), rows[::2], rows[1::2]


def _select_columns(counts: sparse.csr_matrix, hashes: np.ndarray) -> np.ndarray:
    """Return `counts[:, hashes]` as a dense array, without scipy's cost per column. `hashes` is sorted."""
    entries, selected = counts.tocoo(), np.zeros((counts.shape[0], len(hashes)), counts.dtype)
    columns = np.searchsorted(hashes, entries.col).clip(max=len(hashes) - 1)
    is_selected = hashes[columns] == entries.col
    selected[entries.row[is_selected], columns[is_selected]] = entries.data[is_selected]
    return selected


def _compute_presence_residuals(counts: np.ndarray, mean_rate: np.ndarray) -> np.ndarray:
    """Return each term's presence (0 or 1) minus its Poisson probability in a text of that length."""
    return (counts > 0) + np.expm1(-counts.sum(axis=1, keepdims=True) * mean_rate)

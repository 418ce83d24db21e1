"""Detecting texts unlike a classifier's training data, for which its probabilities are not calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from ..datasets.corpus import Corpus
from ..features.ngrams import NgramAnalyzer
from ..features.tokenization import tokenize_text
from ..serialization import register_stored_class

OUTLIER_QUANTILE = 0.02  # Share of a class's own texts that may fall below its known-term share.
LENGTH_QUANTILE, LENGTH_MARGIN = 0.01, 1.5  # The accepted lengths extend this factor beyond the quantiles.
MIN_GROUP_COUNT = 2  # A term is known if this many groups of the class use it.
# Saved models depend on both.
_ANALYZER = NgramAnalyzer("token", 1, 2)
_HASHER = FeatureHasher(2**22, input_type="string", alternate_sign=False, dtype=np.float32)


@register_stored_class("ClassProfile")
@dataclass(frozen=True)
class ClassProfile:
    """The lengths and the vocabulary of one class's training texts. Terms are stored as hashes."""

    min_token_count: float
    max_token_count: float
    known_hashes: np.ndarray
    min_known_share: float

    @classmethod
    def fit(cls, texts: Sequence[str], groups: np.ndarray) -> "ClassProfile":
        presence = _find_terms(texts)
        group_indices = np.unique(groups, return_inverse=True)[1]
        membership = sparse.csr_matrix((np.ones(len(texts)), (group_indices, np.arange(len(texts)))))
        group_counts = np.bincount((membership @ presence).indices, minlength=presence.shape[1])
        # Leave one group out: a training text's own group does not make its terms known.
        shares = _compute_shares(presence, group_counts[presence.indices] > MIN_GROUP_COUNT)
        shortest, longest = np.quantile(_count_tokens(texts), [LENGTH_QUANTILE, 1 - LENGTH_QUANTILE]).tolist()
        return cls(
            shortest / LENGTH_MARGIN,
            longest * LENGTH_MARGIN,
            np.flatnonzero(group_counts >= MIN_GROUP_COUNT).astype(np.int32),
            float(np.quantile(shares, OUTLIER_QUANTILE)),
        )

    def find_outliers(self, texts: Sequence[str]) -> np.ndarray:
        presence, token_counts = _find_terms(texts), _count_tokens(texts)
        shares = _compute_shares(presence, np.isin(presence.indices, self.known_hashes))
        has_unusual_length = (token_counts < self.min_token_count) | (token_counts > self.max_token_count)
        return has_unusual_length | (shares < self.min_known_share)


def fit_class_profiles(corpus: Corpus) -> list[ClassProfile]:
    """Return a profile for each of `corpus.classes`."""
    subsets = (corpus.select_rows(np.flatnonzero(corpus.targets == i)) for i in range(len(corpus.classes)))
    return [ClassProfile.fit(subset.texts, subset.rows["group"].to_numpy()) for subset in subsets]


def find_outliers(profiles: Sequence[ClassProfile], texts: Sequence[str], targets: np.ndarray) -> np.ndarray:
    """Return a mask of the texts that are unlike the training texts of their class in `targets`."""
    is_outlier = np.zeros(len(texts), dtype=bool)
    for target in np.unique(targets):
        rows = np.flatnonzero(targets == target)
        is_outlier[rows] = profiles[target].find_outliers([texts[row] for row in rows.tolist()])
    return is_outlier


def _find_terms(texts: Sequence[str]) -> sparse.csr_matrix:
    return _HASHER.transform(map(_ANALYZER.extract_nonempty_terms, texts))


def _compute_shares(presence: sparse.csr_matrix, is_known: np.ndarray) -> np.ndarray:
    """Return each row's share of known terms. `is_known` has a value per stored entry of `presence`."""
    return np.add.reduceat(is_known.astype(int), presence.indptr[:-1]) / np.diff(presence.indptr)


def _count_tokens(texts: Sequence[str]) -> np.ndarray:
    return np.array([len(tokenize_text(text)) for text in texts])

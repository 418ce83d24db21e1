"""Finding the texts of a collection that read like a given one, corrected for the collection's size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .comparison import (
    MAX_CHARACTERS,
    MIN_BACKGROUND_PAIRS,
    Background,
    Comparison,
    compare,
    count_words_in_shorter,
    find_abstention_reason,
    load_shipped_model,
)

MIN_MATCH_RATIO = 2
SHORTLIST_SIZE = 5  # Candidates per query that are compared again without their shared passages.


@dataclass(frozen=True)
class Match:
    query_index: int
    candidate_index: int
    comparison: Comparison


@dataclass(frozen=True)
class SearchResult:
    matches: list[Match]  # Highest ratio first.
    searched_count: int  # 0 if no query, or too few of the candidates, can be compared.


def find_similar_texts(texts: Sequence[str], query_count: int, excluded_pairs: np.ndarray) -> SearchResult:
    """Match the first `query_count` of `texts` against the rest, except where `excluded_pairs[i, j]` is true.

    The background is each candidate's own best match, which grows with the number of texts searched. So at
    most 1 text in 10 R gets any match with a ratio of R, whatever that number is.
    """
    texts = [text[:MAX_CHARACTERS] for text in texts]
    indices = np.flatnonzero([find_abstention_reason([text]) is None for text in texts])
    is_query = indices < query_count
    queries, candidates = indices[is_query], indices[~is_query]
    if not len(queries) or len(candidates) < MIN_BACKGROUND_PAIRS:
        return SearchResult([], 0)
    log_ratios = _compute_log_ratio_matrix([texts[index] for index in indices])
    log_ratios[excluded_pairs[np.ix_(indices, indices)] | np.eye(len(indices), dtype=bool)] = -np.inf
    log_ratios = log_ratios[:, ~is_query]
    background = Background(pd.Series(log_ratios[~is_query].max(axis=1)))
    matches = []
    for query, row in zip(queries.tolist(), log_ratios[is_query], strict=True):
        shortlist = np.argsort(-row)[:SHORTLIST_SIZE]
        for candidate in candidates[shortlist[np.isfinite(row[shortlist])]].tolist():
            comparison = compare(texts[query], texts[candidate], background)
            if (comparison.likelihood_ratio or 0) >= MIN_MATCH_RATIO:
                matches.append(Match(query, candidate, comparison))
    matches.sort(key=lambda match: -(match.comparison.likelihood_ratio or 0))
    return SearchResult(matches, len(candidates))


def _compute_log_ratio_matrix(texts: Sequence[str]) -> np.ndarray:
    """Return every pair's log ratio. Shared passages are not masked, which can raise the background."""
    model = load_shipped_model()
    vectors = model.embed_texts(texts)
    word_counts = np.array([count_words_in_shorter([text]) for text in texts])
    shorter_counts = np.minimum.outer(word_counts, word_counts)
    log_ratios = model.convert_to_log_ratios((vectors @ vectors.T).ravel(), shorter_counts.ravel())
    return log_ratios.reshape(shorter_counts.shape)

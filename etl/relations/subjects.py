"""What submissions are about, from their abstracts or else their titles."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from etl.relations.similar_manuscripts import TextComparison, compare_abstracts, compare_titles
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

# Over this mean cosine, submissions go from unrelated to being on one subject.
SHARED_SUBJECT_COSINE_RANGE = (0.12, 0.27)


@cache_per_snapshot
def get_subject_texts(snapshot: Snapshot) -> TextComparison | None:
    """Return the comparison of abstracts, or of titles if those cover at least twice the submissions."""
    abstracts = compare_abstracts(snapshot) if snapshot.has_columns("submissions.abstract") else None
    titles = compare_titles(snapshot) if snapshot.has_columns("submissions.title") else None
    if abstracts and titles and 2 * len(abstracts.submissions) <= len(titles.submissions):
        return titles
    return abstracts or titles


def compute_subject_cosines(snapshot: Snapshot, left: ArrayLike, right: ArrayLike) -> np.ndarray:
    """Return the cosine of each pair of submissions: about zero if unrelated, NaN if not comparable."""
    cosines, texts = np.full(np.size(left), np.nan), get_subject_texts(snapshot)
    if texts is None or not len(texts.submissions):
        return cosines
    index = pd.Index(texts.submissions)
    left_texts, right_texts = index.get_indexer(np.asarray(left)), index.get_indexer(np.asarray(right))
    is_known = (left_texts != MISSING_INDEX) & (right_texts != MISSING_INDEX)
    is_known &= texts.subjects.chinese[left_texts] == texts.subjects.chinese[right_texts]
    cosines[is_known] = texts.subjects.compute_cosines(left_texts[is_known], right_texts[is_known])
    return cosines


def find_subject_neighbors(snapshot: Snapshot, submissions: np.ndarray) -> pd.DataFrame:
    """Return ``submission`` and ``neighbor`` for each of ``submissions`` and its most similar ones."""
    texts = get_subject_texts(snapshot)
    if texts is None:
        return pd.DataFrame({"submission": [], "neighbor": []}, dtype=int)
    neighbors = texts.neighbors[~texts.neighbors["across"]]
    left, right = texts.submissions[neighbors["text"]], texts.submissions[neighbors["other"]]
    pairs = pd.DataFrame({"submission": np.r_[left, right], "neighbor": np.r_[right, left]})
    return pairs[pairs["submission"].isin(submissions)].drop_duplicates()

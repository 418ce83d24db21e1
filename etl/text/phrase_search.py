"""Find texts with phrases in common through an inverted index, without comparing all pairs."""

import numpy as np
import pandas as pd
from scipy import sparse

PREDECESSORS_PER_PHRASE = 3  # A text is paired with this many of the latest earlier texts with each phrase.
TEXT_BATCH_SIZE = 200_000


def build_shared_hash_matrix(samples: np.ndarray) -> sparse.csc_array:
    """Return a texts-by-hashes matrix, whose entries are the hash's one-based column in ``samples``.

    Hashes that only one text has are omitted. Most are such, so this saves most of the memory.
    """
    keys = samples.astype(np.uint64, order="C").ravel()
    keys <<= 32
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    # Keys below 2**32 are the samples' zero padding.
    positions, hashes = keys[np.searchsorted(keys, np.uint64(2**32)) :].view("<u4").reshape(-1, 2).T
    is_run_start = np.r_[True, hashes[1:] != hashes[:-1], True][: len(hashes) + 1]
    is_shared = ~(is_run_start[:-1] & is_run_start[1:])
    texts, sample_columns = np.divmod(positions[is_shared], samples.shape[1])
    del keys, positions, hashes
    indptr = np.r_[np.flatnonzero(is_run_start[:-1][is_shared]), len(texts)].astype(np.int32)
    entries = sample_columns.astype(np.uint8) + 1
    return sparse.csc_array((entries, texts.view(np.int32), indptr), (len(samples), len(indptr) - 1))


def find_phrase_sharing_pairs(
    phrases: sparse.csc_array, min_shared_phrases: int, first_text: int = 0
) -> pd.DataFrame:
    """Return the text indices ``later`` (from ``first_text`` on) and ``earlier`` that share enough phrases.

    ``phrases`` comes from ``build_shared_hash_matrix``.
    """
    texts, text_count = phrases.indices, phrases.shape[0]
    pair_keys = [np.empty(0, np.int64)]
    for start in range(first_text, text_count, TEXT_BATCH_SIZE):
        entries = np.flatnonzero((texts >= start) & (texts < start + TEXT_BATCH_SIZE))
        predecessor_counts = entries - phrases.indptr[np.searchsorted(phrases.indptr, entries, "right") - 1]
        lags = ((entries[predecessor_counts >= lag], lag) for lag in range(1, PREDECESSORS_PER_PHRASE + 1))
        keys = np.concatenate(
            [texts[ends].astype(np.int64) * text_count + texts[ends - lag] for ends, lag in lags]
        )
        keys.sort()
        # In a sorted array, a key occurs n times or more if it equals the key n - 1 positions before it.
        shifted_keys = keys[min_shared_phrases - 1 :]
        pair_keys.append(pd.unique(shifted_keys[shifted_keys == keys[: len(shifted_keys)]]))
    later, earlier = np.divmod(np.concatenate(pair_keys), max(text_count, 1))
    return pd.DataFrame({"later": later, "earlier": earlier})

"""Vectorized string normalization for matching names and affiliations."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from db.bulk.frames import ARROW_TEXT, to_arrow

PUNCTUATION_PATTERN = r"[\s!-/:-@\[-`{-~·・]+"
# Letters that NFKD does not decompose, and punctuation that has an ASCII equivalent.
_ASCII_EQUIVALENTS = {
    **{"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "[đð]": "d", "þ": "th", "ı": "i"},
    **{"[‘’ʻʼ]": "'", "[‐-―−]": "-", "[、。]": ",", "[\u0300-\u036f\u00ad\u200b-\u200f]": ""},
}


def fold_case_and_accents(texts: pd.Series) -> pd.Series:
    """Return ``texts`` in lower case, NFKD-decomposed, without accents and with ASCII punctuation."""
    is_non_ascii = ~texts.str.isascii()
    folded = texts[is_non_ascii].str.normalize("NFKD").str.lower()
    for pattern, replacement in _ASCII_EQUIVALENTS.items():
        folded = folded.str.replace(pattern, replacement, regex=True)
    return texts.mask(is_non_ascii, folded).str.lower()


def join_sorted_words(texts: pd.Series) -> pd.api.extensions.ExtensionArray:
    """Return each text's whitespace-separated words, sorted and concatenated; null if it has none."""
    word_lists = pc.utf8_split_whitespace(pa.chunked_array(to_arrow(texts, ARROW_TEXT)).combine_chunks())
    words = word_lists.flatten().dictionary_encode()
    ranks = pc.rank(words.dictionary).to_numpy().astype(np.int64)[words.indices]
    order = np.argsort(pc.list_parent_indices(word_lists).to_numpy() * 2**32 + ranks, kind="stable")
    sorted_lists = pa.ListArray.from_arrays(word_lists.offsets, words.take(order).dictionary_decode())
    joined = pc.binary_join(sorted_lists, pa.scalar("", ARROW_TEXT)).to_pandas()
    return joined.mask(joined == "").array

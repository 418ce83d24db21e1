"""Comparison of personal names."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from etl.identity.normalization import PUNCTUATION_PATTERN, fold_case_and_accents, join_sorted_words

HAN_RANGE = "\u3400-\u9fff"
MIN_MISSPELLING_SIMILARITY = 0.8  # Of two words, by difflib's ratio: Mueller and Muller, Sergey and Sergei.
MIN_MISSPELLING_LENGTH = 5  # Shorter words that differ in a letter are different names: Yan and Yang.
MIN_SHORT_FORM_LENGTH = 3  # Ben for Benjamin.
MIN_SHORTENED_LETTERS = 2
_LATIN_TITLE_PATTERN = r"\b(?:dr|prof|professor|mrs?|ms|phd|ph d|jr)\b"
_TITLE_PATTERN = rf"{_LATIN_TITLE_PATTERN}|(?:副?教授|副?研究员|博士|老师|先生|女士)\s*$"
_HAN_NAME_PATTERN = f"[{HAN_RANGE} ]+"


def split_name_words(names: pd.Series) -> pd.Series:
    """Return each name as lower-case words, separated by one space, without accents, titles or punctuation.

    A name in Han characters is one word.
    """
    folded = fold_case_and_accents(names.astype("str")).str.replace("'", "")
    spaced = folded.str.replace(PUNCTUATION_PATTERN, " ", regex=True)
    words = spaced.str.replace(_TITLE_PATTERN, "", regex=True).str.replace("  +", " ", regex=True).str.strip()
    is_han = words.str.fullmatch(_HAN_NAME_PATTERN, na=False)
    return words.mask(is_han, words[is_han].str.replace(" ", ""))


def normalize_names(names: pd.Series) -> pd.Series:
    """Return a matching key per name that ignores case, accents, titles, punctuation and word order."""
    codes, unique_names = names.factorize()
    keys = join_sorted_words(split_name_words(pd.Series(unique_names, dtype="str")))
    return pd.Series(keys.take(codes, allow_fill=True), names.index)


def split_bylines(bylines: pd.Series) -> pd.Series:
    """Return one row per name in the semicolon-separated ``bylines``, with the index of its byline."""
    return bylines.dropna().astype("str").str.split(";").explode().astype("str").str.strip()


def are_names_compatible(left: pd.Series, right: pd.Series, *, default: bool = False) -> np.ndarray:
    """Return a mask of the pairs that can be spellings of one name, such as "A. Berg" and "Berg, Ann K.".

    ``default`` is the result where a name is missing, or the two are in different scripts.
    """
    pairs = pd.DataFrame({"left": left.array, "right": right.array}).apply(split_name_words).fillna("")
    codes, unique_pairs = pd.MultiIndex.from_frame(pairs).factorize()
    results = [_compare_names(*pair) for pair in unique_pairs]
    return np.array([default if result is None else result for result in results], bool)[codes]


class NameIndex:
    """A column of names, normalized once for repeated searches. Each search returns a mask of the column."""

    def __init__(self, names: pd.Series) -> None:
        self._index = names.index
        self._codes, unique_names = names.factorize()
        self._spellings = split_name_words(pd.Series(unique_names, dtype="str"))
        self._joined = self._spellings.str.replace(" ", "")

    def find_equal(self, names: list[str]) -> pd.Series:
        """Match the names that differ from one of ``names`` at most in word order, hyphens and spacing."""
        return self._find_matches(names, lambda left, right: _are_names_equal(left.split(), right.split()))

    def find_compatible(self, names: list[str]) -> pd.Series:
        """Also match initials, short forms, misspellings and middle names."""
        return self._find_matches(names, _compare_names)

    def _find_matches(self, names: list[str], compare: Callable[[str, str], bool | None]) -> pd.Series:
        is_match = np.zeros(
            len(self._spellings) + 1, bool
        )  # A missing name's code addresses the last element.
        for name in set(split_name_words(pd.Series(names, dtype="str")).dropna()) - {""}:
            # Only names with a whole word in common, or the same letters, need to be compared.
            words = "|".join(re.escape(word) for word in name.split() if len(word) > 1) or re.escape(name)
            is_candidate = self._spellings.str.contains(f"(?:^| )(?:{words})(?: |$)")
            indices = np.flatnonzero(is_candidate | self._joined.isin(_list_rotations(name.split())))
            spellings = self._spellings.take(indices).tolist()
            is_match[indices] |= np.array([bool(compare(name, spelling)) for spelling in spellings], bool)
        return pd.Series(is_match[self._codes], self._index)


def _are_names_equal(left: list[str], right: list[str]) -> bool:
    return sorted(left) == sorted(right) or not _list_rotations(left).isdisjoint(_list_rotations(right))


def _compare_names(left: str, right: str) -> bool | None:
    """Compare two results of ``split_name_words``. None means that they cannot be compared."""
    if not (left and right) or _is_latin(left) != _is_latin(right):
        return None
    shorter, longer = sorted((left.split(), right.split()), key=len)
    if _are_names_equal(shorter, longer):
        return True
    if len(shorter) < 2 or not any(len(word) > 1 and word in longer for word in shorter):
        return False
    unmatched = [word for word in shorter if word not in longer]
    remaining = [word for word in longer if word not in shorter]
    if len(shorter) < len(longer) and any(len(word) > 1 for word in remaining):
        # The E of "Ann E Berg" is a middle initial, and does not stand for Evans in "Ann Evans".
        remaining = [word for word in remaining if len(word) > 1 or word not in longer[1:-1]]
    elif len(shorter) == len(longer) and all(len(word) == 1 for word in remaining):
        unmatched, remaining = remaining, unmatched
    initials = "".join(word[0] for word in remaining)
    return all(
        word == initials or any(_are_words_compatible(word, other) for other in remaining)
        for word in unmatched
    )


def _is_latin(name: str) -> bool:
    return re.search("[a-z]", name) is not None


def _list_rotations(words: list[str]) -> set[str]:
    """Return the words concatenated from each starting word, so that Li Xiao-Ming equals Xiaoming Li."""
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}


def _are_words_compatible(left: str, right: str) -> bool:
    """Return whether one word is the other's initial, short form or misspelling."""
    short, long = sorted((left, right), key=len)
    is_short_form = len(short) >= MIN_SHORT_FORM_LENGTH and len(long) - len(short) >= MIN_SHORTENED_LETTERS
    if long.startswith(short) and (len(short) == 1 or is_short_form):
        return True
    return (
        len(long) >= MIN_MISSPELLING_LENGTH
        and short[0] == long[0]
        and SequenceMatcher(None, short, long).ratio() >= MIN_MISSPELLING_SIMILARITY
        and len(short) + len(long) > 2 * MIN_MISSPELLING_LENGTH
    )

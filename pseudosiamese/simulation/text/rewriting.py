"""Copying and paraphrasing of real texts, which cannot be regenerated from a seed."""

import re

import numpy as np
import pandas as pd
from numpy.random import Generator

from ..core.arrays import Table
from .lexicon import load_lexicon

HAN_RANGE = "\u4e00-\u9fff"
HAN_PATTERN = f"[{HAN_RANGE}]"
# Chinese has no spaces, and most of its words are two characters long.
WORD_PATTERN = re.compile(rf"{HAN_PATTERN}{{1,2}}|[^\W{HAN_RANGE}]+")
SENTENCE_PATTERN = re.compile(r".+?(?:[.?!]\s+|[。？！\n]|$)", re.DOTALL)
MIN_TERM_LENGTH = 8  # Characters from which any word counts as a technical term.
TERM_SWAP_FACTOR = 0.6  # Times `swap_rate`: probability that a term is replaced.
WORD_DROP_FACTOR = 0.15  # Times `reword_rate`: probability that a word is deleted.
SENTENCE_SHIFT_FACTOR = 2.5  # Times `reword_rate`: the furthest that a sentence moves, in sentences.


def rewrite_copies(
    rng: Generator, table: Table, texts: pd.Series, keep_all_sentences: bool = False
) -> pd.Series:
    """Return the non-null `texts`, indexed by row of `table`, with each copy rewritten from its `source`.

    A copy whose source has no text is omitted. `keep_all_sentences` is for titles.
    """
    texts = texts.dropna()
    rows = np.flatnonzero(np.isin(table.source, texts.index))
    copy_rate, length_ratio = (
        np.ones((2, len(rows))) if keep_all_sentences else (table.copy_rate[rows], table.length_ratio[rows])
    )
    sources, own_texts = texts.loc[table.source[rows]], texts.reindex(rows).fillna("")
    arguments = zip(
        sources,
        own_texts,
        copy_rate,
        table.swap_rate[rows],
        table.reword_rate[rows],
        length_ratio,
        strict=True,
    )
    copies = pd.Series([_rewrite_text(rng, *row_arguments) for row_arguments in arguments], rows, "str")
    return pd.concat([texts[table.source[texts.index] < 0], copies])


def override_texts(texts: pd.Series, overrides: pd.Series) -> pd.Series:
    """Return `texts`, replaced by the non-null `overrides` that have the same index."""
    return overrides.reindex(texts.index).fillna(texts)


def apply_fixed_phrases(table: Table, texts: pd.Series) -> pd.Series:
    """Return `texts` with the `suffix` and `fixed_text` columns of `table` applied."""
    suffix, fixed_text = (
        pd.Series(column[texts.index], texts.index, "str") for column in (table.suffix, table.fixed_text)
    )
    return texts.mask(suffix != "", texts + " " + suffix).mask(fixed_text != "", fixed_text)


def _is_term(word: str) -> bool:
    return len(word) >= MIN_TERM_LENGTH or (len(word) > 1 and not word.islower() and not word.istitle())


def _rewrite_text(
    rng: Generator,
    source: str,
    own_text: str,
    copy_rate: float,
    swap_rate: float,
    reword_rate: float,
    length_ratio: float,
) -> str:
    """Paraphrase `source`, taking replacement sentences and terms from `own_text`."""
    sentences, own_sentences = SENTENCE_PATTERN.findall(source), SENTENCE_PATTERN.findall(own_text) or [""]
    sentences = sentences[: max(1, round(len(sentences) * length_ratio))]
    own_terms = [word for word in WORD_PATTERN.findall(own_text) if _is_term(word)]
    swaps = {
        word: own_terms[rng.integers(len(own_terms))]
        for word in dict.fromkeys(WORD_PATTERN.findall(source))
        if own_terms and _is_term(word) and rng.random() < TERM_SWAP_FACTOR * swap_rate
    }
    synonyms = load_lexicon().synonyms

    def replace_word(match: re.Match[str]) -> str:
        word, draw = match[0], rng.random()
        if word in swaps:
            return swaps[word]
        if word in synonyms and draw < reword_rate:
            return synonyms[word]
        return "" if draw < WORD_DROP_FACTOR * reword_rate else word

    rewritten = [
        WORD_PATTERN.sub(replace_word, sentence)
        if rng.random() < copy_rate
        else "".join(own_sentences[index : index + 1])
        for index, sentence in enumerate(sentences)
    ]
    order = sorted(
        range(len(rewritten)), key=lambda index: index + SENTENCE_SHIFT_FACTOR * reword_rate * rng.random()
    )
    return " ".join(" ".join(rewritten[index] for index in order).split()) or source

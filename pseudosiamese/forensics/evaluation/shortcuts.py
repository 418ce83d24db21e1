"""Shortcut features: artifacts of an edition, outlet or keyboard that predict a label but are not style."""

import unicodedata

import numpy as np
import pandas as pd
import regex

from ..datasets.corpus import Corpus
from ..features.ngrams import NgramAnalyzer
from ..features.tokenization import tokenize_text
from ..features.vectorizers import fit_term_vectorizer

_BOILERPLATE = regex.compile(
    r"""\A[^\n()]{0,60}\([\w ]{2,20}\)\s*[-–—]  # A dateline: LONDON (Agency) -
    | \b(?:featured\s)?(?:image|photo|picture)s?\s?(?:via|by|credits?|courtesy|:)[^\n.]{0,80}
    | (?:https?://|www\.|pic\.)\S+ | @\w+""",
    regex.IGNORECASE | regex.VERBOSE,
)
_TYPOGRAPHY = regex.compile(r"[^\p{L}\p{M}\p{N},.;:?!。]+")
_LINE_CAPITALS_TERM = "a capital at the start of every line"

MAX_TERMS, MIN_DOCUMENT_COUNT = 20_000, 3  # Of the candidate n-grams.
MIN_SHARE_GAP = 0.25  # Between the shares of a class's texts and of the other texts that contain a term.
TOKEN_BONUS = 0.02  # Added to the gap per extra token, to prefer "( Agency )" to ")" when nearly tied.
MAX_TERMS_PER_CLASS = 5
MIN_CAPITALIZED_LINE_SHARE = 0.8  # Of the lines that continue a sentence.


def remove_shortcuts(text: str) -> str:
    """Remove datelines, credits, links, case, accents, layout and all punctuation that ends no clause."""
    return _normalize_text(text) or "."


def find_shortcut_terms(corpus: Corpus) -> pd.DataFrame:
    """Return terms that are far more frequent in one class, unless they still are after `remove_shortcuts`.

    The columns are `label`, `mark` (the term), `share_of_label` and `share_of_others`.
    """
    class_shares, other_shares = _compute_term_shares(corpus)
    normalized_gaps = pd.DataFrame.sub(*_compute_term_shares(corpus.map_texts(remove_shortcuts)))
    rows = []
    for label in corpus.classes:
        gaps = (class_shares[label] - other_shares[label]).loc[lambda gap: gap >= MIN_SHARE_GAP]
        ranked = (gaps + TOKEN_BONUS * gaps.index.str.count(" ")).sort_values(ascending=False, kind="stable")
        selected: list[str] = []
        for term in ranked.index:
            normalized_term = " ".join(tokenize_text(_normalize_text(term)))
            survives = normalized_gaps[label].get(normalized_term, 0) > gaps[term] / 2
            overlaps = any(set(term.split(" ")) & set(other.split(" ")) for other in selected)
            if len(selected) < MAX_TERMS_PER_CLASS and not survives and not overlaps:
                selected.append(term)
                rows.append((label, _format_term(term), class_shares[label][term], other_shares[label][term]))
    table = pd.DataFrame(rows, columns=["label", "mark", "share_of_label", "share_of_others"])
    return table.iloc[np.argsort(table["share_of_others"] - table["share_of_label"])].reset_index(drop=True)


def _normalize_text(text: str) -> str:
    unaccented = regex.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", _BOILERPLATE.sub(" ", text)))
    return unicodedata.normalize("NFC", _TYPOGRAPHY.sub(" ", unaccented)).lower().strip()


def _compute_term_shares(corpus: Corpus) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return two (terms, classes) tables: the share of the class's texts with the term, and of the others."""
    vectorizer, matrix = fit_term_vectorizer(
        corpus.texts, NgramAnalyzer("token", 1, 3), "presence", MAX_TERMS, MIN_DOCUMENT_COUNT
    )
    one_hot = np.eye(len(corpus.classes))[corpus.targets]
    has_capitals = np.array([_has_capitalized_lines(text) for text in corpus.texts])
    counts = pd.DataFrame(
        np.vstack([matrix.sign().T @ one_hot, has_capitals @ one_hot]),
        [*vectorizer.vocabulary, _LINE_CAPITALS_TERM],
        corpus.classes,
    )
    class_sizes = one_hot.sum(axis=0)
    return counts / class_sizes, counts.rsub(counts.sum(axis=1), axis=0) / (len(corpus) - class_sizes)


def _has_capitalized_lines(text: str) -> bool:
    initials = regex.findall(r"[\p{L},;] *\n+(\p{L})", text)
    return len(initials) > 1 and sum(map(str.isupper, initials)) > MIN_CAPITALIZED_LINE_SHARE * len(initials)


def _format_term(term: str) -> str:
    """Remove the spaces that tokenization put around punctuation, and make line breaks visible."""
    return regex.sub(r"(?<=[(\['’]) | (?=[)\],.;:?!'’])", "", term).replace("\n", "↵")

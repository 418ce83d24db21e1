"""`compare`: the same-author likelihood ratio of two texts, from the model shipped with the package.

Texts of one genre or journal resemble each other whoever wrote them. The model discounts the genres that it
was trained on, and a `Background` limits the ratio to what is rare among other pairs of the same kind.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from .datasets.corpus import TextPair
from .features.tokenization import (
    Span,
    extract_words,
    find_token_spans,
    is_english,
    merge_spans,
    tokenize_text,
)
from .models.verification import Verifier
from .serialization import load_model, register_stored_class

SHIPPED_MODEL_DIRECTORY = Path(__file__).with_name("same_author_model")
MIN_WORDS = 100  # In each text, after shared passages are masked.
MAX_LIKELIHOOD_RATIO = 30  # A few hundred calibration pairs support no stronger statement.
MAX_CALIBRATED_WORDS = 1000  # The calibration pairs were no longer, so longer texts count as this length.
REFERENCE_WORDS = 300  # The length at which the length feature is 0.
MAX_CHARACTERS = 100_000  # Each text is truncated to this length.
MIN_SHARED_TOKENS = 8  # A passage of this length in both texts counts as copied.
MAX_HIGHLIGHTED_PHRASES = 12
MIN_BACKGROUND_PAIRS, MAX_BACKGROUND_PAIRS = 50, 300
# A ratio of R needs a score that at most the share TAIL_SENSITIVITY / R of the background reaches. It is a
# lower bound on the share of same-author pairs that reach such scores.
TAIL_SENSITIVITY = 0.1
EMBEDDING_BATCH_SIZE = 128  # Texts; each is a dense vector of about 36,000 values.
_MULTIWORD_PATTERN = r"[^\W\d] [^\W\d]"

_CAUTION = "Style is a reason to look further, never proof."
SHIPPED_CALIBRATION_NOTE = (
    "Calibrated on English review reports from other journals, with no background from this one. "
    f"A shared form, copy editor or genre can raise the ratio. {_CAUTION}"
)
BACKGROUND_CALIBRATION_NOTE = f"Calibrated against pairs of the same kind by different writers. {_CAUTION}"


class Abstention(StrEnum):
    """The reason why a comparison has no ratio. The value is its `note`."""

    TOO_SHORT = (
        f"Too short to tell: each text needs {MIN_WORDS} words, apart from passages that both contain."
    )
    NOT_ENGLISH = (
        "No likelihood is given: it is calibrated on English prose only, and one of these texts is not."
    )
    SMALL_BACKGROUND = (
        f"No likelihood is given: the background has fewer than {MIN_BACKGROUND_PAIRS} comparable pairs."
    )
    WITHIN_BACKGROUND = "No likelihood is given: texts by different writers are often as alike as these."


@dataclass(frozen=True)
class Comparison:
    too_short: bool
    likelihood_ratio: float | None  # Same author against different authors; if None, `note` gives the reason.
    note: str  # What the ratio is calibrated on, or why there is none. Show it beside the result.
    spans_a: list[Span] = field(default_factory=list)  # The shared phrases with the largest weights.
    spans_b: list[Span] = field(default_factory=list)
    abstention: Abstention | None = None

    @classmethod
    def build_abstention(cls, reason: Abstention) -> "Comparison":
        return cls(reason is Abstention.TOO_SHORT, None, reason.value, abstention=reason)


@dataclass(frozen=True)
class Background:
    """The model's scores for pairs of one kind by different writers. It holds no text."""

    log_ratios: pd.Series  # Indexed by the pair's index in the input.
    # False for pairs across genres: one writer's report and abstract differ too, so a low score says nothing.
    same_genre: bool = True

    def compute_max_ratio(self, log_ratio: float) -> float:
        """Return the largest ratio that the empirical p-value of `log_ratio` supports."""
        p_value = (1 + (self.log_ratios >= log_ratio).sum()) / (1 + len(self.log_ratios))
        return TAIL_SENSITIVITY / p_value


@register_stored_class("Calibration")
@dataclass(frozen=True)
class CalibratedVerifier:
    verifier: Verifier
    weights: np.ndarray  # Map `build_calibration_features` to the log likelihood ratio.
    # Orthonormal rows in the space of `Verifier.embed_texts`, along which genres and house styles differ.
    genre_directions: np.ndarray

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the verifier's vectors with `genre_directions` projected out."""
        directions = self.genre_directions
        vectors = np.empty((len(texts), directions.shape[1]), np.float32)
        for start in range(0, len(texts), EMBEDDING_BATCH_SIZE):
            batch = self.verifier.embed_texts(texts[start : start + EMBEDDING_BATCH_SIZE])
            vectors[start : start + len(batch)] = batch - batch @ directions.T @ directions
        return vectors

    def convert_to_log_ratios(self, dot_products: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
        """Return the log ratio of each pair, given the word count of its shorter text."""
        return build_calibration_features(dot_products + self.verifier.intercept, word_counts) @ self.weights

    def compute_log_ratios(self, pairs: Sequence[TextPair]) -> np.ndarray:
        vectors = self.embed_texts([text for pair in pairs for text in pair])
        word_counts = np.array(list(map(count_words_in_shorter, pairs)))
        return self.convert_to_log_ratios(np.einsum("ij,ij->i", vectors[::2], vectors[1::2]), word_counts)


def compare(text_a: str, text_b: str, background: Background | None = None) -> Comparison:
    """Compare the style of two texts, ignoring passages that both contain, such as a form or a quotation.

    With a `background` from `build_background`, at most 1 in 10 R pairs like its own get a ratio of R > 1.
    """
    pair = _prepare_pair(text_a, text_b)
    if reason := find_abstention_reason(pair):
        return Comparison.build_abstention(reason)
    if background is not None and len(background.log_ratios) < MIN_BACKGROUND_PAIRS:
        return Comparison.build_abstention(Abstention.SMALL_BACKGROUND)
    model, note = load_shipped_model(), SHIPPED_CALIBRATION_NOTE
    log_ratio = model.compute_log_ratios([pair])[0]
    ratio = float(np.exp(log_ratio).clip(1 / MAX_LIKELIHOOD_RATIO, MAX_LIKELIHOOD_RATIO))
    if background is not None:
        max_ratio, note = background.compute_max_ratio(log_ratio), BACKGROUND_CALIBRATION_NOTE
        if ratio > 1 >= max_ratio or (ratio <= 1 and not background.same_genre):
            return Comparison.build_abstention(Abstention.WITHIN_BACKGROUND)
        ratio = min(ratio, max(float(max_ratio), 1))
    return Comparison(False, ratio, note, *_find_shared_phrases(model.verifier, pair))


def build_background(pairs: Iterable[TextPair], *, same_genre: bool = True) -> Background:
    """Score the first `MAX_BACKGROUND_PAIRS` of `pairs` that are in English and long enough to compare.

    The two texts of each pair should be by different writers. Pairs by one writer only lower later ratios.
    """
    prepared = enumerate(_prepare_pair(*pair) for pair in pairs)
    comparable = ((index, pair) for index, pair in prepared if not find_abstention_reason(pair))
    sample = dict(islice(comparable, MAX_BACKGROUND_PAIRS))
    log_ratios = load_shipped_model().compute_log_ratios(list(sample.values()))
    return Background(pd.Series(log_ratios, list(sample), float), same_genre)


def find_abstention_reason(texts: Sequence[str]) -> Abstention | None:
    """Return why the model cannot compare `texts`, or None if it can."""
    if count_words_in_shorter(texts) < MIN_WORDS:
        return Abstention.TOO_SHORT
    return None if all(is_english([text]) for text in texts) else Abstention.NOT_ENGLISH


def mask_shared_passages(text_a: str, text_b: str) -> TextPair:
    """Return both texts with their shared passages replaced by spaces, which preserves offsets."""
    ngrams_by_text = [
        list(zip(*(tokenize_text(text)[i:] for i in range(MIN_SHARED_TOKENS)), strict=False))
        for text in (text_a, text_b)
    ]
    shared, masked = set(ngrams_by_text[0]).intersection(ngrams_by_text[1]), []
    for text, ngrams in zip((text_a, text_b), ngrams_by_text, strict=True):
        spans, characters = find_token_spans(text), list(text)
        first_tokens = (index for index, ngram in enumerate(ngrams) if ngram in shared)
        for start, end in merge_spans(
            (spans[i][0], spans[i + MIN_SHARED_TOKENS - 1][1]) for i in first_tokens
        ):
            characters[start:end] = " " * (end - start)
        masked.append("".join(characters))
    return masked[0], masked[1]


def count_words_in_shorter(texts: Sequence[str]) -> int:
    return min(len(extract_words(text)) for text in texts)


def build_calibration_features(log_odds: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    """Return intercept, log odds, log length and their interaction: a score means more in longer texts."""
    log_length = np.log(np.minimum(word_counts, MAX_CALIBRATED_WORDS) / REFERENCE_WORDS)
    return np.column_stack([np.ones(len(log_odds)), log_odds, log_length, log_odds * log_length])


@cache
def load_shipped_model() -> CalibratedVerifier:
    model = load_model(SHIPPED_MODEL_DIRECTORY)
    return replace(model, genre_directions=model.genre_directions.astype(np.float32))  # Stored as float16.


def _prepare_pair(text_a: str, text_b: str) -> TextPair:
    return mask_shared_passages(text_a[:MAX_CHARACTERS], text_b[:MAX_CHARACTERS])


def _find_shared_phrases(verifier: Verifier, pair: TextPair) -> tuple[list[Span], list[Span]]:
    """Return, in each text, the spans of the shared multiword phrases with the largest positive weights."""
    tables = []
    for text, terms in zip(pair, verifier.compute_term_attributions(pair), strict=True):
        phrases = [text[start:end] for start, end in zip(terms["start"], terms["end"], strict=True)]
        terms = terms.assign(phrase=pd.Series(phrases, dtype=object))
        tables.append(terms[terms["phrase"].str.contains(_MULTIWORD_PATTERN) & (terms["weight"] > 0)])
    shared = tables[0][tables[0]["phrase"].isin(tables[1]["phrase"])]
    top_phrases = shared.groupby("phrase")["weight"].max().nlargest(MAX_HIGHLIGHTED_PHRASES).index
    spans_a, spans_b = (
        merge_spans(
            map(tuple, table.loc[table["phrase"].isin(top_phrases), ["start", "end"]].to_numpy().tolist())
        )
        for table in tables
    )
    return spans_a, spans_b

"""The text columns of a simulated log. Each real text is used once, and synthetic text fills the rest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from ..core.arrays import Array, Table
from ..core.log import Log
from ..core.sampling import LogNormal
from .generator import ABSTRACT, CRITIQUE, PRAISE, TITLE, TextSpecs, generate_texts
from .phrases import ABSTRACT_HEADINGS, TITLE_PREFIXES, select_phrases
from .rewriting import HAN_PATTERN, apply_fixed_phrases, override_texts, rewrite_copies

ABSTRACT_SENTENCES, MIN_ABSTRACT_SENTENCES = LogNormal(13, 0.22), 2
WORDS_PER_SENTENCE = 12.5
# Above this total, all reports are shortened proportionally, so that the largest logs fit in memory.
MAX_TOTAL_REPORT_SENTENCES = 10_000_000
SENTENCES_PER_CHUNK = 40_000  # Bounds the generator's peak memory.


def draw_text_seeds(rng: Generator, count: int) -> Array:
    return rng.integers(2**50, size=count)


def _resolve_sources(table: Table) -> Array:
    """Return each row's `source`, or its own index if it copies no other row."""
    return np.where(table.source < 0, np.arange(len(table)), table.source)


def _generate_chunks(specs: TextSpecs, rows: Array) -> Iterator[pd.Series]:
    for chunk in np.array_split(rows, 1 + specs.sentence_count[rows].sum() // SENTENCES_PER_CHUNK):
        yield pd.Series(pd.array(generate_texts(specs, chunk), dtype="str"), chunk)


def compose_submission_texts(
    log: Log, real_texts: pd.DataFrame, topic_seeds: Array, ids: Array
) -> dict[str, pd.Series]:
    """Return the "title" and "abstract" columns, indexed by `ids`."""
    rng, submissions, count = log.rng, log.submissions, len(log.submissions)
    source = _resolve_sources(submissions)
    # Only synthetic text can be translated.
    real_ids = rng.permutation(np.setdiff1d(ids, source[submissions.translated]))[: len(real_texts)]
    real_texts = real_texts.sample(len(real_ids), random_state=rng).set_axis(real_ids)
    submissions.chinese[real_ids] = (
        real_texts["title"].fillna(real_texts["abstract"]).str.contains(HAN_PATTERN)
    )
    submissions.chinese[:] = submissions.chinese[source] ^ submissions.translated
    seed = draw_text_seeds(rng, count)
    sentence_count = ABSTRACT_SENTENCES.draw_values(rng, count)[source] * submissions.length_ratio
    specs = TextSpecs(
        seed=seed,
        topic_seed=topic_seeds,
        field=submissions.field,
        genre=np.full(count, ABSTRACT),
        sentence_count=sentence_count.astype(int).clip(MIN_ABSTRACT_SENTENCES),
        chinese=submissions.chinese,
        source=source,
        copy_rate=submissions.copy_rate,
        swap_rate=submissions.swap_rate,
        reword_rate=submissions.reword_rate,
    )
    real_abstracts = rewrite_copies(rng, submissions, real_texts["abstract"])
    abstracts = [
        apply_fixed_phrases(submissions, override_texts(_insert_headings(submissions, chunk), real_abstracts))
        for chunk in _generate_chunks(specs, ids)
    ]

    ones = np.ones(count, int)
    specs = replace(specs, seed=seed + 1, genre=ones * TITLE, sentence_count=ones, copy_rate=ones)
    real_titles = rewrite_copies(rng, submissions, real_texts["title"], keep_all_sentences=True)
    titles = override_texts(pd.concat(_generate_chunks(specs, ids)), real_titles)
    prefixed = np.flatnonzero(submissions.article_type != "")
    prefix_indices = pd.Index(TITLE_PREFIXES).get_indexer(submissions.article_type[prefixed])
    prefixes = select_phrases(tuple(TITLE_PREFIXES.values()), prefix_indices, submissions.chinese[prefixed])
    titles = pd.Series(prefixes, prefixed, "str").reindex(ids).fillna("") + titles
    return {"title": titles, "abstract": pd.concat(abstracts)}


def _insert_headings(submissions: Table, abstracts: pd.Series) -> pd.Series:
    """Insert four headings into the structured abstracts, with two sentences under each but the last."""
    ids = abstracts.index
    for chinese, (full_stop, headings) in enumerate(zip((r"\. ", "。"), ABSTRACT_HEADINGS, strict=True)):
        pattern = "^" + f"((?:.*?{full_stop}){{2}})" * 3
        replacement = (
            "".join(rf"{heading}\{group}" for group, heading in enumerate(headings[:3], 1)) + headings[3]
        )
        structured = abstracts[submissions.structured[ids] & (submissions.chinese[ids] == chinese)]
        abstracts = override_texts(abstracts, structured.str.replace(pattern, replacement, regex=True))
    return abstracts


def compose_report_texts(log: Log, real_texts: pd.Series, topic_seeds: Array, rows: Array) -> pd.Series:
    """Return the report texts, indexed by the review `rows`. Null where the review is not completed."""
    rng, reviews = log.rng, log.reviews
    source, completed = _resolve_sources(reviews), log.is_review_completed()
    sentence_count = reviews.word_count[source] / WORDS_PER_SENTENCE * completed
    sentence_count *= min(1, MAX_TOTAL_REPORT_SENTENCES / max(sentence_count.sum(), 1))
    specs = TextSpecs(
        seed=draw_text_seeds(rng, len(reviews)),
        topic_seed=topic_seeds[reviews.submission],
        field=log.submissions.field[reviews.submission],
        genre=np.where(reviews.positive_tone, PRAISE, CRITIQUE),
        sentence_count=sentence_count.round().clip(completed).astype(int),
        chinese=log.submissions.chinese[reviews.submission][source],
        source=source,
        copy_rate=reviews.copy_rate,
        swap_rate=reviews.swap_rate,
        reword_rate=reviews.reword_rate,
    )
    # Real reports are matched to reviews by length rank, so that a short review stays short.
    real_rows = rng.permutation(np.flatnonzero(completed))[: len(real_texts)]
    real_texts = real_texts.sample(len(real_rows), random_state=rng).sort_values(
        key=lambda texts: texts.str.len()
    )
    real_texts = rewrite_copies(
        rng, reviews, real_texts.set_axis(real_rows[np.argsort(reviews.word_count[real_rows])])
    )
    return pd.concat(
        apply_fixed_phrases(reviews, override_texts(chunk, real_texts)).where(completed[chunk.index])
        for chunk in _generate_chunks(specs, rows)
    )

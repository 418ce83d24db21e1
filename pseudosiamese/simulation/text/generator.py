"""Synthetic titles, abstracts and reports.

Every choice of pattern and word is a hash of a seed, so that a text can be generated again in the other
language, with synonyms, or with other terms.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Array, expand_groups
from ..core.sampling import hash_to_integer, hash_to_uniform
from .lexicon import SLOTS, load_lexicon

TITLE, ABSTRACT, CRITIQUE, PRAISE = range(4)
KEY_TERM, ACRONYM, TERM, COINED_TERM, NUMBER, COUNT = map(SLOTS.index, "KXTZDC")
SWAPPABLE_SLOTS = (KEY_TERM, ACRONYM, TERM, COINED_TERM, NUMBER, COUNT)
KEY_TERM_COUNT, COINED_KEY_TERM_COUNT, KEY_ACRONYM_COUNT = 6, 2, 3  # Recurring words per submission.
PATTERN_CHANGE_FACTOR = 0.45  # Times `reword_rate`: probability that a copied sentence gets a new pattern.


@dataclass(frozen=True)
class TextSpecs:
    """Generator inputs, one item per text. `schema.TEXT_DEFAULTS` explains the three rates."""

    seed: Array
    topic_seed: Array  # Selects the key terms, which a submission shares with its reports.
    field: Array
    genre: Array
    sentence_count: Array
    chinese: Array
    source: Array  # Index of the copied text, or the text's own index.
    copy_rate: Array
    swap_rate: Array
    reword_rate: Array


def generate_texts(specs: TextSpecs, rows: Array) -> pa.Array:
    """Return the texts at the indices `rows` of `specs`."""
    lexicon = load_lexicon()

    # One item per sentence: choose its source text and its pattern.
    text, sentence_rank = expand_groups(specs.sentence_count[rows])
    row = rows[text]
    own_seed = hash_to_integer(specs.seed[row], sentence_rank)
    source = np.where(hash_to_uniform(own_seed, salt=1) < specs.copy_rate[row], specs.source[row], row)
    seed = hash_to_integer(specs.seed[source], sentence_rank)
    genre = specs.genre[source]
    changes_pattern = (source != row) & (
        hash_to_uniform(own_seed, salt=2) < PATTERN_CHANGE_FACTOR * specs.reword_rate[row]
    )
    pattern_count = np.diff(lexicon.pattern_offsets)[genre]
    pattern = lexicon.pattern_offsets[genre] + np.where(changes_pattern, own_seed, seed) % pattern_count
    pattern = pattern * 2 + specs.chinese[row]

    # One item per token, then one per slot token.
    token_counts = np.diff(lexicon.token_offsets)[pattern]
    sentence, token_rank = expand_groups(token_counts)
    token = lexicon.token_offsets[pattern][sentence] + token_rank
    concept, synonym = lexicon.token_values[token], np.zeros(len(token), np.int64)
    slot_index = np.flatnonzero(lexicon.token_slots[token] >= 0)
    slot, slot_sentence = lexicon.token_slots[token[slot_index]], sentence[slot_index]
    draw = hash_to_integer(seed[slot_sentence], slot * 8 + concept[slot_index])
    synonym[slot_index] = draw >> 40 & 1
    topic_row = source[slot_sentence]

    # Reword and swap the slots of copied sentences.
    copied = np.flatnonzero((source != row)[slot_sentence])
    copy_row = row[slot_sentence[copied]]
    own_draw = hash_to_integer(own_seed[slot_sentence[copied]], draw[copied] % 9973)
    synonym[slot_index[copied]] ^= hash_to_uniform(own_draw, salt=1) < specs.reword_rate[copy_row]
    # A key term is swapped either everywhere in a text or nowhere.
    is_key = np.isin(slot[copied], [KEY_TERM, ACRONYM])
    key_draw = hash_to_uniform(specs.seed[copy_row], draw[copied] % KEY_TERM_COUNT)
    swap_draw = np.where(is_key, key_draw, hash_to_uniform(own_draw, salt=2))
    swapped = np.isin(slot[copied], SWAPPABLE_SLOTS) & (swap_draw < specs.swap_rate[copy_row])
    topic_row[copied[swapped]] = copy_row[swapped]
    draw[copied[swapped & ~is_key]] = own_draw[swapped & ~is_key]

    # Resolve key terms and acronyms from the topic, then every slot to a concept.
    acronyms, key_terms = np.flatnonzero(slot == ACRONYM), np.flatnonzero(slot == KEY_TERM)
    draw[acronyms] = hash_to_integer(
        specs.topic_seed[topic_row[acronyms]], salt=100 + draw[acronyms] % KEY_ACRONYM_COUNT
    )
    key_index = draw[key_terms] % KEY_TERM_COUNT
    slot[key_terms] = np.where(key_index < COINED_KEY_TERM_COUNT, COINED_TERM, TERM)
    draw[key_terms] = hash_to_integer(specs.topic_seed[topic_row[key_terms]], salt=200 + key_index)
    field = specs.field[topic_row]
    concept[slot_index] = lexicon.concept_offsets[field, slot] + draw % lexicon.concept_counts[field, slot]

    spelling = concept * 8 + (token_rank == 0) * 4 + specs.chinese[row][sentence] * 2 + synonym
    offsets = np.r_[0, np.cumsum(np.bincount(text, token_counts, len(rows)))].astype(np.int64)
    word_lists = pa.LargeListArray.from_arrays(offsets, lexicon.spellings.take(spelling))
    joined = pc.binary_join(word_lists, pa.scalar("", pa.large_string()))
    return pc.utf8_ltrim_whitespace(pc.replace_substring(joined, "( ", "("))

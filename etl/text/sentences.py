"""Find and remove the boilerplate sentences of abstracts: editorial notes, licences and a series' preamble.

Sentence records are stored as bytes, so a change to their computation needs a new ``SENTENCE_CACHE_KEY``.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from db.bulk.frames import ARROW_TEXT
from db.bulk.row_hashes import hash_texts

SENTENCE_CACHE_KEY = "sentences-1"
LEADING_SLOT_COUNT, TRAILING_SLOT_COUNT = 16, 8  # A record holds a text's first and last sentences.
SLOT_COUNT = LEADING_SLOT_COUNT + TRAILING_SLOT_COUNT
# Lengths are in UTF-8 bytes, which measure Chinese and English text about equally.
SENTENCE_DTYPE = np.dtype(
    [
        ("hashes", "<u4", (SLOT_COUNT,)),
        ("lengths", "<u2", (SLOT_COUNT,)),  # Zero for an empty slot.
        ("total_length", "<u4"),
        ("is_instruction", "?"),
    ]
)
MIN_SENTENCE_LENGTH = 25  # A shorter fragment is a heading or a stock phrase.
MAX_INSTRUCTION_LENGTH = 700
_SENTENCE_END_PATTERN = r"([^\s.][^\s.][.!?][\"”’)]*)\s+([\p{Lu}\d(\[\"“©])|([。！？])"
# Text about the abstract field itself, such as a form's default value.
_INSTRUCTION_PATTERN = (
    r"lorem ipsum|\b(?:no|your|an|without) abstract\s*(?:[.,:;(]|$|(?:is|was|has|here|for|available|of)\b)"
    r"|\babstracts? (?:should|must|goes here|will be|(?:is )?(?:not |un)(?:available|provided|required))"
    r"|(?:[暂本]文?无|没有|请.{0,6}(?:输入|填写|提供)).{0,4}摘要|摘要(?:应|须|不超过)"
)

MAX_RARE_SENTENCE_TEXTS = 2  # A sentence in at most this many distinct texts is original.
# A sentence is boilerplate if, for one of these pairs, it is in that many texts with that original fraction.
BOILERPLATE_THRESHOLDS = ((3, 0.5), (6, 0.2))
MIN_REMAINING_LENGTH = 120  # A text that would be shorter without its boilerplate is left whole.


def compute_sentence_records(texts: pa.Array) -> np.ndarray:
    """Return a ``SENTENCE_DTYPE`` record per text."""
    sentences, text_indices, slots = _split_sentences(texts)
    normalized = pc.replace_substring_regex(pc.utf8_lower(sentences), r"[^\pL\pN]+", "")
    lengths = pc.binary_length(sentences).to_numpy()
    hashes = hash_texts(normalized.to_pandas()).to_numpy()
    is_kept = (slots >= 0) & (lengths >= MIN_SENTENCE_LENGTH)
    records, cells = np.zeros(len(texts), SENTENCE_DTYPE), (text_indices[is_kept], slots[is_kept])
    records["hashes"][cells] = hashes[is_kept].astype(np.uint32)
    records["lengths"][cells] = lengths[is_kept].clip(max=np.iinfo(np.uint16).max)
    records["total_length"] = np.bincount(text_indices, lengths, len(texts))
    is_match = pc.match_substring_regex(texts, _INSTRUCTION_PATTERN, ignore_case=True)
    records["is_instruction"] = np.asarray(is_match) & (records["total_length"] <= MAX_INSTRUCTION_LENGTH)
    return records


def find_boilerplate_sentences(records: np.ndarray, text_keys: np.ndarray) -> np.ndarray:
    """Return, per record, a bit mask of the slots that hold boilerplate. Equal ``text_keys`` count once.

    Boilerplate recurs beside original text. A copied abstract recurs too, but has little or no original text.
    """
    text_indices, slots = np.nonzero(records["lengths"])
    lengths = records["lengths"][text_indices, slots]
    codes = pd.factorize(records["hashes"][text_indices, slots])[0]
    is_counted = ~pd.Index(text_keys).duplicated()[text_indices]
    is_recurring = np.bincount(codes, is_counted)[codes] > MAX_RARE_SENTENCE_TEXTS
    total_lengths = records["total_length"].clip(min=1)
    original_fractions = 1 - np.bincount(text_indices, lengths * is_recurring, len(records)) / total_lengths
    is_boilerplate = np.zeros(len(codes), bool)
    for min_text_count, min_fraction in BOILERPLATE_THRESHOLDS:
        is_original = is_counted & (original_fractions[text_indices] >= min_fraction)
        is_boilerplate |= np.bincount(codes, is_original)[codes] >= min_text_count
    remaining_lengths = total_lengths - np.bincount(text_indices, lengths * is_boilerplate, len(records))
    slot_masks = np.bincount(text_indices, is_boilerplate << slots, len(records)).astype(np.uint64)
    return slot_masks * (remaining_lengths >= MIN_REMAINING_LENGTH)


def remove_sentences(texts: pa.Array, slot_masks: np.ndarray) -> pa.Array:
    """Return ``texts`` without the sentences in ``slot_masks``, from ``find_boilerplate_sentences``."""
    if not slot_masks.any():
        return texts
    sentences, text_indices, slots = _split_sentences(texts)
    is_kept = (slots < 0) | (slot_masks.astype(np.int64)[text_indices] >> slots.clip(min=0) & 1 == 0)
    offsets = np.searchsorted(text_indices[is_kept], np.arange(len(texts) + 1))
    kept = pa.LargeListArray.from_arrays(offsets, sentences.filter(is_kept))
    return pc.if_else(slot_masks > 0, pc.binary_join(kept, pa.scalar(" ", ARROW_TEXT)), texts)


def _split_sentences(texts: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Return all sentences, with each one's text index and its slot in a record (-1 if it has none)."""
    lists = pc.split_pattern(
        pc.replace_substring_regex(texts, _SENTENCE_END_PATTERN, "\\1\\3\x1e\\2"), "\x1e"
    )
    text_indices, offsets = pc.list_parent_indices(lists).to_numpy(), lists.offsets.to_numpy()
    positions = np.arange(len(text_indices)) - offsets[text_indices]
    trailing_slots = SLOT_COUNT + positions - np.diff(offsets)[text_indices]
    trailing_slots[trailing_slots < LEADING_SLOT_COUNT] = -1
    return lists.flatten(), text_indices, np.where(positions < LEADING_SLOT_COUNT, positions, trailing_slots)

"""The bilingual vocabulary and sentence patterns of vocabulary.toml, compiled into arrays."""

import string
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Array

SLOTS = string.ascii_uppercase  # Placeholders in sentence patterns; vocabulary.toml explains the letters.
GENRES = ("title", "abstract", "critique", "praise")
ACRONYM_COUNT = 30_000

Entry = tuple[str, str, str, str]  # English, its synonym, Chinese, its synonym.


@dataclass(frozen=True)
class Lexicon:
    """Sentence patterns as token arrays, and the concepts that fill their slots."""

    spellings: pa.Array  # Indexed by concept * 8 + capitalized * 4 + chinese * 2 + synonym.
    field_names: tuple[str, ...]
    concept_offsets: Array  # [field, slot]: the first concept that can fill the slot.
    concept_counts: Array  # [field, slot]: how many can.
    pattern_offsets: Array  # Each genre's first pattern, then the pattern count.
    token_offsets: Array  # The first token of pattern * 2 + chinese, then the token count.
    token_slots: Array  # Index into SLOTS, or -1 for a literal word.
    token_values: Array  # A literal's concept, or the slot's occurrence number within the sentence.
    synonyms: dict[str, str]


def _parse_entries(listing: str) -> list[Entry]:
    sides = [[side.split("/") for side in entry.strip().split("=")] for entry in listing.split(",")]
    return [(english[0], english[-1], chinese[0], chinese[-1]) for english, chinese in sides]


def _build_language_neutral_entries() -> dict[str, list[Entry]]:
    """Return acronyms, gene-like names and numbers, by slot."""
    rng = np.random.default_rng(0)
    letters = (
        rng.choice(list("AABCCDDEEFGHIKLMMNNOPPRRSSTTUVX"), (ACRONYM_COUNT, 4)).view("U4").ravel().tolist()
    )
    formats = ("{0}", "{0:.3}{1}", "{0}{1}", "{0:.3}-{1}", "{0:.2}Net{1}", "miR-{1}{0:.1}", "{0}")
    numbers = rng.integers(1, 99, ACRONYM_COUNT).tolist()
    acronyms = [
        formats[index % len(formats)].format(*parts)
        for index, parts in enumerate(zip(letters, numbers, strict=True))
    ]
    integers = [str(n) for n in range(2, 900)]
    decimals = [f"{n / 10:.1f}" for n in range(11, 999)] + [f"{n / 100:.2f}" for n in range(101, 999)]
    p_values = [f"{n / 1000:.3f}" for n in range(1, 50)]
    words_by_slot = {"X": acronyms, "D": integers + decimals, "C": integers[:400], "Q": p_values}
    return {slot: [(word, word, word, word) for word in words] for slot, words in words_by_slot.items()}


@cache
def load_lexicon() -> Lexicon:
    source = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
    common = {slot: _parse_entries(listing) for slot, listing in source["words"].items()}
    synonyms = {
        word: synonym
        for entries in common.values()
        for entry in entries
        for pair in (entry[:2], entry[2:])
        for word, synonym in (pair, pair[::-1])
    }
    roots, endings = (_parse_entries(source["coined"][part]) for part in ("roots", "endings"))
    common["Z"] = [(r[0] + e[0], r[0] + e[0], r[2] + e[2], r[2] + e[2]) for r in roots for e in endings]

    concepts: list[Entry] = []
    concept_offsets, concept_counts = np.ones((2, len(source["fields"]), len(SLOTS)), np.int64)
    word_lists: list[tuple[int | slice, str, list[Entry]]] = [
        (slice(None), slot, entries) for slot, entries in (common | _build_language_neutral_entries()).items()
    ]
    for index, field in enumerate(source["fields"]):
        word_lists += [
            (index, "T", _parse_entries(field["terms"])),
            (index, "J", _parse_entries(field["adjectives"])),
        ]
    for fields, slot, entries in word_lists:
        concept_offsets[fields, SLOTS.index(slot)] = len(concepts)
        concept_counts[fields, SLOTS.index(slot)] = len(entries)
        concepts += entries

    tokens, token_offsets = [], [0]
    for pattern in (pattern for genre in GENRES for pattern in source["patterns"][genre]):
        for sentence in pattern.split("|"):
            occurrences: Counter[str] = Counter()
            for word in sentence.split():
                occurrences[word] += 1
                if word in tuple(SLOTS):
                    tokens.append((SLOTS.index(word), occurrences[word]))
                else:
                    tokens.append((-1, len(concepts)))
                    concepts.append((word, word, word, word))
            token_offsets.append(len(tokens))
    token_slots, token_values = np.array(tokens).T
    return Lexicon(
        spellings=_build_spellings(concepts),
        field_names=tuple(field["name"] for field in source["fields"]),
        concept_offsets=concept_offsets,
        concept_counts=concept_counts,
        pattern_offsets=np.cumsum([0] + [len(source["patterns"][genre]) for genre in GENRES]),
        token_offsets=np.array(token_offsets),
        token_slots=token_slots,
        token_values=token_values,
        synonyms=synonyms,
    )


def _build_spellings(concepts: list[Entry]) -> pa.Array:
    """Return eight spellings per concept. English words include their leading space."""
    spellings = []
    for english, synonym, *chinese in concepts:
        space = "" if english in ".,;:?%)" else " "
        spellings += [space + english, space + synonym, *chinese]
        spellings += [space + word[0].upper() + word[1:] for word in (english, synonym)] + chinese
    return pc.cast(pa.array(spellings), pa.large_string())

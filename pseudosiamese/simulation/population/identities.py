"""Synthetic names, email addresses and ORCID iDs, assembled from the parts in names.toml."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from ..core.arrays import Array, format_integers


@cache
def load_name_parts() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("names.toml").read_text("utf-8"))


def draw_tokens(rng: Generator, tokens: str, count: int) -> Array:
    """Sample from the space-separated `tokens`, in which "-" stands for the empty string."""
    return rng.choice(np.array([token.strip("-") for token in tokens.split()], object), count)


def draw_names(rng: Generator, origin: Array, part: str) -> Array:
    """Return a "given" or "family" name for each index into the origins of names.toml."""
    names = np.empty(len(origin), object)
    for index, parts in enumerate(load_name_parts()["origins"]):
        count = int((origin == index).sum())
        names[origin == index] = draw_tokens(rng, parts[part][0], count) + draw_tokens(
            rng, parts[part][1], count
        )
    return names


def to_ascii_letters(words: Array) -> Array:
    """Reduce words to a-z, for use in an email address."""
    codes, unique = pd.factorize(words)
    letters = [re.sub("[^a-z]", "", unicodedata.normalize("NFKD", word).lower()) or "user" for word in unique]
    return np.array(letters, object)[codes]


def to_chinese_characters(names: Array) -> Array:
    """Convert pinyin names to characters, family name first. Other names are unchanged."""
    family, given = (
        dict(pair.split("=") for pair in load_name_parts()[part].split()) for part in ("family", "given")
    )
    syllable = "|".join(sorted(given, key=len, reverse=True))
    pattern = re.compile(f"({syllable})({syllable})? ({'|'.join(family)})")
    codes, unique = pd.factorize(names)
    matches = [pattern.fullmatch(name.lower()) for name in unique]
    converted = [family[m[3]] + given[m[1]] + given.get(m[2], "") if m else "" for m in matches]
    return np.where(np.array(matches, bool), np.array(converted, object), unique)[codes]


def draw_local_parts(rng: Generator, given: Array, family: Array, scheme: Array) -> Array:
    """Return email local parts by `scheme`: 0 given.family, 1 initial+family, 2 family+number, 3 number."""
    given, family = to_ascii_letters(given), to_ascii_letters(family)
    parts = given + "." + family
    parts[scheme == 1] = given[scheme == 1].astype("U1").astype(object) + family[scheme == 1]
    parts[scheme == 2] = family[scheme == 2] + format_integers(rng.integers(1, 3000, (scheme == 2).sum()))
    parts[scheme == 3] = format_integers(rng.integers(10**7, 10**9, (scheme == 3).sum()))
    return parts


def deduplicate_emails(emails: Array) -> Array:
    """Append the row index to the local part of each repeated email, in place, and return `emails`."""
    repeated = np.flatnonzero(pd.Series(emails, dtype=object).duplicated())
    emails[repeated] = [emails[row].replace("@", f"{row}@") for row in repeated]
    return emails


def draw_orcids(rng: Generator, count: int) -> Array:
    """Return iDs with a valid ISO 7064 check digit, from a block that ORCID does not issue."""
    numbers = rng.integers(5 * 10**10, 9 * 10**10, count)
    total = sum(numbers // 10**power % 10 * 2 ** (power + 1) for power in range(15))
    check_digit = np.array(list("0123456789X"), object)[(12 - total % 11) % 11]
    prefixes = [f"{n[:4]}-{n[4:8]}-{n[8:12]}-{n[12:]}" for n in format_integers(numbers, 15)]
    return np.array(prefixes, object) + check_digit


def draw_private_domains(rng: Generator, count: int) -> Array:
    """Return email domains such as a company or a broker would register."""
    origin = rng.integers(1, len(load_name_parts()["origins"]), size=count)
    stems = to_ascii_letters(draw_names(rng, origin, "family"))
    return (
        stems
        + draw_tokens(rng, "mail lab sci med edu group research -", count)
        + draw_tokens(rng, ".com .org .net", count)
    )

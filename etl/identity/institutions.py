"""Determine which affiliations name the same institution.

An affiliation is a comma-separated list of units, an institution and a postal address. The key is made from
the one segment that names the institution. Every pattern runs once per distinct segment.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from db.bulk.frames import ARROW_TEXT, to_arrow
from etl.identity import institution_names as names
from etl.identity.names import HAN_RANGE
from etl.identity.normalization import PUNCTUATION_PATTERN, fold_case_and_accents

_WORD_REPLACEMENTS = {
    "univ": "univ|universit.*|universidade?|uniwersytet|univerzit.*",
    "inst": "inst|institu[t].*|istituto",
    "hosp": "hosp|hospitals?|hopital",
    "college": "coll",
    "tech": "tech|technol|technology|technical|technische",
    "acad": "acad|academ(?:y|ia|ie)",
    "nat": "natl?|nationale?|nacional",
    "cent": "ctr|cent(?:er|re|ro)",
    "med": "med|medical|medicine",
    "sci": "sci|sciences?|scientifique",
    "lab": "labs?|laborator(?:y|ies|io)|laboratoire",
    "dept": "dep|dept|depart[a-z]*ment[os]?|dipartimento",
    "school": "sch",
    "st": "saint",
    "": "the|of|for|and|at|in|de|di|du|da|do|la|zu|der|fur|degli|studi|inc|ltd|gmbh|llc",
    **{english: local for local, english in names.CITY_NAMES.items()},
}
_UNIT = "dept|school|faculty|division|section|unit|program|programme|graduate|group"
# The first pattern that matches a segment gives its rank, and the segment of the highest rank is used.
_SEGMENT_RANKS = (
    (r"^(?:.?|na|none|null|unknown|other|retired|private|freelance|unaffiliated|independent.*|no .*)$", 0),
    (rf"^univ .*(?:{names.PARENT_ORGANIZATIONS})", 3),
    (names.PARENT_ORGANIZATIONS, 2),
    (r"^univ (?:hosp|med cent|clinic)", 6),
    (r"\buniv\b", 7),
    (rf"^(?:{_UNIT})\b", 0),
    (r"^(?:lab|college|cent)\b|\bkey lab\b", 3),
    (r"\b(?:hosp|college|hochschule|polyte\w+|inst tech|eth)\b", 5),
    (r"\b(?:inst|cent|lab|school|foundation|museum|clinic|acad|campus)\b", 4),
    (rf"\b(?:{_UNIT})$", 0),
)
_DEFAULT_RANK, _PARENT_RANK, _UNIVERSITY_RANK = 1, 2, 6
# A name of these words alone is completed by the next segment, which is its city.
_GENERIC_NAME_PATTERN = (
    r"(?:(?:univ|hosp|med|cent|tech|general|state|nat|city|childrens|college|inst|sci) ?)+"
)
_SUBUNIT = rf"(?:{_UNIT}|med cent|med school|health sci|college \w+|hosp|cancer|cent|inst|lab|med campus)\b"
_UNIVERSITY_REPLACEMENTS = (
    (rf"^(?:{_UNIT}|inst|lab)\b.* (univ \w+)", r"\1"),  # No comma after the department.
    (r"^.+\b(?:school med|med school|college med) ((?:\w+ ){0,2}univ\b)", r"\1"),
    (r"^.+ (?:inst|lab) (univ \w)", r"\1"),
    (r"^univ (?:hosp|med cent|clinic) (\w)", r"univ \1"),
    (rf"^(.+ univ) (?:\w+ ){{0,3}}?{_SUBUNIT}.*", r"\1"),
    (rf"^(.*?\buniv \w.*?) {_SUBUNIT}.*", r"\1"),
)
# The first pattern that matches gives the name: an academy's institute, a university and its campus, others.
_HAN_INSTITUTION_PATTERNS = (
    r"(?P<name>[^ \d]*科学院[^ ]*?(?:研究所|研究院|中心|医院))",
    r"(?P<name>[^ \d]+?大学(?: ?(?:北京|华东|武汉|深圳|威海|珠海|广州)(?:校区| |$)|[^ ]{1,6}?分校)?)",
    r"(?P<name>[^ \d]+?(?:学院|医院|研究所|研究院))",
)


def normalize_institutions(affiliations: pd.Series) -> pd.Series:
    """Return a matching key per affiliation that ignores departments, postal address and abbreviations.

    Campuses of one system, and institutes of one academy, have different keys. The key is null where the
    text names no institution.
    """
    codes, unique_affiliations = affiliations.factorize()
    if unique_affiliations.empty:
        return affiliations.astype("str")
    folded = fold_case_and_accents(pd.Series(unique_affiliations, dtype="str"))
    han_keys = _build_han_keys(folded[folded.str.contains(f"[{HAN_RANGE}]")])
    keys = _build_keys(folded.drop(han_keys.index)).combine_first(han_keys).reindex(folded.index)
    return pd.Series(keys.astype("str").array.take(codes, allow_fill=True), affiliations.index)


def _build_han_keys(affiliations: pd.Series) -> pd.Series:
    spaced = affiliations.str.replace(PUNCTUATION_PATTERN, " ", regex=True).str.replace(
        "中科院", "中国科学院"
    )
    spaced = spaced.str.replace("科学院 ", "科学院")
    matches = pd.concat(_extract_name(spaced, pattern).dropna() for pattern in _HAN_INSTITUTION_PATTERNS)
    return matches[~matches.index.duplicated()].str.replace(" |校区", "", regex=True)


def _build_keys(affiliations: pd.Series) -> pd.Series:
    segments = _split_segments(affiliations)
    by_affiliation = segments.groupby("affiliation")
    segments["next"] = by_affiliation["text"].shift(-1).fillna("")
    is_parent = segments["rank"] == _PARENT_RANK
    academies = segments[is_parent & segments["text"].str.contains("acad ")].drop_duplicates("affiliation")
    # Units precede the body that they belong to, but of several universities the first is the main one.
    is_first_preferred = (segments["rank"] >= _UNIVERSITY_RANK) | (segments["rank"] == _DEFAULT_RANK)
    segments["order"] = np.where(is_first_preferred, -segments.index, segments.index)
    chosen = segments[segments["rank"] > 0].sort_values(["rank", "order"])
    chosen = chosen.drop_duplicates("affiliation", keep="last").set_index("affiliation")
    codes, unique_names = (chosen["text"] + ", " + chosen["next"]).factorize()
    keys = pd.Series(
        _canonicalize_names(pd.Series(unique_names, dtype="str")).array.take(codes), chosen.index
    )
    # Many academies have an "Institute of Physics".
    academy = academies.set_index("affiliation")["text"].reindex(keys.index)
    return keys.mask(keys.str.match("(?:inst|cent) ") & academy.notna(), keys + " " + academy)


def _split_segments(affiliations: pd.Series) -> pd.DataFrame:
    """Return one row per segment, in order: ``affiliation`` (its index label), ``text`` and ``rank``."""
    texts = affiliations.str.replace(r"\(([^()]{7,})\)", r",\1,", regex=True)
    texts = texts.str.replace(r"\([^()]*\)|'", "", regex=True)
    lists = pc.split_pattern_regex(_to_array(texts), "[,;/]")
    encoded = lists.flatten().dictionary_encode()
    unique_texts = _standardize_words(encoded.dictionary.to_pandas())
    for pattern, replacement in names.SHORT_FORMS.items():
        unique_texts = unique_texts.str.replace(rf"^{pattern}\b", replacement, regex=True)
    ranks = np.select(
        [unique_texts.str.contains(pattern) for pattern, _ in _SEGMENT_RANKS],
        [rank for _, rank in _SEGMENT_RANKS],
        _DEFAULT_RANK,
    )
    codes = encoded.indices.to_numpy()
    segments = pd.DataFrame(
        {
            "affiliation": affiliations.index[pc.list_parent_indices(lists).to_numpy()],
            "text": unique_texts.array.take(codes),
            "rank": ranks[codes],
        }
    )
    return segments[segments["text"] != ""].reset_index(drop=True)


def _standardize_words(texts: pd.Series) -> pd.Series:
    """Return ``texts`` without punctuation or stop words, and with one spelling of each common word."""
    lists = pc.split_pattern(_to_array(texts.str.replace(PUNCTUATION_PATTERN, " ", regex=True)), " ")
    encoded = lists.flatten().dictionary_encode()
    words = encoded.dictionary.to_pandas()
    for replacement, pattern in _WORD_REPLACEMENTS.items():
        words = words.mask(words.str.fullmatch(f"(?:{pattern})"), replacement)
    lists = pa.ListArray.from_arrays(lists.offsets, _to_array(words).take(encoded.indices))
    joined = pc.binary_join(lists, pa.scalar(" ", ARROW_TEXT)).to_pandas()
    return joined.str.replace("  +", " ", regex=True).str.strip()


def _canonicalize_names(texts: pd.Series) -> pd.Series:
    """Return the key of each "institution, next segment" in ``texts``."""
    whole = texts.str.replace(",", "").str.strip()
    keys = texts.str.replace(",.*", "", regex=True)
    keys = keys.mask(keys.str.fullmatch(f"(?:{_GENERIC_NAME_PATTERN}|{names.CAMPUS_SYSTEMS})"), whole)
    for pattern, replacement in _UNIVERSITY_REPLACEMENTS:
        keys = keys.str.replace(pattern, replacement, regex=True)
    systems = _extract_name(whole, rf"^(?P<name>{'|'.join(names.BRANCH_CAMPUSES)})\b")
    for system, members in whole.groupby(systems):
        branches = _extract_name(members, rf"^{system}.*? (?P<name>{names.BRANCH_CAMPUSES[system]})\b")
        keys[members.index] = (system + " " + branches).fillna(system)
    is_homonym = keys.str.fullmatch(f"univ (?:{names.HOMONYMOUS_UNIVERSITIES})")
    return keys.where(is_homonym, keys.str.replace(r"^univ (\w+(?: \w+)?)$", r"\1 univ", regex=True))


def _extract_name(texts: pd.Series, pattern: str) -> pd.Series:
    """Return the group ``name`` of ``pattern`` in each text, or null. Faster than ``str.extract``."""
    matches = pc.struct_field(pc.extract_regex(_to_array(texts), pattern), [0])
    return pd.Series(pd.array(matches, "str"), texts.index)


def _to_array(texts: pd.Series) -> pa.Array:
    return pa.chunked_array(to_arrow(texts, ARROW_TEXT), ARROW_TEXT).combine_chunks()

"""Find the mentions of a person in free text, in any usual spelling."""

import re
from collections.abc import Collection, Iterable
from functools import cache, partial
from html import escape

import pandas as pd

from db.repositories.erasure import ERASED_MARKER
from etl.identity.names import HAN_RANGE, split_name_words
from etl.identity.normalization import fold_case_and_accents
from etl.text.tokenization import load_chinese_segmenter

# A shorter id, or one of digits alone, would match words and figures that have nothing to do with anyone.
DISTINCTIVE_ID_PATTERN = r"(?!\d+$).{3,}"
_LETTER = rf"[^\W_{HAN_RANGE}]"
_GAP = r"[\s,.\u2010-\u2015-]"
_APOSTROPHE = r"(?:['’\u0300-\u036f]|&#39;|&#x27;)?"
_TITLE = r"(?:dr|prof|professor|mrs?|ms)\.?\s+"
# One-character words that follow a name, and hardly ever end one.
_CHINESE_FUNCTION_WORDS = "的了是在和与及或说称已未也不曾等对向把被于从为有将又都就还并给让请再跟写审投没"
_TRANSLITERATIONS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}


class MentionFinder:
    """Replaces one person's identifiers and names, except within the ``longer_names`` of other people."""

    def __init__(
        self, identifiers: Collection[str], names: Collection[str], longer_names: Collection[str]
    ) -> None:
        distinctive = [value for value in identifiers if re.fullmatch(DISTINCTIVE_ID_PATTERN, value)]
        self._identifiers = re.compile(
            rf"(?<![a-z0-9])(?<![a-z0-9][._+-])(?:{_join_literals(distinctive)})(?![a-z0-9@]|[._-][a-z0-9])",
            re.IGNORECASE,
        )
        transliterated = [name.lower().translate(str.maketrans(_TRANSLITERATIONS)) for name in names]
        spellings = split_name_words(pd.Series([*names, *transliterated], dtype="str")).dropna().unique()
        patterns = [pattern for words in spellings if words for pattern in _list_name_patterns(words.split())]
        alternatives = "|".join([_join_literals(names), *patterns])
        self._names = re.compile(
            rf"(?P<other>{_join_literals(longer_names)})|(?<!{_LETTER})(?:{alternatives})(?!{_LETTER})",
            re.IGNORECASE,
        )
        han_names = [r"\s*".join(words) for words in spellings if re.fullmatch(f"[{HAN_RANGE}]+", words)]
        self._han_names = re.compile(
            f"(?P<other>{_join_literals(longer_names)})|{'|'.join(han_names) or '(?!)'}"
        )
        words = [_build_word_pattern(word) for name in spellings for word in name.split() if len(word) > 1]
        self._titled_names = re.compile(
            rf"\b{_TITLE}(?:{'|'.join(words) or '(?!)'})(?!{_LETTER})", re.IGNORECASE
        )

    def has_identifier(self, text: str) -> bool:
        return self._identifiers.search(text) is not None

    def find_name(self, text: str) -> str | None:
        """Return the first text that may be the name, or None."""
        matches = (*self._names.finditer(text), *self._han_names.finditer(text))
        return next((match[0] for match in matches if not match["other"]), None)

    def replace_identifiers(self, text: str) -> str:
        return self._identifiers.sub(ERASED_MARKER, text)

    def replace_names(self, text: str, is_certain: bool = False) -> str:
        """Replace the full names. Unless ``is_certain``, leave one that may start a longer Chinese name."""
        replace_name = partial(_replace_name, is_certain=is_certain)
        return self._han_names.sub(replace_name, self._names.sub(replace_name, text))

    def replace_titled_names(self, text: str) -> str:
        """Replace forms such as "Dr Berg", which identify the person only on their own submissions."""
        return self._titled_names.sub(ERASED_MARKER, text)


def _replace_name(match: re.Match[str], is_certain: bool) -> str:
    following = re.match(f"[{HAN_RANGE}]+", match.string[match.end() :])
    if match["other"]:
        return match[0]
    if following and not is_certain and re.fullmatch(rf"[{HAN_RANGE}]\s*[{HAN_RANGE}]", match[0]):
        next_word = next(load_chinese_segmenter().cut(following[0], HMM=False))
        if len(next_word) == 1 and next_word not in _CHINESE_FUNCTION_WORDS:
            return match[0]
    return ERASED_MARKER


def _join_literals(values: Iterable[str]) -> str:
    """Return a pattern for any of ``values``, also as they appear in HTML and CSV, the longest first."""
    forms = {form for value in values for form in (value, escape(value), value.replace('"', '""'))}
    forms |= {form.replace("&#x27;", "&#39;").replace("&quot;", "&#34;") for form in forms}
    return "|".join(map(re.escape, sorted(filter(None, forms), key=len, reverse=True))) or "(?!)"


def _list_name_patterns(words: list[str]) -> list[str]:
    """Return patterns for a name with the family name first or last, and with initials for given names."""
    patterns = [_build_word_pattern(words[0])] if len(words) == 1 else []
    for family, given in ((words[-1], words[:-1]), (words[0], words[1:])):
        if given and len(family) > 1:
            first, *middle = given
            rest = "".join(
                rf"(?:{_GAP}*(?:{_build_word_pattern(word)}|(?-i:{word[0].upper()})(?!{_LETTER})))?"
                for word in middle
            )
            full = _build_word_pattern(first, "[ -]?") + rest + (rf"{_LETTER}*" if len(first) == 1 else "")
            # An initial is a capital, so that "a berg" is left alone.
            initials = rf"(?-i:{first[0].upper()}(?:\.? ?-?[A-Z]){{0,2}})"
            family = _build_word_pattern(family)
            patterns += [
                rf"{full if len(first) > 1 else initials}(?: (?-i:[A-Z]))?{_GAP}+{family}",
                rf"{family}{_GAP}+{full if len(first) > 1 else initials}",
                rf"{initials}\.?\s*{family}",
                rf"{family},?\s+{initials}(?![ ][a-z])",
            ]
    return patterns


def _build_word_pattern(word: str, separator: str = "") -> str:
    """Return a pattern for a folded ``word`` with any accents, and with ``separator`` between letters."""
    variants = _get_accented_letters()
    letters = [f"[{re.escape(letter)}{variants.get(letter, '')}]{_APOSTROPHE}" for letter in word]
    return separator.join(letters).removesuffix(_APOSTROPHE) + "[\u0300-\u036f]?"


@cache
def _get_accented_letters() -> dict[str, str]:
    """Return, for each folded letter, the Latin, Greek and Cyrillic letters that fold to it."""
    letters = pd.Series(map(chr, (*range(0xC0, 0x500), *range(0x1E00, 0x1F00))), dtype="str")
    letters = letters[letters.str.isalpha()]
    return letters.groupby(fold_case_and_accents(letters)).agg("".join).to_dict()

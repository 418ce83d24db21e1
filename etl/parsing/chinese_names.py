"""Normalization of Chinese names and bylines."""

import re
from itertools import filterfalse

import pandas as pd

from etl.identity.names import HAN_RANGE

# A name of two characters is often padded to the width of three.
_PADDED_NAME = re.compile(rf"(?<![{HAN_RANGE}])([{HAN_RANGE}])[ \u3000]+([{HAN_RANGE}])(?![{HAN_RANGE}])")
_BRACKETS = re.compile(r"[(（][^()（）]*[)）]")
# Superscripts refer to affiliations. The digits of pseudonyms such as 作者1 and 作者27 must be kept.
_SUPERSCRIPT = r"(?:(?<![\d者])[1-9](?!\d)|[*＊#†△¹²³⁴-⁹①-⑨])"
_SUPERSCRIPTS = re.compile(rf"(?<=[{HAN_RANGE}]){_SUPERSCRIPT}(?:[,，]?{_SUPERSCRIPT})*")
_SEPARATORS = rf"[；;、，/\n]|(?<=[{HAN_RANGE}]),|,(?=\s*[{HAN_RANGE}])"
_TITLE_OR_INSTITUTION = re.compile(r"副?(教授|研究员|主任医师)|博士|讲师|等|.+(大学|学院|医院|研究[所院])|")
_THREE_SPACED_NAMES = f"(?:[{HAN_RANGE}]{{2,4}}[ \u3000]+){{2}}[{HAN_RANGE}]{{2}}"


def remove_name_padding(names: pd.Series) -> pd.Series:
    """Convert 张　三 to 张三."""
    return names.str.replace(f"^([{HAN_RANGE}])[ \u3000]+([{HAN_RANGE}])$", r"\1\2", regex=True)


def clean_chinese_bylines(cells: pd.Series) -> pd.Series:
    """Return each byline's names joined by semicolons, without titles, affiliations or superscripts.

    A space also follows a Japanese surname, so it separates names only if some cell has three in a row.
    """
    stripped = cells.map(
        lambda cell: _PADDED_NAME.sub(r"\1\2", _SUPERSCRIPTS.sub("", _BRACKETS.sub("", cell)))
    )
    separators = _SEPARATORS
    if stripped.str.contains(_THREE_SPACED_NAMES).any():
        separators += rf"|(?<=[{HAN_RANGE}])\s+(?=[{HAN_RANGE}])"
    split_names = re.compile(separators).split
    return stripped.map(
        lambda cell: (
            "; ".join(filterfalse(_TITLE_OR_INSTITUTION.fullmatch, map(str.strip, split_names(cell)))) or cell
        )
    )

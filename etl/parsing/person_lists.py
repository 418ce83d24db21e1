"""Parsing of cells that name one or more people, such as "Ann Lee (North University)*; Bo Roe"."""

import pandas as pd

from etl.identity.names import HAN_RANGE
from etl.parsing.cells import clean_emails, clean_names, mask_placeholders
from etl.parsing.chinese_names import remove_name_padding

_SEPARATOR = r"\s*[;；\n]\s*"
_SEPARATOR_OUTSIDE_BRACKETS = _SEPARATOR + r"(?![^()]*\))"
_EMAIL_SEPARATOR = r"\s*[;；,，、/\n]\s*|(?<=\w) +(?=[^\s<(]+@)"
_EMAIL = r"[^\s@<>(),;:；，、/\[\]]+@[^\s@<>(),;:；，、/\[\]*]+"
_BRACKETED_ROLE = (
    r"(?i)\s*[(（][^()（）]*(editor|chair|admin|\b(eic|ae|adm)\b|编辑|主编|编委)[^()（）]*[)）]$"
)
_SUPERVISING_ROLE = r"(?i)[(（][^()（）]*(chief|admin|managing|assistant|\b(eic|adm)\b|主编)"
_BRACKETED_REMARK = r"^([^(]+?)\s*\((.*)\)$"
# A number that distinguishes namesakes, or the name in Han characters.
_NON_AFFILIATION = rf"\d*|[{HAN_RANGE}]{{2,3}}"
_MIN_AFFILIATION_SHARE = 0.5  # Brackets hold affiliations if more than this share of the names has them.


def split_names(cells: pd.Series) -> pd.Series:
    """Return one row per listed person, indexed by the cell's label and the position from 1."""
    codes, unique_cells = cells.factorize()
    lists = clean_names(pd.Series(unique_cells, dtype="str"))
    # Beside semicolons, a line break only wraps the text.
    lists = lists.mask(lists.str.contains(";"), lists.str.replace(r"\s+", " ", regex=True))
    lists = lists.astype(object).str.split(_SEPARATOR_OUTSIDE_BRACKETS, regex=True)
    return _explode_lists(lists.reindex(codes).set_axis(cells.index))


def split_values(cells: pd.Series, attribute: str) -> pd.Series:
    """Return the listed values of a person's ``attribute``, indexed like the result of ``split_names``."""
    separator = _EMAIL_SEPARATOR if attribute == "email" else _SEPARATOR
    values = _explode_lists(cells.dropna().astype(object).str.split(separator, regex=True), keep_blanks=True)
    return values.str.rstrip("*") if attribute == "email" else values


def parse_people(entries: pd.Series) -> pd.DataFrame:
    """Split entries that each describe one person into ``label``, ``name``, ``email`` and ``affiliation``.

    ``label`` is the entry without a role or an email. It keeps a remark, which may distinguish namesakes.
    """
    emails = clean_emails(entries.where(entries.str.contains("@")).str.rstrip("*"))
    labels = entries.str.replace(rf"[\s,:-]*[(<\[]?{_EMAIL}[)>\]]?", "", regex=True).str.strip("* ")
    labels = remove_name_padding(labels.str.replace(_BRACKETED_ROLE, "", regex=True))
    labels = mask_placeholders(labels.mask(labels == ""), "person")
    has_remark = labels.str.match(_BRACKETED_REMARK)
    remarks = labels.where(has_remark).str.replace(_BRACKETED_REMARK, r"\2", regex=True).str.strip()
    has_remark &= has_remark.sum() > _MIN_AFFILIATION_SHARE * labels.count()
    is_affiliation = has_remark & ~remarks.str.fullmatch(_NON_AFFILIATION)
    names = labels.mask(is_affiliation, labels.str.replace(_BRACKETED_REMARK, r"\1", regex=True))
    return pd.DataFrame(
        {"label": labels, "name": names, "email": emails, "affiliation": remarks.where(is_affiliation)}
    )


def has_supervising_role(entries: pd.Series) -> pd.Series:
    """Return a mask of the entries whose role, such as "(Editor-in-Chief)", is not a handling editor's."""
    return entries.str.count(_SUPERVISING_ROLE) > 0


def count_entries(entries: pd.Series | pd.DataFrame) -> pd.Series:
    """Return the length of each cell's list, by the cell's label."""
    return entries.groupby(level=0).size()


def _explode_lists(lists: pd.Series, keep_blanks: bool = False) -> pd.Series:
    entries = lists.dropna().explode().astype("str").str.strip()
    is_last = ~entries.index.duplicated(keep="last")
    entries = entries[(entries != "") | (keep_blanks & ~is_last)]
    positions = entries.groupby(level=0).cumcount() + 1
    return entries.mask(entries == "").set_axis(pd.MultiIndex.from_arrays([entries.index, positions]))

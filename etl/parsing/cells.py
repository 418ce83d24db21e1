"""One parser per cell type. Each takes a Series of trimmed text and returns NaN for invalid cells."""

import html
import ipaddress
import re
from collections.abc import Callable
from urllib.parse import unquote

import pandas as pd
import pyarrow.compute as pc

from db.bulk.frames import ARROW_TEXT, to_arrow
from etl import limits
from etl.identity.accounts import remove_masked_emails
from etl.identity.names import HAN_RANGE
from etl.parsing.chinese_names import clean_chinese_bylines

# "Na" and "Nan" are names, so NA and NaN are matched case-sensitively.
_PLACEHOLDER = (
    r"NA|NaN|nan|NaT|<NA>|\\N|[-–—_?./*]+|#[A-Z/0]+[!?]|无|暂无|未知|空|不详"
    r"|(?i:#?n/a|n\.a\.?|[(\[]?(null|none|nil|blank|empty|unknown"
    r"|not (available|applicable|provided|set))[)\]]?|tb[ad])"
)
_ANONYMOUS_PERSON = (
    r"(?i:anon\.?|anonymous( (reviewer|referee|user))?( #?\d\d?)?|(reviewer|referee) (#|# )?\d|unassigned"
    r"|not assigned|guest|\[?(redacted|withheld|deleted)\]?)"
    r"|匿名(审稿人|专家|用户)?\d?|(审稿人|专家)\d|未分配"
)
_PLACEHOLDERS_BY_TYPE = {
    "orcid": r"(.*/)?[0-]+",
    "ip": r"0\.0\.0\.0|127\.0\.0\.1|::1?|localhost",
    "date": r"0|0+[-/.]0+[-/.]0+([ T][0:.]+)?|[未待]\D{1,3}|(?i:pending|not yet)",
    "person": _ANONYMOUS_PERSON,
}
_TAG_ATTRIBUTES = r"(\s+[\w:-]+\s*=[^<>]*)?\s*/?>"
_BLOCK_TAG_NAMES = "p|br|div|li|ul|ol|h[1-6]|tr|td|th|table|tbody|blockquote|hr|pre|jats:(p|sec|title)"
_INLINE_TAG_NAMES = r"a|b|i|u|s|em|strong|span|sub|sup|font|img|code|small|italic|bold|(jats|mml|o):\w+"
# Only known HTML tags are removed: reviewers also write "p<0.05 and n>30", or "<module>".
_BLOCK_TAG, _INLINE_TAG = (
    f"(?i)</?({names}){_TAG_ATTRIBUTES}" for names in (_BLOCK_TAG_NAMES, _INLINE_TAG_NAMES)
)
_ENTITY = r"&(?:#\d+|#[xX][0-9a-fA-F]+|[a-zA-Z]\w{1,30});"
_DEGREE = r", (?:Ph\.?D|M\.?D|M\.?Sc|B\.?Sc|MPH|MBBS|DPhil|DVM|RN)\b\.?"
_FULL_NAME = f"(?:[^,; ]+(?: [^,; ]+)+|[{HAN_RANGE}]{{2,4}})"
_CONTROL_CHARACTERS = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"({_OCTET}\.){{3}}{_OCTET}"


def mask_placeholders(cells: pd.Series, cell_type: str) -> pd.Series:
    """Replace placeholders such as "unknown" with NaN, so that they never count as a shared identifier.

    The ``cell_type`` values "orcid", "ip", "date" and "person" have additional placeholders.
    """
    pattern = "|".join(filter(None, [_PLACEHOLDER, _PLACEHOLDERS_BY_TYPE.get(cell_type)]))
    is_placeholder = cells.str.fullmatch(f"(?:{pattern})")
    if cell_type == "country":
        is_placeholder &= cells != "NA"  # Namibia.
    return cells.mask(is_placeholder) if is_placeholder.any() else cells


def clean_ids(cells: pd.Series) -> pd.Series:
    """Undo spreadsheet formatting of ids. Ids in scientific notation have lost digits and become NaN."""
    cells = _apply_to_matches(cells, '^="', lambda ids: ids.str.replace('^="(.*)"$', r"\1", regex=True))
    # A program that stores integers as floats writes 12 as 12.0.
    if cells.str.endswith(".0").sum() == cells.count() == cells.str.fullmatch(r"\d+\.0").sum():
        cells = cells.str.removesuffix(".0")
    is_invalid = cells.str.contains(r"^\d(?:[.,]\d+)?E\+\d+$|[\x00-\x1f]|^$") | (
        cells.str.len() > limits.MAX_ID_CHARACTERS
    )
    return cells.mask(is_invalid) if is_invalid.any() else cells


def clean_text(cells: pd.Series) -> pd.Series:
    """Remove HTML and control characters, and normalize line breaks and combining accents."""
    pattern = f"[<&\r\xa0\u0300-\u036f]|{_CONTROL_CHARACTERS}|_x000D_"
    return _apply_to_matches(cells, pattern, _normalize_text)


def clean_names(cells: pd.Series) -> pd.Series:
    """Return each list of names joined by semicolons, without academic degrees."""
    cells = _apply_to_matches(
        clean_text(cells), _DEGREE, lambda names: names.str.replace(_DEGREE, "", regex=True)
    )
    # A comma may also follow a surname, so it separates only full names, and only if no cell has a semicolon.
    is_comma_separated = (
        not cells.str.contains("[;；、，]").any()
        and cells.str.match(f"{_FULL_NAME}, ?{_FULL_NAME}, ?.|[^ -~]+,[^ -~]").any()
    )
    cells = _apply_to_matches(cells, f"^[{HAN_RANGE}]", clean_chinese_bylines)
    cells = _apply_to_matches(
        cells, "[；、，]", lambda names: names.str.replace(r"\s*[；、，]\s*", "; ", regex=True)
    )
    if not is_comma_separated:
        return cells
    return _apply_to_matches(
        cells,
        f"^{_FULL_NAME}(?:(?:,? and |,? & |, ?){_FULL_NAME})+$",
        lambda names: names.str.replace(r",? (and|&) |, ?", "; ", regex=True),
    )


def convert_to_snake_case(cells: pd.Series) -> pd.Series:
    return clean_text(cells).str.lower().str.replace(r"[\s-]+", "_", regex=True)


def clean_emails(cells: pd.Series) -> pd.Series:
    """Return the first email of each cell, in lower case."""
    cells = _apply_to_matches(
        cells, "[^ -~]", lambda non_ascii: non_ascii.str.normalize("NFKC").str.replace("、", ";")
    )
    token = r"[^\s@<>(),;:/\"\[\]\x00-\x1f]+"
    pattern = rf"(?s)^(?:.*?[\s<(,;:\"\[])??({token}@{token}\.{token}).*$"
    return remove_masked_emails(_replace_or_mask(cells.str.lower(), pattern, r"\1").str.strip(".'。"))


def clean_orcids(cells: pd.Series) -> pd.Series:
    """Return ORCIDs in the form 0000-0002-1825-0097."""
    digits = cells.str.upper().str.replace(r"^.*ORCID(\.ORG/| ?ID:?|:)?|[\s/–-]", "", regex=True)
    return _replace_or_mask(digits, r"^(\d{4})(\d{4})(\d{4})(\d{3}[\dX])$", r"\1-\2-\3-\4")


def clean_dois(cells: pd.Series) -> pd.Series:
    """Return the DOI in each cell, without a resolver's URL or a "doi:" prefix. Letter case is kept."""
    cells = _apply_to_matches(cells, "%[0-9A-Fa-f]{2}", lambda urls: urls.map(unquote))
    dois = _replace_or_mask(cells, r"(?s)^(?:.*?[^\d.])??(10\.\d{4,9}(?:\.\d+)*/[^\s\x00-\x1f]+).*$", r"\1")
    dois = dois.str.rstrip(".,;")
    return dois.mask(dois.str.len() > limits.MAX_ID_CHARACTERS)


def clean_ip_addresses(cells: pd.Series) -> pd.Series:
    """Return canonical IP addresses. If most cells are not IP addresses, they are kept as pseudonyms."""
    needs_parsing = cells.notna() & ~cells.str.fullmatch(_IPV4)
    if not needs_parsing.any():
        return cells
    codes, unique_cells = cells[needs_parsing].factorize()
    parsed = cells.copy()
    parsed[needs_parsing] = pd.array([_parse_ip_address(cell) for cell in unique_cells], "str").take(codes)
    return parsed if parsed.count() >= cells.count() / 2 else parsed.fillna(clean_ids(cells))


def parse_integers(cells: pd.Series) -> pd.Series:
    """Return non-negative integers (Int64) from cells such as "2", "2.0", "2nd" or "Round 2"."""
    pattern = r"(?i)^(?:round|第|#)?\s*(\d{1,6})(?:[.,]0+|st|nd|rd|th|\s*[轮位])?$"
    cells = _apply_to_matches(cells, "[０-９]", lambda full_width: full_width.str.normalize("NFKC"))
    return _replace_or_mask(cells, pattern, r"\1").astype("int64[pyarrow]").astype("Int64")


def _apply_to_matches(
    cells: pd.Series, pattern: str, transform: Callable[[pd.Series], pd.Series]
) -> pd.Series:
    """Transform only the cells that match: most do not, and one search is cheaper than several rewrites."""
    is_match = cells.str.contains(pattern)
    if is_match.any():
        cells = cells.copy()
        cells[is_match] = transform(cells[is_match])
    return cells


def _replace_or_mask(cells: pd.Series, pattern: str, replacement: str) -> pd.Series:
    """Apply the regex replacement. Cells that do not match become NaN."""
    array = to_arrow(cells, ARROW_TEXT)
    matches = pc.if_else(pc.match_substring_regex(array, pattern), array, None)
    return pc.replace_substring_regex(matches, pattern, replacement).to_pandas().set_axis(cells.index)


def _normalize_text(cells: pd.Series) -> pd.Series:
    cells = cells.str.replace(r"(_x000D_|\r)+\n?", "\n", regex=True)
    cells = cells.str.replace(
        r"(?is)<!--.*?-->|<style[ >].*?</style>|<script[ >].*?</script>", "", regex=True
    )
    cells = cells.str.replace(_BLOCK_TAG, "\n", regex=True).str.replace(_INLINE_TAG, "", regex=True)
    cells = _apply_to_matches(cells, _ENTITY, lambda texts: texts.map(_unescape_entities))
    cells = cells.str.replace("\xa0", " ")
    cells = _apply_to_matches(
        cells, _CONTROL_CHARACTERS, lambda texts: texts.str.replace(_CONTROL_CHARACTERS, "", regex=True)
    )
    cells = _apply_to_matches(cells, "[\u0300-\u036f]", lambda texts: texts.str.normalize("NFC")).str.strip()
    return cells.mask(cells == "")


def _unescape_entities(cell: str) -> str:
    return re.sub(_ENTITY, lambda entity: html.unescape(entity[0]), cell)


def _parse_ip_address(cell: str) -> str | None:
    # The client is first in a proxy's list. Ports and leading zeros are removed.
    cell = re.sub(r"^\[(.*)\](:\d+)?$|^([\d.]+):\d+$", r"\1\3", cell.partition(",")[0].strip())
    try:
        ip_address = ipaddress.ip_address(
            re.sub(r"(^|\.)0+(?=\d+(\.|$))", r"\1", re.sub("/(32|128)$", "", cell))
        )
    except ValueError:
        return None
    return str(getattr(ip_address, "ipv4_mapped", None) or ip_address)

"""Repair UTF-8 text that a site stored through a Latin-1 connection, such as "AutÃ³noma"."""

import pandas as pd

# MySQL's "latin1" is Windows-1252, with its five unassigned bytes mapped to the same code points.
_CP1252_TO_LATIN1 = {
    ord(character): byte
    for byte in range(0x80, 0xA0)
    for character in bytes([byte]).decode("cp1252", "ignore")
}
_CONTINUATION = "[\x80-\xbf" + "".join(map(chr, _CP1252_TO_LATIN1)) + "]"
# The start of a Latin, Greek, Cyrillic, Hebrew or Arabic letter, or any longer sequence. Other two-byte
# sequences occur in correct text, such as "É®".
_SEQUENCE_PATTERN = f"[Â-ÆÈÎ-Ñ×-Ù]{_CONTINUATION}|[à-ô]{_CONTINUATION}{{2}}"


def repair_double_encoding(texts: pd.Series) -> pd.Series:
    """Return the repaired values of the ``texts`` that are doubly encoded as a whole, with their index."""
    candidates = texts[texts.str.contains(_SEQUENCE_PATTERN)]
    decoded = candidates.map(_decode_text).astype("str")
    return decoded[decoded != candidates]


def _decode_text(text: str) -> str:
    """Decode until that fails or changes nothing, since each migration of a site can add a layer."""
    try:
        decoded = text.translate(_CP1252_TO_LATIN1).encode("latin-1").decode("utf-8")
    except UnicodeError:
        return text
    return text if decoded == text else _decode_text(decoded)

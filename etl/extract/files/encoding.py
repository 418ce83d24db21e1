"""Detection of a text file's encoding."""

from typing import BinaryIO

import chardet

# The encodings that Excel writes: Unicode, or the Windows code page of the user's locale.
_CANDIDATE_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("gb18030", "big5", "cp932", "cp949", "cp874"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)
SAMPLE_BYTES = 2**23
_SEPARATORS_TO_SPACES = bytes.maketrans(bytes(range(32)) + b",", b" " * 33)  # Control characters and commas.


def detect_encoding(stream: BinaryIO, legacy_encoding: str | None) -> str:
    """Return the stream's codec name, and rewind it. ``legacy_encoding`` applies unless it is Unicode."""
    sample = _read_sample(stream)
    stream.seek(0)
    detected = chardet.detect(
        sample, max_bytes=2 * SAMPLE_BYTES, include_encodings=_CANDIDATE_ENCODINGS, compat_names=False
    )["encoding"]
    if detected and is_unicode(detected):
        return detected
    return legacy_encoding or detected or "utf-8"


def is_unicode(encoding: str) -> bool:
    return encoding.startswith("utf")


def _read_sample(stream: BinaryIO) -> bytes:
    """Return the non-ASCII words of the first block that has any: ids and dates would outweigh them."""
    while block := stream.read(SAMPLE_BYTES):
        if b"\0" in block:
            return block  # UTF-16 cannot be split at single bytes.
        if not block.isascii():
            block += stream.readline(SAMPLE_BYTES)
            return b" ".join(
                word for word in block.translate(_SEPARATORS_TO_SPACES).split() if not word.isascii()
            )
    return b""

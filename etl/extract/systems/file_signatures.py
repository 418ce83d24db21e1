"""Classify a file by its first bytes, so that ordinary tables are not parsed twice."""

import gzip
import re
import zipfile
import zlib
from pathlib import Path

_PREFIX_BYTES = 2**15
# Each system's headers match one alternative, whatever the language, delimiter or letter case.
_EXPORT_SIGNATURE = re.compile(
    rb"orcid[ -]?i ?d|identifi\w+ orcid|(?:submission|member|person) #|last updated"
    rb"|ipaddr|reviewername|paper\W+title",
    re.IGNORECASE,
)


def is_sqlite(path: Path) -> bool:
    return _read_prefix(path).startswith(b"SQLite format 3")


def is_hotcrp_json(path: Path) -> bool:
    """Return whether the file is HotCRP's JSON download, or the RQC variant that adds reviews."""
    if path.suffix.lower() != ".json":
        return False
    return bool(re.search(rb'"(?:pid|hotcrp_version)"\s*:', _read_prefix(path)))


def has_export_signature(path: Path) -> bool:
    """Return whether the file may be a system's spreadsheet. Only its parsed header can confirm that."""
    return bool(_EXPORT_SIGNATURE.search(_read_prefix(path)))


def _read_prefix(path: Path) -> bytes:
    """Return the first bytes of the file's decompressed text, or no bytes if it cannot be read."""
    try:
        if not path.is_file():
            return b""
        if path.suffix.lower() == ".xlsx":
            with zipfile.ZipFile(path) as workbook:
                members = {"xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"} & set(workbook.namelist())
                xml = b"".join(workbook.open(member).read(_PREFIX_BYTES) for member in members)
                return re.sub(rb"<[^>]*>", b" ", xml)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(_PREFIX_BYTES).replace(b"\0", b"")
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile):
        # The generic file reader reports the error.
        return b""

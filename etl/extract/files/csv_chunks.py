"""Splitting of CSV text into chunks of whole rows, so that a large file is never in memory twice."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from db.errors import InputError
from etl import limits

CHUNK_CHARACTERS = 2**23
_MAX_LINE_CHARACTERS = 16 * limits.MAX_CELL_CHARACTERS
_MAX_CHUNK_EXTENSIONS = 20  # Attempts to extend a chunk to the end of a quoted cell.


class UnclosedQuoteError(Exception):
    """A quoted cell is never closed. CSV parsers would silently read the remaining rows into it."""

    def __init__(self, row_number: int) -> None:
        self.row_number = row_number  # Counted from the start of the chunk.


def read_chunk(text: TextIO, file: str) -> str:
    """Read ``CHUNK_CHARACTERS`` characters, and the rest of the last line."""
    return text.read(CHUNK_CHARACTERS) + _read_line(text, file)


def iter_csv_chunks(first_chunk: str, text: TextIO, file: str, delimiter: str) -> Iterator[bytes]:
    """Yield ``first_chunk`` and the rest of ``text`` as UTF-8, split only outside quoted cells."""
    chunk = first_chunk.encode()
    while chunk:
        if chunk.count(b'"') % 2:
            chunk += _read_to_closing_quote(text, file)
        # The parity of quotation marks is wrong if an unquoted cell contains one.
        for _ in range(_MAX_CHUNK_EXTENSIONS):
            if _has_balanced_quotes(chunk, delimiter):
                break
            ends_inside_quotes = _has_balanced_quotes(chunk + b'"', delimiter)
            if not (ends_inside_quotes and (extension := _read_to_closing_quote(text, file))):
                raise UnclosedQuoteError(_count_valid_rows(chunk, delimiter) + 1)
            chunk += extension
        else:
            raise UnclosedQuoteError(_count_valid_rows(chunk, delimiter) + 1)
        yield chunk
        chunk = read_chunk(text, file).encode()


def _read_line(text: TextIO, file: str) -> str:
    if len(line := text.readline(_MAX_LINE_CHARACTERS)) == _MAX_LINE_CHARACTERS:
        raise InputError(
            f"{file} has a cell over the limit of {limits.MAX_CELL_CHARACTERS:,} characters. Shorten it, or"
            " close the quotation mark that opens it."
        )
    return line


def _read_to_closing_quote(text: TextIO, file: str) -> bytes:
    """Read through the next line that has an odd number of quotation marks."""
    lines = bytearray()
    while len(lines) < limits.MAX_CELL_CHARACTERS and (line := _read_line(text, file)):
        lines += line.encode()
        if line.count('"') % 2:
            break
    return bytes(lines)


def _has_balanced_quotes(chunk: bytes, delimiter: str) -> bool:
    if b'"' not in chunk:
        return True
    terminators = f"{delimiter}\r\n"
    # A cell is quoted; or begins with a quoted phrase on one line; or does not begin with a quotation mark.
    cell = f'(?: *"(?:[^"]|"")*" *|(?:"[^"\r\n]*")?[^"{terminators}][^{terminators}]*|)'
    pattern = f"^{cell}(?:[{terminators}]{cell})*$"
    return pc.match_substring_regex(pa.scalar(chunk, pa.large_binary()), pattern).as_py()


def _count_valid_rows(chunk: bytes, delimiter: str) -> int:
    """Return the number of rows before the first quoting error."""
    text = io.TextIOWrapper(io.BytesIO(chunk), "utf-8", newline="")
    row_count = 0
    with suppress(csv.Error):
        for _ in csv.reader(text, delimiter=delimiter, strict=True):
            row_count += 1
    return row_count

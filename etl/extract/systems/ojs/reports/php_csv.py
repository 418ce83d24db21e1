r"""Convert the output of PHP's ``fputcsv``, with which OJS writes its reports, to standard CSV.

``fputcsv`` does not double a quotation mark that follows a backslash, as in LaTeX's ``Schr\"odinger``.
So ``\"`` before a delimiter either is text or ends a cell whose last character is a backslash. The header's
column count decides.
"""

import csv
import io
import re
from collections.abc import Iterator

_UNQUOTED_CELL = re.compile(r"[^,\r\n]*")
_QUOTE_TOKEN = re.compile(r'\\"|""|"')
_DELIMITER = re.compile(",")
_ROW_END = re.compile(r"[\r\n]+|\Z")
_UTF8_BOM = b"\xef\xbb\xbf"


def convert_php_csv(content: bytes) -> bytes | None:
    """Return ``content`` as standard CSV; None if it is that already, or is not ``fputcsv``'s output."""
    if b'\\"' not in content:
        return None
    text = content.removeprefix(_UTF8_BOM).decode("latin-1")  # Preserves every byte.
    if _is_standard_csv(text):
        return None
    column_count = len(next(csv.reader(io.StringIO(text, newline=""))))
    output, offset = io.StringIO(), 0
    writer = csv.writer(output)
    while offset < len(text):
        if (parsed := _parse_row(text, offset, column_count)) is None:
            return None
        offset, cells = parsed
        writer.writerow(cells)
    return output.getvalue().encode("latin-1")


def _is_standard_csv(text: str) -> bool:
    try:
        return len({len(row) for row in csv.reader(io.StringIO(text, newline=""), strict=True) if row}) == 1
    except csv.Error:
        return False


def _parse_row(text: str, offset: int, column_count: int) -> tuple[int, list[str]] | None:
    """Return the next row's offset and this row's cells, for the shortest parse with ``column_count``."""
    cells_by_offset: dict[int, list[str]] = {offset: []}
    for index in range(column_count):
        terminator = _DELIMITER if index < column_count - 1 else _ROW_END
        cells_by_offset = {
            match.end(): [*cells, cell]
            for start, cells in cells_by_offset.items()
            for end, cell in _iter_cell_candidates(text, start)
            if (match := terminator.match(text, end))
        }
    return min(cells_by_offset.items(), default=None)


def _iter_cell_candidates(text: str, start: int) -> Iterator[tuple[int, str]]:
    """Yield the end offset and the value for each way to parse the cell at ``start``."""
    if not text.startswith('"', start):
        if match := _UNQUOTED_CELL.match(text, start):
            yield match.end(), match[0]
        return
    for token in _QUOTE_TOKEN.finditer(text, start + 1):
        if token[0] != '""' and text[token.end() : token.end() + 1] in ",\r\n":
            quoted = text[start + 1 : token.end() - 1]
            yield token.end(), re.sub(r'(\\")|"(")', r"\1\2", quoted)
        if token[0] == '"':
            return

"""Reading a table, a document or a directory of documents into a DataFrame of unparsed cells."""

import gzip
import json
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from db.errors import InputError
from etl.extract.files.sheets import read_sheets
from etl.extract.files.size_limits import check_decompressed_size
from etl.limits import RATIO_EXEMPT_BYTES
from etl.parsing.headers import normalize_header

from .corpus import Task
from .documents import DOCUMENT_SUFFIXES, is_document, read_document

Source: TypeAlias = str | Path | pd.DataFrame

MAX_VERIFIED_DOCUMENTS = 200  # Per directory; the number of pairs is quadratic in it.
TEXT_COLUMNS = {
    Task.VERIFY: ["text_a", "text_b"],
    Task.CHANGES: ["paragraphs"],
    Task.ATTRIBUTE: ["text"],
    Task.CLASSIFY: ["text"],
}


def read_source(source: Source, task: Task) -> tuple[str, pd.DataFrame]:
    """Return the source's name for messages, and its cells indexed by row number."""
    if isinstance(source, pd.DataFrame):
        return "The table", source.set_axis(range(1, len(source) + 1))
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir() or is_document(path):
        return str(path), _read_documents(path, task)
    if path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        records = dict(_iter_json_lines(path))
        return path.name, pd.DataFrame.from_dict(records, orient="index", dtype=object).sort_index()
    sheets = read_sheets(path)
    headers = {"text", *map(normalize_header, TEXT_COLUMNS[task])}
    text_sheets = [
        sheet for sheet in sheets if headers.intersection(map(normalize_header, sheet.cells))
    ] or sheets[:1]
    if len(text_sheets) > 1:
        raise InputError(f"{path.name} has texts on {len(text_sheets)} sheets. Keep one, or merge them.")
    for sheet in text_sheets:
        for row, (reason, _) in sheet.malformed_rows.items():
            raise InputError(
                f"{sheet.file}, row {row}: {reason.rstrip('.')}. Put each text in quotation marks."
            )
        return sheet.file, sheet.cells
    raise InputError(f"{path.name} is empty. Give a table of texts.")


def _iter_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    line_number = byte_count = 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            for line in iter(partial(file.readline, RATIO_EXEMPT_BYTES), b""):
                line_number, byte_count = line_number + 1, byte_count + len(line)
                check_decompressed_size(path.name, byte_count, path.stat().st_size)
                if line.strip():
                    yield line_number, {**json.loads(line)}
    except (ValueError, TypeError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path.name}, line {line_number or 1}: {error}. Give one JSON object per line, in UTF-8."
        ) from None


def _read_documents(path: Path, task: Task) -> pd.DataFrame:
    """Return `id`, `text`, `label` (the subdirectory); for `verify`, all pairs of documents."""
    files = sorted(filter(is_document, path.rglob("*"))) if path.is_dir() else [path]
    if not files:
        suffixes = ", ".join(DOCUMENT_SUFFIXES)
        raise InputError(f"{path} contains no {suffixes} files. To read a table, give the path of its file.")
    names = [file.relative_to(path if path.is_dir() else path.parent) for file in files]
    if task is Task.VERIFY and not 2 <= len(files) <= MAX_VERIFIED_DOCUMENTS:
        raise InputError(
            f"{path}: to compare documents, put 2 to {MAX_VERIFIED_DOCUMENTS} of them in a directory."
        )
    texts = dict(zip(names, map(read_document, files), strict=True))
    rows: list[dict[str, str | None]]
    if task is Task.VERIFY:
        rows = [{"id": f"{a};{b}", "text_a": texts[a], "text_b": texts[b]} for a, b in combinations(names, 2)]
    else:
        rows = [
            {"id": str(name), "text": texts[name], "label": name.parts[0] if name.parent.name else None}
            for name in names
        ]
    return pd.DataFrame(rows, range(1, len(rows) + 1))

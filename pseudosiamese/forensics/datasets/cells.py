"""Parsers for the cells of an input table. Each raises `ValueError` with a message for the user."""

import json
import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from etl.limits import MAX_CELL_CHARACTERS

_BINARY_LABELS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "y"], "1"),
    **dict.fromkeys(["0", "0.0", "false", "no", "n"], "0"),
}


def parse_text(cell: Any) -> str:
    """Return the cell as stripped NFC text with LF line endings; a null becomes the empty string."""
    if not pd.api.types.is_scalar(cell):
        raise ValueError("this is a list or an object. Give one value.")
    text = "" if pd.isna(cell) else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    if len(text) > MAX_CELL_CHARACTERS:
        raise ValueError(f"the text is over the limit of {MAX_CELL_CHARACTERS:,} characters. Split it.")
    text = text.encode(errors="replace").decode()  # JSON can contain an unpaired surrogate.
    return unicodedata.normalize("NFC", "\n".join(text.strip().splitlines()))


def parse_paragraphs(cell: Any) -> tuple[str, ...]:
    return tuple(map(parse_text, _parse_list(cell, '["First paragraph.", "Second."]'))) or ("",)


def parse_same_label(cell: Any) -> tuple[str, ...]:
    return (_parse_binary_label(cell),) if parse_text(cell) else ()


def parse_change_labels(cell: Any) -> tuple[str, ...]:
    return tuple(map(_parse_binary_label, _parse_list(cell, "[0, 1]")))


def _parse_list(cell: Any, example: str) -> list[Any]:
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if not isinstance(cell, list | tuple | np.ndarray):
        raise ValueError(f"this is not a list. Write it as JSON, like {example}.")
    return list(cell)


def _parse_binary_label(cell: Any) -> str:
    if (label := _BINARY_LABELS.get(parse_text(cell).lower())) is None:
        raise ValueError(f"'{parse_text(cell)[:40]}' is neither yes nor no. Write 1 or 0.")
    return label

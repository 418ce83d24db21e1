"""Options for reading a source, and the TOML mapping file that can supply them."""

import json
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from textwrap import wrap
from typing import Any

from xxhash import xxh32_hexdigest

from db.errors import InputError
from etl.parsing.dates import DATE_ORDERS, resolve_time_zone
from etl.parsing.headers import SYNONYMS, normalize_header
from etl.parsing.vocabularies import CANONICAL_VALUES

ColumnMapping = dict[str, str]  # Header -> a target such as "reviews.completed_at", or "" if it is unused.

_MIN_HEADER_OVERLAP = 0.75  # Share of a stored mapping's headers that a sheet must have for it to apply.


@dataclass(frozen=True)
class ImportOptions:
    """How to read a source. Stored per system as JSON, so renaming a field needs a migration."""

    time_zone: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    sheets: list[ColumnMapping] = field(default_factory=list)
    words: dict[str, dict[str, str]] = field(default_factory=dict)  # Column -> term -> canonical value.
    orders_seen: dict[str, str] = field(default_factory=dict)  # Header -> its date order in earlier loads.

    def __post_init__(self) -> None:
        object.__setattr__(self, "time_zone", resolve_time_zone(self.time_zone))
        _validate_choice("The date order", self.date_order, (None, *DATE_ORDERS))

    def merge_with(self, defaults: "ImportOptions") -> "ImportOptions":
        """Return these options, with unset values taken from ``defaults``."""
        return ImportOptions(
            self.time_zone or defaults.time_zone,
            self.date_order or defaults.date_order,
            self.encoding or defaults.encoding,
            self.sheets + [mapping for mapping in defaults.sheets if self.find_mapping(mapping) is None],
            {
                column: defaults.words.get(column, {}) | self.words.get(column, {})
                for column in defaults.words | self.words
            },
            defaults.orders_seen | self.orders_seen,
        )

    def find_mapping(self, headers: Collection[str]) -> ColumnMapping | None:
        """Return the mapping in ``sheets`` that best matches ``headers``. File names change every night."""
        originals = {normalize_header(header): header for header in headers}

        def compute_overlap(mapping: ColumnMapping) -> float:
            mapped_headers = set(map(normalize_header, mapping))
            return len(mapped_headers & originals.keys()) / len(mapped_headers)

        best = max(self.sheets, key=lambda mapping: (compute_overlap(mapping), len(mapping)), default=None)
        if best is None or compute_overlap(best) < _MIN_HEADER_OVERLAP:
            return None
        matches = {
            originals[normalize_header(header)]: target
            for header, target in best.items()
            if normalize_header(header) in originals
        }
        # An exact header has precedence over one that is equal only after normalization.
        return {header: best.get(header, target) for header, target in matches.items()}


def read_mapping_file(path: Path) -> ImportOptions:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
        settings: dict[str, Any] = {}
        for key, value in document.items():
            _validate_choice(
                f"{path}: a setting", key, ("time_zone", "date_order", "encoding", "sheet", "words")
            )
            if key not in ("sheet", "words"):
                settings[key] = str(value)
        sheets = [dict(mapping) for mapping in document.get("sheet", []) if mapping]
        vocabularies = {
            column: {term: value for term, value in vocabulary.items() if value}
            for column, vocabulary in document.get("words", {}).items()
        }
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"The mapping {path} cannot be read: {error}. Save it as UTF-8 TOML, like the draft."
        ) from None
    for header, target in (entry for mapping in sheets for entry in mapping.items()):
        if target not in ("", *SYNONYMS):
            suggestion = get_close_matches(str(target), SYNONYMS, n=1, cutoff=0)[0]
            raise InputError(
                f"{path}: '{header}' is mapped to '{target}', which is not a column. Is it '{suggestion}'?"
            )
    for column, vocabulary in vocabularies.items():
        _validate_choice(f"{path}: the column of a [words] table", column, tuple(CANONICAL_VALUES))
        for term, value in vocabulary.items():
            _validate_choice(f"{path}: the value of '{term}'", value, CANONICAL_VALUES[column])
    return ImportOptions(**settings, sheets=sheets, words=vocabularies)


def write_draft_mapping(
    directory: Path, mappings_by_file: dict[str, ColumnMapping], unknown_terms: dict[str, list[str]]
) -> Path:
    """Write the inferred mappings for the user to correct, and return the path. Never overwrites a file."""
    lines = [
        "# Correct this file, then run: pseudosiamese ingest SOURCE --mapping FILE. It is remembered.",
        '# Map each header to "table.column", or to "" to leave it out. The columns are:',
    ]
    for table, columns in _group_targets_by_table().items():
        lines += wrap(
            f"{table}: {', '.join(columns)}", 100, initial_indent="#   ", subsequent_indent="#     "
        )
    lines += ["", '# time_zone = "Asia/Shanghai"', '# date_order = "day-first"']
    for file, mapping in mappings_by_file.items():
        lines += ["", f"[[sheet]]  # {_quote_toml(file)}"]
        lines += [f"{_quote_toml(header)} = {_quote_toml(target)}" for header, target in mapping.items()]
    for column, terms in unknown_terms.items():
        lines += ["", f"[words.{column}]  # Each means one of: {', '.join(CANONICAL_VALUES[column])}"]
        lines += [f'{_quote_toml(term)} = ""' for term in terms]
    draft = "\n".join([*lines, ""]).encode()
    path = directory / f"mapping-{xxh32_hexdigest(draft)}.toml"
    if not path.exists():
        directory.mkdir(parents=True, exist_ok=True)
        path.write_bytes(draft)
    return path


def _group_targets_by_table() -> dict[str, list[str]]:
    columns_by_table: dict[str, list[str]] = {}
    for target in SYNONYMS:
        table, _, column = target.partition(".")
        columns_by_table.setdefault(table, []).append(column)
    return columns_by_table


def _quote_toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _validate_choice(description: str, value: object, choices: Sequence[str | None]) -> None:
    if value not in choices:
        raise InputError(
            f"{description} is '{value}', but must be one of: {', '.join(filter(None, choices))}."
        )

"""Detection of unused columns that hold dates or decisions: leaving one out changes the results most."""

import re

import pandas as pd

from etl.extract.files.grid import Sheet
from etl.extract.mapping.import_options import ColumnMapping
from etl.messages import Message
from etl.parsing.cells import mask_placeholders
from etl.parsing.dates import DATE_ORDERS, DateColumn
from etl.parsing.vocabularies import translate_terms

_SAMPLE_CELL_COUNT = 200
_SAMPLE_CELL_CHARACTERS = 100
_MIN_MATCH_SHARE = 0.6  # Of the sampled cells, for a column to count as dates or decisions.
_DATE_HEADER = re.compile(r"(?i)date|time|日期|时间")
_DECISION_HEADER = re.compile(r"(?i)decision|disposition|recommendation|outcome|verdict|决定|结论")


def sample_cells(cells: pd.Series) -> pd.Series:
    """Return the beginnings of a column's first non-blank cells."""
    sample = cells.dropna().head(_SAMPLE_CELL_COUNT).str.slice(0, _SAMPLE_CELL_CHARACTERS)
    return mask_placeholders(sample, "text").dropna()


def describe_unused_columns(sheet: Sheet, mapping: ColumnMapping, user_mapping: ColumnMapping) -> list[str]:
    """Return a warning per unused column of dates or decisions, unless ``user_mapping`` leaves it out."""
    warnings: list[str] = []
    for header in (header for header, target in mapping.items() if not target and header not in user_mapping):
        sample = sample_cells(sheet.cells[header])
        if len(sample) and (content := _classify_cells(header, sample)):
            warnings.append(
                Message(
                    f"{sheet.file}: the column '{header}' looks like {content}, such as"
                    f" '{sample.iloc[0][:40]}',"
                    ' and is not used. If it matters, map it with --mapping; if not, map it to "".',
                    f"{sheet.file}：“{header}”列像是日期或决定（如“{sample.iloc[0][:40]}”），但未被使用。"
                    '如有需要，请用 --mapping 指定其含义；否则将它映射为 ""。',
                )
            )
    return warnings


def _classify_cells(header: str, sample: pd.Series) -> str | None:
    min_count = _MIN_MATCH_SHARE * len(sample)
    # A bare number is an id or an amount, unless the header says otherwise.
    candidates = (
        sample if _DATE_HEADER.search(header) else sample[~sample.str.fullmatch(r"[\d.,]\d*[.,]?\d*")]
    )
    candidates = candidates[candidates.str.contains(r"\d")]
    if len(candidates) >= min_count:
        dates = DateColumn(candidates)
        if any(dates.parse(order, None).count() >= min_count for order in DATE_ORDERS):
            return "dates"
    if _DECISION_HEADER.search(header) and sample.str.len().median() < _SAMPLE_CELL_CHARACTERS:
        return "decisions"
    term_counts = (translate_terms(column, sample, {}).count() for column in ("decision", "recommendation"))
    return "decisions" if max(term_counts) >= min_count else None

"""Cleaning of one table part: parse its cells, blank impossible dates and reject unusable rows."""

from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from db.bulk.frames import ARROW_TEXT, filter_rows, get_chunks
from db.errors import InputError
from db.repositories.editorial_log import cast_table
from etl.clean.report import CleaningReport
from etl.extract.mapping.columns import ColumnMappingError
from etl.extract.mapping.import_options import ImportOptions
from etl.extract.mapping.parts import REQUIRED_COLUMNS, TablePart
from etl.identity.accounts import remove_masked_emails
from etl.messages import Message, get_chinese
from etl.parsing.cells import (
    clean_dois,
    clean_emails,
    clean_ids,
    clean_ip_addresses,
    clean_names,
    clean_orcids,
    clean_text,
    convert_to_snake_case,
    mask_placeholders,
    parse_integers,
)
from etl.parsing.dates import DateColumn
from etl.parsing.headers import normalize_header
from etl.parsing.vocabularies import CANONICAL_VALUES, OPEN, UNRECOGNIZED, translate_terms

# Programs write a missing date as the start of 1970 or 1900, in their own time zone.
_EPOCH = pd.Timestamp("1970-01-01")
_EARLIEST_DATE = pd.Timestamp("1950-01-01")
# Back issues may be as old as the first journals. The dates below are other programs' blanks.
_EARLIEST_PUBLICATION = pd.Timestamp("1665-01-01")
_NULL_DATES = pd.to_datetime(["1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1904-01-01"])
_MIN_BACK_ISSUE_DAYS = 365  # Published this long before its entry, a record is a back issue in any case.
_DAY = pd.Timedelta(days=1)
_MAX_FUTURE_DAYS = 2  # No time zone is this far ahead.
# A date-only value stands for a whole day in an unknown zone, so an end may precede its start by this much.
_DATE_ONLY_END_TOLERANCE_DAYS = 1.5
_DATE_ONLY_START_TOLERANCE_DAYS = 0.6
_MIN_INVALID_REQUIRED_CELLS = 3  # Invalid cells, if also the majority, at which a required column fails.
_MIN_INVALID_OPTIONAL_CELLS = 10  # Invalid cells, with no valid one, at which dates or decisions fail.
_MAX_UNKNOWN_TERMS = 100  # Per column and part, listed in a draft mapping.
_START_COLUMNS = {
    "decided_at": "submitted_at",
    "published_at": "submitted_at",
    "responded_at": "invited_at",
    "completed_at": "invited_at",
    "removed_at": "added_at",
}
_LONG_TEXT_COLUMNS = ("abstract", "text")
_OUTCOME_COLUMNS = ("decision", "recommendation", "label")
_PERSON_ID_COLUMNS = ("person_id", "reviewer_id", "editor_id", "submitter_id")
# Column -> (parser, the reason reported for a cell that it cannot parse).
_PARSERS = {
    **dict.fromkeys(
        ("submission_id", "previous_id", "review_id", *_PERSON_ID_COLUMNS), (clean_ids, "not a usable id")
    ),
    **dict.fromkeys(("round", "position"), (parse_integers, "not a whole number")),
    "email": (clean_emails, "not an email address"),
    "doi": (clean_dois, "not a DOI"),
    "orcid": (clean_orcids, "not an ORCID"),
    "ip": (clean_ip_addresses, "not an IP address"),
    "authors": (clean_names, None),
    "kind": (convert_to_snake_case, None),
}
_PLACEHOLDER_REPAIR = Message("placeholders read as blank", "占位符已按空白处理")
_NORMALIZATION_REPAIR = Message("put in standard form", "已转换为标准格式")


class _InvalidCells(NamedTuple):
    column: str
    reason: str
    mask: pd.Series


def clean_part(part: TablePart, options: ImportOptions, report: CleaningReport) -> pd.DataFrame:
    """Return the usable rows, indexed by row number, with every column of the table in its stored type."""
    values = {
        column: _clean_long_text(part, column, report)
        for column in _LONG_TEXT_COLUMNS
        if column in part.cells
    }
    raw_columns = {
        column: mask_placeholders(cells, _get_cell_type(column))
        for column, cells in part.cells.drop(columns=["revision", *values], errors="ignore").items()
    }
    for column in raw_columns.keys() & {"email", *_PERSON_ID_COLUMNS}:
        raw_columns[column] = _blank_masked_emails(part, column, raw_columns[column], report)
    dates = {
        column: DateColumn(cells) for column, cells in raw_columns.items() if _get_cell_type(column) == "date"
    }
    invalid_cells = []
    for column, cells in raw_columns.items():
        reason: str | None
        if column in dates:
            order = _resolve_date_order(part, column, dates, options, report)
            parsed, reason = dates[column].parse(order, options.time_zone), "not a date"
        elif column in CANONICAL_VALUES:
            parsed, reason = translate_terms(column, cells, options.words.get(column, {})), "not a known word"
            if terms := cells[parsed.isna()].value_counts().index[:_MAX_UNKNOWN_TERMS].tolist():
                report.unknown_terms[column] = sorted({*report.unknown_terms.get(column, []), *terms})
        else:
            parse, reason = _PARSERS.get(column, (clean_text, None))
            parsed = parse(cells)
        values[column] = parsed
        if reason:
            invalid_cells.append(_InvalidCells(column, reason, cells.notna() & parsed.isna()))
        _count_repairs(part, column, cells, parsed, report)
    invalid_cells += _mask_impossible_dates(values)
    for column, cells in raw_columns.items():
        _validate_column(part, column, cells, values[column])
    invalid_cells += [
        _InvalidCells(column, "blank", raw_columns[column].isna()) for column in REQUIRED_COLUMNS[part.table]
    ]
    rows = cast_table(part.table, _mask_open_statuses(pd.DataFrame(values)))
    if "decision" in values:
        is_unknown = raw_columns["decision"].notna() & values["decision"].isna() & rows["published_at"].isna()
        rows["decision"] = rows["decision"].mask(is_unknown, UNRECOGNIZED)
    if "revised_at" in values:
        rows["revised_at"] = values["revised_at"]
    rows = _reject_unusable_rows(part, rows, invalid_cells, report)
    if part.table == "suggestions":
        return rows.dropna(how="all", subset=["name", "email", "orcid"])
    return rows.assign(doi=rows["doi"].str.lower()) if part.table == "references" else rows


def _blank_masked_emails(part: TablePart, column: str, cells: pd.Series, report: CleaningReport) -> pd.Series:
    unmasked = remove_masked_emails(cells)
    if masked_count := cells.count() - unmasked.count():
        report.notes.append(
            Message(
                f"{part.format_location(column)}: {masked_count:,} email addresses are masked, like"
                " ****@example.org, and were read as blank. Export from an account that may see them.",
                f"{get_chinese(part.format_location(column))}：{masked_count:,} 个邮箱被遮盖，已按空白处理。"
                "请用有权查看邮箱的账号导出。",
            )
        )
    return unmasked


def _count_repairs(
    part: TablePart, column: str, cells: pd.Series, parsed: pd.Series, report: CleaningReport
) -> None:
    report.add_repair(part, column, _PLACEHOLDER_REPAIR, part.cells[column].count() - cells.count())
    if column in _OUTCOME_COLUMNS:
        for (term, value), count in pd.DataFrame({"term": cells, "value": parsed}).value_counts().items():
            if normalize_header(term) != normalize_header(value):
                report.add_repair(
                    part,
                    column,
                    Message(f"'{term[:40]}' read as {value}", f"“{term[:40]}”读作 {value}"),
                    count,
                )
    elif parsed is not cells and parsed.dtype == "str" and column not in CANONICAL_VALUES:
        report.add_repair(part, column, _NORMALIZATION_REPAIR, (parsed.notna() & parsed.ne(cells)).sum())


def _clean_long_text(part: TablePart, column: str, report: CleaningReport) -> pd.Series:
    """Clean and return ``part.cells[column]``, in place and by chunk, since it is most of a log's memory."""
    position = list(part.cells).index(column)
    chunks = get_chunks(part.cells.pop(column))
    cleaned_chunks = []
    while chunks:
        cells = pd.Series(pd.array(chunks.pop(0), "str"))
        texts = mask_placeholders(cells, column)
        cleaned = clean_text(texts)
        report.add_repair(part, column, _PLACEHOLDER_REPAIR, cells.count() - texts.count())
        if cleaned is not texts:
            report.add_repair(part, column, _NORMALIZATION_REPAIR, cleaned.ne(texts)[cleaned.notna()].sum())
        cleaned_chunks += get_chunks(cleaned)
    part.cells.insert(position, column, pd.array(pa.chunked_array(cleaned_chunks, ARROW_TEXT), "str"))
    return part.cells[column]


def _get_cell_type(column: str) -> str:
    if column == "at" or column.endswith("_at"):
        return "date"
    return "person" if column in (*_PERSON_ID_COLUMNS, "name", "authors") else column


def _resolve_date_order(
    part: TablePart, column: str, dates: dict[str, DateColumn], options: ImportOptions, report: CleaningReport
) -> str | None:
    """Return the first known order of: the column, ``options``, the part's other columns, earlier loads."""
    evidence, header, location = dates[column].evidence, part.get_header(column), part.format_location(column)
    order = evidence.order
    if evidence.ambiguity:
        sibling_orders = {sibling.evidence.order for sibling in dates.values()} - {None}
        sibling_order = sibling_orders.pop() if len(sibling_orders) == 1 else None
        inferred_order = None if evidence.is_mixed else sibling_order or options.orders_seen.get(header)
        order = options.date_order or inferred_order
        if order is None:
            alternative = "" if evidence.is_mixed else ", or give --date-order day-first or month-first"
            raise InputError(
                f"{location}: {evidence.ambiguity}. Nothing was loaded."
                f" Write the dates as 2024-04-03{alternative}."
            )
        if not options.date_order:
            origin = "the file's other dates" if sibling_order else "earlier loads"
            report.notes.append(
                Message(
                    f"{location} does not show its date order. It was read {order}, like {origin}.",
                    f"{get_chinese(location)} 看不出日期顺序，已参照其他日期按 {order} 读取。",
                )
            )
    if order:
        report.date_orders[header] = order
        report.add_repair(part, column, f"read {order}", dates[column].cells.count())
    return order


def _mask_impossible_dates(values: dict[str, pd.Series]) -> list[_InvalidCells]:
    """Replace dates in ``values`` that are too old, in the future or before their start with NaT."""
    invalid_cells = []
    latest = pd.Timestamp.now() + _MAX_FUTURE_DAYS * _DAY
    for column in [column for column in values if _get_cell_type(column) == "date"]:
        times = values[column]
        is_too_old = times < _EARLIEST_DATE
        if column == "published_at":
            is_too_old = (times < _EARLIEST_PUBLICATION) | times.dt.normalize().isin(_NULL_DATES)
        is_too_old |= times.between(_EPOCH - _DAY, _EPOCH + _DAY)
        is_future = times > latest
        invalid_cells.append(_InvalidCells(column, "too long ago to be true", is_too_old))
        invalid_cells.append(_InvalidCells(column, "in the future", is_future))
        values[column] = times.mask(is_too_old | is_future)
    is_back_issue = _find_back_issues(values)
    for column, start_column in _START_COLUMNS.items():
        if column in values and start_column in values:
            ends, starts = values[column], values[start_column]
            is_end_date_only, is_start_date_only = (
                ends == ends.dt.normalize(),
                starts == starts.dt.normalize(),
            )
            is_too_early = ends < (
                starts
                - (is_end_date_only & ~is_start_date_only) * _DATE_ONLY_END_TOLERANCE_DAYS * _DAY
                - (is_start_date_only & ~is_end_date_only) * _DATE_ONLY_START_TOLERANCE_DAYS * _DAY
            )
            if start_column == "submitted_at":
                is_too_early &= ~is_back_issue
            invalid_cells.append(_InvalidCells(column, f"before {start_column}", is_too_early))
            values[column] = ends.mask(is_too_early)
    return invalid_cells


def _find_back_issues(values: dict[str, pd.Series]) -> pd.Series:
    """Return a mask of the records published before their entry, unless a later decision contradicts it."""
    index = next(iter(values.values())).index
    submitted_at, decided_at, published_at = (
        values.get(column, pd.Series(pd.NaT, index))
        for column in ("submitted_at", "decided_at", "published_at")
    )
    is_decided_later = decided_at > submitted_at + _DAY
    return (published_at < submitted_at - _MIN_BACK_ISSUE_DAYS * _DAY) | (
        (published_at < submitted_at) & ~is_decided_later
    )


def _validate_column(part: TablePart, column: str, cells: pd.Series, parsed: pd.Series) -> None:
    """Raise ``ColumnMappingError`` if so many cells are invalid that the column must be mapped wrongly."""
    is_date, valid_count = _get_cell_type(column) == "date", parsed.count()
    if column == "doi":  # Many cited works have none.
        return
    if column in REQUIRED_COLUMNS[part.table]:
        is_unusable = len(cells) - valid_count >= _MIN_INVALID_REQUIRED_CELLS and valid_count < len(cells) / 2
    else:
        is_unusable = (
            (column == "decision" or is_date)
            and cells.count() >= _MIN_INVALID_OPTIONAL_CELLS
            and not valid_count
        )
    if not is_unusable:
        return
    is_invalid = cells.notna() & parsed.isna()
    if is_invalid.any():
        example = f"row {is_invalid.idxmax()} holds '{cells[is_invalid.idxmax()][:60]}'"
    else:
        example = f"row {parsed.isna().idxmax()} is blank"
    expected = CANONICAL_VALUES.get(
        column, ["past dates such as 2024-04-03" if is_date else "ids saved as text"]
    )
    raise ColumnMappingError(
        f"{part.format_location(column)}: most cells cannot be used as {column}; {example}. Nothing was"
        f" loaded. The column must hold {', '.join(expected)}."
    )


def _mask_open_statuses(rows: pd.DataFrame) -> pd.DataFrame:
    """Blank statuses such as "Under Review", and their decision dates."""
    if "decision" in rows and "decided_at" in rows:
        rows["decided_at"] = rows["decided_at"].mask(rows["decision"] == OPEN)
    for column in rows.columns.intersection(["decision", "recommendation", "declined"]):
        rows[column] = rows[column].mask(rows[column] == OPEN)
    return rows


def _reject_unusable_rows(
    part: TablePart, rows: pd.DataFrame, invalid_cells: list[_InvalidCells], report: CleaningReport
) -> pd.DataFrame:
    """Report invalid cells and malformed rows, and return the rows whose required cells are all valid."""
    required = REQUIRED_COLUMNS[part.table]
    is_usable = pd.Series(True, rows.index)
    # Required columns come first, so that a rejected row is reported only once.
    for column, reason, mask in sorted(invalid_cells, key=lambda invalid: invalid.column not in required):
        if (mask := mask & is_usable).any():
            report.add_problems(part, filter_rows(rows, mask), column, reason, whole_row=column in required)
            if column in required:
                is_usable &= ~mask
    if part.malformed_rows:
        malformed = pd.DataFrame(part.malformed_rows.values(), list(part.malformed_rows), ["reason", "cells"])
        report.problems.append(
            malformed.assign(file=part.file, row=malformed.index, table=part.table, whole_row=True)
        )
    return filter_rows(rows, is_usable)

"""Normalization of report-style sheets: footers, grouped rows, lists in cells and numbered columns."""

import re
from dataclasses import replace

import pandas as pd

from etl.extract.files.grid import Sheet
from etl.extract.mapping.columns import AUTHOR, AUTHOR_LIST_TARGETS, BYLINE, get_main_table, get_target_table
from etl.extract.mapping.import_options import ColumnMapping
from etl.messages import Message
from etl.parsing.headers import split_header_number
from etl.parsing.person_lists import split_names, split_values

_AUTHOR_KEYS = ("authorships.person_id", "authorships.email")
_SUBMISSION_KEYS = ("submissions.submission_id", "submissions.revision")
_FOOTER = re.compile(
    r"(?i)([合总]\s*计|(grand )?total)\s*([:：].*|\d+\s*[条篇].*)?|共计?\s*\d+\s*[条篇].*"
    r"|(制表|填表|审核|导出|打印|统计)(人|时间|日期)[:：].*"
)
_LIST_SEPARATOR = r"\s*[;；、，\n]\s*"
_MAX_FOOTER_ROWS = 5
_MAX_REVIEWERS_PER_CELL = 99  # A header's number has at most two digits.
# Values that the reviewers in one cell can share. An email or a report always belongs to one reviewer.
_SHAREABLE_TARGETS = ("reviews.round", "reviews.invited_at", "reviews.completed_at", "reviews.recommendation")


def drop_footer(sheet: Sheet) -> Sheet:
    """Drop trailing rows of totals and signatures, which would otherwise be read as data."""
    footer_rows = 0
    for _, row in sheet.cells.tail(_MAX_FOOTER_ROWS)[::-1].iterrows():
        if not any(map(_FOOTER.fullmatch, row.dropna().head(1))):
            break
        footer_rows += 1
    if not footer_rows:
        return sheet
    first_row = sheet.cells.index[-footer_rows]
    note = Message(
        f"{sheet.file}: the total or signature from row {first_row} on was passed over.",
        f"{sheet.file}：第 {first_row} 行起的合计或落款已略过。",
    )
    return replace(sheet, cells=sheet.cells.iloc[:-footer_rows], notes=(*sheet.notes, note))


def forward_fill_submissions(sheet: Sheet, mapping: ColumnMapping) -> Sheet:
    """Copy each submission's cells to the following rows that hold only a review or an author.

    A sheet that repeats an id on adjacent rows does not use this layout: there, a blank id is an error.
    """
    submission_headers = _select_headers(mapping, "submissions")
    other_headers = [
        header for header, target in mapping.items() if target and header not in submission_headers
    ]
    if get_main_table(mapping) != "submissions" or not other_headers:
        return sheet
    cells = sheet.cells
    is_continuation = cells[submission_headers].isna().all(axis=1) & cells[other_headers].notna().any(axis=1)
    ids = cells[next(header for header in mapping if mapping[header] == "submissions.submission_id")]
    if not is_continuation.any() or ids.eq(ids.shift()).any() or sheet.malformed_rows:
        return sheet
    source_rows = cells.index.to_series().mask(is_continuation).ffill().fillna(cells.index[0]).astype(int)
    filled = cells.assign(**cells.loc[source_rows, submission_headers].set_axis(cells.index))
    row_count = is_continuation.sum()
    note = Message(
        f"{sheet.file}: {row_count:,} rows name no submission, and were read as part of the one above.",
        f"{sheet.file}：{row_count:,} 行没有稿件编号，已归入上一行的稿件。",
    )
    return replace(sheet, cells=filled, notes=(*sheet.notes, note))


def join_author_columns(sheet: Sheet, mapping: ColumnMapping) -> tuple[Sheet, ColumnMapping]:
    """Join columns such as "Author 1" and "Author 2" into one byline, if authors have no id or email."""
    name_headers = [header for header, target in mapping.items() if target == "authorships.name"]
    if len(name_headers) < 2 or any(target in _AUTHOR_KEYS for target in mapping.values()):
        return sheet, mapping
    name_headers.sort(key=lambda header: split_header_number(header)[1] or 1)
    new_mapping = {
        header: target for header, target in mapping.items() if get_target_table(target) != "authorships"
    }
    columns = {}
    for attribute, list_target in ({"name": BYLINE} | AUTHOR_LIST_TARGETS).items():
        headers = {
            split_header_number(header)[1] or 1: header
            for header, target in mapping.items()
            if target == AUTHOR + attribute
        }
        if not headers:
            continue
        lists = pd.Series("", sheet.cells.index, "str")
        for name_header in name_headers:
            header = headers.get(split_header_number(name_header)[1] or 1)
            values = sheet.cells[header].str.replace(r"[;；\n]", ",", regex=True).fillna("") if header else ""
            lists = lists.mask(sheet.cells[name_header].notna(), lists + values + "; ")
        lists = lists.str.removesuffix("; ") if attribute == "name" else lists
        list_header = next(iter(headers.values()))
        columns[list_header], new_mapping[list_header] = lists.mask(lists == ""), list_target
    return replace(sheet, cells=sheet.cells.assign(**columns)), new_mapping


def expand_reviewer_lists(sheet: Sheet, mapping: ColumnMapping) -> tuple[Sheet, ColumnMapping]:
    """Expand reviewer lists such as 张三；李四, and equally long lists beside them, to numbered columns."""
    review_headers = _select_headers(mapping, "reviews")
    headers = {target: header for header, target in mapping.items()}
    email_header = headers.get("reviews.reviewer_email")
    name_header = headers.get("reviews.reviewer_name", email_header)
    is_numbered = any(split_header_number(header)[1] for header in review_headers)
    if get_main_table(mapping) != "submissions" or name_header is None or is_numbered:
        return sheet, mapping
    cells = sheet.cells[name_header]
    # Two emails beside no name may be one person's, unless the header is a plural.
    is_email_list = name_header == email_header
    if is_email_list and not name_header.lower().endswith("emails"):
        return sheet, mapping
    names = split_values(cells, "email").dropna() if is_email_list else split_names(cells)
    names = names[names.index.get_level_values(0).duplicated(keep=False)]
    name_lists = names.astype(object).groupby(level=0).agg(list)
    reviewer_counts = name_lists.map(len)
    if name_lists.empty or reviewer_counts.max() > _MAX_REVIEWERS_PER_CELL:
        return sheet, mapping
    new_columns, new_mapping, ambiguous_headers = {}, {}, []
    for header in review_headers:
        cells = sheet.cells[header].loc[name_lists.index]
        lists = (
            name_lists if header == name_header else cells.fillna("").str.split(_LIST_SEPARATOR, regex=True)
        )
        # A report is never split: it may have as many clauses as there are reviewers by chance.
        is_aligned = lists.str.len().eq(reviewer_counts) & (mapping[header] != "reviews.text")
        shared_values = cells if mapping[header] in _SHAREABLE_TARGETS else None
        if shared_values is None and cells[~is_aligned].count():
            ambiguous_headers.append(f"'{header}'")
        for index in range(reviewer_counts.max()):
            values = lists.str[index].where(is_aligned, shared_values).where(reviewer_counts > index)
            new_header = f"{header} ({index + 1})" if index else header
            new_columns[new_header] = values.astype("str").reindex(sheet.cells.index)
            new_mapping[new_header] = mapping[header]
        new_columns[header] = new_columns[header].fillna(sheet.cells[header].drop(name_lists.index))
    note = f"{sheet.file}: {len(name_lists):,} cells of '{name_header}' were read as lists of reviewers."
    chinese_note = f"{sheet.file}：“{name_header}”列有 {len(name_lists):,} 个单元格按审稿人名单读取。"
    if ambiguous_headers:
        chinese_note += f"其旁的 {'、'.join(ambiguous_headers)} 在无法确定归属时未被采用。"
        note += (
            f" Beside them, {', '.join(ambiguous_headers)} was left out where it does not show whose it is."
        )
    sheet = replace(
        sheet, cells=sheet.cells.assign(**new_columns), notes=(*sheet.notes, Message(note, chinese_note))
    )
    return sheet, mapping | new_mapping


def split_mapping_by_number(mapping: ColumnMapping) -> list[ColumnMapping]:
    """Return one mapping per numbered reviewer or author. Unnumbered headers belong to the first."""
    if get_main_table(mapping) != "submissions":
        return [mapping]
    numbers = {
        header: split_header_number(header)[1] or 1
        for header in _select_headers(mapping, "reviews", "authorships", "suggestions")
    }
    key_mapping = {
        header: target for header, target in mapping.items() if target.startswith(_SUBMISSION_KEYS)
    }
    first_mapping = {header: target for header, target in mapping.items() if numbers.get(header, 1) == 1}
    return [first_mapping] + [
        key_mapping | {header: mapping[header] for header in numbers if numbers[header] == number}
        for number in sorted(set(numbers.values()) - {1})
    ]


def _select_headers(mapping: ColumnMapping, *tables: str) -> list[str]:
    return [header for header, target in mapping.items() if get_target_table(target) in tables]

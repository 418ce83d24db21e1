"""Validating an input table and converting it to the `Corpus` of a task."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from db.errors import InputError
from etl.grouping import label_connected_components
from etl.parsing.headers import normalize_header
from etl.progress import console

from .cells import parse_change_labels, parse_paragraphs, parse_same_label, parse_text
from .corpus import Corpus, Task
from .documents import split_paragraphs
from .sources import TEXT_COLUMNS, Source, read_source

_LABEL_COLUMNS = {Task.VERIFY: "same", Task.CHANGES: "changes"}
_LABEL_PARSERS = {Task.VERIFY: parse_same_label, Task.CHANGES: parse_change_labels}
_COLUMNS = ["id", "text", "text_a", "text_b", "paragraphs", "label", "same", "changes", "group", "kind"]


def read_corpus(source: Source, task: Task, *, labelled: bool) -> Corpus:
    """Read the texts of `source`; if `labelled`, also their labels and groups, dropping incomplete rows."""
    name, table = read_source(source, task)
    canonical_names = {normalize_header(column): column for column in _COLUMNS}
    table = table.rename(columns=lambda header: canonical_names.get(normalize_header(str(header)), header))
    if task is Task.CHANGES and "paragraphs" not in table and "text" in table:
        table["paragraphs"] = table["text"].map(lambda cell: split_paragraphs(parse_text(cell)) or [""])
    label_column = _LABEL_COLUMNS.get(task, "label")
    _check_columns(name, table, TEXT_COLUMNS[task] + [label_column] * labelled)

    def parse_column(column: str, parser: Callable[[Any], Any] = parse_text) -> pd.Series:
        values = []
        for row, cell in table[column].items():
            try:
                values.append(parser(cell))
            except ValueError as error:
                raise InputError(f"{name}, row {row}, column '{column}': {error}") from None
        return pd.Series(values, table.index, dtype=object)

    rows = pd.DataFrame({"id": parse_column("id") if "id" in table else table.index.astype(str)}, table.index)
    if task is Task.CHANGES:
        rows["texts"] = parse_column("paragraphs", parse_paragraphs)
    else:
        rows["texts"] = list(zip(*map(parse_column, TEXT_COLUMNS[task]), strict=True))
    if labelled:
        if task.is_pairwise:
            rows["labels"] = parse_column(label_column, _LABEL_PARSERS[task])
        else:
            rows["labels"] = _normalize_labels(parse_column(label_column))
        rows = rows.assign(
            **{column: parse_column(column) for column in ("group", "kind") if column in table}
        )
        rows = _drop_incomplete_rows(name, task, rows)
        rows = rows.assign(group=_assign_groups(task, rows))
    return Corpus(task, name, rows.reset_index(drop=True))


def _check_columns(name: str, table: pd.DataFrame, required: list[str]) -> None:
    if table.empty:
        raise InputError(f"{name} has no rows. Give a table of texts.")
    for column in _COLUMNS:
        if list(table.columns).count(column) > 1 or (column in required and f"{column} (2)" in table):
            raise InputError(f"{name} has two columns named '{column}'. Remove one.")
    for column in required:
        if column not in table:
            headers = ", ".join(f"'{str(header)[:30]}'" for header in table.columns[:10])
            raise InputError(
                f"{name} has no column '{column}', only {headers}. It needs: {', '.join(required)}."
            )


def _normalize_labels(labels: pd.Series) -> pd.Series:
    """Return each label in a tuple (empty if blank). Case variants take their most frequent spelling."""
    unified = labels.groupby(labels.map(str.casefold)).transform(lambda variants: variants.mode().iloc[0])
    return unified.map(lambda label: (label,) if label else ())


def _drop_incomplete_rows(name: str, task: Task, rows: pd.DataFrame) -> pd.DataFrame:
    is_complete = rows["labels"].map(len) > 0
    if task is Task.CHANGES:
        for row in rows.index[rows["labels"].map(len) != rows["texts"].map(len) - 1]:
            raise InputError(
                f"{name}, row {row}, column 'changes': {len(rows['labels'][row])} values for "
                f"{len(rows['texts'][row])} paragraphs. Give one 0 or 1 for each boundary between paragraphs."
            )
    else:
        is_complete &= rows["texts"].map(all)
    if not is_complete.any():
        raise InputError(
            f"{name} has no row with both text and a label. "
            "Fill in the labels; for documents, create a subdirectory for each label."
        )
    if not is_complete.all():
        dropped = rows.index[~is_complete]
        console.print(
            f"{name}: left out {len(dropped):,} rows that lack a text or a label, first row {dropped[0]}."
        )
    return rows[is_complete]


def _assign_groups(task: Task, rows: pd.DataFrame) -> np.ndarray:
    """Group rows with the same `group` value or identical texts, and pairs with a text in common."""
    keys = [rows["texts"]]
    if "group" in rows:
        keys.append(rows["group"].where(rows["group"] != "", rows["texts"]))
    elif task is Task.VERIFY:
        first_texts, second_texts = rows["texts"].str[0], rows["texts"].str[1]
        groups = _group_by_shared_keys([first_texts, second_texts])
        # If shared texts chain over a third of the pairs into one group, group by the first text only.
        return groups if np.bincount(groups).max() <= len(rows) / 3 else _group_by_shared_keys([first_texts])
    return _group_by_shared_keys(keys)


def _group_by_shared_keys(keys: list[pd.Series]) -> np.ndarray:
    """Return a dense group number per row, linking rows that share a value in any of `keys`."""
    row_count = len(keys[0])
    codes, values = pd.factorize(pd.concat(keys))
    row_nodes = np.tile(np.arange(row_count), len(keys))
    components = label_connected_components(row_count + len(values), row_nodes, row_count + codes)
    return pd.factorize(components[:row_count])[0]

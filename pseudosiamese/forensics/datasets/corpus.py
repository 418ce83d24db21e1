"""The texts of one task, with their labels and the groups that a split must keep together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from db.errors import InputError

Fold = tuple[np.ndarray, np.ndarray]  # Training indices and test indices.
TextPair = tuple[str, str]


class Task(StrEnum):
    VERIFY = "verify"
    CHANGES = "changes"
    ATTRIBUTE = "attribute"
    CLASSIFY = "classify"

    @property
    def is_pairwise(self) -> bool:
        """Whether a sample is two texts, labelled 0 or 1."""
        return self in (Task.VERIFY, Task.CHANGES)


def parse_task(name: str) -> Task:
    if name.lower() not in list(Task):
        raise InputError(f"There is no task '{name}'. Choose one of: {', '.join(Task)}.")
    return Task(name.lower())


@dataclass(frozen=True)
class Corpus:
    """A row is a text, a pair or a document. A sample has one label: it is a row or a paragraph boundary.

    `rows` has the columns `id` and `texts` (a tuple). A labelled corpus also has `labels` (a tuple, one per
    sample), `group` and optionally `kind`.
    """

    task: Task
    name: str  # The source, for messages.
    rows: pd.DataFrame

    def __len__(self) -> int:
        return len(self.rows)

    def select_rows(self, indices: np.ndarray) -> "Corpus":
        return replace(self, rows=self.rows.iloc[indices].reset_index(drop=True))

    def map_texts(self, transform: Callable[[str], str]) -> "Corpus":
        texts = [tuple(map(transform, row_texts)) for row_texts in self.rows["texts"]]
        return replace(self, rows=self.rows.assign(texts=texts))

    @cached_property
    def texts(self) -> list[str]:
        return list(chain.from_iterable(self.rows["texts"]))

    @cached_property
    def pairs(self) -> list[TextPair]:
        return [pair for texts in self.rows["texts"] for pair in pairwise(texts)]

    @cached_property
    def sample_rows(self) -> np.ndarray:
        """The row index of each sample."""
        sample_counts = self.rows["texts"].map(len).to_numpy(dtype=int) - self.task.is_pairwise
        return np.repeat(np.arange(len(self)), sample_counts)

    @cached_property
    def sample_labels(self) -> np.ndarray:
        return np.array(list(chain.from_iterable(self.rows["labels"])), dtype=object)

    @cached_property
    def classes(self) -> list[str]:
        """The distinct labels, sorted."""
        return sorted(set(self.sample_labels))

    @cached_property
    def targets(self) -> np.ndarray:
        """Each sample's label as an index into `classes`."""
        return pd.Index(self.classes).get_indexer(self.sample_labels)

    def build_sample_ids(self) -> pd.DataFrame:
        """Return a row per sample: `id` and, for a boundary, `after_paragraph` (counted from 1)."""
        ids = self.rows[["id"]].iloc[self.sample_rows].astype("str")
        if self.task is Task.CHANGES:
            ids["after_paragraph"] = ids.groupby(level=0).cumcount() + 1
        return ids.reset_index(drop=True)

    def split_rows(self, fold_count: int) -> list[Fold]:
        """Return up to `fold_count` grouped folds of row indices, stratified where the labels allow."""
        groups = self.rows["group"]
        fold_count = min(fold_count, groups.nunique())
        if fold_count < 2:
            raise InputError(
                f"{self.name}, column 'group': all rows share one group. Give each source its own."
            )
        strata = self.rows["labels"].str[0]
        stratify = self.task is not Task.CHANGES and strata.value_counts().min() >= fold_count
        splitter = (StratifiedGroupKFold if stratify else GroupKFold)(
            fold_count, shuffle=True, random_state=0
        )
        return [fold for fold in splitter.split(groups, strata, groups) if len(fold[1])]

    def split_samples(self, fold_count: int) -> list[Fold]:
        """Return the folds of `split_rows` as sample indices."""
        test_masks = (np.isin(self.sample_rows, test) for _, test in self.split_rows(fold_count))
        return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in test_masks]

"""A mutable column store, and vectorized grouping and joins on its columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Table:
    """Named arrays of equal length, modified in place. A row's index is its id."""

    def __init__(self, defaults: dict[str, Any]) -> None:
        columns: dict[str, Array] = {
            name: np.empty(0, _infer_dtype(value)) for name, value in defaults.items()
        }
        vars(self).update(columns, _defaults=defaults)

    def __getattr__(self, name: str) -> Array:
        """Declare to type checkers that columns are attributes."""
        raise AttributeError(name)

    def __getitem__(self, name: str) -> Array:
        return vars(self)[name]

    def __len__(self) -> int:
        return len(self[next(iter(self._defaults))])

    def append_rows(self, count: int, **columns: Any) -> Array:
        """Append `count` rows, with defaults in the omitted columns, and return their ids."""
        start = len(self)
        for name, value in (vars(self)["_defaults"] | columns).items():
            tail = np.empty(count, self[name].dtype)
            tail[:] = value
            vars(self)[name] = np.concatenate([self[name], tail])
        return np.arange(start, start + count)

    def copy_rows(self, rows: Array, **overrides: Any) -> Array:
        """Append copies of `rows` and return their ids."""
        return self.append_rows(len(rows), **{name: self[name][rows] for name in self._defaults} | overrides)

    def delete_rows(self, rows: Array) -> None:
        """Delete `rows`, which renumbers the remaining rows."""
        vars(self).update({name: np.delete(self[name], rows) for name in self._defaults})


def _infer_dtype(value: object) -> type:
    return object if isinstance(value, str) else np.int32 if type(value) is int else type(value)


def expand_groups(sizes: Array) -> tuple[Array, Array]:
    """Return each item's group index and rank within it, for consecutive groups of `sizes` items."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


def rank_within_groups(sorted_groups: Array) -> Array:
    """Return each item's zero-based rank within its group."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups)


def join_keys(keys: Array, queries: Array) -> tuple[Array, Array]:
    """Inner-join two columns. Return ascending indices into `queries`, and their matches in `keys`."""
    order = np.argsort(keys, kind="stable")
    low, high = np.searchsorted(keys[order], queries), np.searchsorted(keys[order], queries, "right")
    query, rank = expand_groups(high - low)
    return query, order[low[query] + rank]


def is_first_occurrence(keys: Array) -> Array:
    mask = np.zeros(len(keys), bool)
    mask[np.unique(keys, return_index=True)[1]] = True
    return mask


def build_pair_keys(left: Array, right: Array) -> Array:
    """Pack each pair of 32-bit ids into one 64-bit key."""
    return (left.astype(np.int64) << 32) + right


def format_integers(numbers: Array, width: int = 0) -> Array:
    """Return `numbers` as strings, zero-padded to `width`."""
    return np.array([f"{number:0{width}}" for number in numbers.tolist()], object)

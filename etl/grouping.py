"""Vectorized operations on integer keys: connected components, group counts and incidence matrices."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from etl.parallel import map_pair_batches

DOT_PRODUCT_BATCH_SIZE = 20_000  # Row pairs per thread task.


def label_connected_components(node_count: int, sources: ArrayLike, targets: ArrayLike) -> np.ndarray:
    """Return, per node, the lowest node index in its component of the undirected graph with these edges."""
    edges = np.asarray(sources, np.int64), np.asarray(targets, np.int64)
    adjacency = sparse.coo_array((np.ones(len(edges[0]), bool), edges), (node_count, node_count))
    _, components = connected_components(adjacency, directed=False)
    lowest_nodes = np.full(node_count, node_count)
    np.minimum.at(lowest_nodes, components, np.arange(node_count))
    return lowest_nodes[components]


def build_edges_by_key(
    rows: pd.DataFrame, node_column: str, keys: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return (sources, targets) that connect each row's node to the first node with the same ``keys``."""
    first_nodes = rows.groupby(keys, sort=False)[node_column].transform("first")
    return rows[node_column].to_numpy(), first_nodes.to_numpy()


def build_composite_key(rows: pd.DataFrame, *columns: str) -> pd.Series:
    """Pack integer ``columns`` into one int64 key. pandas groups much faster by a single column."""
    key, capacity = np.zeros(len(rows), np.int64), 2**63
    for column in columns:
        values = rows[column].to_numpy(np.int64)
        values = values - values.min(initial=0)
        if values.max(initial=0) >= 2**32:
            values = pd.factorize(values)[0]
        radix = int(values.max(initial=0)) + 1
        if radix > capacity:
            key, capacity = pd.factorize(key)[0], 2**63 // len(rows)
        key, capacity = key * radix + values, capacity // radix
    return pd.Series(key, rows.index, copy=False)


def drop_duplicate_keys(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Return the first row for each combination of the integer ``columns`` (by default, all columns)."""
    return rows[~build_composite_key(rows, *(columns or rows.columns)).duplicated().to_numpy()]


def count_distinct_by_group(values: ArrayLike, groups: np.ndarray) -> np.ndarray:
    """Return the number of distinct ``values`` in each group. ``groups`` are numbered from zero."""
    pairs = drop_duplicate_keys(pd.DataFrame({"group": groups, "value": np.asarray(values)}))
    return np.bincount(pairs["group"])


def count_group_sizes(keys: ArrayLike) -> np.ndarray:
    """Return, per row, the number of rows with the same key."""
    groups = pd.factorize(np.asarray(keys))[0]
    return np.bincount(groups)[groups]


def is_repeated(keys: pd.Series) -> pd.Series:
    """Return a mask of the keys that occur more than once. Fast when few of them do."""
    sorted_keys = np.sort(keys)
    return keys.isin(sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]])


def build_incidence_matrix(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> sparse.csr_array:
    """Return a float32 matrix with a one at each (row, column) pair, however often the pair occurs."""
    indices = np.asarray(rows, np.int64), np.asarray(columns, np.int64)
    return sparse.csr_array((np.ones(len(indices[0]), bool), indices), shape).astype(np.float32)


def get_matrix_entries(matrix: sparse.csr_array, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
    """Return ``matrix[rows, columns]`` as a dense vector, also for empty indices."""
    return matrix[np.asarray(rows), np.asarray(columns)] if np.size(rows) else np.zeros(0, matrix.dtype)


def compute_row_dot_products(
    left: sparse.csr_array, left_rows: ArrayLike, right: sparse.csr_array, right_rows: ArrayLike
) -> np.ndarray:
    """Return the dot product of ``left[left_rows[i]]`` and ``right[right_rows[i]]`` for each ``i``."""
    return map_pair_batches(
        lambda left_batch, right_batch: left[left_batch].multiply(right[right_batch]).sum(axis=1),
        left_rows,
        right_rows,
        DOT_PRODUCT_BATCH_SIZE,
    )

"""Hashes of rows and texts. They are stored, so they must depend on the cell values alone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from db.bulk.frames import ARROW_TEXT, to_arrow

# Small enough that each batch of joined text reuses the same memory.
BATCH_ROWS = 5_000


def hash_rows(rows: pd.DataFrame) -> pd.Series:
    """Return a 64-bit hash of each row's cells, in column order."""
    hashes = np.empty(len(rows), np.uint64)
    columns = [_to_hashable_array(column) for _, column in rows.items()]
    for start in range(0, len(rows), BATCH_ROWS):
        cells = [column.slice(start, BATCH_ROWS) for column in columns]
        texts = [
            cell if cell.type == ARROW_TEXT else cell.cast(pa.int64()).cast(ARROW_TEXT) for cell in cells
        ]
        lines = pc.binary_join_element_wise(*texts, pa.scalar("\0", ARROW_TEXT), null_handling="replace")
        hashes[start : start + BATCH_ROWS] = _hash_strings(lines)
    return pd.Series(hashes.view(np.int64), rows.index)


def hash_texts(texts: pd.Series) -> pa.Array:
    """Return a 64-bit hash of each text, or null for a missing text."""
    column, hashes = to_arrow(texts, ARROW_TEXT), np.empty(len(texts), np.uint64)
    for start in range(0, len(texts), BATCH_ROWS):
        hashes[start : start + BATCH_ROWS] = _hash_strings(column.slice(start, BATCH_ROWS).fill_null(""))
    return pa.array(hashes.view(np.int64), mask=texts.isna().to_numpy())


def is_in_multiset(hashes: pd.Series, others: pd.Series) -> np.ndarray:
    """Return ``hashes.isin(others)`` with multiplicity: two copies in ``others`` match only two copies."""
    return _offset_duplicates(hashes.fillna(0)).isin(_offset_duplicates(others.dropna())).to_numpy()


def _to_hashable_array(cells: pd.Series) -> pa.Array | pa.ChunkedArray:
    if isinstance(cells.dtype, pd.ArrowDtype):  # Lists of text.
        return pc.binary_join(pa.array(cells), pa.scalar("\1", ARROW_TEXT))
    return to_arrow(cells, pa.timestamp("us") if cells.dtype.kind == "M" else ARROW_TEXT)


def _offset_duplicates(hashes: pd.Series) -> pd.Series:
    """Add its occurrence index to each repeated hash, so that equal hashes become distinct."""
    hashes = hashes.astype(np.int64)
    duplicates = hashes[hashes.duplicated(keep=False)]
    return hashes + duplicates.groupby(duplicates).cumcount().reindex(hashes.index, fill_value=0)


def _hash_strings(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    as_bytes = texts.cast(pa.large_binary()).to_numpy(zero_copy_only=False)
    return np.fromiter(map(xxh3_64_intdigest, as_bytes), np.uint64, len(texts))

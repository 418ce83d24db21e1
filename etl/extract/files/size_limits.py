"""Checks of a file against ``etl.limits``. Each raises ``InputError``."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from db.errors import InputError
from etl import limits


def check_decompressed_size(file: str, decompressed_bytes: int, compressed_bytes: int) -> None:
    """Check the size and the compression ratio. For an uncompressed file, pass its size twice."""
    max_bytes = min(
        limits.MAX_DECOMPRESSED_BYTES,
        max(limits.RATIO_EXEMPT_BYTES, limits.MAX_COMPRESSION_RATIO * compressed_bytes),
    )
    if decompressed_bytes > max_bytes:
        raise InputError(
            f"{file} holds more than {max_bytes >> 20:,} MiB unpacked, the limit for a file of its size."
            " Split it into several files, or save it as uncompressed CSV."
        )


def check_column_count(file: str, column_count: int) -> None:
    if column_count > limits.MAX_COLUMNS:
        raise InputError(
            f"{file} has {column_count:,} columns, over the limit of {limits.MAX_COLUMNS:,}. Remove some."
        )


def check_cell_lengths(file: str, header: str, column: pa.ChunkedArray, row_numbers: pd.Index) -> None:
    lengths = pc.utf8_length(column)
    if (max_length := pc.max(lengths).as_py()) > limits.MAX_CELL_CHARACTERS:
        raise InputError(
            f"{file}, row {row_numbers[pc.index(lengths, max_length).as_py()]}, column '{header}': the cell"
            f" holds {max_length:,} characters, over the limit of {limits.MAX_CELL_CHARACTERS:,}. Shorten it,"
            " or close the quotation mark that opens it."
        )

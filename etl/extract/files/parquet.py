"""Reader for Parquet files."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etl.extract.files.grid import Sheet, build_sheet, cast_to_text
from etl.extract.files.size_limits import check_decompressed_size


def read_parquet(data: bytes, file: str, name: str) -> Sheet:
    metadata = pq.read_metadata(pa.BufferReader(data))
    declared_bytes = sum(
        metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)
    )
    check_decompressed_size(file, max(declared_bytes, metadata.num_rows * metadata.num_columns), len(data))
    # With dictionary encoding, a long value repeated in every row can be measured before it is expanded.
    flat_columns = [
        field.name for field in metadata.schema.to_arrow_schema() if not pa.types.is_nested(field.type)
    ]
    table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=flat_columns).read()
    check_decompressed_size(file, sum(map(_measure_decoded_bytes, table.columns)), len(data))
    columns = [cast_to_text(column) for column in table.columns]
    return build_sheet(file, name, table.column_names, columns, pd.RangeIndex(1, len(table) + 1))


def _measure_decoded_bytes(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return column.nbytes
    chunk_lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(lengths, min_count=0).as_py() for lengths in chunk_lengths)

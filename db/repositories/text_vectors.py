"""The cache of text sketches and of nearest-neighbor search results."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Engine, delete, select
from xxhash import xxh3_64_intdigest

from db.bulk.frames import build_in_clause, upsert_frame
from db.engine import begin_read, begin_write
from db.tables.results import searches, text_vectors


def read_sketches(engine: Engine, purpose: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of text hashes, with one row of sketch bytes for each hash."""
    query = select(text_vectors.c.text_keys, text_vectors.c.sketches).where(text_vectors.c.purpose == purpose)
    with begin_read(engine) as connection:
        for keys, sketches in connection.execution_options(yield_per=8).execute(query):
            yield np.frombuffer(keys, "<u8"), np.frombuffer(sketches, np.uint8).reshape(len(keys) // 8, -1)


def write_sketches(engine: Engine, purpose: int, keys: np.ndarray, sketches: np.ndarray) -> None:
    """Commit one block immediately, so that an interrupted run need not encode it again."""
    with begin_write(engine) as connection:
        _write_block(connection, purpose, keys, sketches)


def delete_sketches(connection: Connection, text_hashes: np.ndarray) -> None:
    """Remove every sketch and embedding of these texts from the blocks that hold one."""
    blocks = connection.execute(select(text_vectors.c.block_key, text_vectors.c.text_keys)).all()
    for block_key, text_keys in blocks:
        keys, condition = np.frombuffer(text_keys, "<i8"), text_vectors.c.block_key == block_key
        is_kept = ~np.isin(keys, text_hashes)
        if not is_kept.all():
            block = connection.execute(delete(text_vectors).where(condition).returning(text_vectors)).one()
            sketches = np.frombuffer(block.sketches, np.uint8).reshape(len(keys), -1)
            if is_kept.any():
                _write_block(connection, block.purpose, keys[is_kept], sketches[is_kept])


def _write_block(connection: Connection, purpose: int, keys: np.ndarray, sketches: np.ndarray) -> None:
    block = {"purpose": purpose, "text_keys": keys.astype("<u8").tobytes(), "sketches": sketches.tobytes()}
    block["block_key"] = xxh3_64_intdigest(keys.tobytes(), purpose) >> 1
    upsert_frame(connection, text_vectors, pd.DataFrame([block]))


def read_searches(engine: Engine, text_field: str) -> dict[int, bytes]:
    with begin_read(engine) as connection:
        query = select(searches.c.search_key, searches.c.result).where(searches.c.genre == text_field)
        return {row.search_key: row.result for row in connection.execute(query)}


def replace_searches(
    engine: Engine, text_field: str, stale_keys: Collection[int], new_results: Mapping[int, bytes]
) -> None:
    rows = pd.DataFrame(
        {"search_key": list(new_results), "genre": text_field, "result": list(new_results.values())}
    )
    with begin_write(engine) as connection:
        connection.execute(
            delete(searches).where(build_in_clause(connection, searches.c.search_key, list(stale_keys)))
        )
        upsert_frame(connection, searches, rows)

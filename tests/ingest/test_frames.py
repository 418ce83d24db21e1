from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

from db.bulk.frames import build_in_clause, filter_rows, insert_frame, read_frame, upsert_frame
from db.engine import begin_write, open_database

typed_table = sa.Table(
    "things",
    sa.MetaData(),
    sa.Column("key", sa.BigInteger, primary_key=True),
    sa.Column("text", sa.Text),
    sa.Column("at", sa.DateTime),
    sa.Column("count", sa.Integer),
    sa.Column("share", sa.Double),
    sa.Column("flag", sa.Boolean),
    sa.Column("blob", sa.LargeBinary),
    sa.Column("json", sa.JSON),
)
ROWS = pd.DataFrame(
    {
        "key": pd.array([-(2**63) + 1, 2, 2**63 - 1], "Int64"),
        "text": ['a "b",\n\\. 稿 100%', None, ""],
        "at": pd.to_datetime(["2024-02-03 04:05:06.000007", None, "2024-01-01"], format="ISO8601"),
        "count": pd.array([1, None, 0], "Int64"),
        "share": [0.1 + 0.2, None, 1e-300],
        "flag": pd.array([True, None, False], "boolean"),
        "blob": [b"\x00\xff", None, b""],
        "json": [{"a": [1.5, "稿"]}, None, 3],
    }
)


def test_every_column_type_round_trips(any_db):
    engine = open_database(any_db)
    with begin_write(engine) as connection:
        typed_table.create(connection)
        empty = read_frame(connection, sa.select(typed_table))
        insert_frame(connection, typed_table, ROWS)
    with engine.connect() as connection:
        pd.testing.assert_frame_equal(
            read_frame(connection, sa.select(typed_table).order_by(typed_table.c.key)), ROWS
        )
        assert empty.dtypes.equals(ROWS.dtypes)
        for condition in (
            typed_table.c.at == datetime(2024, 1, 1),
            typed_table.c.text.in_(["", "x%"]),
            build_in_clause(connection, typed_table.c.key, [2**63 - 1, 5]),
            build_in_clause(connection, typed_table.c.text, ["", "it's"]),
        ):
            rows = read_frame(connection, sa.select(typed_table.c.key).where(condition))
            assert rows["key"].tolist() == [2**63 - 1]


def test_upsert_changes_only_the_given_columns(any_db):
    with open_database(any_db).connect() as connection:
        typed_table.create(connection)
        insert_frame(connection, typed_table, ROWS)
        for text in ("old", "new"):
            upsert_frame(connection, typed_table, pd.DataFrame({"key": [2**63 - 1, 7], "text": text}))
        rows = connection.execute(
            sa.select(typed_table.c["count"]).where(typed_table.c.text == "new").order_by(typed_table.c.key)
        )
        assert rows.scalars().all() == [None, 0]


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999, 1])
def test_filter_rows_copies_no_text_when_few_rows_change(share):
    part = pd.DataFrame({"number": range(1_000), "text": [f"{number:>2000}" for number in range(1_000)]})
    frame = pd.concat([part, part.assign(text=part["text"].mask(part["number"] % 3 == 0))], ignore_index=True)
    mask = np.random.default_rng(0).random(len(frame)) < share
    before = pa.total_allocated_bytes()
    filtered = filter_rows(frame, mask)
    assert share == 0.5 or pa.total_allocated_bytes() - before < 100_000
    pd.testing.assert_frame_equal(filtered, frame[mask])

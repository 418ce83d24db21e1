"""The vectorized grouping functions, compared with naive implementations."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from etl.grouping import build_composite_key, count_group_sizes, drop_duplicate_keys
from etl.identity.names import normalize_names
from etl.signals.findings import sum_in_time_window

NUMBERS = st.sampled_from([-1, 0, 1, 2**31 - 1, 2**32, 2**32 + 1, 2**52])


@given(st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), max_size=40))
def test_composite_key_is_equal_only_for_equal_rows(records):
    rows = pd.DataFrame(records, columns=list("abc"), dtype=np.int64)
    assert drop_duplicate_keys(rows).equals(rows.drop_duplicates())
    assert list(count_group_sizes(build_composite_key(rows, *"abc"))) == [
        records.count(row) for row in records
    ]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 50)), max_size=40))
def test_sum_in_time_window_counts_rows_with_same_key(records):
    rows = pd.DataFrame(records, columns=["key", "day"], dtype=np.int64)
    expected = [
        sum(key == other_key and abs(day - other_day) <= 7 for other_key, other_day in records)
        for key, day in records
    ]
    assert list(sum_in_time_window(rows, "key", "day", 7)) == expected


@given(st.lists(st.lists(st.sampled_from(["li", "wei", "o", "王伟"]), max_size=4), max_size=8))
def test_normalize_names_ignores_word_order_and_case(names):
    formatted_names = pd.Series([", ".join(words).upper() for words in names], dtype="str")
    assert normalize_names(formatted_names).fillna("").tolist() == ["".join(sorted(words)) for words in names]

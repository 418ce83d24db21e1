"""Helpers that reduce a detector's rows to findings and attach related submissions to them."""

from itertools import pairwise

import numpy as np
import pandas as pd

from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.grouping import build_composite_key

MAX_RELATED_SUBMISSIONS = 12  # Per finding.
MIN_RELATED_SURPRISAL = 0.6 * MIN_REPORTED_SURPRISAL  # A weaker row contributes no related submission.
_KEY_SPACING_DAYS = 1e6  # Separates keys on one sorted time axis; longer than any log.


def select_strongest_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the row of highest positive ``surprise`` per ``submission`` and, if present, ``person``."""
    keys = [key for key in ("submission", "person") if key in rows]
    surprisal = rows["surprise"].to_numpy(float)
    order = np.flatnonzero(surprisal > 0)
    order = order[np.argsort(-surprisal[order], kind="stable")]
    return rows.take(order[~build_composite_key(rows[keys].take(order).fillna(-1), *keys).duplicated()])


def attach_related_by_key(rows: pd.DataFrame, members: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Return the strongest ``rows`` with ``related``: the other ``members`` with equal ``keys``.

    Only rows strong enough to be reported get a list. It starts with the submissions nearest in time.
    """
    rows = select_strongest_rows(rows).reset_index(drop=True)
    reported = rows[rows["surprise"] >= MIN_REPORTED_SURPRISAL]
    members = members[[*keys, "submission"]]
    members = members[members[keys[-1]].isin(reported[keys[-1]].unique())]
    combined = pd.concat([reported[[*keys, "submission"]], members], ignore_index=True)
    # Each code holds the group in its high 32 bits and the submission in its low 32 bits.
    codes = (
        combined.groupby(list(keys), sort=False).ngroup().to_numpy() * 2**32
        + combined["submission"].to_numpy()
    )
    row_codes, member_codes = codes[: len(reported), None], np.r_[-1, np.unique(codes[len(reported) :]), -1]
    steps = np.arange(2 * MAX_RELATED_SUBMISSIONS + 1)
    offsets = (steps + 1) // 2 * (-1) ** steps  # 0, -1, 1, -2, 2, ...
    indices = np.searchsorted(member_codes[:-1], row_codes) + offsets
    neighbors = member_codes[indices.clip(0, len(member_codes) - 1)]
    is_related = (neighbors >> 32 == row_codes >> 32) & (neighbors != row_codes)
    is_related &= is_related.cumsum(axis=1) <= MAX_RELATED_SUBMISSIONS
    related = _split_into_lists(neighbors[is_related] % 2**32, np.r_[0, is_related.sum(axis=1).cumsum()])
    return rows.assign(related=pd.Series(related, reported.index, dtype=object))


def attach_related_from_column(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the strongest ``rows`` with ``related``: the ``column`` of all rows of the same finding.

    The list is in descending order of ``surprise``.
    """
    keys = [key for key in ("submission", "person") if key in rows]
    links = rows[rows["surprise"] >= MIN_RELATED_SURPRISAL].sort_values(
        "surprise", ascending=False, kind="stable"
    )
    links = links[links[column] != links["submission"]].drop_duplicates([*keys, column])
    links = links.groupby(keys).head(MAX_RELATED_SUBMISSIONS).sort_values(keys, kind="stable")
    starts = np.flatnonzero(~links.duplicated(keys))
    lists = _split_into_lists(links[column].to_numpy(), np.r_[starts, len(links)])
    related = links.iloc[starts][keys].assign(related=pd.Series(lists, dtype=object).to_numpy())
    return select_strongest_rows(rows).merge(related, how="left", on=keys)


def sum_in_time_window(
    rows: pd.DataFrame,
    key_column: str | None,
    time_column: str,
    radius_days: float,
    values: pd.Series | None = None,
) -> np.ndarray:
    """Return, per row, the count (or sum of ``values``) of the rows with its key within ``radius_days``.

    The row itself is included. Without ``key_column``, all rows form one group.
    """
    times = rows[time_column].to_numpy()
    if key_column:
        times = rows[key_column].to_numpy(float) * _KEY_SPACING_DAYS + times
    order = np.argsort(times, kind="stable")
    totals = np.r_[0, np.cumsum(np.ones(len(rows)) if values is None else np.asarray(values, float)[order])]
    times, sums = times[order], np.empty(len(rows))
    # Binary search is many times faster for sorted queries.
    sums[order] = (
        totals[times.searchsorted(times + radius_days, "right")]
        - totals[times.searchsorted(times - radius_days)]
    )
    return sums


def _split_into_lists(values: np.ndarray, bounds: np.ndarray) -> list[list[int]]:
    items = values.tolist()
    return [items[start:end] for start, end in pairwise(bounds.tolist())]

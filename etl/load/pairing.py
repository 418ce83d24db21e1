"""Matching of incoming rows to the stored rows that they update. A stored row matches at most once."""

from functools import partial
from itertools import combinations

import pandas as pd

from db.bulk.row_hashes import hash_rows
from etl.clean.deduplication import TABLE_KEYS, label_suggested_people
from etl.clean.review_matching import match_reviews
from etl.load.diff import RowMatcher

EVENT_KEY = ["person_id", "at", "action"]
EVENT_DETAILS = ["submission_id", "ip", "device"]


def get_row_matcher(name: str) -> RowMatcher:
    """Return the matcher for the log table ``name``."""
    matchers = {
        "reviews": _match_review_rows,
        "events": _match_event_rows,
        "suggestions": _match_suggestion_rows,
    }
    return matchers.get(name) or partial(_match_by_key, TABLE_KEYS[name])


def _match_by_key(
    keys: list[str], incoming: pd.DataFrame, stored: pd.DataFrame, _is_reexport: bool
) -> pd.Series:
    pairs = incoming[keys].reset_index(names="left").merge(stored[keys].reset_index(names="right"), on=keys)
    return pairs.set_index("left")["right"]


def _match_suggestion_rows(incoming: pd.DataFrame, stored: pd.DataFrame, _is_reexport: bool) -> pd.Series:
    people = label_suggested_people(pd.concat([incoming, stored], keys=["left", "right"]))
    left, right = (
        people[side].drop_duplicates().rename("person").rename_axis(side).reset_index()
        for side in ("left", "right")
    )
    return left.merge(right, on="person").set_index("left")["right"]


def _match_review_rows(incoming: pd.DataFrame, stored: pd.DataFrame, is_reexport: bool) -> pd.Series:
    """Match reviews by the system's own id, and the rest by their contents."""
    keys = ["submission_id", "review_id"]
    left, right = (
        rows.dropna(subset="review_id").drop_duplicates(keys, keep=False) for rows in (incoming, stored)
    )
    by_id = _match_by_key(keys, left, right, is_reexport)
    incoming, stored = incoming.drop(by_id.index), stored.drop(by_id)
    if incoming.empty or stored.empty:
        return by_id
    candidates = match_reviews(incoming, stored, is_reexport=is_reexport)
    left_ids, right_ids = (
        rows["review_id"][candidates[side]].set_axis(candidates.index)
        for rows, side in ((incoming, "left"), (stored, "right"))
    )
    candidates = candidates[left_ids.isna() | right_ids.isna() | (left_ids == right_ids)]
    pairs = [by_id.reset_index()]
    while len(candidates):
        best = candidates[~candidates["left"].duplicated() & ~candidates["right"].duplicated()]
        candidates = candidates[
            ~candidates["left"].isin(best["left"]) & ~candidates["right"].isin(best["right"])
        ]
        pairs.append(best)
    return pd.concat(pairs).set_index("left")["right"]


def _match_event_rows(incoming: pd.DataFrame, stored: pd.DataFrame, _is_reexport: bool) -> pd.Series:
    """Match events with the same person, time and action and no conflicting detail, most specific first."""
    incoming, stored = (rows.assign(event=hash_rows(rows[EVENT_KEY])) for rows in (incoming, stored))
    pairs = []
    for shared in (list(c) for size in (3, 2, 1, 0) for c in combinations(EVENT_DETAILS, size)):
        incoming, stored = (
            incoming[incoming["event"].isin(stored["event"])],
            stored[stored["event"].isin(incoming["event"])],
        )
        matches = _number_duplicates(incoming, shared, "left").merge(
            _number_duplicates(stored, shared, "right"), on=["key", "number"]
        )
        a, b = (
            rows.loc[matches[side], EVENT_DETAILS].reset_index(drop=True)
            for rows, side in ((incoming, "left"), (stored, "right"))
        )
        matches = matches[(a.isna() | b.isna() | a.eq(b)).all(axis=1)]
        incoming, stored = incoming.drop(matches["left"]), stored.drop(matches["right"])
        pairs.append(matches)
    return pd.concat(pairs).set_index("left")["right"]


def _number_duplicates(events: pd.DataFrame, shared: list[str], side: str) -> pd.DataFrame:
    keys = hash_rows(events.sort_values("digest")[["event", *shared]])
    return pd.DataFrame({"key": keys, "number": keys.groupby(keys).cumcount()}).reset_index(names=side)

"""Removal of the information that a publisher's export lacks."""

import numpy as np
import pandas as pd

from ..core.arrays import build_pair_keys
from ..core.log import Log
from ..core.profile import WHOLE_TABLE, Profile
from ..core.sampling import hash_to_uniform
from ..workflow.events import REVIEW


def anonymize_reviewers(log: Log, events: pd.DataFrame, share: float) -> pd.DataFrame:
    """Null the ids of `share` of the reviewers in `log`. Return `events` without their review events."""
    reviews = log.reviews
    anonymous = hash_to_uniform(reviews.reviewer, salt=5) < share
    identifying = np.isin(
        build_pair_keys(events["submission"].to_numpy(), events["person"].to_numpy()),
        build_pair_keys(reviews.submission, reviews.reviewer)[anonymous],
    )
    reviews.reviewer[anonymous] = -1
    return events[~(identifying & (events["action"] == REVIEW))]


def drop_missing_columns(tables: dict[str, pd.DataFrame], profile: Profile) -> dict[str, pd.DataFrame]:
    """Return `tables` without the tables, columns and times of day that `profile` lacks."""
    missing = set(profile.missing_columns)
    if ("authorships", "added_at") in missing:
        missing.add(("authorships", "removed_at"))
    for name, table in tables.items():
        for column in () if profile.has_time_of_day else table.select_dtypes("datetime"):
            table[column] = table[column].dt.normalize()
        columns = [column for column in table if (name, column) not in missing]
        tables[name] = table[columns].reset_index(drop=True)
    return {name: table for name, table in tables.items() if (name, WHOLE_TABLE) not in missing}

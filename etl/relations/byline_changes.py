"""Authors who join or leave a byline after submission."""

import numpy as np
import pandas as pd

from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

BYLINE_GRACE_DAYS = 3  # Byline changes this soon after submission are ignored.


@cache_per_snapshot
def find_byline_changes(snapshot: Snapshot) -> pd.DataFrame:
    """Return the authors of bylines that changed.

    Adds the masks ``joined``, ``left``, ``outsider`` (joined from no original author's institution).
    """
    rows = snapshot.join_submission_columns(snapshot.authors, "submitted", "decided", "accepted")
    rows = rows.assign(changed=rows[["added", "removed"]].max(axis=1))
    is_late = rows["changed"] > rows["submitted"] + BYLINE_GRACE_DAYS
    rows = rows[rows["submission"].isin(rows["submission"][is_late].unique())]
    name = snapshot.accounts["name"].to_numpy()[rows["account"]]
    # One name on two accounts of a byline is a correction, not a change.
    is_correction = rows.assign(name=name).duplicated(["submission", "name"], keep=False) & (
        name != MISSING_INDEX
    )
    # So is the replacement of an account by one with the same institution and position, on the same day.
    swap_keys = ["submission", "position", "institution", "day"]
    is_swap = rows.assign(day=rows["changed"].round()).duplicated(swap_keys, keep=False)
    is_correction |= is_swap & rows["position"].notna() & (rows["institution"] != MISSING_INDEX)
    is_fully_dated = rows["added"].notna().groupby(rows["submission"]).transform("all")
    first_added = rows.groupby("submission")["added"].transform("min").where(is_fully_dated)
    joined = (rows["added"] > np.fmax(rows["submitted"], first_added) + BYLINE_GRACE_DAYS) & ~is_correction
    has_original_colleague = (~joined).groupby([rows["submission"], rows["institution"]]).transform("any")
    return rows.assign(
        joined=joined,
        left=(rows["removed"] > rows["submitted"] + BYLINE_GRACE_DAYS) & ~is_correction,
        outsider=joined & (~has_original_colleague | (rows["institution"] == MISSING_INDEX)),
    )

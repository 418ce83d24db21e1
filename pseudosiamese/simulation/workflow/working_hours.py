"""The weekly and daily distribution of timestamps."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.log import Log

WEEKDAY_SHARES = (0.187, 0.195, 0.182, 0.170, 0.161, 0.055, 0.050)  # PeerJ's activity, from Monday.
SIX_HOUR_SHARES = (0.1, 0.33, 0.37, 0.2)  # Of a day's activity, from local midnight.
FIRST_MONDAY = 4  # Days since 1970.


def apply_working_hours(log: Log, events: pd.DataFrame, utc_offset_days: float) -> None:
    """Warp all times in place towards working hours. One monotonic map is used, so order is preserved."""
    cumulative = np.r_[0, np.cumsum(np.outer(WEEKDAY_SHARES, SIX_HOUR_SHARES))]
    monday = FIRST_MONDAY - utc_offset_days

    def warp_times(days: Array) -> Array:
        weeks, remainder = np.divmod(days - monday, 7)
        weekday = np.interp(remainder / 7, cumulative / cumulative[-1], np.linspace(0, 7, len(cumulative)))
        return monday + 7 * weeks + weekday

    for table in (log.submissions, log.authorships, log.reviews):
        for name in [name for name in vars(table) if name.endswith("_at")]:
            table[name][:] = warp_times(table[name])
    events["at"] = warp_times(events["at"].to_numpy())
    log.end_day = float(warp_times(np.array(log.end_day)))

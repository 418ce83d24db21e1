"""Conversion of the log's UTC times to the time zone with which their system was loaded."""

from datetime import datetime, time

import pandas as pd


def convert_to_local_time(at: datetime, time_zone: str | None) -> datetime:
    """Return the naive local time. A date without a time of day is stored as midnight, and is not moved."""
    if time_zone is None or at.time() == time.min:
        return at
    return pd.Timestamp(at, tz="UTC").tz_convert(time_zone).tz_localize(None).to_pydatetime()

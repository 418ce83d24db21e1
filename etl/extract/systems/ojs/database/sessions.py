"""Read OJS's live sessions, without those in which an editor impersonates the account.

"Log in as" moves the editor's session, with its IP address, to the other account. It does not update that
account's last login, and the event log names the editor as the actor.
"""

import pandas as pd

from etl.extract.systems.assembly import find_staff_addresses, lookup_values
from etl.extract.systems.database import SourceDatabase
from etl.progress import console

# OJS 3.5 does not store when a session began. One that was last used this soon after the account's last
# login is the owner's. Up to the default session lifetime, it is so unless there is contrary evidence.
_FRESH_SESSION_AGE = pd.Timedelta(days=1)
_SESSION_LIFETIME = pd.Timedelta(days=7)
# Bounds and resolution for estimating how far a site's local time is behind UTC.
_MAX_UTC_OFFSET = pd.Timedelta(hours=12)
_UTC_OFFSET_STEP = pd.Timedelta(minutes=30)
_CLOCK_TOLERANCE = pd.Timedelta(minutes=1)


def read_sessions(
    database: SourceDatabase,
    log: pd.DataFrame,
    accounts: pd.DataFrame,
    editor_ids: pd.Series,
    time_zone: str | None,
) -> pd.DataFrame:
    """Return ``user_id``, ``ip_address``, ``user_agent`` and ``at`` (the last use, in the site's time)."""
    last_used = "last_activity" if database.has_column("sessions", "last_activity") else "last_used"
    rows = database.read_table("sessions", "user_id", "ip_address", "user_agent", "created?", last_used)
    rows = rows.dropna(subset="user_id")
    rows["at"] = _convert_to_site_time(rows[last_used], time_zone)
    created_at = _convert_to_site_time(rows["created"], time_zone)
    login_at = lookup_values(rows["user_id"], accounts["date_last_login"])
    if time_zone is None and len(rows):
        console.print(
            "Warning: OJS stores local times, which are read as UTC. Pass --time-zone with the site's zone."
        )
        created_at -= _estimate_utc_lag(created_at - login_at)
    opened_at = created_at.fillna(rows["at"] - _FRESH_SESSION_AGE)
    is_fresh = login_at >= opened_at
    is_old = ~is_fresh & created_at.isna() & (login_at >= rows["at"] - _SESSION_LIFETIME)
    last_impersonated_at = log[log["user_id"] != log["reviewer_id"]].groupby("reviewer_id")["at"].max()
    has_logged_impersonation = lookup_values(rows["user_id"], last_impersonated_at) >= opened_at.mask(
        is_old, login_at
    )
    is_impersonated = has_logged_impersonation | ~(is_fresh | is_old)
    by_editor = is_impersonated | rows["user_id"].isin(editor_ids)
    # The owner's own session would still be live, so a second IP address may be an editor's.
    has_several_addresses = rows.groupby("user_id")["ip_address"].transform("nunique") > 1
    is_doubtful = find_staff_addresses(rows[["user_id", "ip_address"]], by_editor) | has_several_addresses
    return rows[~is_impersonated & ~(is_old & is_doubtful)]


def _estimate_utc_lag(differences: pd.Series) -> pd.Timedelta:
    """Return how far the site is behind UTC: the commonest of session start (UTC) minus login (local)."""
    offsets = (differences - _CLOCK_TOLERANCE).dt.ceil(_UTC_OFFSET_STEP)
    return max([pd.Timedelta(0), *offsets[offsets.abs() <= _MAX_UTC_OFFSET].mode()])


def _convert_to_site_time(unix_seconds: pd.Series, time_zone: str | None) -> pd.Series:
    timestamps = pd.to_datetime(pd.to_numeric(unix_seconds), unit="s", utc=True)
    return timestamps.dt.tz_convert(time_zone or "UTC").dt.tz_localize(None)
